"""QUANTIZE and DEQUANTIZE."""

from typing import Any

import numpy as np

from tosa_spec.numerics import Array
from tosa_spec.tflite.declaration import lowering
from tosa_spec.tflite.emitter import Emitter
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.quantization import fixed_point, look_up, nearest, real_values, requantize


@lowering(types=("float32 int8", "float32 uint8", "int8 int8", "int8 uint8", "uint8 int8"))
def quantize(b: Emitter, input: Tensor, output: Tensor) -> Any:
    """RESCALE from 8 bits. From float32, LiteRT divides and rounds halves away from zero, and TOSA can do neither.

    So a product finds the two values that the result lies between, and a table of thresholds chooses.
    """
    if not input.is_float:
        return requantize(b, input, *fixed_point(input.scale / output.scale), output)

    low, high = (limit - output.zero_point for limit in output.limits)
    estimate = b.clamp(b.mul(input, 1 / output.scale), min_val=low, max_val=high - 1, nan_mode="IGNORE")
    below = b.sub(b.cast(b.floor(estimate), out_t="int32"), low)
    threshold = look_up(b, thresholds(np.arange(low, high) + 1, output.scale), below)
    steps = b.add(below, b.cast(b.greater_equal(input, threshold), out_t="int32"))
    return b.cast(b.add(steps, output.limits[0]), out_t="int8")


def thresholds(levels: Array, scale: float) -> Array:
    """For each level, the least float32 whose quotient by the scale rounds to that level or a higher one."""
    x: Array = ((levels - 0.5) * scale).astype(np.float32)
    while (lower := nearest(np.nextafter(x, -np.inf) / scale) >= levels).any():
        x = np.where(lower, np.nextafter(x, -np.inf), x)
    while (higher := nearest(x / scale) < levels).any():
        x = np.where(higher, np.nextafter(x, np.inf), x)
    return x


@lowering(types=("int8 float32", "uint8 float32", "float16 float32"), per_channel="input")
def dequantize(b: Emitter, input: Tensor) -> Any:
    """Take away the zero point, CAST, and multiply by the scale."""
    return b.cast(input, out_t="fp32") if input.is_float else real_values(b, input)
