"""Activation functions that are operators of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_spec.numerics import Array
from tosa_spec.pseudocode import error_if
from tosa_spec.tflite.declaration import constraint, lowering
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.ops.checks import FLOAT_OR_INT8
from tosa_spec.tflite.quantization import activate, fixed_point, nearest, requantize

OUTPUT_SCALE = constraint("output-scale", "An int8 output has the scale 1/256.")


def tabulated(function: Callable[[Array], Array], input: Tensor, output: Tensor) -> Array:
    """A function's int8 result for each int8 input. Every step is rounded to float32, as LiteRT's is."""
    real = input.scale * (np.arange(-128, 128, dtype=np.float32) - input.zero_point)
    table: Array = np.clip(nearest(function(real) * (1 / output.scale)) + output.zero_point, -128, 127)
    return table.astype(np.int8)


def rounded_once(function: Callable[[Array], Array], x: Array) -> Array:
    """numpy's own float32 functions vary with the processor."""
    return function(x.astype(np.float64)).astype(np.float32)


def check_logistic_scale(output: Tensor) -> None:
    if not output.is_float:
        error_if(output.scale != 1 / 256, OUTPUT_SCALE, scale=output.scales[0])


@lowering(types=FLOAT_OR_INT8, checks=(check_logistic_scale,))
def logistic(b: Emitter, input: Tensor, output: Tensor) -> Any:
    """SIGMOID, or TABLE for int8."""
    if input.is_float:
        return b.sigmoid(input)
    return b.table(input, tabulated(lambda x: 1 / (1 + rounded_once(np.exp, -x)), input, output))


@lowering(types=FLOAT_OR_INT8)
def tanh(b: Emitter, input: Tensor, output: Tensor) -> Any:
    """TANH, or TABLE for int8."""
    if input.is_float:
        return b.tanh(input)
    return b.table(input, tabulated(lambda x: rounded_once(np.tanh, x), input, output))


def on_output_scale(b: Emitter, input: Tensor, output: Tensor) -> Value:
    if input.is_float or (input.scale, input.zero_point) == (output.scale, output.zero_point):
        return input
    return requantize(b, input, *fixed_point(input.scale / output.scale), output)


@lowering(types=FLOAT_OR_INT8)
def relu(b: Emitter, input: Tensor, output: Tensor) -> Value:
    """CLAMP from 0 upward."""
    return activate(b, on_output_scale(b, input, output), "RELU", output)


@lowering(types=FLOAT_OR_INT8)
def relu6(b: Emitter, input: Tensor, output: Tensor) -> Value:
    """CLAMP from 0 to 6."""
    return activate(b, on_output_scale(b, input, output), "RELU6", output)
