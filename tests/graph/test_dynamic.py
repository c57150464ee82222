"""An input that is declared with -1 takes its size from the array that a run is given."""

import numpy as np
import pytest

from tests.graph.support import graph_of, outcome, through
from tosa_spec import Builder, ops


def network(b, x):
    """`b` is a builder, or the operators themselves."""
    x = b.conv2d(b.pad(x, [0, 0, 1, 1, 1, 1, 0, 0]), np.ones((3, 3, 3, 2), np.float32), [0.5])
    x = b.max_pool2d(b.add(x, [[[[1.0, 2.0, 3.0]]]]), kernel=[2, 2], stride=[2, 2])
    x = b.resize(x, [2, 1, 2, 1], mode="BILINEAR")
    x = b.transpose(b.concat([x, b.tile(x, [2, 1, 1, 1])], axis=0), perms=[0, 3, 1, 2])
    return b.argmax(b.reduce_sum(x, axis=2), axis=3)


@through
@pytest.mark.parametrize("declared", [(-1, 4, 6, 2), (-1, -1, -1, 2), (-1, -1, -1, -1)])
def test_each_run_has_the_sizes_of_its_input(declared, stored):
    b = Builder()
    graph = stored(b.build(network(b, b.input("x", "fp32", declared))))
    assert graph.check().findings == []
    for batch in (1, 3, 1):
        x = np.random.default_rng(batch).integers(-9, 9, (batch, 4, 6, 2)).astype(np.float32)
        assert outcome(graph.run([x])) == [network(ops, x).values.tolist()]


def test_the_builder_keeps_the_sizes_that_it_can_know():
    b = Builder()
    x = b.conv2d(b.input("x", "fp32", [1, -1, 6, 2]), np.ones((3, 3, 3, 2), np.float32), [0], name="y")
    tensors = b.build(b.reshape(x, [-1, 3], name="z")).main.tensors
    assert (tensors["y"].shape, tensors["z"].shape) == ((1, -1, 4, 3), (-1, 3))


@through
def test_reshape_and_slice_take_minus_one_after_a_dynamic_input(stored):
    graph = stored(graph_of(lambda b, x: b.slice(b.reshape(x, [-1, 2]), [1, 0], [-1, 1]), x=[-1, 3]))
    assert graph.check().findings == []
    assert outcome(graph.run([np.arange(6).reshape(2, 3)])) == [[[2], [4]]]
    assert outcome(graph.run([np.arange(9).reshape(3, 3)]))[:2] == ("error", "reshape.element-count")


@through
@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([[1], [2]], [[10]], [[[11], [12]]]),
        ([[1], [2]], [[1], [2], [3]], ("error", "add.not-broadcastable")),
        ([[1, 2]], [[1]], ("error", "graph.input-shape")),
        ([1], [[1]], ("error", "graph.input-shape")),
    ],
)
def test_the_rules_apply_to_the_sizes_that_are_given(x, y, expected, stored):
    assert outcome(stored(graph_of(lambda b, x, y: b.add(x, y), x=[-1, 1], y=[-1, 1])).run([x, y])) == expected


def test_an_empty_array_is_unpredictable():
    found = outcome(graph_of(lambda b, x: b.abs(x), x=[-1]).run([np.zeros(0, np.int32)]))
    assert found[:2] == ("unpredictable", "abs.dimension-below-one")


@through
def test_a_dimension_that_no_input_settles_keeps_its_verdict(stored):
    graph = graph_of(lambda b, x, y: [b.abs(x), b.reshape(y, [-1], outputs=[("int32", [-1])])], x=[-1], y=[2])
    assert outcome(stored(graph).run([[1], [1, 2]]))[0] == stored(graph).check().verdict == "unpredictable"


@through
def test_a_fault_that_no_size_could_mend_is_known_without_data(stored):
    graph = graph_of(lambda b, x: b.abs(x, outputs=[("int32", [-1, 3])]), x=[-1, 2])
    assert outcome(stored(graph).check()) == ("error", "abs.output-shape")
    graph = graph_of(lambda b, x: b.add(x, [[1, 2, 3]], outputs=[("int32", [-1, 3])]), x=[-1, 2])
    assert outcome(stored(graph).check()) == ("error", "add.not-broadcastable")


@through
def test_sizes_reach_into_sub_graphs(stored):
    small = graph_of(lambda b, x: b.greater([100], b.reduce_max(x, axis=0)), x=[-1])
    double = graph_of(lambda b, x: b.add(x, x), x=[-1])
    graph = stored(graph_of(lambda b, x: b.while_loop([x], cond_graph=small, body_graph=double), x=[-1]))
    assert graph.check().findings == []
    assert [outcome(graph.run([x])) for x in ([30], [1, 60])] == [[[120]], [[2, 120]]]


@pytest.mark.parametrize("name", ["conv2d", "depthwise_conv2d", "transpose_conv2d"])
def test_a_kernel_may_be_dynamic_too(name):
    b, x = Builder(), np.ones((1, 2, 2, 2), np.float32)
    graph = b.build(getattr(b, name)(x, b.input("weight", "fp32", [-1] * 4), [0]))
    assert graph.check().findings == []
    assert outcome(graph.run([x])) == [getattr(ops, name)(x, x, [0]).values.tolist()]
