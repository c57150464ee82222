"""Each requirement against exact fractions and values worked out from the specification's text."""

import math
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.accuracy.trials import FLOATS, Trial, array, stepped
from tosa_spec import accuracy, ops

FRACTION_BITS = {"fp16": 10, "bf16": 7, "fp32": 23}
TINY = 2.0**-16  # a subnormal of fp16


def half(op, *values, **attributes):
    return Trial(op, *[array([value], "fp16") for value in values], **attributes)


def admitted(trial, *candidates):
    return [trial.accepts([candidate]) for candidate in candidates]


def exact_ulp(value, bits):
    power = Fraction(1)
    while power > abs(value):
        power /= 2
    while power * 2 <= abs(value):
        power *= 2
    return power / 2**bits


@given(
    st.sampled_from(FLOATS),
    st.sampled_from([("add", 0.5), ("sub", 0.5), ("mul", 0.5), ("reciprocal", 1)]),
    st.floats(0.125, 100),
    st.floats(-0.0625, -0.015625),
)
def test_a_bound_in_ulps_is_that_of_exact_arithmetic(type, rule, a, b):
    op, ulps = rule
    x, y = array([a], type), array([b], type)
    a, b = Fraction(float(x[0])), Fraction(float(y[0]))
    exact = {"add": a + b, "sub": a - b, "mul": a * b, "reciprocal": 1 / a}[op]
    trial = Trial(op, x) if op == "reciprocal" else Trial(op, x, y)
    for steps in range(-3, 4):
        candidate = stepped(trial.ours[0], steps)
        error = abs(Fraction(float(candidate[0])) - exact)
        assert trial.accepts(candidate) == (error <= Fraction(ulps) * exact_ulp(exact, FRACTION_BITS[type]))


@pytest.mark.parametrize(
    ("op", "type", "inputs", "error"),
    [
        ("exp", "fp32", [2], math.exp(2) * 7 * 2**-23),
        ("exp", "fp16", [-2], math.exp(-2) * 5 * 2**-10),
        ("exp", "fp16", [-12], 2**-14 * 25 * 2**-10),
        ("log", "fp32", [8], math.log(8) * 5 * 2**-23),
        ("log", "bf16", [1], 0.5 * 2**-7),
        ("sigmoid", "fp16", [-3], 8 / (1 + math.exp(3)) * 2**-10),
        ("tanh", "fp32", [1], math.tanh(1) * 20 * 2**-23),
        ("tanh", "fp16", [2**-6], 0.5 * 2**-10),
        ("cos", "fp16", [-3], 4 * 2**-5),
        ("sin", "fp32", [3], 6 * 2**-11.5),
        ("sin", "fp16", [2**-12], math.pi * 2**-14),
        ("erf", "fp32", [1], 5 * 2**-24),
        ("rsqrt", "bf16", [2], 2 * 2**-8),
        ("pow", "fp16", [1, 4], math.expm1(2.2 / 1024) + (1 + 4.4 / 1024) / 1024),
        ("pow", "fp32", [2, 3], 8 * (5.5 * math.log(8) + 3 + 2 * math.log(8)) * 2**-23),
    ],
)
def test_worked_errors(op, type, inputs, error):
    allowed = accuracy.allowed_for(getattr(ops, op), *[array([value], type) for value in inputs])
    assert allowed.high - allowed.reference == pytest.approx(error, rel=1e-5, abs=0)
    assert allowed.reference - allowed.low == pytest.approx(error, rel=1e-5, abs=0)


def test_a_product_may_lose_half_an_ulp_for_each_factor():
    allowed = accuracy.allowed_for(ops.reduce_product, array([2, 3, 4], "fp16"), axis=0)
    assert allowed.high[0] == pytest.approx(24 * (1 + 2**-11) ** 3, rel=1e-12)


@pytest.mark.parametrize(("type", "error"), [("fp32", 0.6), ("fp16", 2000 / 1024), ("bf16", 2000 / 128)])
def test_resize_is_bounded_by_the_largest_input(type, error):
    image = array([1, -100], type).reshape(1, 1, 2, 1)
    allowed = accuracy.allowed_for(ops.resize, image, [1, 1, 2, 1], mode="BILINEAR")
    assert allowed.high.ravel() == pytest.approx([1 + error, -49.5 + error, -100 + error])


@pytest.mark.parametrize(
    ("op", "results"),
    [
        ("abs", [inf, inf, 0.0, 0.0]),
        ("ceil", [-inf, inf, -0.0, 0.0]),
        ("cos", [nan, nan, 1, 1]),
        ("exp", [0.0, inf, 1, 1]),
        ("floor", [-inf, inf, -0.0, 0.0]),
        ("log", [nan, inf, -inf, -inf]),
        ("negate", [inf, -inf, 0.0, -0.0]),
        ("reciprocal", [-0.0, 0.0, -inf, inf]),
        ("rsqrt", [nan, 0.0, -inf, inf]),
        ("sigmoid", [0.0, 1, 0.5, 0.5]),
        ("sin", [nan, nan, -0.0, 0.0]),
        ("tanh", [-1, 1, -0.0, 0.0]),
    ],
)
def test_a_table_admits_its_entry_and_no_other_bit_pattern(op, results):
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    for x, result in zip([-inf, inf, -0.0, 0.0, nan], [*results, nan], strict=True):
        found = every[half(op, x).allowed().contains(every)]
        if math.isnan(result):
            assert np.isnan(found).all() and len(found) == 2046
        else:
            assert found.tobytes() == np.float16(result).tobytes()


def test_the_sign_of_zero_is_free_where_no_table_fixes_it():
    assert admitted(half("maximum", 0.0, -0.0), 0.0, -0.0, TINY) == [True, True, False]
    assert admitted(half("add", 1, -1), 0.0, -0.0, 2**-24) == [True, True, False]


def test_subnormal_results_may_be_flushed_except_in_fp8():
    assert admitted(half("mul", 2**-8, 2**-8), TINY, 0, 2**-14) == [True, True, False]
    assert not half("mul", 2**-6, 2**-7).accepts([0])
    assert half("identity", TINY).accepts([0])
    assert not Trial("identity", array([2**-8], "fp8e4m3")).accepts([0])


def test_subnormal_inputs_may_be_flushed():
    assert admitted(half("mul", TINY, 1024), 2**-6, 0, 2**-7) == [True, True, False]
    assert admitted(half("ceil", TINY), 1, 0, 2) == [True, True, False]
    assert admitted(half("rsqrt", -TINY), nan, -inf, inf) == [True, True, False]
    assert half("equal", TINY, 0).accepts(np.array([True]))
    assert not half("equal", 2**-14, 0).accepts(np.array([True]))
    assert Trial("argmax", array([[0, TINY, -1]], "fp16"), axis=1).accepts(np.int32([0]))


def test_inputs_are_all_flushed_or_none():
    trial = Trial("mul", array([TINY, TINY], "fp16"), array([1024], "fp16"))
    assert trial.accepts([0, 0])
    assert "all kept or all flushed" in str(trial.judge(array([0, 2**-6], "fp16")))


def test_overflow():
    assert admitted(half("add", 65504, 8), 65504, inf, -inf, nan) == [True, True, False, False]
    assert admitted(half("add", 65504, 17), 65504, inf) == [False, True]
    assert admitted(half("add", 65472, 8), 65472, inf) == [True, False]
    assert admitted(half("add", inf, -inf), nan, inf, 0) == [True, False, False]


def test_pow_at_zero():
    assert admitted(half("pow", 0, 2), 0, 2**-24) == [True, False]
    assert admitted(half("pow", 3, 0), 1, 1 + 2**-10) == [True, False]
    # Flushed, the first base is 0 with a negative exponent, which is undefined. The second is still judged.
    trial = Trial("pow", array([TINY, 2], "fp16"), array([-0.5, 2], "fp16"))
    assert trial.accepts([7, 4]) and not trial.accepts([7, 5])


@pytest.mark.parametrize(
    ("x", "out_t", "allowed", "refused"),
    [
        (2049.5, "fp16", [2048, 2050], [2046, 2052]),
        (-2048.5, "fp16", [-2048, -2047], [-2050, 2048]),
        (65504, "fp16", [65504], [inf]),
        (65519, "fp16", [65504], [inf]),
        (65535, "fp16", [65504, inf], [nan]),
        (65536, "fp16", [inf], [65504, -inf]),
        (-(2.0**-30), "fp16", [-0.0], [0.0, -(2.0**-24)]),
        (TINY, "fp16", [TINY, 0.0], [-0.0]),
        (2.0**-14, "fp16", [2.0**-14], [0.0]),
        (460, "fp8e4m3", [448], [nan]),
        (470, "fp8e4m3", [448, nan], [416]),
        (1000, "fp8e4m3", [nan], [448]),
        (1e6, "fp8e5m2", [inf], [57344, nan]),
        (2.0**-7, "fp8e4m3", [2.0**-7], [0]),
        (nan, "bf16", [nan], [inf, 0]),
    ],
)
def test_cast_between_floats(x, out_t, allowed, refused):
    trial = Trial("cast", array([x]), out_t=out_t)
    assert admitted(trial, *allowed, *refused) == [True] * len(allowed) + [False] * len(refused)


def test_cast_to_and_from_integers():
    assert admitted(Trial("cast", np.int32([4099]), out_t="fp16"), 4096, 4100) == [False, True]
    assert admitted(Trial("cast", np.int32([4098]), out_t="fp16"), 4096, 4100) == [True, True]
    assert not Trial("cast", array([2.5]), out_t="int8").accepts(np.int8([3]))


@given(st.integers(-(2**31), 2**31 - 1), st.integers(0, 2**31 - 1), st.integers(32, 62))
def test_inexact_round_against_fractions(x, multiplier, shift):
    trial = Trial("rescale", np.int32([x]), [multiplier], [shift], out_t="int32", rounding_mode="INEXACT_ROUND")
    exact = Fraction(x * multiplier, 2**shift)
    error = Fraction(1, 2) + 4 * abs(exact) / 2**24
    allowed = trial.allowed()
    assert (allowed.low[0], allowed.high[0]) == (math.ceil(exact - error), math.floor(exact + error))


def test_inexact_round_per_channel_and_unsigned():
    rounding = {"rounding_mode": "INEXACT_ROUND", "per_channel": True, "output_unsigned": True}
    trial = Trial("rescale", np.int16([[-1, 600, -900]]), [2**30] * 3, [31, 32, 31], 0, 128, out_t="int8", **rounding)
    results = [[127, 255, 0], [128, 255, 0], [129, 255, 0], [128, 254, 0], [128, 255, 255]]
    assert [trial.accepts(np.uint8([row]).view(np.int8)) for row in results] == [True, True, False, False, False]


def test_the_other_rounding_modes_are_exact():
    assert not Trial("rescale", np.int16([-1]), [2**30], [31], out_t="int8").accepts(np.int8([-1]))


def test_descriptions():
    assert accuracy.describe(ops.bitwise_and) == "The result is exact."
    assert [accuracy.describe(ops.add, row.types) for row in ops.add.rows[:2]] == [
        "The result is exact.",
        "The error is at most 0.5 ulp.",
    ]
    assert "$b$ is 1 for fp16 and bf16, 3 for fp32" in accuracy.describe(ops.exp)
    assert "$b$ is 3." in accuracy.describe(ops.exp, ops.exp.rows[-1].types)
