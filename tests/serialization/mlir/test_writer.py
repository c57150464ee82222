import numpy as np
import pytest

from tests.serialization import samples
from tests.serialization.mlir.texts import CONTROL_FLOW, DYNAMIC, constant, outputs, read
from tests.serialization.samples import graph_of
from tosa_spec import Refusal, load
from tosa_spec.files import dumps
from tosa_spec.graph import Node, TensorInfo
from tosa_spec.numerics import BOOL, INT4, INT8, INT48


def through_text(graph):
    return load(dumps(graph, ".mlir"))


@pytest.mark.parametrize("type", samples.TENSOR_TYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (3, 20), (4096,)], ids=["splat", "lists", "hex"])
def test_a_constant_keeps_every_bit(type, shape):
    random = np.random.default_rng(0)
    if type in (BOOL, INT4, INT48):
        values = random.integers(type.minimum, type.maximum + 1, shape).astype(type.dtype)
    else:
        values = np.frombuffer(random.bytes(type.bytes * int(np.prod(shape))), type.dtype).reshape(shape)
    graph = graph_of({"c": TensorInfo(type, shape, np.asarray(values))}, [Node("CONST", (), ("c",))], [], ["c"])
    back = through_text(graph).main.tensors["c"]
    assert (back.type, back.data.shape, back.data.tobytes()) == (type, shape, values.tobytes())


def test_the_signs_of_zeros_are_no_splat():
    (zeros,) = outputs(through_text(read(constant("dense<[0.0, -0.0]>", "tensor<2xf32>"))))
    assert np.signbit(zeros).tolist() == [False, True]


def test_names_and_locations_stay_text():
    names = ['a"\\\n', "é/b:0", "7"]
    graph = through_text(samples.addition(*names))
    assert [*graph.main.inputs, *graph.main.outputs] == names
    assert graph.main.nodes[0].location == "line 3, from model.py:7"


def test_a_pad_value_survives():
    assert outputs(through_text(samples.padded_clamp()), [-100, 0, 127]) == [[-9, -5, 0, 100, -9, -9]]


def test_regions_and_dynamic_shapes_survive():
    assert outputs(through_text(load(dumps(read(CONTROL_FLOW)))), [1], [8]) == [[10], [2]]
    assert through_text(read(DYNAMIC)).main.tensors["TosaOutput_0"].shape == (-1, 6)


def test_a_constant_that_an_input_fills_stays_a_constant():
    graph = through_text(graph_of({"c": TensorInfo(INT8, (1,))}, [Node("CONST", (), ("c",))], ["c"], ["c"]))
    assert graph.plan().structure.is_constant("c")
    assert outputs(graph, [5]) == [[5]]


def test_a_huge_splat_is_not_spelt_out():
    graph = read(constant("dense<1>", "tensor<1000000x1000000xi8>"))
    assert b"dense<1>" in dumps(graph, ".mlir")
    with pytest.raises(Refusal, match="2 GiB"):
        dumps(graph, ".tosa")


@pytest.mark.parametrize(
    ("node", "shape", "cause"),
    [
        (Node("ABS", ("y",), ("y",)), (1,), "graph.cycle"),
        (Node("ABS", ("x",), ("y",)), (-1,), "size of -1"),
        (Node("ABS", ("x",), ("y",), {"fast": True}), (1,), "no attribute fast"),
        (Node("DIM", ("x",), ("y",)), (1,), "not an operator"),
        (Node("WHILE_LOOP", ("x",), ("y",), {"cond_graph": "main", "body_graph": "main"}), (1,), "calls itself"),
    ],
)
def test_a_fault_that_the_text_would_lose_is_refused(node, shape, cause):
    with pytest.raises(Refusal, match=cause):
        dumps(graph_of({"x": TensorInfo(INT8, (1,)), "y": TensorInfo(INT8, shape)}, [node], ["x"], ["y"]), ".mlir")
