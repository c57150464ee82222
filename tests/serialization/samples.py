"""Small graphs, made as plain data so that they can be ill-formed too."""

import numpy as np

from tosa_spec.graph import Graph
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.numerics import BOOL, INT8, INT32, SHAPE, TYPES
from tosa_spec.ops import OPERATORS


def graph_of(tensors, nodes, inputs=(), outputs=(), version="1.0.0", **sub_graphs):
    return Graph({"main": Block(tensors, list(nodes), list(inputs), list(outputs)), **sub_graphs}, version)


def plain(graph):
    """A graph as values that compare with ==."""

    def value(x):
        return (x.dtype.name, x.shape, x.tobytes()) if isinstance(x, np.ndarray) else x

    return graph.version, {
        name: (
            {name: (info.type, info.shape, value(info.data)) for name, info in block.tensors.items()},
            [
                (n.op, n.inputs, n.outputs, {k: value(v) for k, v in n.attributes.items()}, n.location)
                for n in block.nodes
            ],
            block.inputs,
            block.outputs,
        )
        for name, block in graph.blocks.items()
    }


def addition(a="a", b="b", total="sum"):
    tensors = {name: TensorInfo(INT32, (2,)) for name in (a, b, total)}
    return graph_of(tensors, [Node("ADD", (a, b), (total,), location="model.py:7")], [a, b], [total])


def padded_clamp():
    """Has a constant, a shape, and attributes of the input's type."""
    tensors = {
        "x": TensorInfo(INT8, (3,)),
        "clamped": TensorInfo(INT8, (3,)),
        "value": TensorInfo(INT8, (1,), np.array([-9], np.int8)),
        "y": TensorInfo(INT8, (6,)),
        "padding": TensorInfo(SHAPE, (2,), np.array([1, 2])),
    }
    nodes = [
        Node("CLAMP", ("x",), ("clamped",), {"min_val": -5, "max_val": 100, "nan_mode": "PROPAGATE"}),
        Node("CONST", (), ("value",)),
        Node("CONST_SHAPE", (), ("padding",)),
        Node("PAD", ("clamped", "padding", "value"), ("y",)),
    ]
    return graph_of(tensors, nodes, ["x"], ["y"])


def values_of(type):
    """Five values, among them both ends of the type's range."""
    if type is BOOL:
        return np.array([1, 0, 0, 1, 1], bool)
    low, high = (-type.normal_max, type.normal_max) if type.is_float else (-type.maximum, type.maximum)
    return np.array([low, -1, 0, 2, high]).astype(type.dtype)


TENSOR_TYPES = [type for type in TYPES.values() if type is not SHAPE]


def constant_and_copy(type):
    """Gives a constant as `c`, and its input `x` back as `y`."""
    tensors = {"c": TensorInfo(type, (5,), values_of(type)), "x": TensorInfo(type, (5,)), "y": TensorInfo(type, (5,))}
    return graph_of(tensors, [Node("CONST", (), ("c",)), Node("IDENTITY", ("x",), ("y",))], ["x"], ["c", "y"])


def declaration(name="state", initial=(1, 2)):
    initial = None if initial is None else np.array(initial, np.int8)
    return Node("VARIABLE", (), (), {"name": name, "var_shape": (2,), "type": INT8, "initial_value": initial})


def write(tensor, name="state"):
    return Node("VARIABLE_WRITE", (tensor,), (), {"name": name})


def read(tensor, name="state"):
    return Node("VARIABLE_READ", (), (tensor,), {"name": name})


def with_variables(*nodes, **sub_graphs):
    return graph_of({name: TensorInfo(INT8, (2,)) for name in "xy"}, nodes, ["x"], ["y"], **sub_graphs)


def every_attribute():
    """Ill-formed: a node of each operator that stores attributes, with no field at its default."""
    values = {
        "flag": lambda n, a: True,
        "integer": lambda n, a: -n - 1,
        "integers": lambda n, a: (n, -2, 2**31 - 1),
        "choice": lambda n, a: list(a.choices)[-1],
        "type": lambda n, a: INT32,
        "element": lambda n, a: n - 5,
        "text": lambda n, a: f"tëxt {n}",
        "bytes": lambda n, a: b"\0\xff",
        "graph": lambda n, a: f"block {n}",
    }
    nodes = [
        Node(op, ("x",), ("x",), {k: values[a.kind](n, a) for n, (k, a) in enumerate(operator.attributes.items())})
        for op, operator in OPERATORS.items()
        if not op.startswith(("CONST", "VARIABLE"))
    ]
    return graph_of({"x": TensorInfo(INT8, (1,))}, nodes)
