"""An edit to a graph counts from the next run on, whatever has been planned or kept by then."""

import copy
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tosa_spec as tosa
from tests.graph.support import graph_of, outcome
from tosa_spec.files import dumps
from tosa_spec.graph import Block, Node, TensorInfo, snapshot
from tosa_spec.numerics import INT8, INT16, INT32

ONE = np.ones((1, 1, 1, 1), np.int8)


def convolution(weights=ONE):
    b = tosa.Builder()
    return b.build(b.conv2d(b.input("x", "int8", ONE.shape), b.const(weights, name="w"), [0], name="y"))


def settled(graph):
    """The result once the weights are kept."""
    (result,) = {graph.run([ONE]).outputs["y"].item() for _ in range(3)}
    return result


def test_weights_edited_in_place():
    graph = convolution()
    assert settled(graph) == 1
    row = graph.main.tensors["w"].data[0]
    for value in (2, 3, 4):
        row[...] = value
        assert settled(graph) == settled(tosa.Graph(graph.blocks)) == value


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_weights_edited_through_the_array_behind_them(dtype):
    graph, array = convolution(), np.ones(2, dtype)
    view = array[:1].reshape(ONE.shape)
    view.flags.writeable = False
    graph.main.tensors["w"] = TensorInfo(INT8, ONE.shape, view)
    for value in (2, 3):
        array[0] = value
        assert settled(graph) == value


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_graph_takes_edits_too(duplicate):
    graph = convolution()
    settled(graph)
    other = duplicate(graph)
    assert settled(other) == 1
    copy.copy(other.main.tensors["w"]).data[...] = 5
    assert settled(other) == 5


def test_a_graph_does_not_share_what_it_was_built_or_loaded_from():
    weights = ONE.copy()
    built = convolution(weights)
    content = bytearray(dumps(built))
    loaded = tosa.load(content)
    weights[...], content[:] = 9, bytes(len(content))
    assert settled(built) == settled(loaded) == 1
    with pytest.raises(ValueError, match="read-only"):
        loaded.main.tensors["w"].data[...] = 2


@pytest.mark.parametrize("data", [np.full(ONE.shape, 300), [[[[1]]]]])
def test_data_that_are_not_of_the_type_are_refused(data):
    graph = convolution()
    graph.main.tensors["w"].data = data
    with pytest.raises(tosa.Refusal, match="the data of w"):
        graph.run([ONE])


def program():
    def body(b, x):
        shifted = b.mul(x, b.const(np.int32([4]), name="four"), shift=b.const(np.int8([1]), name="shift"), name="m")
        branch = graph_of(lambda b, x: b.abs(x), x=(2,))
        (chosen,) = b.cond_if(True, [shifted], then_graph=branch, else_graph=branch, name="c")
        return b.arithmetic_right_shift(chosen, [2], round=False, name="y")

    return graph_of(body, x=(2,))


def node(graph, name):
    return next(node for node in graph.main.nodes if node.name == name)


EDITS = {
    "data": lambda g: setattr(g.main.tensors["four"], "data", np.int32([8])),
    "compile-time constant": lambda g: g.main.tensors["shift"].data.fill(0),
    "shape": lambda g: setattr(g.main.tensors["m"], "shape", (3,)),
    "type": lambda g: setattr(g.main.tensors["m"], "type", INT16),
    "tensor": lambda g: g.main.tensors.update(four=TensorInfo(INT32, (1,), np.int32([8]))),
    "no tensor": lambda g: g.main.tensors.pop("m"),
    "op": lambda g: setattr(node(g, "y"), "op", "ADD"),
    "node inputs": lambda g: setattr(node(g, "y"), "inputs", ("x", node(g, "y").inputs[1])),
    "node outputs": lambda g: setattr(node(g, "y"), "outputs", ("m",)),
    "attribute": lambda g: node(g, "y").attributes.update(round=True),
    "no attribute": lambda g: node(g, "y").attributes.clear(),
    "values as an attribute": lambda g: node(g, "four").attributes.update(values=np.int32([8])),
    "no node": lambda g: g.main.nodes.pop(),
    "one more node": lambda g: g.main.nodes.append(Node("ABS", ("x",), ("m",))),
    "inputs": lambda g: g.main.inputs.__setitem__(0, "m"),
    "outputs": lambda g: g.main.outputs.append("m"),
    "sub-graph": lambda g: setattr(g.blocks["then_graph_0"].nodes[0], "op", "IDENTITY"),
    "block": lambda g: g.blocks.update(then_graph_0=Block()),
    "blocks": lambda g: setattr(g, "blocks", graph_of(lambda b, x: b.abs(x), x=(2,)).blocks),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("before", [repr, tosa.Graph.check, lambda g: [g.run([[-3, 5]]) for _ in range(3)]])
def test_an_edit_gives_what_a_new_graph_would(before, edit):
    graph = program()
    before(graph)
    EDITS[edit](graph)
    assert outcome(graph.run([[-3, 5]])) == outcome(tosa.Graph(graph.blocks).run([[-3, 5]])) != [[1, 2]]
    assert outcome(program().run([[-3, 5]])) == [[1, 2]]


def test_a_compile_time_constant_edited_through_an_array_taken_earlier():
    graph = program()
    shift = graph.main.tensors["shift"].data
    assert outcome(graph.run([[-3, 5]])) == [[1, 2]]
    shift[0] = 0
    assert outcome(graph.run([[-3, 5]])) == [[3, 5]]


def test_weights_that_a_sub_graph_chooses():
    def pick(index):
        b = tosa.Builder()
        return b.build([b.input(name, "int8", ONE.shape) for name in "pq"][index])

    b = tosa.Builder()
    fixed, given, flag = b.const(2 * ONE), b.input("w", "int8", ONE.shape), b.input("flag", "bool", ())
    (chosen,) = b.cond_if(flag, [fixed, given], then_graph=pick(0), else_graph=pick(1))
    graph = b.build(b.conv2d(fixed, chosen, [0], name="y"))
    results = [graph.run([10 * ONE, flag]).outputs["y"].item() for flag in (True, True, True, False, False, True)]
    assert results == [4, 4, 4, 20, 20, 4]


def test_one_constant_with_several_zero_points_and_layouts():
    b = tosa.Builder()
    x, w = b.input("x", "int8", (1, 2, 2, 2)), b.const(np.arange(16, dtype=np.int8).reshape(2, 2, 2, 2))
    graph = b.build(b.conv2d(x, w, [0]), b.conv2d(x, w, [0], weight_zp=3), b.depthwise_conv2d(x, w, [0]))
    first, *later = (outcome(graph.run([np.ones((1, 2, 2, 2), np.int8)])) for _ in range(3))
    assert later == [first, first] and first == [[[[[28, 92]]]], [[[[4, 68]]]], [[[[24, 28, 32, 36]]]]]


@pytest.mark.parametrize(("limit", "kept"), [(5, 4), (100, 6)])
def test_all_shapes_share_the_kept_weights_and_their_limit(monkeypatch, limit, kept):
    monkeypatch.setattr(snapshot, "KEPT_BYTES", limit << 20)
    b = tosa.Builder()
    x = b.input("x", "fp32", (-1, 1, 1, 512))
    for _ in range(3):
        x = b.conv2d(x, np.zeros((512, 1, 1, 512), np.float32), [0.0])
    graph = b.build(x)
    tracemalloc.start()
    for edited in (False, True):
        graph.main.nodes[0].location = str(edited)
        for batch in [1, 2, 3, 4] * 2:
            graph.run([np.zeros((batch, 1, 1, 512), np.float32)])
    megabytes = tracemalloc.get_traced_memory()[0] >> 20
    tracemalloc.stop()
    assert megabytes == kept


def in_threads(work, items):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(work, items))
    finally:
        sys.setswitchinterval(interval)


def test_threads_with_many_shapes():
    graph = graph_of(lambda b, x: b.add(x, x), x=(-1,))
    sizes = [1 + 7 * at % 30 for at in range(600)]
    assert in_threads(lambda size: outcome(graph.run([[size] * size])), sizes) == [[[2 * x] * x] for x in sizes]


def counter():
    b = tosa.Builder()
    b.variable(name="n", var_shape=(1,), type="fp32", initial_value=[0])
    count = b.add(b.variable_read(name="n"), [1.0], name="count")
    b.variable_write(count, name="n")
    return b.build(count)


def test_threads_lose_no_update_of_a_variable():
    graph = counter()
    in_threads(lambda at: tosa.trace(graph) if at % 2 else graph.run(), range(400))
    assert graph.variables["n"].tolist() == [200]


def test_a_rehearsal_tells_the_final_variables_and_leaves_the_graphs():
    graph = counter()
    graph.run()
    assert [graph.rehearse().variables["n"].tolist() for _ in range(2)] == [[2], [2]]
    assert graph.variables["n"].tolist() == [1]
