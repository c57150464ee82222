"""Refuse a DataArray whose names suggest another order than the graph's, as a chain of direct calls would."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from tosa_spec.declaration import Argument, Trait
from tosa_spec.declaration.dimension_names import users_names
from tosa_spec.graph.model import Block, Node
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode.tensors import numbered_dims


def check_dimension_names(block: Block, given: Mapping[str, Any]) -> None:
    """`given` holds a user's values for some of a block's tensors."""
    named = {name: x for name, x in given.items() if hasattr(x, "isel") and x.dims != numbered_dims(x.ndim)}
    if not named:
        return
    nodes = [node for node in block.nodes if node.inputs and node.op in OPERATORS]
    _check_inputs(nodes, {name: (name, value) for name, value in named.items() if name in block.inputs})
    for name in named.keys() - block.inputs:
        for dims in (numbered_dims(named[name].ndim), _made_with(name, nodes)):
            users_names(name, [("the array", Argument("tensor", "any", dims), named[name])])


def _passes_names_on(node: Node) -> bool:
    operator = OPERATORS[node.op]
    return not (operator.output_dims or "shape" in operator.inputs or operator.has(Trait.OPAQUE | Trait.GIVES_INDICES))


def _check_inputs(nodes: list[Node], carried: dict[str, tuple[str, Any]]) -> None:
    """`carried` gives, for each tensor that has an input's names, that input and an array that has them."""
    readers = defaultdict(list)
    for node in nodes:
        for name in node.inputs:
            readers[name].append(node)
    waiting = list(carried)
    for name in waiting:
        source, value = carried[name]
        for node in readers[name]:
            arguments = [*OPERATORS[node.op].inputs.values()]
            arguments += arguments[-1:] * len(node.inputs)  # a list comes last
            operands = [(x, argument) for x, argument in zip(node.inputs, arguments, strict=False) if x in carried]
            # Only the graph can have set an input against itself, as in x + transpose(x), and then it is meant.
            given = [(f"input {carried[x][0]}", argument, carried[x][1]) for x, argument in operands
                     if x == name or carried[x][0] != source]  # fmt: skip
            users_names(f"{node.op} {node.name}", given)
            order = node.attributes.get("perms", range(value.ndim))
            is_parameter = any(argument.constant for x, argument in operands if x == name)
            if _passes_names_on(node) and not is_parameter and sorted(order) == [*range(value.ndim)]:
                reached = [output for output in node.outputs if output not in carried]
                carried |= dict.fromkeys(reached, (source, value.transpose(*(value.dims[axis] for axis in order))))
                waiting += reached


def _made_with(name: str, nodes: list[Node]) -> tuple[str, ...] | None:
    """The dimensions of the nearest operator before a tensor that names them, as CONV2D does before a RESCALE."""
    producers = {output: node for node in nodes for output in node.outputs}
    while (node := producers.pop(name, None)) and _passes_names_on(node) and "perms" not in node.attributes:
        name = node.inputs[0]
    return OPERATORS[node.op].output_dims if node else None
