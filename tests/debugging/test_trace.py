import numpy as np
import pytest

import tosa_spec as tosa
from tests.benchmarks.operators import calls
from tests.debugging.networks import counter, quantized


def test_a_trace_holds_what_each_node_would_give_as_an_output():
    graph = quantized()
    inputs = tosa.random_inputs(graph)
    trace = tosa.trace(graph, inputs)
    assert list(trace)[:4] == ["x", "conv0", "scaled0", "relu0"] and trace["conv0"].dims == ("N", "OH", "OW", "OC")
    for name in trace:
        alone = quantized()
        alone.main.outputs = [name]
        assert np.array_equal(trace[name], alone.run(inputs).outputs[name])


def test_a_trace_does_not_change_with_its_inputs_or_its_tensors():
    b, x = tosa.Builder(), np.int8([1, 2])
    trace = tosa.trace(b.build(b.identity(b.input("x", "int8", (2,)), name="y")), [x])
    x[0] = trace["y"].values[1] = 9
    assert trace["y"].values.tolist() == [1, 2]


def test_each_turn_of_a_loop_is_kept_and_variables_are_left_alone():
    graph = counter()
    trace = tosa.trace(graph, [2, [1, 2]])
    assert [trace[name].values.tolist() for name in trace if "/twice@" in name] == [[2, 4], [4, 8]]
    assert graph.variables == {}
    with pytest.raises(tosa.Refusal, match="limit on memory"):
        tosa.trace(graph, [1000, [1, 2]], limits=tosa.Limits(memory=100_000))


def test_a_trace_keeps_what_came_before_a_fault():
    b = tosa.Builder()
    x = b.input("x", "int32", (1,))
    trace = tosa.trace(b.build(b.intdiv(x, b.sub(x, x, name="zero"))), [[3]])
    assert (trace.verdict, list(trace)) == ("unpredictable", ["x", "zero"])


def test_random_inputs_make_every_operator_valid():
    for call in calls((4, 2)):
        graph, _ = call.graph()
        assert graph.run(tosa.random_inputs(graph, 1)).verdict == "valid", call.label


def test_random_inputs_follow_the_seed_and_keep_those_given():
    graph = quantized()
    first, again, other = (tosa.random_inputs(graph, seed)["x"] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert (first.min(), first.max()) == (-128, 127)
    assert tosa.random_inputs(counter(), given={"n": 2})["n"] == 2


def test_only_the_input_at_fault_is_narrowed():
    b = tosa.Builder()
    rows = b.gather(b.input("table", "int8", (1, 50, 8)), b.input("tokens", "int32", (1, 400)))
    parameters = [b.input(name, type, (1,)) for name, type in (("multiplier", "int32"), ("shift", "int8"))]
    graph = b.build(b.rescale(rows, *parameters, output_zp=b.input("zp", "int16", (1,)), out_t="int16"))
    inputs = tosa.random_inputs(graph)
    assert graph.run(inputs).verdict == "valid"
    assert (inputs["tokens"].min(), inputs["tokens"].max()) == (0, 49) and inputs["table"].min() < -100


def test_dynamic_sizes_are_given_or_found():
    b = tosa.Builder()
    dynamic = "int8", (-1, -1, -1, 2)
    graph = b.build(b.max_pool2d(b.input("x", *dynamic), kernel=(5, 5), stride=(2, 2), outputs=[dynamic]))
    assert tosa.random_inputs(graph)["x"].shape == (1, 5, 5, 2)
    assert tosa.random_inputs(graph, shapes={"x": (3, 7, 9, 2)})["x"].shape == (3, 7, 9, 2)


def test_a_huge_input_is_answered_at_once():
    b = tosa.Builder(tosa.Target.of("none"))
    graph = b.build(b.abs(b.input("x", "fp32", (1 << 20, 1 << 20))))
    with pytest.raises(tosa.Violation, match="tensor-size"):
        tosa.random_inputs(graph)
    with pytest.raises(tosa.Refusal, match="limit on memory"):
        tosa.random_inputs(graph, target=tosa.Target.of("none"))
