"""A graph reads an array as its dimension names and its file mean it, or refuses it."""

import numpy as np
import pytest
import xarray as xr

import tosa_spec as tosa
from tests.graph.support import graph_of, outcome
from tosa_spec.numerics import TYPES
from tosa_spec.serialization.npy import write_npy

IMAGE = xr.DataArray(np.int8([1, 2, 3, 4]).reshape(1, 2, 2, 1), dims=("N", "H", "W", "C"))


def pooling(before=lambda b, x: x, shape=IMAGE.shape):
    b = tosa.Builder()
    return b.build(b.identity(b.max_pool2d(before(b, b.input("x", "int8", shape)), kernel=[1, 2]), name="y"))


@pytest.mark.parametrize("use", [tosa.Graph.run, tosa.trace, lambda g, x: tosa.verify(g, x, [[[[[2]], [[4]]]]])])
@pytest.mark.parametrize("before", [lambda b, x: x, lambda b, x: b.negate(b.negate(x))])
def test_a_transposed_input_is_refused(before, use):
    assert outcome(pooling(before).run([IMAGE])) == [[[[[2]], [[4]]]]]
    with pytest.raises(tosa.Refusal, match="input x has dimensions"):
        use(pooling(before), [IMAGE.transpose("N", "W", "H", "C")])


def test_names_follow_a_transpose_in_the_graph():
    graph = pooling(lambda b, x: b.transpose(x, perms=[0, 2, 3, 1]), (1, 1, 2, 2))
    assert outcome(graph.run([IMAGE.transpose("N", "C", "H", "W")])) == [[[[[2]], [[4]]]]]
    with pytest.raises(tosa.Refusal, match="input x has dimensions"):
        graph.run([IMAGE.transpose("N", "C", "W", "H")])


def test_two_inputs_agree_on_their_names():
    x = xr.DataArray(np.int32([[1, 2], [3, 4]]), dims=("row", "column"))
    with pytest.raises(tosa.Refusal, match="input y has dimensions"):
        graph_of(lambda b, x, y: b.add(x, y), x=(2, 2), y=(2, 2)).run([x, x.T])
    symmetric = graph_of(lambda b, x: b.add(x, b.transpose(x, perms=[1, 0])), x=(2, 2))
    assert outcome(symmetric.run([x])) == [[[2, 5], [5, 8]]]


@pytest.mark.parametrize("dims", [("D0", "D1", "D2", "D3"), ("N", "H", "W", "C")])
def test_a_transposed_output_is_not_judged(dims):
    output = xr.DataArray(np.int8([[[[2]], [[4]]]]), dims=dims)
    assert tosa.verify(pooling(), [IMAGE], [output]).complies
    with pytest.raises(tosa.Refusal, match="has dimensions"):
        tosa.verify(pooling(), [IMAGE], [output.transpose(dims[0], dims[2], dims[1], dims[3])])


@pytest.mark.parametrize("type", ["bf16", "fp8e4m3", "fp8e5m2"])
def test_what_numpy_loads_from_our_files_is_an_input_and_an_output(tmp_path, type):
    write_npy(tmp_path / "x.npy", np.array([1.5, 2, 0]).astype(TYPES[type].dtype))
    b, stored = tosa.Builder(), np.load(tmp_path / "x.npy")
    graph = b.build(b.identity(b.input("x", type, (3,))))
    assert outcome(graph.run([stored])) == [[1.5, 2, 0]]
    assert tosa.verify(graph, [stored], [stored]).complies
