"""Small graphs, and what a run of one comes to."""

import pytest

from tosa_spec import Builder, files

HIGHEST = 2**31 - 1


def graph_of(body, **inputs):
    """`body` takes a builder and an int32 input of each given shape, and gives the outputs."""
    b = Builder()
    outputs = body(b, *(b.input(name, "int32", shape) for name, shape in inputs.items()))
    return b.build(*outputs) if isinstance(outputs, list | tuple) else b.build(outputs)


def outcome(result):
    """The outputs as lists if the run was valid, and otherwise the verdict and the rules."""
    if result.findings:
        assert result.outputs == {}
        return result.verdict, *(finding.rule.id for finding in result.findings)
    return [output.values.tolist() for output in result.outputs.values()]


through = pytest.mark.parametrize(
    "stored", [lambda graph: graph, lambda graph: files.load(files.dumps(graph, ".tosa"))], ids=["built", "loaded"]
)
