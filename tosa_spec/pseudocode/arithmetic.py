"""The arithmetic that operators share. Integers here have no width, so nothing wraps unless it says so."""

import numpy as np

from tosa_spec.engine.elementwise.values import Value, bit_length, clip, require_between, truncate, where
from tosa_spec.numerics import INT32, Type
from tosa_spec.pseudocode.rules import Rule

OVERFLOW = Rule("REQUIRE", "overflow", "An integer result fits its type.")
COUNT_RANGE = Rule("REQUIRE", "count-range", "A count to divide by is positive and fits int32.")
VALUE_TOO_WIDE = Rule("REQUIRE", "value-too-wide", "A value to be scaled fits in `shift` signed bits.")
SCALED_OVERFLOW = Rule("REQUIRE", "scaled-overflow", "A value scaled by a 16-bit multiplier fits int32.")

# The two NaN modes: IGNORE prefers the operand that is a number.
MAXIMUM = {"PROPAGATE": np.maximum, "IGNORE": np.fmax}
MINIMUM = {"PROPAGATE": np.minimum, "IGNORE": np.fmin}


def fit(value: Value, type: Type, rule: Rule) -> Value:
    """An integer must be in its type's range. A float always is: it overflows to infinity when it is stored."""
    return value if type.is_float else require_between(value, type.minimum, type.maximum, rule)


def saturate(value: Value, type: Type) -> Value:
    """The nearest value in an integer type's range."""
    return clip(value, type.minimum, type.maximum)


def zero_extend(value: Value, type: Type) -> Value:
    """The bits of a signed integer, read as an unsigned one."""
    return value & type.maximum_unsigned


def rounding_shift(value: Value, shift: Value) -> Value:
    """value / 2**shift, to the nearest integer, with halves going up."""
    half = (1 << shift) >> 1
    return (value + half) >> shift


def apply_scale_32(value: Value, multiplier: Value, shift: Value, double_round: bool = False) -> Value:
    """value * multiplier / 2**shift, for a 32-bit multiplier."""
    half = 1 << (shift - 1)
    value = require_between(value, -half, half - 1, VALUE_TOO_WIDE)
    if double_round:
        # This stands for a first rounding at bit 31, which can carry a value that is nearly a tie past it.
        nudge = where(shift > 31, 1 << 30, 0)
        half = where(value < 0, half - nudge, half + nudge)
    return (value * multiplier + half) >> shift


def apply_scale_16(value: Value, multiplier: Value, shift: Value) -> Value:
    """value * multiplier / 2**shift, for a 16-bit multiplier."""
    return fit(rounding_shift(value * multiplier, shift), INT32, SCALED_OVERFLOW)


def reciprocal_scale(count: Value) -> tuple[Value, Value]:
    """A multiplier and shift that divide by `count`. The ratio is a little high, so halves round away from zero."""
    count = require_between(count, 1, INT32.maximum, COUNT_RANGE)
    k = bit_length(count - 1)
    return truncate((((1 << 30) + 1) << k) // count, INT32), 30 + k
