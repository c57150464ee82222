"""How graphs are wired, which findings a run gathers, and which of them decides."""

from itertools import permutations

import numpy as np
import pytest

from tests.graph.support import HIGHEST, graph_of, outcome, through
from tosa_spec import Builder, Graph, Refusal, Target
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.numerics import INT32, SHAPE


def wired(*nodes, inputs="x", outputs="y", **tensors):
    """Each node is written as "ADD a b > c". A tensor is an int32 of shape [1] unless it is given."""
    split = [[side.split() for side in node.split(">")] for node in nodes]
    names = {name for (_, *reads), writes in split for name in (*reads, *writes)} | {*inputs, *outputs}
    infos = {name: TensorInfo(INT32, (1,)) for name in sorted(names)} | tensors
    nodes = [Node(op, tuple(reads), tuple(writes)) for (op, *reads), writes in split]
    return Graph({"main": Block({k: v for k, v in infos.items() if v}, nodes, list(inputs), list(outputs))})


@through
@pytest.mark.parametrize("nodes", list(permutations(["ABS x > a", "ADD a x > b", "SUB b a > y"])))
def test_nodes_may_be_listed_in_any_order(nodes, stored):
    assert outcome(stored(wired(*nodes)).run([[-3]])) == [[-3]]


@through
@pytest.mark.parametrize(
    ("graph", "rule"),
    [
        (wired("ADD x y > y"), "graph.cycle"),
        (wired("ABS x > y", "ABS a > b", "ABS b > a"), "graph.cycle"),
        (wired("ADD x a > y"), "graph.no-producer"),
        (wired("ABS x > a"), "graph.no-producer"),
        (wired("ABS x > y", "ABS x > y"), "graph.two-producers"),
        (wired("ABS x > y", "CLZ y > x"), "graph.two-producers"),
        (wired("ABS x > a", "ABS a > y", a=None), "graph.undeclared-tensor"),
        (wired("CONST_SHAPE > y", y=TensorInfo(SHAPE, (1,), np.array([2]))), "graph.boundary-type"),
        (wired("ADD x > y"), "add.operand-count"),
        (wired("ABS x > y a"), "abs.operand-count"),
        (wired("REVERSE x > y"), "reverse.attribute"),
        (wired("CONST > y"), "const.attribute"),
        (wired("CONST > y", y=TensorInfo(INT32, (2,), np.int32([1]))), "const.output-shape"),
    ],
)
def test_a_fault_in_the_wiring_is_an_error(graph, rule, stored):
    graph = stored(graph)
    assert outcome(graph.run([[1]])) == outcome(graph.check()) == ("error", rule)


def test_an_operator_that_tosa_lacks_is_an_error():
    assert outcome(wired("RELU x > y").run([[1]])) == ("error", "graph.unknown-operator")


def test_a_chain_longer_than_the_stack_is_ordered():
    names = ["x", *map(str, range(1500)), "y"]
    nodes = [f"BITWISE_NOT {names[at - 1]} > {names[at]}" for at in range(len(names) - 1, 0, -1)]
    assert outcome(wired(*nodes).run([[5]])) == [[-6]]


@through
@pytest.mark.parametrize("size", [0, -1, -2])
def test_an_empty_dimension_counts_only_where_an_operator_uses_it(size, stored):
    empty = TensorInfo(INT32, (size,))
    assert outcome(stored(wired("ABS x > y", a=empty)).run([[-1]])) == [[1]]
    found = outcome(stored(wired("ABS x > y", "ABS x > a", a=empty)).run([[-1]]))
    assert found == ("unpredictable", "abs.dimension-below-one", "abs.output-shape")


@through
@pytest.mark.parametrize("nodes", list(permutations(["ABS x > y", "ADD x x > a"])))
def test_an_overflow_that_nothing_reads_outranks_an_error(nodes, stored):
    graph = stored(wired(*nodes, y=TensorInfo(INT32, (2,))))
    verdict, *rules = outcome(graph.run([[HIGHEST]]))
    assert (verdict, sorted(rules)) == ("unpredictable", ["abs.output-shape", "add.overflow"])
    assert outcome(graph.run([[1]])) == outcome(graph.check()) == ("error", "abs.output-shape")


def test_what_depends_on_a_fault_is_checked_but_not_computed():
    def body(b, x):
        broken = b.abs(x, outputs=[("int32", [2])])
        return b.intdiv(broken, [0]), b.clz(broken, outputs=[("int8", [2])])

    assert outcome(graph_of(body, x=[1]).run([[1]])) == ("error", "abs.output-shape", "clz.type-row")


def test_a_finding_names_the_node_the_values_and_the_element():
    graph = graph_of(lambda b, x: b.add(x, [[1]], name="sum"), x=[2, 2])
    (finding,) = graph.run([[[0, 0], [HIGHEST, HIGHEST]]]).findings
    assert (finding.node, finding.element, finding.values["value"]) == ("sum", {"D0": 1, "D1": 0}, 2**31)
    assert outcome(graph.run([[[0, 0], [0, 0]]])) == [[[1, 1], [1, 1]]]


@through
def test_a_constant_that_arrives_with_the_run_is_checked_on_every_run(stored):
    b = Builder()
    graph = stored(b.build(b.mul([3], [4], b.input("shift", "int8", [1]))))
    assert graph.check().verdict == "valid"
    found = [outcome(graph.run([[shift]])) for shift in (0, 64, 2)]
    assert found == [[[12]], ("unpredictable", "mul.shift-range"), [[3]]]
    assert outcome(graph.run([[0]], Target.of(without="dynamic"))) == ("error", "mul.not-constant")


@through
def test_a_constant_may_be_filled_by_an_input_of_its_name(stored):
    b = Builder()
    graph = b.build(b.negate(np.int8([5]), b.const(np.int8([0]), name="zero_point")))
    graph.main.inputs.append("zero_point")
    graph, target = stored(graph), Target.of(without="dynamic")
    assert [outcome(graph.run([[value]], target)) for value in (1, 7)] == [[[-4]], [[2]]]


def test_an_input_of_another_shape_is_an_error_and_other_mistakes_are_refused():
    graph = graph_of(lambda b, x: b.abs(x), x=[2])
    for wrong in ([1], [[1, 2]], 1):
        assert outcome(graph.run([wrong])) == ("error", "graph.input-shape")
    assert outcome(graph.run({"x": np.uint8([1, 200])})) == [[1, 200]]
    for inputs in ([], [[1, 2]] * 2, {"y": [1, 2]}, np.int32([[1, 2]]), [[0.5, 1]], [np.int64([2**31, 0])]):
        with pytest.raises(Refusal, match="expected"):
            graph.run(inputs)


def test_outputs_share_nothing_with_constants_or_each_other():
    def body(b):
        made = b.abs([-1, -2])
        return b.const([1, 2]), made, b.identity(made), b.reshape(made, [2])

    graph = graph_of(body)
    for _ in range(2):
        for output in graph.run().outputs.values():
            assert output.values.tolist() == [1, 2]
            output += 1
