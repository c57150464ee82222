import numpy as np
import pytest

from tests.graph.support import HIGHEST, outcome, through
from tosa_spec import Builder, Graph, Refusal


def declared(initial_value=(1.0,)):
    b = Builder()
    b.variable(name="v", var_shape=[1], type="fp32", initial_value=initial_value)
    return b


def read(b, type="fp32", shape=(1,)):
    return b.variable_read(name="v", outputs=[(type, shape)])


def doubling(b):
    b.variable_write(b.add(read(b), read(b)), name="v")
    return b


@through
def test_state_outlives_a_run_until_it_is_cleared(stored):
    b = doubling(declared())
    graph = stored(b.build(read(b)))
    assert [outcome(graph.run()) for _ in range(3)] == [[[2]], [[4]], [[8]]]
    graph.variables["v"] = [10]
    assert outcome(graph.run()) == [[20]]
    graph.variables.clear()
    assert outcome(graph.run()) == [[2]]


@pytest.mark.parametrize("state", [{"w": [1]}, {"v": [1, 2]}, {"v": ["one"]}])
def test_a_state_that_does_not_fit_is_refused(state):
    graph = declared().build()
    graph.variables.update(state)
    with pytest.raises(Refusal, match="variable"):
        graph.run()


def test_a_run_that_is_not_valid_leaves_the_state_alone():
    b = doubling(declared())
    graph = b.build(read(b), b.add(b.input("x", "int32", []), 1))
    found = [outcome(graph.run([x])) for x in (0, HIGHEST, 0)]
    assert found == [[[2], 1], ("unpredictable", "add.overflow"), [[4], 1]]


def test_the_state_shares_nothing_with_inputs_or_outputs():
    b, x = declared(), np.float32([5])
    before = read(b)
    b.variable_write(b.input("x", "fp32", [1]), name="v")
    graph = b.build(before, read(b))
    for output in graph.run([x]).outputs.values():
        output += 1
    x += 1
    assert outcome(graph.run([x])) == [[5], [6]]


@through
def test_reads_and_writes_keep_their_order_when_other_nodes_are_listed_early(stored):
    b = declared()
    b.variable_write([-7.0], name="v")
    block = b.build(b.abs(read(b))).main
    block.nodes.insert(0, block.nodes.pop())
    assert outcome(stored(Graph({"main": block})).run()) == [[7]]


@through
def test_a_read_needs_an_initial_value_or_a_write(stored):
    b = declared(None)
    assert outcome(stored(b.build(read(b))).run()) == ("unpredictable", "variable_read.never-written")


@through
def test_a_write_that_an_error_prevents_does_not_make_the_read_unpredictable(stored):
    b = declared(None)
    b.variable_write(b.abs([1.0, 2.0], outputs=[("fp32", [1])]), name="v")
    assert outcome(stored(b.build(read(b))).run()) == ("error", "abs.output-shape")


@through
@pytest.mark.parametrize(
    ("misuse", "rule"),
    [
        (lambda b: read(b, shape=(1, 1)), "variable_read.mismatch"),
        (lambda b: read(b, type="fp16"), "variable_read.mismatch"),
        (lambda b: b.variable_write([1.0, 2.0], name="v"), "variable_write.mismatch"),
        (lambda b: b.variable_write([1.0], name="w"), "variable_write.undeclared"),
        (lambda b: b.variable(name="v", var_shape=[1], type="fp32"), "variable.declared-twice"),
    ],
)
def test_a_misuse_is_unpredictable_and_known_without_a_run(misuse, rule, stored):
    b = declared()
    misuse(b)
    graph = stored(b.build())
    assert outcome(graph.run()) == outcome(graph.check()) == ("unpredictable", rule)


@through
@pytest.mark.parametrize(("condition", "expected"), [(True, 4), (False, 2)])
def test_a_variable_may_be_written_inside_and_after_control_flow(condition, expected, stored):
    b = declared()
    b.cond_if(condition, [], then_graph=doubling(Builder()).build(), else_graph=Builder().build())
    graph = stored(b.build(read(doubling(b))))
    assert graph.check().findings == []
    assert outcome(graph.run()) == [[expected]]
