"""RESCALE."""

from collections.abc import Mapping
from typing import Any

from tosa_spec.accuracy import INEXACT_ROUND
from tosa_spec.declaration import FLAG, Attribute, Trait, choice, operator, rows, scalar, tensor
from tosa_spec.numerics import INT8, INT16, INT32, INT48, Type
from tosa_spec.ops.families import shape_of_input
from tosa_spec.pseudocode import (
    OVERFLOW,
    Layout,
    Rule,
    Tensor,
    Value,
    apply_scale_16,
    apply_scale_32,
    by_channel,
    clip,
    elementwise,
    error_if,
    fit,
    require_between,
    saturate,
    stop_on_error,
    truncate,
    zero_extend,
)

INPUT_ZERO_POINT = Rule(
    "ERROR_IF", "input-zero-point", "The input's zero point is 0, or any for 8 bits, or 32768 for unsigned 16 bits."
)
OUTPUT_ZERO_POINT = Rule(
    "ERROR_IF", "output-zero-point", "The output's zero point is 0, or any for 8 bits, or 32768 for unsigned 16 bits."
)
INT48_SCALE32 = Rule("ERROR_IF", "int48-with-scale32", "An int48 input has 16-bit multipliers.")
DOUBLE_ROUND_SCALE16 = Rule("ERROR_IF", "double-round-with-scale16", "DOUBLE_ROUND has 32-bit multipliers.")
BOTH_UNSIGNED = Rule("ERROR_IF", "both-unsigned", "The input and the output are not both unsigned.")
UNSIGNED_TOO_WIDE = Rule("ERROR_IF", "unsigned-too-wide", "If either end is unsigned, both have 8 or 16 bits.")
NO_CHANNELS = Rule("ERROR_IF", "per-channel-rank-0", "A per-channel input has at least one dimension.")
CHANNEL_COUNT = Rule("ERROR_IF", "channel-count", "NC is the size of the last dimension if per_channel, and 1 if not.")
NEGATIVE_MULTIPLIER = Rule("REQUIRE", "negative-multiplier", "A multiplier is not negative.")
SHIFT_RANGE = Rule("REQUIRE", "shift-range", "A shift lies from 2 to 62.")


def mul_t(attributes: Mapping[str, Any]) -> Type:
    """int32 with scale32, and int16 without."""
    return INT32 if attributes.get("scale32", True) else INT16


def check_ends(in_t: Type, out_t: Type, scale32: bool, input_unsigned: bool, output_unsigned: bool) -> None:
    error_if(scale32 and in_t is INT48, INT48_SCALE32, in_t=in_t, scale32=scale32)
    error_if(input_unsigned and output_unsigned, BOTH_UNSIGNED, input_unsigned=True, output_unsigned=True)
    wide = max(in_t.bits, out_t.bits) > 16
    error_if(wide and (input_unsigned or output_unsigned), UNSIGNED_TOO_WIDE, in_t=in_t, out_t=out_t)


def check_rounding(scale32: bool, rounding_mode: str) -> None:
    error_if(rounding_mode == "DOUBLE_ROUND" and not scale32, DOUBLE_ROUND_SCALE16, scale32=scale32)


def allowed_zero_point(zero_point: int, type: Type, unsigned: bool) -> bool:
    # The bits of an unsigned 32768 are those of a signed -32768.
    return zero_point == 0 or type is INT8 or (type is INT16 and unsigned and zero_point == -32768)


def check_input_zp(input_zp: int, in_t: Type, input_unsigned: bool) -> None:
    error_if(not allowed_zero_point(input_zp, in_t, input_unsigned), INPUT_ZERO_POINT, input_zp=input_zp, in_t=in_t)


def check_output_zp(output_zp: int, out_t: Type, output_unsigned: bool) -> None:
    error_if(
        not allowed_zero_point(output_zp, out_t, output_unsigned), OUTPUT_ZERO_POINT, output_zp=output_zp, out_t=out_t
    )


def check_channels(input: Layout, multiplier: Layout, per_channel: bool) -> None:
    error_if(per_channel and input.rank == 0, NO_CHANNELS, input=input)
    stop_on_error()
    channels = input.shape[-1] if per_channel else 1
    error_if(multiplier["NC"] != channels, CHANNEL_COUNT, NC=multiplier["NC"], expected=channels)


def check_multiplier(multiplier: Tensor) -> None:
    require_between(multiplier, 0, INT32.maximum, NEGATIVE_MULTIPLIER)


def check_shift(shift: Tensor) -> None:
    require_between(shift, 2, 62, SHIFT_RANGE)


@operator(
    section="2.13.2",
    inputs={
        "input": tensor("in_t", unsigned_if="input_unsigned"),
        "multiplier": tensor(mul_t, "NC", constant=True),
        "shift": tensor("int8", "NC", constant=True),
        "input_zp": scalar("in_t", unsigned_if="input_unsigned"),
        "output_zp": scalar("out_t", unsigned_if="output_unsigned"),
    },
    attributes={
        "scale32": Attribute("flag", default=True),
        "rounding_mode": choice(
            SINGLE_ROUND=None, INEXACT_ROUND="EXT-INEXACTROUND", DOUBLE_ROUND="EXT-DOUBLEROUND", default="SINGLE_ROUND"
        ),
        "per_channel": FLAG,
        "input_unsigned": FLAG,
        "output_unsigned": FLAG,
    },
    outputs={"output": tensor("out_t")},
    types=rows("""
        in_t   out_t  needs
        int8   int8   PRO-INT
        int8   int16  PRO-INT
        int8   int32  PRO-INT
        int16  int8   PRO-INT
        int16  int16  PRO-INT
        int16  int32  PRO-INT
        int32  int8   PRO-INT
        int32  int16  PRO-INT
        int32  int32  PRO-INT
        int48  int8   EXT-INT16
        int48  int16  EXT-INT16
        int48  int32  EXT-INT16
    """),
    shape=shape_of_input,
    checks=(check_ends, check_rounding, check_input_zp, check_output_zp, check_channels, check_multiplier, check_shift),
    rank_limited=("input", "output"),
    accuracy=INEXACT_ROUND,
    traits=Trait.IGNORES_SIGN,
)
@elementwise
def rescale(
    input: Value, multiplier: Value, shift: Value, input_zp: int, output_zp: int,
    *, scale32: bool, rounding_mode: str, input_unsigned: bool, output_unsigned: bool, in_t: Type, out_t: Type,
) -> Value:  # fmt: skip
    """Move integers to another scale and zero point: multiply by multiplier / 2**shift, round, and saturate."""
    multiplier, shift = by_channel(multiplier, input), by_channel(shift, input)
    if input_unsigned:
        input, input_zp = zero_extend(input, in_t), zero_extend(input_zp, in_t)
    if output_unsigned:
        output_zp = zero_extend(output_zp, out_t)

    if scale32:
        scaled = apply_scale_32(input - input_zp, multiplier, shift, double_round=rounding_mode == "DOUBLE_ROUND")
    else:
        scaled = apply_scale_16(input - input_zp, multiplier, shift)
    result = fit(scaled + output_zp, INT32, OVERFLOW)

    if output_unsigned:
        return truncate(clip(result, 0, out_t.maximum_unsigned), out_t)
    return saturate(result, out_t)
