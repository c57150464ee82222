"""RESCALE, TABLE and RESIZE."""

import numpy as np

from tests.vectors.catalogue.backend import kernel, saturate, single, wrap


@kernel(
    "RESCALE",
    truncates="Shifts without rounding.",
    halves_away="Rounds a negative half away from zero.",
    halves_to_even="Rounds halves to even.",
    through_float32="Multiplies in float32 even where the mode is exact.",
    through_float64="Multiplies in float64, which holds only 53 bits of the product.",
    narrow_rounding_term="Forms the rounding term in 32 bits, so that it is lost from a shift of 33 on.",
    never_double_rounds="Treats DOUBLE_ROUND as SINGLE_ROUND.",
    always_double_rounds="Treats SINGLE_ROUND as DOUBLE_ROUND.",
    double_rounds_at_31="Applies the second rounding at a shift of 31 too.",
    double_round_unsigned="Adds the second rounding term to negative values too.",
    double_round_raw_sign="Takes the second rounding's sign before the zero point is removed.",
    signed_input_zp="Sign-extends an unsigned input's zero point.",
    signed_output_zp="Sign-extends an unsigned output's zero point.",
    signed_input="Sign-extends an unsigned input.",
    signed_clip="Saturates an unsigned output at the largest signed value.",
    saturates_before_zp="Saturates before it adds the output's zero point, as well as after.",
    one_shift="Uses the first channel's shift for all.",
    first_axis="Takes the first dimension for the channels when it has the same size as the last.",
    int48_in_32_bits="Reads only 32 bits of an int48 input.",
)
def rescale(op, input, multiplier, shift, input_zp, output_zp):
    input_zp, output_zp = input_zp.item(), output_zp.item()
    if op.input_unsigned:
        input = input if op.bug == "signed_input" else input % (1 << op.in_t.bits)
        input_zp = input_zp if op.bug == "signed_input_zp" else input_zp % (1 << op.in_t.bits)
    if op.output_unsigned and op.bug != "signed_output_zp":
        output_zp %= 1 << op.out.bits
    if op.bug == "int48_in_32_bits":
        input = wrap(input, 32)
    if not op.per_channel:
        multiplier, shift = multiplier[0], shift[0]
    elif op.bug == "one_shift":
        shift = shift[0]
    elif op.bug == "first_axis" and input.shape[0] == input.shape[-1]:
        multiplier, shift = (x.reshape(-1, *[1] * (input.ndim - 1)) for x in (multiplier, shift))
    scaled = _scaled(op, input, input - input_zp, multiplier, shift)
    if not op.output_unsigned:
        return saturate((saturate(scaled, op.out) if op.bug == "saturates_before_zp" else scaled) + output_zp, op.out)
    return np.clip(scaled + output_zp, 0, (1 << op.out.bits - (op.bug == "signed_clip")) - 1)


def _scaled(op, raw, value, multiplier, shift):
    product, half = value * multiplier, 1 << shift - 1
    double = {"never_double_rounds": False, "always_double_rounds": op.scale32}
    if double.get(op.bug, op.rounding_mode == "DOUBLE_ROUND"):
        negative = {"double_round_unsigned": False, "double_round_raw_sign": raw < 0}.get(op.bug, value < 0)
        applies = shift > (30 if op.bug == "double_rounds_at_31" else 31)
        product = product + applies * np.where(negative, -(2**30), 2**30)
    match op.bug:
        case "truncates":
            return product >> shift
        case "halves_away":
            return np.sign(product) * (abs(product) + half >> shift)
        case "halves_to_even":
            return product + half - 1 + (product >> shift & 1) >> shift
        case "through_float32":
            return np.floor(single(product) / 2.0**shift + 0.5).astype(np.int64)
        case "through_float64":
            return product.astype(np.float64).astype(np.int64) + half >> shift
        case "narrow_rounding_term":
            half = half % 2**32
    return product + half >> shift


@kernel(
    "TABLE",
    unsigned_index="Indexes an int8 table by the input's bits.",
    no_last_entry="Holds 512 entries, and repeats the last of them.",
    index_truncates="Splits a negative int16 into index and fraction by division.",
    unsigned_slope="Holds the difference between entries in 16 unsigned bits.",
)
def table(op, input, entries):
    if op.in_t.bits == 8:
        return entries[input % 256 if op.bug == "unsigned_index" else input + 128]
    whole = np.sign(input) * (abs(input) // 128) if op.bug == "index_truncates" else input // 128
    index, fraction = whole + 256, input - 128 * whole
    slope = entries[np.minimum(index + 1, 511 if op.bug == "no_last_entry" else 512)] - entries[index]
    return entries[index] * 128 + (slope % 2**16 if op.bug == "unsigned_slope" else slope) * fraction


@kernel(
    "RESIZE",
    position_truncates="Divides a negative position toward zero.",
    ties_down="Takes the earlier pixel when a sample lies halfway.",
    halves_odd_numerator="Compares with n / 2 in integers, which moves the midpoint when n is odd.",
    neighbour_after_clamp="Finds the second neighbour from the first after that is clamped.",
    zero_past_edge="Reads zero beyond the last pixel, where the edge should repeat.",
    one_offset="Uses the vertical offset for both directions.",
    int48_in_32_bits="Accumulates int16 pixels in 32 bits.",
)
def resize(op, image, scale, offset, border):
    for axis in (1, 2):
        n, d = scale[2 * axis - 2 : 2 * axis]
        position = np.arange(op.shape[axis]) * d + offset[0 if op.bug == "one_offset" else axis - 1]
        pixel = np.sign(position) * (abs(position) // n) if op.bug == "position_truncates" else position // n
        past, last = position - pixel * n, image.shape[axis] - 1
        before = np.clip(pixel, 0, last)
        after = np.clip((before if op.bug == "neighbour_after_clamp" else pixel) + 1, 0, last)
        if op.mode == "NEAREST_NEIGHBOR":
            later = {"ties_down": 2 * past > n, "halves_odd_numerator": past >= n // 2}.get(op.bug, 2 * past >= n)
            image = image.take(np.where(later, after, before), axis)
        else:
            weight = past * (pixel < last) if op.bug == "zero_past_edge" else past
            along = (-1, *[1] * (3 - axis))
            image = image.take(before, axis) * (n - past).reshape(along) + image.take(after, axis) * weight.reshape(
                along
            )
            image = image / n if op.out.is_float else image
    return wrap(image, 32) if op.bug == "int48_in_32_bits" and not op.out.is_float else image
