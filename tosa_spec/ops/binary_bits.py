"""Elementwise shifts, and bitwise and logical operators, on two tensors."""

from tosa_spec.declaration import FLAG, Trait, rows
from tosa_spec.numerics import Type
from tosa_spec.ops.families import BOOLEANS, INTEGERS, binary
from tosa_spec.pseudocode import Rule, Value, elementwise, require_between, rounding_shift, truncate, zero_extend

SHIFT_RANGE = Rule("REQUIRE", "shift-range", "A shift is at least 0, and less than the width of the type.")

INTEGERS_IN_EITHER_PROFILE = rows("""
    in_out_t  needs
    int8      PRO-INT|PRO-FP
    int16     PRO-INT|PRO-FP
    int32     PRO-INT|PRO-FP
""")


def shift_amount(amount: Value, type: Type) -> Value:
    return require_between(amount, 0, type.bits - 1, SHIFT_RANGE)


@binary(section="2.5.2", attributes={"round": FLAG}, types=INTEGERS)
@elementwise
def arithmetic_right_shift(input1: Value, input2: Value, *, round: bool, in_out_t: Type) -> Value:
    """Divide by a power of two, rounding down, or to nearest with halves going up."""
    shift = shift_amount(input2, in_out_t)
    return rounding_shift(input1, shift) if round else input1 >> shift


@binary(section="2.5.8", types=INTEGERS_IN_EITHER_PROFILE)
@elementwise
def logical_left_shift(input1: Value, input2: Value, *, in_out_t: Type) -> Value:
    """Shift left, dropping the bits that leave the type."""
    return truncate(input1 << shift_amount(input2, in_out_t), in_out_t)


@binary(section="2.5.9", types=INTEGERS_IN_EITHER_PROFILE)
@elementwise
def logical_right_shift(input1: Value, input2: Value, *, in_out_t: Type) -> Value:
    """Shift right, bringing in zeros whatever the sign."""
    return truncate(zero_extend(input1, in_out_t) >> shift_amount(input2, in_out_t), in_out_t)


@binary(section="2.5.3", types=INTEGERS, traits=Trait.IGNORES_SIGN)
@elementwise
def bitwise_and(input1: Value, input2: Value) -> Value:
    """Keep the bits that are set in both."""
    return input1 & input2


@binary(section="2.5.4", types=INTEGERS, traits=Trait.IGNORES_SIGN)
@elementwise
def bitwise_or(input1: Value, input2: Value) -> Value:
    """Keep the bits that are set in either."""
    return input1 | input2


@binary(section="2.5.5", types=INTEGERS, traits=Trait.IGNORES_SIGN)
@elementwise
def bitwise_xor(input1: Value, input2: Value) -> Value:
    """Keep the bits that are set in just one."""
    return input1 ^ input2


@binary(section="2.5.7", types=BOOLEANS)
@elementwise
def logical_and(input1: Value, input2: Value) -> Value:
    """True where both are."""
    return input1 & input2


@binary(section="2.5.10", types=BOOLEANS)
@elementwise
def logical_or(input1: Value, input2: Value) -> Value:
    """True where either is."""
    return input1 | input2


@binary(section="2.5.11", types=BOOLEANS)
@elementwise
def logical_xor(input1: Value, input2: Value) -> Value:
    """True where just one is."""
    return input1 ^ input2
