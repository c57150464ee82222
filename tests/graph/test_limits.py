"""Tiny graphs that ask for hours of work, or for memory that no one step shows."""

from itertools import count
from math import inf
from time import monotonic

import numpy as np
import pytest

from tosa_spec import Builder, Limits, Refusal, Target, cli, files
from tosa_spec.engine import deadline
from tosa_spec.graph import Graph


def ones(b, type, *shape):
    return b.tile(b.const(np.ones((1,) * len(shape)), out_t=type), shape)


def convolution(b):
    return b.conv2d(ones(b, "fp32", 1, 2048, 2048, 1), ones(b, "fp32", 1, 1024, 1024, 1), [0.0])


def depthwise(b):
    return b.depthwise_conv2d(ones(b, "fp32", 1, 2048, 2048, 1), ones(b, "fp32", 1024, 1024, 1, 1), [0.0])


def average(b):
    return b.avg_pool2d(ones(b, "int16", 1, 2048, 2048, 1), kernel=(1024, 1024))


def phases(b):
    return b.transpose_conv2d(ones(b, "int8", 1, 2, 2, 1), ones(b, "int8", 1, 2048, 2048, 1), [0], stride=(2048, 2048))


def product(b):
    return b.matmul(ones(b, "int8", 1, 1 << 15, 512), ones(b, "int8", 1, 512, 512))


def recursive(step, shape, calls):
    """A block that passes a changed input to itself, several times over."""
    leaf, b = Builder(), Builder()
    leaf = leaf.build(leaf.input("x", "int8", shape))
    x = b.input("x", "int8", shape)
    for at in range(calls):
        b.cond_if(True, [step(b, x, at)], then_graph=leaf, else_graph=leaf, outputs=[("int8", shape)])
    block = b.build(x).main
    for node in block.nodes:
        if node.op == "COND_IF":
            node.attributes |= {"then_graph": "main", "else_graph": "main"}
    return Graph({"main": block})


@pytest.mark.parametrize("body", [convolution, depthwise, average, phases, product])
def test_an_operator_is_refused_by_its_pace_or_at_the_limit(body, monkeypatch):
    monkeypatch.setattr(deadline, "thread_time", count(step=100).__next__)  # so each part seems to take 100 s
    b = Builder()
    graph = b.build(body(b))
    with pytest.raises(Refusal, match="would take about"):
        graph.run()
    monkeypatch.setattr(deadline, "MARGIN", inf)
    monkeypatch.setattr(deadline, "monotonic", count(monotonic(), 100).__next__)
    with pytest.raises(Refusal, match="had not ended after 600 s"):
        graph.run()


def test_a_loop_is_refused_within_a_long_pass(monkeypatch):
    monkeypatch.setattr(deadline, "thread_time", count(step=100).__next__)
    cond, body, b = Builder(), Builder(), Builder()
    convolution(body)
    b.while_loop([], cond_graph=cond.build(cond.const(True)), body_graph=body.build())
    with pytest.raises(Refusal, match=r"would take about .* limit on loop seconds is 45"):
        b.build().run()


def test_the_limit_on_seconds_holds_between_steps(tmp_path, capsys):
    b = Builder()
    files.save(b.build(b.abs([1])), path := tmp_path / "graph.tosa")
    assert cli.main(["run", str(path), "--max-seconds", "0"]) == 3
    assert "limit on seconds" in capsys.readouterr().err
    assert cli.main(["run", str(path)]) == 0


def test_variables_count_as_memory():
    b = Builder()
    x = b.input("x", "int8", (1000,))
    for name in "abc":
        b.variable(name=name, var_shape=(1000,), type="int8")
        b.variable_write(x, name=name)
        b.variable_write(x, name=name)
    inputs = [np.zeros(1000, np.int8)]
    assert b.build(x).run(inputs, limits=Limits(memory=4000)).verdict == "valid"
    with pytest.raises(Refusal, match="limit on memory"):
        b.build(x).run(inputs, limits=Limits(memory=3999))


def test_a_sub_graph_is_not_checked_for_ever_more_shapes():
    graph = recursive(lambda b, x, at: b.pad(x, [0, 100**at], outputs=[("int8", (-1,))]), (-1,), calls=4)
    with pytest.raises(Refusal, match="different shapes"):
        graph.run([np.int8([1])], Target.of("none"), Limits(depth=1000))


def test_nesting_beyond_the_interpreter_is_a_refusal():
    graph = recursive(lambda b, x, at: x, (-1,), calls=1)
    for call in (graph.check, lambda *arguments: graph.run([np.int8([1])], *arguments)):
        with pytest.raises(Refusal, match="cannot"):
            call(Target.of("none"), Limits(depth=1000))
