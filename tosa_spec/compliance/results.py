"""Give every result of a graph a node that computes it, so that `diff` can judge it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tosa_spec.declaration import Trait
from tosa_spec.graph import Block, Graph, Node, TensorInfo
from tosa_spec.graph.structure import CONSTANTS, declarations
from tosa_spec.ops import names_with
from tosa_spec.text import free_name


def written_variables(graph: Graph) -> list[str]:
    writes = names_with(Trait.WRITES_STATE)
    nodes = (node for block in graph.blocks.values() for node in block.nodes if node.op in writes)
    return list(dict.fromkeys(node.attributes.get("name", "") for node in nodes))


def with_results(graph: Graph, outputs: Sequence[str], variables: Iterable[str] = ()) -> Graph:
    """The graph with these outputs, and then one for each variable's final value.

    An output that is an input, a constant or a repeat gets an IDENTITY, and so a new name.
    """
    main = graph.main
    computed = {name for node in main.nodes if node.op not in CONSTANTS for name in node.outputs}
    block = Block(dict(main.tensors), list(main.nodes), main.inputs)
    for source in outputs:
        name = source
        if source in main.tensors and (source not in computed or source in block.outputs):
            name = free_name(source, block.tensors)
            block.tensors[name] = replace(main.tensors[source], data=None)
            block.nodes.append(Node("IDENTITY", (source,), (name,)))
        block.outputs.append(name)
    for variable in variables:
        declared, name = declarations(graph.blocks)[variable], free_name(f"variable {variable}", block.tensors)
        block.tensors[name] = TensorInfo(declared["type"], declared["var_shape"])
        block.nodes.append(Node("VARIABLE_READ", (), (name,), {"name": variable}))
        block.outputs.append(name)
    if block.outputs == main.outputs:
        return graph
    copy = Graph(graph.blocks | {"main": block}, graph.version, graph.declared_unsigned)
    copy.variables = graph.variables
    return copy
