"""A TFLite model as plain data. Nothing here is checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from tosa_spec.numerics import FP16, FP32, INT8, INT32, Array, Type
from tosa_spec.pseudocode import Shape

# TOSA has no unsigned types and no int64. It holds a uint8 as the int8 with the same bits, and an index as int32.
TOSA_TYPES: Mapping[str, Type] = {
    "int8": INT8,
    "uint8": INT8,
    "int32": INT32,
    "int64": INT32,
    "float16": FP16,
    "float32": FP32,
}


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str  # no other tensor of the model has it
    type: str  # as numpy names it
    shape: Shape
    signature: Shape | None  # the shape, with -1 for each size that may vary; None if the file gives no rank
    scales: Array  # float32, and empty if the tensor is not quantized
    zero_points: Array
    channel_axis: int  # along which the scales lie, if there are several
    constant: bool
    data: Array | None  # a constant's values, unless it is encoded or of a type that nothing is lowered for
    encoded: bool  # sparse, or quantized in some way other than by scales and zero points

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_float(self) -> bool:
        return self.type.startswith("float")

    @property
    def is_8_bit(self) -> bool:
        return self.type in ("int8", "uint8")

    @property
    def scale(self) -> float:
        """Beside a float32 array it acts as the float32 that it was stored as."""
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        return int(self.zero_points[0]) if self.is_8_bit and self.zero_points.size else 0

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and the highest value of an integer type."""
        return int(np.iinfo(self.type).min), int(np.iinfo(self.type).max)

    @property
    def integers(self) -> Shape:
        """The values of a constant that gives axes, sizes or offsets."""
        return () if self.data is None else tuple(self.data.reshape(-1).tolist())

    def admits(self, shape: Shape) -> bool:
        """Whether the file allows the tensor this shape."""
        if self.signature is None:
            return True
        pairs = zip(self.signature, shape, strict=False)
        return len(self.signature) == len(shape) and all(declared in (-1, size) for declared, size in pairs)


@dataclass(frozen=True)
class Operation:
    """One use of an operator."""

    index: int
    op: str  # in upper case: "CONV_2D"
    inputs: tuple[str | None, ...]  # None is an optional input that is left out
    outputs: tuple[str, ...]
    options: Mapping[str, Any]

    @property
    def location(self) -> str:
        return f"operator {self.index}, {self.op}"


@dataclass(frozen=True)
class Model:
    """The first sub-graph, with its operations in the order in which they run."""

    tensors: Mapping[str, Tensor]
    operations: tuple[Operation, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Names(dict[str, int]):
    """The names that are taken, each with the last number that was put after it."""

    def fresh(self, wanted: str) -> str:
        name = wanted
        while name in self:
            self[wanted] += 1
            name = f"{wanted}_{self[wanted]}"
        self[name] = 0
        return name
