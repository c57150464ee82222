"""LiteRT's integer arithmetic in TOSA's terms."""

from math import prod
from typing import Any

import numpy as np

from tosa_spec.graph.builder import Handle
from tosa_spec.numerics import Array
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor

SATURATING = 512.0  # this factor takes every integer but 0 past the end of an 8-bit type, as any larger one does

ACTIVATIONS = {"NONE": (-np.inf, np.inf), "RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def nearest(x: Any) -> Any:
    """The nearest integer, as a float, with halves going away from zero."""
    whole = np.trunc(x)
    return whole + np.sign(x) * (abs(x - whole) >= 0.5)


def fixed_point(factor: Any, at_most: float = SATURATING) -> tuple[Array, Array]:
    """The 31-bit multiplier and the shift that LiteRT takes for each factor. One below 2**-32 is taken as 0."""
    fraction, exponent = np.frexp(np.minimum(np.array(factor, np.float64, ndmin=1), at_most))
    multiplier = nearest(fraction * 2**31).astype(np.int64)
    carry = multiplier >> 31
    multiplier, shift = multiplier >> carry, 31 - exponent - carry
    return np.where(shift > 62, 0, multiplier), np.minimum(shift, 62)


def requantize(
    b: Emitter, x: Value, multiplier: Array, shift: Array, output: Tensor, rounding_mode: str = "DOUBLE_ROUND"
) -> Handle:
    """RESCALE an 8-bit tensor, or an int32 one whose zero point is 0, to the output's type and zero point."""
    input_zp, unsigned = (x.zero_point, x.type == "uint8") if isinstance(x, Tensor) else (0, False)
    if not isinstance(x, Tensor) and shift.min() < 32:
        # RESCALE requires a value to fit in `shift` bits. One that does not would saturate, and so does this bound.
        bound = (2 ** (np.minimum(shift, 32) - 1) - 1).astype(np.int32).squeeze()
        x = b.minimum(b.maximum(x, -bound), bound)
    scaled: Handle = b.rescale(
        x, multiplier, shift, input_zp, output.zero_point,
        rounding_mode=rounding_mode if shift.max() > 31 else "SINGLE_ROUND",  # the two agree up to a shift of 31
        per_channel=shift.size > 1, input_unsigned=unsigned, output_unsigned=output.type == "uint8", out_t="int8",
    )  # fmt: skip
    return scaled


def centred(b: Emitter, input: Tensor, left_shift: int = 0, out_t: str = "int32") -> Handle:
    """(input - its zero point) << left_shift, exactly."""
    unsigned = input.type == "uint8"
    x: Handle = b.rescale(input, 1 << 30, 30 - left_shift, input.zero_point, 0, input_unsigned=unsigned, out_t=out_t)
    return x


def real_values(b: Emitter, input: Tensor) -> Handle:
    """The fp32 numbers that a tensor stands for."""
    shape = [-1 if axis == input.channel_axis else 1 for axis in range(input.rank)]
    scales = input.scales.reshape(shape) if input.scales.size > 1 else input.scale
    real: Handle = b.mul(b.cast(centred(b, input, out_t="int16"), out_t="fp32"), scales)
    return real


def activation_range(activation: str, output: Tensor) -> tuple[Any, Any]:
    """An activation's bounds, in the output's own values."""
    bounds = np.array(ACTIVATIONS[activation], np.float32)
    if not output.is_float:
        bounds = np.clip(nearest(bounds / output.scale) + output.zero_point, *output.limits).astype(int)
    return bounds[0], bounds[1]


def activate(b: Emitter, x: Value, activation: str, output: Tensor) -> Value:
    """CLAMP to an activation's range, unless that is the whole of the type."""
    low, high = activation_range(activation, output)
    return x if (low, high) == activation_range("NONE", output) else b.clamp(x, min_val=low, max_val=high)


def look_up(b: Emitter, table: Array, index: Handle) -> Value:
    """table[index], for the int32 and fp32 entries that TABLE cannot hold."""
    found = b.gather(table.reshape(1, -1, 1), b.shaped(index, (1, prod(index.shape))))
    return b.shaped(found, index.shape)
