"""From a graph to a document. An ill-formed graph is written too, and stays ill-formed."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tosa_spec.declaration.arguments import Attribute
from tosa_spec.graph import Graph
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.numerics import SHAPE, Type, as_type, exactly
from tosa_spec.refusal import Refusal
from tosa_spec.serialization import variables
from tosa_spec.serialization.layout import ELEMENT_TYPE, OPCODE, STORED_ATTRIBUTES, Document
from tosa_spec.serialization.opcodes import OPCODES
from tosa_spec.serialization.packing import element_type, pack, unpack_constant


def document_from(graph: Graph) -> Document:
    version = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)(-draft)?", graph.version)
    if not version:
        raise Refusal(f"expected a version such as 1.0.0, found {graph.version!r}")
    major, minor, patch = map(int, version.groups()[:3])
    blocks, flagged = variables.to_tensors(graph.blocks)
    names = sorted(blocks, key=lambda name: name != "main")
    return {
        "version": {"_major": major, "_minor": minor, "_patch": patch, "_draft": bool(version[4])},
        "regions": [{"name": name, "blocks": [_block(name, blocks[name], flagged)]} for name in names],
    }


def _block(name: str, block: Block, flagged: Mapping[str, str]) -> Document:
    tensors, shapes = [], []
    for tensor, info in block.tensors.items():
        if info.type is SHAPE and len(info.shape) == 1 and info.shape[0] >= 0 and tensor not in flagged:
            shapes.append({"name": tensor, "rank": _integers(info.shape, tensor)[0], "data": _data(tensor, info)})
        else:
            tensors.append(_tensor(tensor, info, flagged.get(tensor)))
    return {
        "name": name,
        "operators": [_operator(node, block.tensors, flagged) for node in block.nodes],
        "tensors": tensors,
        "inputs": list(block.inputs),
        "outputs": list(block.outputs),
        "shapes": shapes,
    }


def _tensor(name: str, info: TensorInfo, variable: str | None) -> Document:
    tensor = {"name": name, "shape": _integers(info.shape, f"the shape of {name}"), "type": _type(info.type)}
    if info.held is not None or variable is not None:
        tensor["data"] = _data(name, info)
    return tensor if variable is None else tensor | {"variable": True, "variable_name": variable}


def _data(name: str, info: TensorInfo) -> bytes:
    if info.held is None:
        return b""
    if np.size(info.held) * info.type.bits >= 8 << 31:  # one value that stands for many may take no memory yet
        raise Refusal(f"{name} takes 2 GiB or more, which is past the limit of a .tosa file")
    values = exactly(info.held, info.type, name)
    data = pack(values, info.type)
    read_back = unpack_constant(data, info.type, info.shape)
    if read_back is not None and read_back.shape == info.shape != values.shape:
        found = f"{values.size} values" if values.ndim == 1 else f"values of shape {list(values.shape)}"
        raise Refusal(f"{name} has {found} for shape {list(info.shape)}, which a file would pass off as right")
    return data


def _operator(node: Node, tensors: Mapping[str, TensorInfo], flagged: Mapping[str, str]) -> Document:
    opcode = _number(node.op, OPCODE.names)
    operator: Document = {"op": opcode}
    if node.op in ("VARIABLE_READ", "VARIABLE_WRITE") and len(node.inputs) == len(node.outputs) == 1:
        variable = node.inputs[0] if node.op == "VARIABLE_READ" else node.outputs[0]
        if variable in flagged and variable in tensors and not node.attributes:
            operator["op"] = OPCODES["IDENTITY"]  # Arm's model rejects the variable opcodes
    if node.op in STORED_ATTRIBUTES and (fields := _attributes(node, tensors)) is not None:
        operator |= {"attribute_type": opcode, "attribute": fields}
    operator |= {"inputs": list(node.inputs), "outputs": list(node.outputs)}
    return operator | {"location": {"text": node.location}} if node.location else operator


def _attributes(node: Node, tensors: Mapping[str, TensorInfo]) -> Document | None:
    declared = STORED_ATTRIBUTES[node.op]
    given = {name: value for name, value in node.attributes.items() if value is not None}
    # A number or a flag that is left out of a table reads as 0 or false, so only a missing table can show it.
    for name in [name for name, x in declared.items() if x.kind in ("integer", "flag") and not x.optional]:
        if name not in given and given:
            raise Refusal(f"{node.name}: a .tosa file cannot hold a {node.op} with other attributes but no {name}")
        if name not in given:
            return None
    fields = {
        name: _attribute(attribute, given[name], element_type(node, tensors), f"{name} of {node.name}")
        for name, attribute in declared.items()
        if name in given
    }
    return fields | {name: True for name in node.attributes if name not in declared}


def _attribute(attribute: Attribute, value: Any, type: Type | None, what: str) -> Any:
    match attribute.kind:
        case "flag":
            return bool(value)
        case "integer":
            return _integers([value], what)[0]
        case "integers":
            return _integers(value, what)
        case "choice":
            return _number(value, ("UNKNOWN", *attribute.choices))
        case "type":
            return _type(as_type(value))
        case "element" if type is not None and type.kind != "foreign":
            return pack(exactly(value, type, what, rounding=True), type).ljust(8, b"\0")
        case "element":
            return bytes(8)
        case "bytes":
            return bytes(value)
    return str(value)


def _integers(values: Iterable[int], what: str) -> list[int]:
    integers = [int(value) for value in values]
    if outside := [value for value in integers if not -(2**31) <= value < 2**31]:
        raise Refusal(f"{what}: a .tosa file holds 32-bit integers here, and {outside[0]} is not one")
    return integers


def _type(type: Type) -> int:
    return _number(type.name.upper(), ELEMENT_TYPE.names)


def _number(name: str, names: tuple[str, ...]) -> int:
    """A name's number. One that the reader knew only by its number keeps it, and any other is UNKNOWN."""
    if name in names:
        return names.index(name)
    numbered = re.fullmatch(r"(?:\w+ )?(\d{1,9})", name)
    return int(numbered[1]) if numbered and int(numbered[1]) >= len(names) else 0
