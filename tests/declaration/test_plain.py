"""`plain` reaches every interface, and leaves the engine out."""

import numpy as np
import pytest

import tosa_spec as tosa
from tests.debugging.networks import quantized
from tosa_spec.cli import main
from tosa_spec.engine.tensors import Tensor
from tosa_spec.serialization.folder import write_folder


@pytest.fixture
def network(monkeypatch, tmp_path):
    """A test folder with the engine's results. After that, any use of the engine fails."""
    graph = quantized()
    inputs = tosa.random_inputs(graph)
    expected = {name: output.data for name, output in graph.run(inputs).outputs.items()}
    write_folder(tmp_path, graph, inputs, expected, {"verdict": "valid"})
    trace = tosa.trace(graph, inputs)
    monkeypatch.setattr(Tensor, "__init__", lambda *_: 1 / 0)
    return graph, inputs, expected, trace


def test_calls_and_graphs(network):
    graph, inputs, expected, _ = network
    with tosa.plain():
        assert tosa.ops.mul(np.int8([100]), [3]).item() == 300
        np.testing.assert_equal({name: x.data for name, x in graph.run(inputs).outputs.items()}, expected)
    with pytest.raises(ZeroDivisionError):
        graph.run(inputs)


def test_explain_needs_no_asking(network):
    *_, trace = network
    assert all(trace.explain(name).value == trace[name].data.flat[0] for name in trace)


def test_commands_and_their_workers(network, tmp_path):
    assert [main([command, str(tmp_path), "--plain"]) for command in ("run", "test")] == [0, 0]
    assert main(["run", str(tmp_path)]) == 4
    with tosa.plain():
        assert tosa.vectors.run_tests(tmp_path, jobs=2).passed


def test_an_input_counts_even_if_few_of_its_elements_are_read():
    b, x = tosa.Builder(), np.zeros((1, 2048, 2048, 1), np.int8)
    graph = b.build(b.conv2d(x, [[[[1]]]], [0], stride=(2047, 2047)))
    with tosa.plain(), pytest.raises(tosa.Refusal, match="4,194,304 terms"):
        graph.run([], limits=tosa.Limits(memory=64 << 20))


def test_too_many_terms_are_refused_before_any_is_computed():
    b = tosa.Builder()
    x = b.input("x", "int8", (1, 1000, 1000))
    graph = b.build(b.matmul(x, x, name="y"))
    with tosa.plain(), pytest.raises(tosa.Refusal, match="1,000,000,000 terms of MATMUL y"):
        graph.run([np.zeros(x.shape, np.int8)])
