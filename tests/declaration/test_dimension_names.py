"""TOSA pairs dimensions by position. Every size here is 2, so only a name can show that something is amiss."""

import numpy as np
import pytest
import xarray as xr

from tosa_spec import Builder, Refusal, ops


def on(dims, dtype=np.float32):
    shape = (2,) * len(dims.split())
    return xr.DataArray(np.arange(2, 2 + np.prod(shape), dtype=dtype).reshape(shape), dims=dims.split())


def rescale(dims, channel):
    return ops.rescale(on(dims, np.int8), on(channel, np.int32), [30, 30], per_channel=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.add(on("x y"), on("y x")),
        lambda: ops.add(on("row column"), on("row time")),
        lambda: ops.add(on("H W"), on("W H")),
        lambda: ops.select(on("a b") > 3, on("a b"), on("b a")),
        lambda: ops.concat([on("a b"), on("b a")], axis=0),
        lambda: ops.max_pool2d(on("N C H W"), kernel=[1, 1]),
        lambda: ops.max_pool2d(on("batch channel height width"), kernel=[1, 1]),
        lambda: ops.conv2d(on("N H W C"), on("OC IC KH KW"), [0]),
        lambda: ops.conv2d(on("N H W C"), on("IC KH KW OC"), [0]),
        lambda: ops.conv2d(on("n r s depth_in"), on("depth_in u v depth_out"), [0]),
        lambda: ops.matmul(on("b i k"), on("b j k")),
        lambda: ops.matmul(on("N M K"), on("N P K")),
        lambda: ops.fft2d(on("n u v"), on("n v u")),
        lambda: rescale("row column", "row"),
        lambda: Builder().add(on("x y"), on("y x")),
    ],
)
def test_names_that_contradict_the_positions_are_refused(call):
    with pytest.raises(Refusal, match="transpose or rename"):
        call()


@pytest.mark.parametrize(
    ("call", "dims"),
    [
        (lambda: ops.add(on("x y"), on("x y")), "x y"),
        (lambda: ops.add(np.ones((1, 2), np.float32), on("x y")), "x y"),
        (lambda: ops.add(on("x y"), ops.abs(on("x y").data)), "x y"),
        (lambda: ops.transpose(on("x y"), perms=[1, 0]), "y x"),
        (lambda: ops.transpose(on("x y").data, perms=[1, 0]), "D0 D1"),
        (lambda: ops.argmax(on("x y z"), axis=1), "x z"),
        (lambda: ops.reduce_sum(on("x y"), axis=0), "x y"),
        (lambda: ops.reshape(on("x y"), [1, 4]), "D0 D1"),
        (lambda: ops.conv2d(on("N H W C"), on("OC KH KW IC"), [0]), "N OH OW OC"),
        (lambda: ops.max_pool2d(ops.depthwise_conv2d(on("n y x c"), on("H W C M"), [0]), kernel=[1, 1]), "N OH OW C"),
        (lambda: ops.matmul(on("b i k"), on("b k j")), "N H W"),
        (lambda: ops.matmul(on("N H W"), on("N H W")), "N H W"),
        (lambda: ops.matmul(on("dim_0 dim_1 dim_2"), on("dim_0 dim_1 dim_2")), "N H W"),
        (lambda: rescale("row column", "column"), "row column"),
        (lambda: rescale("D0 D1", "D0"), "D0 D1"),
    ],
)
def test_other_names_are_accepted_and_follow_their_dimensions(call, dims):
    assert call().dims == tuple(dims.split())


def test_coordinates_align_nothing():
    a, b = (xr.DataArray([1, 2], coords={"x": labels}) for labels in ([0, 1], [1, 5]))
    assert ops.add(a, b).values.tolist() == [2, 4]
