"""The dot-product requirement against plain loops, and against implementations that are right and wrong."""

from itertools import product
from math import ceil, cos, inf, nan, pi, sin

import numpy as np
import pytest

from tests.accuracy.trials import Trial, array, of_data_set
from tosa_spec import accuracy
from tosa_spec.accuracy.data_sets import bound, set_data, which_data_set
from tosa_spec.numerics import TYPES


def normal(type, *shape):
    return array(np.random.default_rng(shape).normal(size=shape), type)


def room(trial, index=0):
    allowed = trial.allowed(index)
    return allowed.high - allowed.reference


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize(("type", "acc", "bits", "ksb"), [("fp32", "fp32", 23, 19), ("fp16", "fp32", 10, 2)])
def test_a_convolution_against_loops(type, acc, bits, ksb, local):
    x, w, b = normal(type, 1, 4, 3, 3), normal(type, 2, 3, 2, 3), normal(type, 2)
    trial = Trial("conv2d", x, w, b, pad=[1, 0, 0, 1], local_bound=local, acc_type=acc)
    x, w, b = (abs(values.astype(float)) for values in (x, w, b))
    bounds = np.zeros((1, 3, 3, 2)) + b
    for oy, ox, oc, ky, kx, ic in product(*map(range, (3, 3, 2, 3, 2, 3))):
        if oy + ky >= 1 and ox + kx < 3:
            bounds[0, oy, ox, oc] += (x[0, oy + ky - 1, ox + kx, ic] if local else x.max()) * w[oc, ky, kx, ic]
    assert room(trial) == pytest.approx(bounds * ksb * 2.0**-bits, rel=1e-7)


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize(("H", "W"), [(1, 1), (1, 2), (2, 4), (8, 2), (4, 16)])
def test_a_fourier_transform_against_loops(H, W, local):
    real, imag = normal("fp32", 2, H, W), 3 * normal("fp32", 3, H, W)[1:]
    for op, parts in (("fft2d", (real, imag)), ("rfft2d", (real,))):
        trial = Trial(op, *parts, local_bound=local)
        a, b = (*[abs(part) if local else np.full_like(part, np.abs(parts).max()) for part in parts], 0 * real)[:2]
        bounds = np.zeros((2, *trial.ours[0].shape))
        for oy, ox, iy, ix in product(*map(range, (*bounds.shape[2:], H, W))):
            angle = 2 * pi * (oy * iy / H + ox * ix / W)
            bounds[0, :, oy, ox] += a[:, iy, ix] * abs(cos(angle)) + b[:, iy, ix] * abs(sin(angle))
            bounds[1, :, oy, ox] += a[:, iy, ix] * abs(sin(angle)) + b[:, iy, ix] * abs(cos(angle))
        for index in (0, 1):
            assert room(trial, index) == pytest.approx(bounds[index] * len(parts) * H * W * 2.0**-23, 1e-5, 1e-12)


def test_worked_bounds():
    x = array([[[1, -2, 4]]], "fp16")
    assert room(Trial("matmul", x, array([[[3], [1], [-0.5]]], "fp16"))).item() == 7 * 3 * 2**-10
    assert room(Trial("reduce_sum", x, axis=2)).item() == 7 * 3 * 2**-10
    assert room(Trial("reduce_sum", array([1] * 300, "bf16"), axis=0)).item() == 300 * ceil(300 / 256) * 2**-7
    pool = Trial("avg_pool2d", x[..., None], kernel=[1, 2], pad=[0, 0, 1, 0], acc_type="fp16")
    assert room(pool).ravel().tolist() == [mean * 2 * 2**-10 for mean in (1, 1.5, 3)]


def test_special_values():
    def sum_of(*terms):
        trial = Trial("reduce_sum", array(terms, "fp16"), axis=0)
        return [trial.accepts([result]) for result in (0, 100, inf, nan)]

    assert sum_of(1, -1) == [True, False, False, False]
    assert sum_of(1, nan) == sum_of(inf, -inf) == [False, False, False, True]
    assert sum_of(40000, -40000) == [True] * 4  # another order of the terms could overflow


def test_an_infinite_weight_over_padding_may_be_skipped_or_multiplied():
    weights = array([inf, 2, 1, 2]).reshape(2, 1, 2, 1)
    trial = Trial("conv2d", array([[[[3]]]]), weights, array([0]), pad=[0, 0, 1, 0])
    assert [trial.accepts([[[row]]]) for row in ([6, 6], [nan, 6], [6, nan], [6, 7])] == [True, True, False, False]


def test_the_appendix_sequence_and_bounds():
    for set in (0, 7):
        m = r = (8 * set + 1) * 0x705A5E75 % 2**32
        r += 1
        for value in set_data(set, 50):
            assert value == pytest.approx((-1 if r >> 31 else 1) * (r & 0x7FFFFFFF) / 0x7FFFFFFF, rel=1e-6)
            r = (r * m + 1) % 2**32
    table = {
        "fp8e4m3 fp16": 240, "fp8e5m2 fp16": 224, "fp8e4m3 fp8e4m3": 20, "fp8e5m2 fp8e5m2": 224, "fp16 fp16": 255.875,
        "fp16 fp32": 65504, "bf16 bf16": 2**64 - 2**56, "bf16 fp32": 2**64 - 2**56, "fp32 fp32": 2**64 - 2**40,
    }  # fmt: skip
    assert {pair: bound(*map(TYPES.get, pair.split())) for pair in table} == table


def accumulated(trial, rounded):
    a, b = (values.astype(np.float64) for values in trial.operands[:2])
    total = 0
    for k in range(a.shape[-1]):
        total = rounded(total + a[:, :, k, None] * b[:, None, k])
    return total.astype(np.float32)


def to_nearest(values):
    return values.astype(np.float32).astype(np.float64)


def toward_minus_infinity(bits):
    def rounded(values):
        fraction, exponent = np.frexp(values)
        return np.ldexp(np.floor(fraction * 2 ** (bits + 1)), exponent - bits - 1)

    return rounded


@pytest.mark.parametrize("S", range(6))
def test_an_ordinary_accumulator_passes_each_data_set(S):
    trial = of_data_set(S, "matmul", normal("fp32", 1, 32, 40), normal("fp32", 1, 40, 32))
    assert which_data_set(trial.call, trial.operands) == S
    assert trial.accepts(accumulated(trial, to_nearest))


def test_the_statistics_catch_what_the_bound_does_not():
    shapes = normal("fp32", 1, 32, 40), normal("fp32", 1, 40, 32)
    trial = of_data_set(2, "matmul", *shapes)
    assert "data set 2 the errors' variance" in str(trial.judge(accumulated(trial, toward_minus_infinity(23))))
    trial = of_data_set(5, "matmul", *shapes)
    assert "data set 5 the errors are biased" in str(trial.judge(accumulated(trial, toward_minus_infinity(23))))


def test_the_statistics_apply_to_no_other_data_and_no_smaller_size():
    other = Trial("matmul", normal("fp32", 1, 32, 40), normal("fp32", 1, 40, 32))
    small = of_data_set(5, "matmul", normal("fp32", 1, 27, 40), normal("fp32", 1, 40, 37))
    assert small.ours[0].size == accuracy.MIN_DOT_PRODUCTS - 1
    assert "times what Appendix A" in other.judge(other.edge(+1)).note
    assert other.accepts(other.edge(+1)) and small.accepts(small.edge(+1))
