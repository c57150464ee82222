import math
import random

import numpy as np
import pytest

from tests.ops.oracle.formats import FLOATS, identical
from tosa_spec import Refusal, ops
from tosa_spec.numerics import TYPES, convert, exactly

NARROW = ["fp8e4m3", "fp8e5m2", "fp16", "bf16"]
CASTS = {(row.types["in_t"].name, row.types["out_t"].name) for row in ops.cast.rows}


def assert_rounded(values, found, type):
    format = FLOATS[type]
    assert found.dtype == format.dtype
    pairs = zip(values, format.values(found), strict=True)
    assert [(x, y) for x, y in pairs if not identical(y, format.nearest(x))][:5] == []


@pytest.mark.parametrize("source", NARROW)
@pytest.mark.parametrize("type", FLOATS)
def test_every_bit_pattern_converts_to_the_nearest(source, type):
    array = FLOATS[source].array(range(2 ** FLOATS[source].bits))
    converted = convert(array, TYPES[type])
    assert_rounded(FLOATS[source].values(array), converted, type)
    if (source, type) in CASTS:
        assert all(map(identical, *map(FLOATS[type].values, (ops.cast(array, out_t=type).values, converted))))


@pytest.mark.parametrize("source", ["fp16", "bf16"])
def test_every_bit_pattern_casts_to_the_nearest_integer(source):
    format = FLOATS[source]
    array = format.array([pattern for pattern in range(2**16) if not math.isnan(format.decode(pattern))])
    whole = [round(min(max(x, -(2**40)), 2**40)) for x in format.values(array)]
    for bits in (8, 16, 32):
        expected = np.clip(whole, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        np.testing.assert_array_equal(ops.cast(array, out_t=f"int{bits}"), expected)


def ties(format):
    """Numbers that lie midway between two of a format, with the one at which it overflows."""
    top = format.largest_pattern
    patterns = [0, 1, top - 1, *random.Random(0).sample(range(top), min(top, 2000))]
    middles = [(format.decode(pattern) + format.decode(pattern + 1)) / 2 for pattern in patterns]
    return [*middles, format.decode(top) + (format.decode(top) - format.decode(top - 1)) / 2]


@pytest.mark.parametrize("type", FLOATS)
def test_float64_is_rounded_once(type):
    near = [x for tie in ties(FLOATS[type]) for x in (math.nextafter(tie, 0), tie, math.nextafter(tie, math.inf))]
    values = [sign * x for x in (*near, 0.0, 5e-324, 1e-300, 1e300, math.inf, math.nan) for sign in (1, -1)]
    assert_rounded(values, convert(np.array(values), TYPES[type]), type)


@pytest.mark.parametrize("type", NARROW)
def test_fp32_is_cast_to_the_nearest(type):
    middles = np.float32(ties(FLOATS[type]))
    values = np.concatenate([middles, np.nextafter(middles, 0), -np.nextafter(middles, np.inf)])
    assert_rounded(values.tolist(), ops.cast(values, out_t=type).values, type)


@pytest.mark.parametrize("type", ["fp16", "bf16", "fp32"])
def test_int32_is_rounded_once(type):
    whole = [int(tie) for tie in ties(FLOATS[type]) if 1 < tie < 2**31 - 1]
    values = [-(2**31), 2**31 - 1, *(sign * (x + step) for x in whole for step in (-1, 0, 1) for sign in (1, -1))]
    assert_rounded(values, ops.cast(np.int32(values), out_t=type).values, type)


@pytest.mark.parametrize("name", FLOATS)
def test_the_formats_are_described_as_their_bits_are(name):
    format, type = FLOATS[name], TYPES[name]
    assert (type.bits, type.normal_frac, type.has_infinity) == (format.bits, format.fraction_bits, format.has_infinity)
    assert type.normal_min == format.decode(2**format.fraction_bits)
    assert type.normal_max == format.decode(format.largest_pattern)


@pytest.mark.parametrize(
    ("values", "type"),
    [
        ([128], "int8"),
        ([8], "int4"),
        ([2**47], "int48"),
        ([0.5], "int32"),
        ([math.nan], "int32"),
        (np.uint8([200]), "int8"),
        (np.uint64([2**64 - 1]), "int32"),
        ([2**70], "int32"),
        ([0.1], "fp32"),
        ([2**24 + 1], "fp32"),
        ([2**60 + 1], "fp32"),
        (np.float32([1e6]), "fp16"),
        ([math.inf], "fp8e4m3"),
        ([0.5], "bool"),
        ([1j], "fp32"),
        (["1"], "int8"),
        ([[1], [1, 2]], "int8"),
    ],
)
def test_a_number_that_would_change_is_refused(values, type):
    with pytest.raises(Refusal, match=f"x: expected.* {type}"):
        exactly(values, TYPES[type], "x")


def test_a_literal_may_be_rounded_but_never_to_infinity():
    assert exactly([0.1, math.inf], TYPES["fp16"], "x", rounding=True).tolist() == [0.0999755859375, math.inf]
    with pytest.raises(Refusal):
        exactly([1e6], TYPES["fp16"], "x", rounding=True)


def test_any_byte_but_zero_is_true():
    stored = exactly(np.uint8([0, 1, 2, 255]).view(bool), TYPES["bool"], "x")
    assert stored.view(np.uint8).tolist() == [0, 1, 1, 1]
