"""RESCALE, TABLE and RESIZE, in exact fractions."""

import math
from fractions import Fraction

from tests.ops.oracle.cases import Case, Near, Unpredictable, checked, oracle
from tests.ops.oracle.elementwise import half_up, pointwise
from tests.ops.oracle.formats import BITS, FLOATS, clamped, limits, numbers, wrapped


def scaled(value, multiplier, shift, scale32, rounding_mode):
    if not scale32:
        return checked(half_up(value * multiplier, shift), "int32", "scaled-overflow")
    if not -(2**shift) <= 2 * value < 2**shift:
        raise Unpredictable("value-too-wide")
    if rounding_mode == "DOUBLE_ROUND" and shift > 31:
        # As gemmlowp does it: round the high half of the product, and then round again, halves going away from zero.
        high = half_up(value * multiplier, 31)
        return half_up(high, shift - 31) if high >= 0 else -half_up(-high, shift - 31)
    return half_up(value * multiplier, shift)


def rescale_zero_point(draw, type, unsigned):
    return draw.integer(type) if type == "int8" else draw.choice([0, -32768]) if unsigned else 0


@oracle("RESCALE")
def rescale(name, draw, t):
    shape = draw.shape()
    scale32 = t.in_t != "int48" and draw.random() < 0.7
    rounding_mode = draw.choice(["SINGLE_ROUND", "INEXACT_ROUND", *["DOUBLE_ROUND"] * 2 * scale32])
    per_channel = bool(shape) and draw.flag()
    unsigned = draw.choice(["", "input", "output"]) if BITS[t.in_t] <= 16 >= BITS[t.out_t] else ""
    channels = (shape[-1] if per_channel else 1,)
    mul_t = "int32" if scale32 else "int16"
    multipliers = draw.between(1, limits(mul_t)[1], mul_t, channels)
    typical = clamped(BITS[mul_t] + BITS[t.in_t] - BITS[t.out_t], 8, 56)
    shifts = draw.between(*((3, 61) if draw.wild else (typical - 5, typical + 5)), "int8", channels)
    input = draw.tensor(t.in_t, shape)
    input_zp = rescale_zero_point(draw, t.in_t, unsigned == "input")
    output_zp = rescale_zero_point(draw, t.out_t, unsigned == "output")
    x = numbers(input)

    def element(*position):
        channel, inputs, outputs = position[-1] if per_channel else 0, 2 ** BITS[t.in_t], 2 ** BITS[t.out_t]
        value = x[position] % inputs - input_zp % inputs if unsigned == "input" else x[position] - input_zp
        value = scaled(value, int(multipliers[channel]), int(shifts[channel]), scale32, rounding_mode)
        if unsigned == "output":
            return wrapped(clamped(checked(value + output_zp % outputs, "int32"), 0, outputs - 1), t.out_t)
        return clamped(checked(value + output_zp, "int32"), *limits(t.out_t))

    keywords = {"scale32": scale32, "rounding_mode": rounding_mode, "per_channel": per_channel, "out_t": t.out_t}
    keywords |= {"input_unsigned": unsigned == "input", "output_unsigned": unsigned == "output"}
    return Case([input, multipliers, shifts, input_zp, output_zp], t.out_t, shape, element, keywords)


@oracle("TABLE")
def table(name, draw, t):
    entries = draw.tensor(t.table_t, (256 if t.in_t == "int8" else 513,)) // (1 if draw.wild else 2)

    def element(x):
        if t.in_t == "int8":
            return int(entries[x + 128])
        at, part = divmod(x + 32768, 128)
        left, right = entries[at : at + 2].tolist()
        checked(right - left, "int16", "slope-overflow")
        return left * (128 - part) + right * part

    return pointwise(element, [draw.tensor(t.in_t, draw.shape())], t.out_t, [entries])


def sampling(draw, size):
    """The numerator, denominator, offset and border of a valid resize, and the place of each sample in pixels."""
    while True:
        n = draw.choice([1, 2, 3, 4, 7, 2048])
        d, offset, count = draw.randint(max(n // 4, 1), 3 * n), draw.randint(-n, n), draw.randint(1, 5)
        border = offset + (count - 1) * d - (size - 1) * n
        if -16 * n <= border < n:
            return n, d, offset, border, [Fraction(offset + at * d, n) for at in range(count)]


@oracle("RESIZE")
def resize(name, draw, t):
    N, IH, IW, C = draw.sizes(4)
    (yn, yd, y_offset, y_border, ys), (xn, xd, x_offset, x_border, xs) = sampling(draw, IH), sampling(draw, IW)
    input = draw.tensor(t.in_t, (N, IH, IW, C))
    image = numbers(input)
    mode = draw.choice(["BILINEAR", "NEAREST_NEIGHBOR"])
    if t.in_t not in FLOATS:
        mode = "NEAREST_NEIGHBOR" if t.out_t == t.in_t else "BILINEAR"

    def element(n, oy, ox, c):
        def pixel(row, column):
            return image[n, clamped(math.floor(row), 0, IH - 1), clamped(math.floor(column), 0, IW - 1), c]

        y, x = ys[oy], xs[ox]
        if mode == "NEAREST_NEIGHBOR":
            return pixel(y + Fraction(1, 2), x + Fraction(1, 2))
        rows, columns = ([(at, 1 - at % 1), (at + 1, at % 1)] for at in (y, x))
        terms = [pixel(row, column) * (a * b) for row, a in rows for column, b in columns]
        return Near(sum(terms), sum(map(abs, terms))) if t.in_t in FLOATS else sum(terms) * yn * xn

    inputs = [input, [yn, yd, xn, xd], [y_offset, x_offset], [y_border, x_border]]
    return Case(inputs, t.out_t, (N, len(ys), len(xs), C), element, {"mode": mode})
