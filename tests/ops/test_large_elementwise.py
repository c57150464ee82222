"""Elementwise operators, reductions and RESIZE on tensors that are too large for one block."""

from fractions import Fraction

import numpy as np
import pytest

from tests.ops.oracle.formats import FLOATS, limits
from tests.ops.test_large_windows import noise
from tosa_spec import Violation, ops

equal = np.testing.assert_array_equal


def offence(call, *inputs, **keywords):
    with pytest.raises(Violation) as caught:
        call(*inputs, **keywords)
    return caught.value.finding.rule.name, tuple(caught.value.finding.element.values())


BROADCASTS = [
    ((3, 211, 307), (3, 211, 307)),
    ((3, 211, 307), (1, 1, 307)),
    ((1, 1, 1), (3, 211, 307)),
    ((3, 1, 307), (1, 211, 1)),
    ((70001, 3), (70001, 1)),
    ((2, 1, 100003), (2, 2, 1)),
    ((7, 5, 9, 4, 11, 13), (7, 1, 9, 1, 11, 1)),
]


@pytest.mark.parametrize(("left", "right"), BROADCASTS)
def test_broadcasting(left, right):
    a, b = noise("int32", left) >> 1, noise("int32", right, seed=1) >> 1
    equal(ops.sub(a, b), a - b, strict=True)
    equal(ops.mul(a, b), a * b, strict=True)
    equal(ops.mul(a, b, 31), (a.astype(int) * b + 2**30) // 2**31)
    equal(ops.intdiv(a, b >> 20 | 1), np.trunc(a / (b >> 20 | 1)))
    equal(ops.select(a > 0, b, a), np.where(a > 0, b, a), strict=True)
    equal(ops.arithmetic_right_shift(a, b & 31, round=True), np.floor(a / 2.0 ** (b & 31) + 0.5))
    for type in ("fp16", "bf16", "fp32"):
        x, y = noise(type, left), noise(type, right, seed=1)
        equal(ops.mul(x, y), (x.astype(float) * y.astype(float)).astype(x.dtype), strict=True)
        equal(ops.greater(x, y), x > y, strict=True)


@pytest.mark.parametrize(("left", "right"), BROADCASTS)
def test_the_first_offending_element_is_named(left, right):
    a, b = np.zeros(left, np.int32), np.zeros(right, np.int32)
    a.flat[[a.size * 3 // 4, -1]], b.flat[[b.size * 3 // 4, -1]] = 2**30, 2**30
    assert offence(ops.add, a, b) == ("overflow", tuple(np.argwhere(a.astype(int) + b >= 2**31)[0]))


def test_strided_and_reversed_inputs():
    a = (noise("int32", (300, 400)) >> 1).T[::-1, ::2]
    equal(ops.add(a, np.asfortranarray(a)), 2 * a)


@pytest.mark.parametrize("shape", [(30011, 3), (2, 97, 101, 7), (1, 56, 56, 24), (211, 331), (61, 1283), (2, 70001)])
@pytest.mark.parametrize("rounding_mode", ["SINGLE_ROUND", "DOUBLE_ROUND"])
@pytest.mark.parametrize("shifts", [(24, 31), (28, 45), (40, 40)])
def test_rescale_per_channel(shape, rounding_mode, shifts):
    rng = np.random.default_rng(0)
    x = noise("int32", shape) >> rng.integers(9, 31, shape, np.int32)
    multiplier = rng.integers(2**30, 2**31, shape[-1], np.int32)
    shift = rng.integers(*shifts, shape[-1], np.int8, endpoint=True)
    product, unit = x.astype(int) * multiplier, 2 ** shift.astype(int)
    if rounding_mode == "DOUBLE_ROUND":
        product += (shift > 31) * np.where(x < 0, -(2**30), 2**30)
    expected = (product + unit // 2) // unit
    keywords = {"per_channel": True, "rounding_mode": rounding_mode}
    equal(ops.rescale(x, multiplier, shift, out_t="int32", **keywords), expected)
    equal(ops.rescale(x, multiplier, shift, 0, -9, out_t="int8", **keywords), (expected - 9).clip(-128, 127))

    position = (*(size - 1 for size in shape[:-1]), shape[-1] // 2)
    shift[position[-1]], x[position] = 24, 2**23
    assert offence(ops.rescale, x, multiplier, shift, **keywords) == ("value-too-wide", position)


@pytest.mark.parametrize("type", ["int8", "int16"])
@pytest.mark.parametrize("repeats", [1, 5])
def test_every_small_integer(type, repeats):
    low, high = limits(type)
    x = np.tile(np.arange(low, high + 1, dtype=type), repeats * (300 if type == "int8" else 1))
    wide, zero_point = x.astype(int), -128 if type == "int8" else 0
    equal(ops.negate(x, zero_point, 0), (zero_point - wide).clip(low, high))
    equal(ops.clamp(x, min_val=-100, max_val=high), wide.clip(-100, high))
    scaled = ((wide - zero_point) * 1518500250 + 2**19) // 2**20
    equal(ops.rescale(x, [1518500250], [20], zero_point, out_t="int32"), scaled)
    entries = noise(type, (256 if type == "int8" else 513,)) // 2
    between = np.interp(wide, np.linspace(low, high + 1, 513), np.resize(entries, 513)) * 128
    equal(ops.table(x, entries), entries[wide - low] if type == "int8" else between)


@pytest.mark.parametrize("shape", [(300, 5, 211), (3, 70001, 2), (40000, 2, 3)])
@pytest.mark.parametrize("axis", range(3))
def test_reductions(shape, axis):
    x, real = noise("int32", shape) >> 10, noise("fp16", shape)
    along = {"axis": axis, "keepdims": True}
    equal(ops.reduce_sum(x, axis=axis), x.sum(**along))
    equal(ops.reduce_sum(real, axis=axis), real.astype(float).sum(**along).astype(np.float16))
    equal(ops.reduce_max(x, axis=axis), x.max(**along))
    equal(ops.reduce_min(real, axis=axis), real.min(**along))
    equal(ops.reduce_all(real > -7.9, axis=axis), (real > -7.9).all(**along))
    equal(ops.argmax(real, axis=axis), real.argmax(axis))
    line = np.moveaxis(x, axis, -1)[-1, -1]
    line[:] = 0
    line[-2:] = 2**31 - 1, 1
    assert offence(ops.reduce_sum, x, axis=axis) == ("partial-sum-overflow", tuple(size - 1 for size in shape))


@pytest.mark.parametrize("type", FLOATS)
@pytest.mark.parametrize("shape", [(1, 2, 2, 1), (1, 3, 37, 5), (2, 66, 3, 301)])
def test_ignore_mode_passes_over_signalling_nans_too(type, shape):
    """C's fmax does not, and numpy calls it for some lengths and layouts."""
    format, x = FLOATS[type], noise(type, shape)
    absent = noise("int8", shape, seed=1) < 0
    absent.flat[:2] = True, False
    low, high = (np.where(absent, fill, x.astype(float)) for fill in (-np.inf, np.inf))
    x[absent] = format.array([format.largest_pattern + 1 + format.has_infinity])

    def same(found, expected):
        with np.errstate(invalid="ignore"):
            equal(found.values.astype(float), np.where(np.isinf(expected), np.nan, expected))

    for axis in range(4):
        equal(ops.argmax(x, axis=axis, nan_mode="IGNORE"), low.argmax(axis))
    same(ops.max_pool2d(x, kernel=[2, 1], nan_mode="IGNORE"), np.maximum(low[:, 1:], low[:, :-1]))
    if format.bits > 8:
        for axis in range(4):
            same(ops.reduce_max(x, axis=axis, nan_mode="IGNORE"), low.max(axis, keepdims=True))
            same(ops.reduce_min(x, axis=axis, nan_mode="IGNORE"), high.min(axis, keepdims=True))
        same(ops.maximum(x, x[:, ::-1], nan_mode="IGNORE"), np.maximum(low, low[:, ::-1]))
        same(ops.minimum(x[:, :1], x, nan_mode="IGNORE"), np.minimum(high[:, :1], high))
        same(ops.clamp(x, min_val=-1, max_val=2, nan_mode="IGNORE"), low.clip(-1, 2))


def blend_matrix(size, count, n, d, offset):
    """Each row holds the weights, in units of 1/n, of the pixels around one sample."""
    matrix = np.zeros((count, size))
    for at in range(count):
        pixel, past = divmod(at * d + offset, n)
        matrix[at, max(pixel, 0)] += n - past
        matrix[at, min(pixel + 1, size - 1)] += past
    return matrix


@pytest.mark.parametrize("type", ["int8", "int16", "fp32"])
@pytest.mark.parametrize(
    ("y", "x"), [((40, 80, 4, 2, -1), (50, 199, 2048, 512, -768)), ((700, 47, 1, 15, 3), (33, 90, 8, 3, -8))]
)
def test_resize(type, y, x):
    image = noise(type, (2, y[0], x[0], 11))
    border = [(count - 1) * d + offset - (size - 1) * n for size, count, n, d, offset in (y, x)]
    operands = image, [*y[2:4], *x[2:4]], [y[4], x[4]], border
    blended = np.einsum("oh,nhwc,pw->nopc", blend_matrix(*y), image.astype(float), blend_matrix(*x), optimize=True)
    equal(ops.resize(*operands, mode="BILINEAR"), blended / (y[2] * x[2] if type in FLOATS else 1))
    rows, columns = (
        [min(max((Fraction(at * d + offset, n) + Fraction(1, 2)) // 1, 0), size - 1) for at in range(count)]
        for size, count, n, d, offset in (y, x)
    )
    equal(ops.resize(*operands, mode="NEAREST_NEIGHBOR"), image[:, rows][:, :, columns], strict=True)


@pytest.mark.parametrize("shape", [(300, 257), (3, 130, 170), (40000, 3)])
def test_large_transposes_and_reductions_along_the_first_axis(shape):
    x = np.random.default_rng(0).integers(-999, 999, shape, np.int32)
    equal(ops.transpose(x, perms=range(x.ndim)[::-1]), x.T)
    equal(ops.reduce_sum(x, axis=0), x.sum(0, keepdims=True))
    equal(ops.reduce_max(x, axis=0), x.max(0, keepdims=True))
