"""SOFTMAX. For int8, LiteRT's reference kernel works in 32-bit fixed point, and every rounding of it shows."""

from math import exp, inf
from typing import Any

import numpy as np

from tosa_spec.graph.builder import Handle
from tosa_spec.numerics import INT32, Array
from tosa_spec.pseudocode import error_if
from tosa_spec.tflite.declaration import constraint, lowering
from tosa_spec.tflite.emitter import Emitter
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.ops.checks import FLOAT_OR_INT8, check_has_dimensions
from tosa_spec.tflite.quantization import fixed_point, look_up

BETA = constraint("beta", "beta is finite and not negative, and for int8 it is above 2**-26 / the input's scale.")
OUTPUT_QUANTIZATION = constraint(
    "output-quantization", "An int8 output has the zero point -128, and a scale within 0.1% of 1/256."
)


def check_softmax(input: Tensor, output: Tensor, beta: float) -> None:
    error_if(not 0 <= beta < inf or not (input.is_float or beta * input.scale > 2**-26), BETA, beta=beta)
    if not output.is_float:
        wrong = output.zero_point != -128 or abs(output.scale * 256 - 1) > 0.001
        error_if(wrong, OUTPUT_QUANTIZATION, scale=output.scales[0], zero_point=output.zero_point)


@lowering(types=FLOAT_OR_INT8, options="SoftmaxOptions", checks=(check_softmax, check_has_dimensions))
def softmax(b: Emitter, input: Tensor, *, beta: float) -> Any:
    """Along the last axis, exp(beta * (x - the largest x)) over its sum. For int8, GATHER reads exp from a table."""
    axis = input.rank - 1
    if input.is_float:
        exps = b.exp(b.mul(b.sub(input, b.reduce_max(input, axis=axis)), beta))
        return b.mul(exps, b.reciprocal(b.reduce_sum(exps, axis=axis)))

    x = b.cast(input, out_t="int32")
    exps = look_up(b, exp_table(beta * input.scale), b.sub(b.reduce_max(x, axis=axis), x))  # 31 fraction bits
    total = b.reduce_sum(b.arithmetic_right_shift(exps, 12, round=True), axis=axis)  # 19 fraction bits
    zeros = b.clz(total)
    share = b.mul(exps, reciprocal(b, b.logical_left_shift(total, b.sub(zeros, 1))), shift=31)
    share = b.arithmetic_right_shift(share, b.sub(27, zeros))  # 16 fraction bits
    return b.rescale(share, 1 << 30, 38, 0, -128, out_t="int8")


def reciprocal(b: Emitter, d: Handle) -> Handle:
    """1 / 2d for d in [1/2, 1), both with 31 fraction bits, by three of Newton's steps from 48/17 - 32/17 d."""
    x = b.add(b.mul(d, round(-32 / 17 * 2**29), shift=31), round(48 / 17 * 2**29))  # 29 fraction bits
    for _ in range(3):
        error = b.sub(1 << 29, b.mul(d, x, shift=31))
        x = b.add(x, b.mul(b.mul(x, error, shift=31), 4))
    doubled: Handle = b.add(x, b.minimum(x, b.sub(INT32.maximum, x)))  # it saturates
    return doubled


def exp_table(step: float) -> Array:
    """exp(-step * i) for i from 0 to 255, with 31 fraction bits and LiteRT's roundings."""

    def times(x: int, y: int) -> int:
        return (x * y + 2**30) >> 31

    def halved(x: int, bits: int) -> int:
        return (x + (1 << bits >> 1) - (x < 0)) >> bits

    def exponential(a: int) -> int:
        # a, with 26 fraction bits, is a part in [-1/4, 0) less some quarters. The part takes a series about -1/8.
        quarters, part = -(a >> 24) - 1, a % 2**24 - 2**24
        x = (part << 5) + 2**28
        square = times(x, x)
        higher = halved(times(halved(times(square, square), 2) + times(square, x), round(2**31 / 3)) + square, 1)
        result = (centre := round(exp(-1 / 8) * 2**31)) + times(centre, x + higher)
        for bit in range(7):
            if quarters >> bit & 1:
                result = times(result, round(exp(-(2**bit) / 4) * 2**31))
        return result if a else INT32.maximum

    multiplier, shift = (int(each[0]) for each in fixed_point(step * 2**26, at_most=INT32.maximum))
    spread = [i << (31 - shift) for i in range(256)]
    return np.array([exponential(times(-i, multiplier)) if i <= 31 << 26 else 0 for i in spread], np.int32)
