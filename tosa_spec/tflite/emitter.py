"""The Builder that lowerings write to."""

from dataclasses import replace
from typing import Any

import numpy as np

from tosa_spec.declaration import Operator
from tosa_spec.graph.builder import Builder, Handle
from tosa_spec.pseudocode import Shape
from tosa_spec.tflite.model import TOSA_TYPES, Tensor

Value = Tensor | Handle


class Emitter(Builder):
    """An operand may be a TFLite tensor. Elementwise operands get one rank, and numbers become int32 or fp32."""

    def __init__(self) -> None:
        super().__init__()
        self.location: str | None = None
        self.values: dict[str, Handle] = {}  # of the TFLite tensors that are not constants
        self.constants: dict[tuple[str, Shape], Handle] = {}

    def value(self, operand: Any) -> Any:
        if isinstance(operand, list):
            return [self.value(each) for each in operand]
        if not isinstance(operand, Tensor):
            return operand
        if operand.data is None:
            return self.values[operand.name]
        key = operand.name, operand.shape
        if key not in self.constants:
            self.constants[key] = self.const(
                values=operand.data.reshape(operand.shape).view(TOSA_TYPES[operand.type].dtype)
            )
        return self.constants[key]

    def shaped(self, x: Value, shape: Shape) -> Value:
        """RESHAPE, where it is needed. A constant is stored in its new shape."""
        if isinstance(x, Tensor) and x.constant:
            return replace(x, shape=shape)
        return x if x.shape == shape else self.reshape(x, np.array(shape, np.int64))

    def apply(self, operator: Operator, /, *inputs: Any, location: str | None = None, **keywords: Any) -> Any:
        if "input2" in operator.inputs:
            rank = max(len(getattr(x, "shape", ())) for x in inputs)
            inputs = tuple(self._with_rank(x, rank) for x in inputs)
        return super().apply(operator, *map(self.value, inputs), location=self.location, **keywords)

    def _with_rank(self, x: Any, rank: int) -> Any:
        if isinstance(x, int | float):
            x = np.int32(x) if isinstance(x, int) else np.float32(x)
        shape = (1,) * (rank - len(x.shape)) + x.shape
        return self.shaped(x, shape) if isinstance(x, Value) else np.reshape(x, shape)
