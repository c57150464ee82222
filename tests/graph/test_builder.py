import numpy as np
import pytest

from tests.graph.support import graph_of, outcome
from tosa_spec import Builder, Refusal, Violation


def test_shapes_and_types_are_inferred_through_a_network():
    b = Builder()
    x = b.conv2d(b.input("image", "int8", [1, 9, 9, 3]), np.ones((4, 3, 3, 3), np.int8), [0], stride=[2, 2])
    assert (x.type.name, x.shape) == ("int32", (1, 4, 4, 4))
    x = b.rescale(x, [1 << 30], [31], out_t="int8")
    x = b.reshape(b.avg_pool2d(x, kernel=[4, 4]), [4], name="features")
    result = b.build(x, b.argmax(x, axis=0, name="best")).run({"image": np.ones((1, 9, 9, 3), np.int8)})
    assert list(result.outputs) == ["features", "best"]
    assert outcome(result) == [[14] * 4, 0]


def test_a_call_that_breaks_a_rule_adds_nothing():
    b = Builder()
    x = b.input("x", "int32", [2])
    with pytest.raises(Violation, match=r"add\.not-broadcastable"):
        b.add(x, [1, 2, 3])
    assert b.build(x).main.nodes == []


def test_declared_outputs_are_taken_as_they_are():
    graph = graph_of(lambda b, x: b.abs(x, outputs=[("int32", [3])], name="y", location="model.py:7"), x=[2])
    (finding,) = graph.check().findings
    assert (finding.rule.id, finding.node, finding.location) == ("abs.output-shape", "y", "model.py:7")


def test_a_graph_is_not_changed_by_what_happens_after_it_is_built():
    b, values = Builder(), np.int8([1])
    b.variable(name="v", var_shape=[1], type="int8", initial_value=values)
    graph = b.build(b.bitwise_or(b.variable_read(name="v"), values))
    values[0] = 6
    b.add([2**31 - 1], [1])
    assert outcome(graph.run()) == [[1]]


def test_names_never_collide():
    b = Builder()
    x = b.input("abs_1", "int32", [1])
    assert outcome(b.build(x, b.abs(x)).run([[-1]])) == [[-1], [1]]
    with pytest.raises(Refusal, match="already has a tensor named 'abs_1'"):
        b.abs(x, name="abs_1")


def test_a_tensor_of_another_builder_is_refused():
    x = Builder().input("x", "int32", [1])
    for call in (Builder().abs, Builder().build):
        with pytest.raises(Refusal, match="a tensor of this builder"):
            call(x)


def test_only_operators_are_methods():
    with pytest.raises(AttributeError, match="relu"):
        Builder().relu([1])
