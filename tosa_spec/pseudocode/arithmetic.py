"""The arithmetic that operators share. Integers here have no width, so nothing wraps unless it says so."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tosa_spec import lazy_xarray as xr
from tosa_spec.numerics import INT32, Type
from tosa_spec.pseudocode.broadcasting import elementwise
from tosa_spec.pseudocode.rules import Rule, require
from tosa_spec.pseudocode.tensors import Tensor, Value, exact

Combine: TypeAlias = Callable[[Value, Value], Value]

OVERFLOW = Rule("REQUIRE", "overflow", "An integer result fits its type.")
COUNT_RANGE = Rule("REQUIRE", "count-range", "A count to divide by is positive and fits int32.")
VALUE_TOO_WIDE = Rule("REQUIRE", "value-too-wide", "A value to be scaled fits in `shift` signed bits.")
SCALED_OVERFLOW = Rule("REQUIRE", "scaled-overflow", "A value scaled by a 16-bit multiplier fits int32.")


@elementwise
def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    """One value where the condition holds, and the other where it does not."""
    if np.ndim(condition) == 0:
        return if_true if condition else if_false
    if type(if_true) is int and type(if_false) is int:
        if_true = np.array(if_true, object)  # or numpy would give both a width
    return xr.apply_ufunc(np.where, condition, if_true, if_false)


@elementwise
def clip(value: Value, low: float, high: float) -> Value:
    """The nearest value from `low` to `high`. A NaN stays a NaN."""
    return where(value < low, low, where(value > high, high, value))


def is_nan(value: Value) -> Value:
    """Only a NaN differs from itself."""
    return value != value


def apply_max(nan_mode: str) -> Combine:
    """The function that takes the larger of two values. A NaN wins under PROPAGATE, and loses under IGNORE."""

    def maximum(a: Value, b: Value) -> Value:
        return where((a > b) | is_nan(a if nan_mode == "PROPAGATE" else b), a, b)

    return maximum


def apply_min(nan_mode: str) -> Combine:
    """The function that takes the smaller of two values. A NaN wins under PROPAGATE, and loses under IGNORE."""

    def minimum(a: Value, b: Value) -> Value:
        return where((a < b) | is_nan(a if nan_mode == "PROPAGATE" else b), a, b)

    return minimum


def lookup(table: Tensor, index: Value) -> Value:
    """`table[index]`, for an index that is known to be inside the table."""
    entries = exact(np.asarray(table))
    return np.frompyfunc(lambda at: entries[at], 1, 1)(index)


@elementwise
def require_between(value: Value, low: Value, high: Value, rule: Rule) -> Value:
    """The integer `value`, which must lie from `low` to `high` inclusive."""
    require((value >= low) & (value <= high), rule, value=value, minimum=low, maximum=high)
    return value


@elementwise
def fit(value: Value, type: Type, rule: Rule) -> Value:
    """An integer must be in its type's range. A float always is: it overflows to infinity when it is stored."""
    return value if type.is_float else require_between(value, type.minimum, type.maximum, rule)


@elementwise
def saturate(value: Value, type: Type) -> Value:
    """The nearest value in an integer type's range."""
    return clip(value, type.minimum, type.maximum)


@elementwise
def truncate(value: Value, type: Type) -> Value:
    """The low bits of an integer, read as a signed number of `type`."""
    return (value - type.minimum) % 2**type.bits + type.minimum


@elementwise
def zero_extend(value: Value, type: Type) -> Value:
    """The bits of a signed integer, read as an unsigned one."""
    return value & type.maximum_unsigned


@elementwise
def bit_length(value: Value) -> Value:
    """The number of bits that a non-negative integer needs."""
    return np.frompyfunc(int.bit_length, 1, 1)(value)


@elementwise
def less_zero_point(tensor: Value, zero_point: float) -> Value:
    """Subtract the zero point from each element, exactly. This comes before padding, so padding adds nothing."""
    return tensor - zero_point


@elementwise
def rounding_shift(value: Value, shift: Value) -> Value:
    """value / 2**shift, to the nearest integer, with halves going up."""
    half = 2**shift >> 1
    return (value + half) >> shift


@elementwise
def apply_scale_32(value: Value, multiplier: Value, shift: Value, double_round: bool = False) -> Value:
    """value * multiplier / 2**shift, for a 32-bit multiplier."""
    half = 2 ** (shift - 1)
    value = require_between(value, -half, half - 1, VALUE_TOO_WIDE)
    if double_round:
        # This stands for a first rounding at bit 31, which can carry a value that is nearly a tie past it.
        nudge = where(shift > 31, 2**30, 0)
        half = where(value < 0, half - nudge, half + nudge)
    return (value * multiplier + half) >> shift


@elementwise
def apply_scale_16(value: Value, multiplier: Value, shift: Value) -> Value:
    """value * multiplier / 2**shift, for a 16-bit multiplier."""
    return fit(rounding_shift(value * multiplier, shift), INT32, SCALED_OVERFLOW)


@elementwise
def reciprocal_scale(count: Value) -> tuple[Value, Value]:
    """A multiplier and shift that divide by `count`. The ratio is a little high, so halves round away from zero."""
    count = require_between(count, 1, INT32.maximum, COUNT_RANGE)
    k = bit_length(count - 1)
    return truncate((2**30 + 1) * 2**k // count, INT32), 30 + k
