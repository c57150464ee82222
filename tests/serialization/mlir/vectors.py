"""Test vectors as material for round trips."""

import numpy as np

from tosa_spec import vectors
from tosa_spec.graph.structure import Structure


def one_for_each_row(op):
    chosen = {}
    for vector in vectors.generate(op, kinds="valid"):
        chosen.setdefault(vector.row, vector)
    assert chosen
    return list(chosen.values())


def same_outputs(graph, vector):
    found = graph.run(vector.inputs, vector.target).outputs
    return _bits({name: output.data for name, output in found.items()}) == _bits(vector.expected)


def _bits(value):
    if isinstance(value, dict):
        return {name: _bits(each) for name, each in value.items()}
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else repr(value)


def content(graph, name="main"):
    """All of a block but its locations and inner names, as values that compare with ==."""
    block = graph.blocks[name]
    nodes = Structure(block).order
    tensors = dict.fromkeys([*block.inputs, *(tensor for node in nodes for tensor in node.outputs)])
    numbers = {tensor: number for number, tensor in enumerate(tensors)}
    return (
        [(info.type, info.shape, _bits(info.data)) for info in map(block.tensors.get, tensors)],
        [
            (
                node.op,
                [numbers[tensor] for tensor in node.inputs],
                {key: content(graph, x) if key.endswith("_graph") else _bits(x) for key, x in node.attributes.items()},
            )
            for node in nodes
        ],
        [numbers[tensor] for tensor in block.outputs],
    )
