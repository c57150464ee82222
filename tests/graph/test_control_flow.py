"""Sub-graphs and CUSTOM within a graph, and the limits that end a run."""

import numpy as np
import pytest

from tests.graph.support import HIGHEST, graph_of, outcome, through
from tosa_spec import Builder, Graph, Limits, Refusal, Target, register_custom

SAME = graph_of(lambda b, x: x, x=[1])
INCREMENT = graph_of(lambda b, x: b.add(x, [1], name="next"), x=[1])
ONE = [("int32", [1])]


def choosing(then_graph, else_graph=SAME, outputs=ONE):
    """Takes the first branch if its input is positive."""
    keywords = {"then_graph": then_graph, "else_graph": else_graph, "outputs": outputs}
    return graph_of(lambda b, x: b.cond_if(b.greater(x, [0]), [x], **keywords), x=[1])


def loop(b, x, end=None, body_graph=INCREMENT):
    condition = graph_of(lambda b, x: b.const(True) if end is None else b.greater([end], x), x=[1])
    return b.while_loop([x], cond_graph=condition, body_graph=body_graph, outputs=ONE)


def nested(depth):
    return choosing(nested(depth - 1)) if depth else INCREMENT


@through
def test_only_the_branch_that_is_taken_can_overflow(stored):
    assert outcome(stored(choosing(SAME, INCREMENT)).run([[HIGHEST]])) == [[HIGHEST]]
    (finding,) = stored(choosing(INCREMENT)).run([[HIGHEST]]).findings
    assert (finding.rule.id, finding.node) == ("add.overflow", "next")


@through
def test_a_check_looks_into_every_branch_and_a_run_into_one(stored):
    graph = stored(choosing(graph_of(lambda b, x: b.add(x, [1, 2], outputs=ONE), x=[1])))
    assert outcome(graph.run([[0]])) == [[0]]
    assert outcome(graph.run([[1]])) == outcome(graph.check()) == ("error", "add.output-shape")


@through
@pytest.mark.parametrize(
    ("graph", "rule"),
    [
        (choosing(graph_of(lambda b, x: b.tile(x, [2]), x=[1])), "cond_if.branches-differ"),
        (choosing(graph_of(lambda b, x: b.cast(x, out_t="fp32"), x=[1])), "cond_if.branches-differ"),
        (choosing(graph_of(lambda b, x, y: x, x=[1], y=[1])), "cond_if.sub-graph-inputs"),
        (choosing(SAME, outputs=[("int32", [2])]), "cond_if.output-shape"),
        (choosing(SAME, outputs=[("fp32", [1])]), "cond_if.output-shape"),
        (choosing(SAME, outputs=ONE * 2), "cond_if.output-shape"),
        (
            graph_of(lambda b, x: b.cond_if([True] * 2, [x], then_graph=SAME, else_graph=SAME, outputs=ONE), x=[1]),
            "cond_if.condition",
        ),
        (
            graph_of(lambda b, x: b.while_loop([x], cond_graph=SAME, body_graph=SAME, outputs=ONE), x=[1]),
            "while_loop.condition",
        ),
        (graph_of(lambda b, x: loop(b, x, 0, graph_of(lambda b, x: [x, x], x=[1])), x=[1]), "while_loop.body-outputs"),
    ],
)
def test_signatures_are_checked_even_for_a_sub_graph_that_does_not_run(graph, rule, stored):
    assert outcome(stored(graph).run([[0]])) == ("error", rule)


@through
def test_control_flow_nests_six_deep(stored):
    assert outcome(stored(nested(6)).run([[1]])) == [[2]]
    assert outcome(stored(nested(7)).run([[1]])) == ("error", "cond_if.max-nesting")
    assert outcome(stored(nested(7)).run([[1]], Target.of("none"))) == [[2]]


def test_a_graph_that_calls_itself_ends():
    blocks = choosing(SAME).blocks
    blocks["main"].nodes[-1].attributes["then_graph"] = "main"
    graph = Graph(blocks)
    assert outcome(graph.run([[1]])) == outcome(graph.check()) == ("error", "cond_if.max-nesting")
    with pytest.raises(Refusal, match="nested more than 64 deep"):
        graph.run([[1]], Target.of("none"))


@through
@pytest.mark.parametrize(("start", "expected"), [(0, 5), (9, 9)])
def test_a_loop_runs_until_its_condition_fails(start, expected, stored):
    assert outcome(stored(graph_of(lambda b, x: loop(b, x, 5), x=[1])).run([[start]])) == [[expected]]


def test_an_overflow_ends_a_loop():
    assert outcome(graph_of(loop, x=[1]).run([[HIGHEST - 3]])) == ("unpredictable", "add.overflow")


def test_limits_on_loops():
    graph = graph_of(lambda b, x: loop(b, x, 5), x=[1])
    assert outcome(graph.run([[0]], limits=Limits(iterations=5))) == [[5]]
    with pytest.raises(Refusal, match="more than 4 times"):
        graph.run([[0]], limits=Limits(iterations=4))
    with pytest.raises(Refusal, match="had not ended"):
        graph_of(loop, x=[1]).run([[0]], limits=Limits(loop_seconds=0))


def test_a_terabyte_is_answered_with_its_verdict_or_refused():
    graph = graph_of(lambda b, x: b.tile(x, [2**38], outputs=[("int32", [2**38])]), x=[1])
    assert outcome(graph.run([[1]])) == ("unpredictable", "tile.tensor-size")
    with pytest.raises(Refusal, match="limit on memory"):
        graph.run([[1]], Target.of("none"))


def test_memory_counts_only_the_tensors_that_are_alive_at_once():
    def chain(b, x):
        for _ in range(10):
            x = b.abs(x)
        return x

    graph, inputs = graph_of(chain, x=[1000]), [np.ones(1000, np.int32)]
    assert graph.run(inputs, limits=Limits(memory=8000)).verdict == "valid"
    with pytest.raises(Refusal, match="8,000 bytes"):
        graph.run(inputs, limits=Limits(memory=7999))


def custom(b, x, operator_name="missing"):
    return b.custom(
        [x], domain_name="example.org", operator_name=operator_name, implementation_attrs=b"\3", outputs=ONE
    )


@through
def test_custom_calls_its_function_and_cannot_change_its_input(stored):
    register_custom("example.org", "scale")(lambda inputs, attrs: [inputs[0] * attrs[0]])
    assert outcome(stored(graph_of(lambda b, x: custom(b, x, "scale"), x=[1])).run([[5]])) == [[15]]

    register_custom("example.org", "in place")(lambda inputs, attrs: [np.negative(inputs[0], out=inputs[0])])
    with pytest.raises(ValueError, match="read-only"):
        stored(graph_of(lambda b, x: custom(b, b.abs(x), "in place"), x=[1])).run([[5]])


@pytest.mark.parametrize("endless", [custom, loop])
def test_a_known_verdict_is_given_rather_than_a_refusal(endless):
    limits = Limits(iterations=3)
    earlier = graph_of(lambda b, x: [b.intdiv([1], x), *endless(b, x)], x=[1])
    later = graph_of(lambda b, x: [*endless(b, x), b.mul(x, x, 64, outputs=ONE)], x=[1])
    assert outcome(earlier.run([[0]], limits=limits)) == ("unpredictable", "intdiv.division-by-zero")
    assert outcome(later.run([[0]], limits=limits)) == ("unpredictable", "mul.shift-range")
    with pytest.raises(Refusal):
        earlier.run([[1]], limits=limits)


def test_a_sub_graph_may_be_used_twice_and_keeps_its_own_names():
    b = Builder()
    x = b.input("next", "int32", [1])
    for _ in range(2):
        (x,) = b.cond_if(True, [x], then_graph=nested(1), else_graph=SAME)
    assert outcome(b.build(x).run([[1]])) == [[3]]
