import json

import pytest

from tests.serialization.samples import declaration, plain, read, with_variables, write
from tosa_spec import load
from tosa_spec.files import dumps
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.numerics import INT8

GRAPHS = {
    "read then write": with_variables(declaration(), read("y"), write("x")),
    "no initial value": with_variables(declaration(initial=None), write("x"), read("y")),
    "named like a tensor": with_variables(declaration("x"), write("x", "x"), read("y", "x")),
    "in a sub-graph": with_variables(
        declaration(), inner=Block({"z": TensorInfo(INT8, (2,))}, [read("z"), write("z")])
    ),
    "never declared": with_variables(write("x"), read("y")),
    "declared twice": with_variables(declaration(), declaration(), read("y")),
    "two inputs": with_variables(declaration(), Node("VARIABLE_WRITE", ("x", "x"), (), {"name": "state"})),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_variables_come_back_as_they_were_written(name):
    assert plain(load(dumps(GRAPHS[name]))) == plain(GRAPHS[name])


def graph_in_file(operators, outputs=("y",), flagged=True):
    state = {"name": "v", "shape": [2], "type": "INT8", "data": [1, 2], "variable": flagged}
    tensors = [state, *({"name": name, "shape": [2], "type": "INT8"} for name in "xy")]
    operators = [{"op": op, "inputs": list(reads), "outputs": list(writes)} for op, reads, writes in operators]
    block = {"name": "main", "operators": operators, "tensors": tensors, "inputs": ["x"], "outputs": outputs}
    version = {"_major": 1, "_minor": 0, "_patch": 0}
    return load(json.dumps({"version": version, "regions": [{"blocks": [block]}]}).encode())


def two_runs(graph):
    return [next(iter(graph.run([x]).outputs.values())).values.tolist() for x in ([4, 4], [8, 8])]


@pytest.mark.parametrize("flagged", [True, False])
def test_the_opcodes_are_read(flagged):
    operators = [("VARIABLE", "", "v"), ("VARIABLE_READ", "v", "y"), ("VARIABLE_WRITE", "x", "v")]
    assert two_runs(graph_in_file(operators, flagged=flagged)) == [[1, 2], [4, 4]]


def test_any_operator_may_use_a_flagged_tensor():
    graph = graph_in_file([("BITWISE_OR", "vx", "v")], outputs=["v"])
    assert graph.main.outputs == ["v"]
    assert two_runs(graph) == [[5, 6], [13, 14]]
