"""Elementwise arithmetic on two tensors."""

import numpy as np

from tosa_spec.accuracy import POW_BOUND, Ulps
from tosa_spec.declaration import NAN_MODE, Trait, operator, rows, scalar, tensor
from tosa_spec.numerics import INT8, INT16, INT32, Type
from tosa_spec.ops.families import FLOATS, INT32_AND_FLOATS, binary, shape_of_input1
from tosa_spec.pseudocode import (
    OVERFLOW,
    Layout,
    Rule,
    Value,
    apply_max,
    apply_min,
    elementwise,
    fit,
    lookup,
    require,
    require_between,
    rounding_shift,
    truncate,
)

DIVISION_BY_ZERO = Rule("REQUIRE", "division-by-zero", "The divisor is not 0.")
SHIFT_RANGE = Rule("REQUIRE", "shift-range", "The shift lies from 0 to 63.")
SHIFT_NEEDS_INT32 = Rule("REQUIRE", "shift-needs-int32", "The shift is 0 unless the inputs are int32.")
NOT_FINITE = Rule("REQUIRE", "not-finite", "The base and the exponent are finite numbers.")
NEGATIVE_BASE = Rule("REQUIRE", "negative-base", "The base is not negative.")
ZERO_BASE = Rule("REQUIRE", "zero-base", "A base of 0 has a positive exponent.")
TABLE_LENGTH = Rule("REQUIRE", "table-length", "The table has 256 entries for int8, and 513 for int16.")
SLOPE_OVERFLOW = Rule("REQUIRE", "slope-overflow", "The difference between two entries that are read fits int16.")

INT32_IN_EITHER_PROFILE = rows("""
    in_out_t  needs
    int32     PRO-INT|PRO-FP
""")


@binary(section="2.5.1", types=INT32_IN_EITHER_PROFILE + FLOATS, accuracy=Ulps(0.5))
@elementwise
def add(input1: Value, input2: Value, *, in_out_t: Type) -> Value:
    """Add two tensors."""
    return fit(input1 + input2, in_out_t, OVERFLOW)


@binary(section="2.5.16", types=INT32_IN_EITHER_PROFILE + FLOATS, accuracy=Ulps(0.5))
@elementwise
def sub(input1: Value, input2: Value, *, in_out_t: Type) -> Value:
    """Subtract the second tensor from the first."""
    return fit(input1 - input2, in_out_t, OVERFLOW)


@binary(section="2.5.6", types=INT32_IN_EITHER_PROFILE)
@elementwise
def intdiv(input1: Value, input2: Value, *, in_out_t: Type) -> Value:
    """Divide integers, rounding toward zero."""
    require(input2 != 0, DIVISION_BY_ZERO, input1=input1, input2=input2)
    quotient = abs(input1) // abs(input2)
    return fit(np.sign(input1) * np.sign(input2) * quotient, in_out_t, OVERFLOW)


@binary(section="2.5.12", attributes={"nan_mode": NAN_MODE}, types=INT32_AND_FLOATS)
@elementwise
def maximum(input1: Value, input2: Value, *, nan_mode: str) -> Value:
    """Take the larger of each pair of elements."""
    return apply_max(nan_mode)(input1, input2)


@binary(section="2.5.13", attributes={"nan_mode": NAN_MODE}, types=INT32_AND_FLOATS)
@elementwise
def minimum(input1: Value, input2: Value, *, nan_mode: str) -> Value:
    """Take the smaller of each pair of elements."""
    return apply_min(nan_mode)(input1, input2)


def check_mul_shift(shift: int, in_t: Type) -> None:
    require_between(shift, 0, 63, SHIFT_RANGE)
    require(shift == 0 or in_t is INT32, SHIFT_NEEDS_INT32, shift=shift, in_t=in_t)


@binary(
    section="2.5.14",
    inputs={"input1": tensor("in_t"), "input2": tensor("in_t"), "shift": scalar("int8")},
    outputs={"output": tensor("out_t")},
    types=rows("""
        in_t   out_t  needs
        int8   int32  PRO-INT
        int16  int32  PRO-INT
        int32  int32  PRO-INT|PRO-FP
        fp16   fp16   PRO-FP
        bf16   bf16   EXT-BF16
        fp32   fp32   PRO-FP
    """),
    checks=(check_mul_shift,),
    accuracy=Ulps(0.5),
)
@elementwise
def mul(input1: Value, input2: Value, shift: int, *, out_t: Type) -> Value:
    """Multiply two tensors. An int32 product can be shifted right, as fixed-point arithmetic needs."""
    product = input1 * input2
    if shift > 0:
        return fit(rounding_shift(product, shift), out_t, OVERFLOW)
    return product if out_t.is_float else truncate(product, out_t)


@binary(section="2.5.15", types=FLOATS, accuracy=POW_BOUND, traits=Trait.MATHS_LIBRARY)
@elementwise
def pow(input1: Value, input2: Value) -> Value:
    """Raise the first tensor to the power of the second."""
    require(np.isfinite(input1) & np.isfinite(input2), NOT_FINITE, input1=input1, input2=input2)
    require(input1 >= 0, NEGATIVE_BASE, input1=input1)
    require((input1 > 0) | (input2 > 0), ZERO_BASE, input1=input1, input2=input2)
    return input1**input2


def check_table_length(table: Layout, in_t: Type) -> None:
    length = table["TABLE_SIZE"]
    require(length == {INT8: 256, INT16: 513}.get(in_t, length), TABLE_LENGTH, length=length, in_t=in_t)


@operator(
    section="2.5.17",
    inputs={"input1": tensor("in_t"), "table": tensor("table_t", "TABLE_SIZE", constant=True)},
    outputs={"output": tensor("out_t")},
    types=rows("""
        in_t   table_t  out_t  needs
        int8   int8     int8   PRO-INT
        int16  int16    int32  EXT-INT16
    """),
    shape=shape_of_input1,
    checks=(check_table_length,),
    rank_limited=("input1", "output"),
)
@elementwise
def table(input1: Value, table: Value, *, in_t: Type) -> Value:
    """Look each element up in a table. For int16, interpolate between entries, to seven fraction bits."""
    if in_t is INT8:
        return lookup(table, input1 + 128)
    index, fraction = (input1 >> 7) + 256, input1 & 127
    base = lookup(table, index)
    slope = fit(lookup(table, index + 1) - base, INT16, SLOPE_OVERFLOW)
    return (base << 7) + slope * fraction
