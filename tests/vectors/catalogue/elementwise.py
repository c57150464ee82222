"""Elementwise operators, and CAST."""

import math

import numpy as np

from tests.vectors.catalogue.backend import chopped, kernel, saturate, single, wrap
from tosa_spec.numerics import BF16, BOOL, FP16, FP32


@kernel(
    "ADD",
    through_float32="Adds int32 values in a float32 unit, which holds only 24 bits.",
    bf16_truncates="Stores bf16 by dropping the low half of a float32.",
    fp16_saturates="Gives the largest fp16 in place of infinity.",
)
def add(op, a, b):
    if op.bug == "through_float32" and not op.out.is_float:
        return saturate(single(single(a) + single(b)), op.out)
    if op.bug == "bf16_truncates" and op.out is BF16:
        return chopped(single(a + b), 7)
    if op.bug == "fp16_saturates" and op.out is FP16:
        return np.where(np.isfinite(a + b), np.clip(a + b, -65504, 65504), a + b)
    return a + b


@kernel(
    "SUB",
    cyclic_broadcast="Broadcasts by repeating the flat data, which is right only for leading dimensions.",
    swaps_to_broadcast="Swaps the operands so that the smaller comes second, as it may for ADD.",
)
def sub(op, a, b):
    if op.bug == "cyclic_broadcast":
        a, b = np.resize(a, op.shape), np.resize(b, op.shape)
    if op.bug == "swaps_to_broadcast" and a.size < b.size:
        a, b = b, a
    return a - b


@kernel(
    "INTDIV",
    floors="Rounds the quotient down and not toward zero.",
    through_float32="Divides in float32.",
)
def intdiv(op, a, b):
    if op.bug == "floors":
        return a // b
    if op.bug == "through_float32":
        return saturate(np.trunc(single(single(a) / single(b))), op.out)
    return (a - np.fmod(a, b)) // b


@kernel(
    "MUL",
    shift_truncates="Shifts the product without rounding.",
    halves_away="Rounds a negative half away from zero.",
    saturates="Saturates an unshifted int32 product, which should wrap.",
    narrow_product="Keeps only 32 bits of the product before the shift.",
    int16_not_widened="Multiplies int16 values in 16 bits.",
)
def mul(op, a, b, shift):
    product, shift = a * b, shift.item()
    if op.out.is_float:
        return product
    if op.bug == "int16_not_widened" and op.in_t.bits == 16:
        return wrap(product, 16)
    if shift == 0:
        return saturate(product, op.out) if op.bug == "saturates" else product
    if op.bug == "narrow_product":
        product = wrap(product, 32)
    if op.bug == "shift_truncates":
        return product >> shift
    if op.bug == "halves_away":
        return np.sign(product) * (((abs(product) >> shift - 1) + 1) >> 1)
    return ((product >> shift - 1) + 1) >> 1


@kernel(
    "ARITHMETIC_RIGHT_SHIFT",
    half_overflows="Rounds by adding a half first, in the type's own width.",
    rounds_at_zero="Reads the rounding bit at shift - 1 even when the shift is 0, and so gets the sign.",
    divides="Divides by a power of two, which rounds a negative value toward zero.",
)
def arithmetic_right_shift(op, a, shift):
    if not op.round:
        return np.sign(a) * (abs(a) >> shift) if op.bug == "divides" else a >> shift
    if op.bug == "rounds_at_zero":
        return (a >> shift) + ((a >> (shift - 1 & 31)) & 1)
    raised = a + (1 << shift >> 1)
    return (wrap(raised, op.out.bits) if op.bug == "half_overflows" else raised) >> shift


@kernel("LOGICAL_RIGHT_SHIFT", promotes="Sign-extends int8 and int16 to 32 bits before shifting in zeros.")
def logical_right_shift(op, a, shift):
    return (a % (1 << (32 if op.bug == "promotes" else op.out.bits))) >> shift


@kernel("LOGICAL_LEFT_SHIFT", saturates="Saturates, where the high bits should be lost.")
def logical_left_shift(op, a, shift):
    return saturate(a << shift, op.out) if op.bug == "saturates" else a << shift


@kernel(
    "CLZ",
    zero_gives_31="Sets the low bit to keep a count instruction defined at 0.",
    through_float32="Reads the exponent of a float32, which rounds up just below a power of two.",
)
def clz(op, a):
    bits = a % 2**32 | (op.bug == "zero_gives_31")
    return 32 - np.frexp(single(bits) if op.bug == "through_float32" else bits.astype(float))[1]


@kernel(
    "NEGATE",
    wraps="Wraps the lowest int8 or int16, which should saturate.",
    zero_points_swapped="Adds the input's zero point and subtracts the output's.",
    subtracts_from_zero="Computes 0 - x, which turns +0 into +0.",
)
def negate(op, a, input_zp, output_zp):
    if op.out.is_float:
        return 0 - a if op.bug == "subtracts_from_zero" else -a
    offset = input_zp.item() + output_zp.item()
    negated = (-offset if op.bug == "zero_points_swapped" else offset) - a
    return negated if op.bug == "wraps" else saturate(negated, op.out)


@kernel(
    "MAXIMUM",
    never_propagates="Calls fmax whatever the NaN mode.",
    never_ignores="Propagates NaN whatever the NaN mode.",
)
def maximum(op, a, b):
    ignore = {"never_propagates": True, "never_ignores": False}.get(op.bug, op.nan_mode == "IGNORE")
    return np.fmax(a, b) if ignore else np.maximum(a, b)


@kernel("MINIMUM", plain_comparison="Propagates with a < b ? a : b, which loses a NaN on the left.")
def minimum(op, a, b):
    if op.nan_mode == "IGNORE":
        return np.fmin(a, b)
    return np.where(a < b, a, b) if op.bug == "plain_comparison" else np.minimum(a, b)


@kernel(
    "CLAMP",
    nan_to_upper="Applies the upper bound first, so that an ignored NaN becomes it.",
    never_propagates="Replaces NaN whatever the NaN mode.",
)
def clamp(op, a):
    if op.nan_mode == "PROPAGATE" and op.bug != "never_propagates":
        return np.clip(a, op.min_val, op.max_val)
    if op.bug == "nan_to_upper":
        return np.fmax(np.fmin(a, op.max_val), op.min_val)
    return np.fmin(np.fmax(a, op.min_val), op.max_val)


@kernel(
    "EQUAL",
    zeros_differ="Compares bits, after ruling out NaN, so that -0 is not +0.",
    by_difference="Tests a - b == 0, which fails for two infinities.",
)
def equal(op, a, b):
    if op.bug == "zeros_differ":
        return (a == b) & (np.signbit(a) == np.signbit(b))
    return a - b == 0 if op.bug == "by_difference" else a == b


@kernel("GREATER", by_difference="Takes the sign of an int32 difference, which can wrap.")
def greater(op, a, b):
    return wrap(a - b, 32) > 0 if op.bug == "by_difference" and not op.in_t.is_float else a > b


@kernel("GREATER_EQUAL", not_less="Computes not (a < b), which is true for NaN.")
def greater_equal(op, a, b):
    return ~(a < b) if op.bug == "not_less" else a >= b


@kernel("SELECT", blends="Multiplies by the condition and adds, so that an infinity that is not chosen gives NaN.")
def select(op, condition, a, b):
    if op.bug == "blends" and op.out.is_float:
        return np.where(condition, a, b) + np.copysign(0 * np.where(condition, b, a), np.where(condition, a, b))
    return np.where(condition, a, b)


@kernel("FLOOR", through_int32="Converts to int32 and back.")
def floor(op, a):
    if op.bug == "through_int32":
        return np.where(np.isfinite(a), np.clip(np.floor(a), -(2**31), 2**31), a)
    return np.floor(a)


@kernel("CEIL", floor_plus_one="Adds 1 to the floor, even of a whole number.")
def ceil(op, a):
    return np.copysign(np.floor(a) + 1, a) if op.bug == "floor_plus_one" else np.ceil(a)


@kernel("RECIPROCAL", one_newton_step="Refines the processor's estimate too little, leaving 20 good bits.")
def reciprocal(op, a):
    return chopped(1 / a, 20) if op.bug == "one_newton_step" and op.out is FP32 else 1 / a


@kernel("RSQRT", refines_zero="Applies a Newton step to the estimate for 0, which gives NaN.")
def rsqrt(op, a):
    return np.where((a == 0) & (op.bug == "refines_zero"), np.nan, 1 / np.sqrt(a))


@kernel("EXP", clamps_input="Limits its argument to 80, so that it never overflows.")
def exp(op, a):
    return np.exp(np.minimum(a, 80) if op.bug == "clamps_input" else a)


@kernel("LOG", adds_epsilon="Adds 1e-12 to keep away from log(0).")
def log(op, a):
    return np.log(a + 1e-12 if op.bug == "adds_epsilon" else a)


@kernel("SIGMOID", overflows="Computes exp(x) / (1 + exp(x)) in float32, which is NaN for a large x.")
def sigmoid(op, a):
    return single(np.exp(a)) / (1 + single(np.exp(a))) if op.bug == "overflows" else 1 / (1 + np.exp(-a))


@kernel("TANH", saturates_early="Returns 1 from x = 4 on.")
def tanh(op, a):
    return np.where((abs(a) >= 4) & (op.bug == "saturates_early"), np.sign(a), np.tanh(a))


@kernel("ERF", short_series="Uses a three-term approximation that is good to 2.5e-5.")
def erf(op, a):
    if op.bug == "short_series":
        t = 1 / (1 + 0.47047 * abs(a))
        return np.copysign(1 - t * (0.3480242 + t * (-0.0958798 + t * 0.7478556)) * np.exp(-a * a), a)
    return np.vectorize(math.erf)(a)


@kernel(
    "CAST",
    truncates="Converts a float to an integer as C does, toward zero.",
    halves_away="Rounds halves away from zero and not to even.",
    adds_half="Rounds halves up, as floor(x + 0.5).",
    float_wraps="Converts a float to int32 and keeps the low bits of that, where int8 and int16 should saturate.",
    clips_in_float32="Clips to the int32 range in float32, where the maximum rounds up to 2**31 and wraps.",
    narrowing_saturates="Saturates a narrowed integer, which should keep its low bits.",
    bool_from_low_byte="Takes the low byte of an integer as the bool.",
    fp8_saturates="Gives the largest fp8 on overflow.",
    fp8_flushes="Flushes subnormal fp8 results to zero, as only wider types may.",
    fp8_input_flushed="Reads subnormal fp8 inputs as zero.",
    e4m3_as_ieee="Reads fp8e4m3's top exponent as infinity or NaN.",
    rounds_twice="Converts int32 to bf16 through float32.",
)
def cast(op, a):
    source, out = op.in_t, op.out
    if out is BOOL:
        return (a & 255 if op.bug == "bool_from_low_byte" else a) != 0
    if not out.is_float:
        return _to_integer(op, a) if source.is_float else saturate(a, out) if op.bug == "narrowing_saturates" else a
    if op.bug == "rounds_twice" and not source.is_float:
        return single(a)
    if op.bug == "fp8_saturates" and out.bits == 8:
        return np.where(np.isfinite(a), np.clip(a, -out.normal_max, out.normal_max), a)
    if op.bug == "e4m3_as_ieee" and source.name == "fp8e4m3":
        return np.where(abs(a) >= 256, np.where(abs(a) == 256, a * np.inf, np.nan), a)
    flushed = {"fp8_flushes": out, "fp8_input_flushed": source}.get(op.bug)
    return np.where(abs(a) < flushed.normal_min, a * 0, a) if flushed and flushed.bits == 8 else a


def _to_integer(op, a):
    roundings = {
        "truncates": np.trunc(a),
        "halves_away": np.trunc(a + np.copysign(0.5, a)),
        "adds_half": np.floor(a + 0.5),
    }
    whole = roundings.get(op.bug, np.rint(a))
    if op.bug == "float_wraps":
        return np.clip(whole, -(2**31), 2**31 - 1).astype(np.int64)
    highest = single(op.out.maximum) if op.bug == "clips_in_float32" else op.out.maximum
    return np.clip(whole, op.out.minimum, highest).astype(np.int64)
