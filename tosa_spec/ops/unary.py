"""Elementwise operators on one tensor."""

import numpy as np

from tosa_spec.accuracy import COS_BOUND, EXP_BOUND, LOG_BOUND, SIN_BOUND, Ulps
from tosa_spec.declaration import Trait, rows, scalar, tensor
from tosa_spec.numerics import Type
from tosa_spec.ops.checks import INPUT_ZERO_POINT, OUTPUT_ZERO_POINT, check_zero_point
from tosa_spec.ops.families import BOOLEANS, FLOATS, INT32_AND_FLOATS, INTEGERS, unary
from tosa_spec.pseudocode import OVERFLOW, Value, bit_length, elementwise, fit, saturate, zero_extend


@unary(section="2.6.1", types=INT32_AND_FLOATS, accuracy=Ulps(0, table=True))
@elementwise
def abs(input1: Value, *, in_out_t: Type) -> Value:
    """Take the magnitude of each element."""
    return fit(np.abs(input1), in_out_t, OVERFLOW)


@unary(section="2.6.2", types=INTEGERS, traits=Trait.IGNORES_SIGN)
@elementwise
def bitwise_not(input1: Value) -> Value:
    """Invert every bit."""
    return ~input1


@unary(section="2.6.3", types=FLOATS, accuracy=Ulps(0.5, table=True), traits=Trait.GIVES_WHOLE_NUMBERS)
@elementwise
def ceil(input1: Value) -> Value:
    """Round up to a whole number."""
    return np.ceil(input1)


@unary(
    section="2.6.4",
    types=rows("""
        in_out_t  needs
        int32     PRO-INT
    """),
)
@elementwise
def clz(input1: Value, *, in_out_t: Type) -> Value:
    """Count the zero bits above the highest one bit."""
    return in_out_t.bits - bit_length(zero_extend(input1, in_out_t))


@unary(section="2.6.5", types=FLOATS, accuracy=COS_BOUND, traits=Trait.MATHS_LIBRARY)
@elementwise
def cos(input1: Value) -> Value:
    """The cosine of an angle in radians."""
    return np.cos(input1)


@unary(section="2.6.6", types=FLOATS, accuracy=EXP_BOUND, traits=Trait.MATHS_LIBRARY)
@elementwise
def exp(input1: Value) -> Value:
    """Raise e to the power of each element."""
    return np.exp(input1)


@unary(section="2.6.7", types=FLOATS, accuracy=Ulps(0.5, table=True), traits=Trait.GIVES_WHOLE_NUMBERS)
@elementwise
def floor(input1: Value) -> Value:
    """Round down to a whole number."""
    return np.floor(input1)


@unary(section="2.6.8", types=FLOATS, accuracy=LOG_BOUND, traits=Trait.MATHS_LIBRARY)
@elementwise
def log(input1: Value) -> Value:
    """The natural logarithm."""
    return np.log(input1)


@unary(section="2.6.9", types=BOOLEANS)
@elementwise
def logical_not(input1: Value) -> Value:
    """True where the input is false."""
    return ~input1


def check_negate_zero_points(input1_zp: float, output_zp: float, in_out_t: Type) -> None:
    check_zero_point(input1_zp, in_out_t, INPUT_ZERO_POINT)
    check_zero_point(output_zp, in_out_t, OUTPUT_ZERO_POINT)


@unary(
    section="2.6.10",
    inputs={"input1": tensor("in_out_t"), "input1_zp": scalar("in_out_t"), "output_zp": scalar("in_out_t")},
    types=rows("""
        in_out_t  acc_t  needs
        int8      int32  PRO-INT
        int16     int32  PRO-INT
        int32     int32  PRO-INT
        fp16      fp16   PRO-FP
        bf16      bf16   EXT-BF16
        fp32      fp32   PRO-FP
    """),
    checks=(check_negate_zero_points,),
    accuracy=Ulps(0, table=True),
)
@elementwise
def negate(input1: Value, input1_zp: int, output_zp: int, *, in_out_t: Type, acc_t: Type) -> Value:
    """Change the sign of each element. An integer is reflected about its zero point, and saturates."""
    if in_out_t.is_float:
        return -input1
    negated = fit(-(input1 - input1_zp), acc_t, OVERFLOW)
    return saturate(negated + output_zp, in_out_t)


@unary(section="2.6.11", types=FLOATS, accuracy=Ulps(1, table=True))
@elementwise
def reciprocal(input1: Value) -> Value:
    """Divide 1 by each element."""
    return 1 / input1


@unary(section="2.6.12", types=FLOATS, accuracy=Ulps(2, table=True))
@elementwise
def rsqrt(input1: Value) -> Value:
    """Divide 1 by the square root of each element."""
    return 1 / np.sqrt(input1)


@unary(section="2.6.13", types=FLOATS, accuracy=SIN_BOUND, traits=Trait.MATHS_LIBRARY)
@elementwise
def sin(input1: Value) -> Value:
    """The sine of an angle in radians."""
    return np.sin(input1)
