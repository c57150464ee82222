"""Which tensors hold unsigned numbers. TOSA keeps each as the signed tensor with the same bits."""

from collections import defaultdict

from tosa_spec.declaration import Trait
from tosa_spec.graph.model import Block, Node
from tosa_spec.ops import names_with

_MOVES = names_with(Trait.MOVES_ELEMENTS)


def unsigned_tensors(block: Block) -> set[str]:
    """Those that a RESCALE writes as unsigned, and the inputs that only RESCALEs read, as unsigned."""
    if not any(node.attributes.get("input_unsigned") or node.attributes.get("output_unsigned") for node in block.nodes):
        return set()
    readers = defaultdict(list)
    for node in block.nodes:
        for name in node.inputs:
            readers[name].append(node)
    written = {name for node in block.nodes if node.attributes.get("output_unsigned") for name in node.outputs}
    return written | {name for name in block.inputs if _read_as_unsigned(name, readers)}


def _read_as_unsigned(name: str, readers: defaultdict[str, list[Node]]) -> bool:
    reached, waiting, readings = {name}, [name], []
    while waiting:
        tensor = waiting.pop()
        for node in readers[tensor]:
            if node.op in _MOVES:
                waiting += set(node.outputs) - reached
                reached.update(node.outputs)
            else:
                readings.append(node.attributes.get("input_unsigned") and tensor == node.inputs[0])
    return bool(readings) and all(readings)
