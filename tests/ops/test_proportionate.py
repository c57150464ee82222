"""The ways in which long windows and many non-finite values avoid quadratic work, against plain sums."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tosa_spec import ops

SPECIAL = np.float32([np.inf, -np.inf, np.nan, 0, 1, -2])


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize(("kernel", "stride", "pad"), [(256, 1, (0, 0)), (301, 2, (300, 7)), (1001, 1, (999, 1000))])
def test_long_windows(axis, kernel, stride, pad):
    x = np.random.default_rng(0).integers(-128, 128, (2, 1, 700, 3)).cumsum(2) // 40
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), pad, (0, 0)], constant_values=np.nan)
    windows = sliding_window_view(padded, kernel, 2)[:, :, ::stride].swapaxes(axis, 2)
    order, x = 1 if axis == 1 else -1, x.swapaxes(axis, 2)
    window = {"kernel": (kernel, 1)[::order], "stride": (stride, 1)[::order], "pad": sum((pad, (0, 0))[::order], ())}
    np.testing.assert_array_equal(ops.max_pool2d(x.astype(np.int16), **window), np.nanmax(windows, -1))
    np.testing.assert_array_equal(ops.avg_pool2d(x.astype(np.float32), **window), np.float32(np.nanmean(windows, -1)))
    holes = np.where(x == x.max(), np.nan, x).astype(np.float32)
    spoiled = (windows == x.max()).any(-1)
    np.testing.assert_array_equal(np.isnan(ops.max_pool2d(holes, **window)), spoiled)
    ignored = np.fmax.reduce(np.where(windows == x.max(), np.nan, windows), -1)
    np.testing.assert_array_equal(ops.max_pool2d(holes, **window, nan_mode="IGNORE"), ignored)


@pytest.mark.parametrize("seed", range(20))
@np.errstate(invalid="ignore")
def test_many_non_finite_weights(seed):
    random = np.random.default_rng(seed)
    x = random.choice(SPECIAL, (1, 1, 6, 2), p=[0.03, 0.03, 0.02, 0.07, 0.7, 0.15])
    w = random.choice(SPECIAL, (4, 1, 3, 2), p=[0.3, 0.05, 0.02, 0.03, 0.5, 0.1])
    products = np.zeros((8, 4, 2))
    for output, tap in np.ndindex(8, 3):
        if 0 <= output + tap - 2 < 6:
            products[output] += x[0, 0, output + tap - 2] * w[:, 0, tap]
    bias, pad = np.float32([0]), (0, 0, 2, 2)
    np.testing.assert_array_equal(ops.conv2d(x, w, bias, pad=pad)[0, 0], products.sum(-1))
    depthwise = ops.depthwise_conv2d(x, w.transpose(1, 2, 3, 0), bias, pad=pad)
    np.testing.assert_array_equal(depthwise[0, 0], products.swapaxes(1, 2).reshape(8, 8))


def test_a_transform_of_nothing_but_infinities():
    """Summed plainly this is 2**36 products. Only at frequency 0 do the cosines have one sign."""
    x = np.full((1, 512, 512), np.inf, np.float32)
    real, imag = (part.values[0] for part in ops.rfft2d(x))
    assert real[0, 0] == np.inf
    assert np.isnan(real.ravel()[1:]).all()
    assert np.argwhere(~np.isnan(imag)).tolist() == [[0, 0], [0, 256], [256, 0], [256, 256]]


@pytest.mark.parametrize("seed", range(10))
@np.errstate(invalid="ignore")
def test_batches_with_different_numbers_of_infinities(seed):
    random = np.random.default_rng(seed)
    x = np.where(random.random((9, 4, 8)) < np.linspace(0, 0.3, 9)[:, None, None] ** 2, np.inf, 1).astype(np.float32)
    oy, ox, iy, ix = np.ogrid[:4, :8, :4, :8]
    angle = 2 * np.pi * (iy * oy % 4 / 4 + ix * ox % 8 / 8)
    expected = [(x[:, None, None] * factor).sum((3, 4)) for factor in (np.cos(angle), -np.sin(angle))]
    np.testing.assert_allclose(ops.fft2d(x, np.zeros_like(x)), expected, atol=1e-5)
