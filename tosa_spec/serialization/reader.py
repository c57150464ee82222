"""From a document to a graph. Nothing is judged here: what TOSA 1.0 lacks is kept, for the checks to find."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from tosa_spec.declaration import Trait
from tosa_spec.declaration.arguments import Attribute
from tosa_spec.graph import Graph
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.numerics import SHAPE, TYPES, Type, foreign_type
from tosa_spec.ops import OPERATORS, names_with
from tosa_spec.refusal import Refusal
from tosa_spec.serialization import variables
from tosa_spec.serialization.binary import BUDGET_PER_BYTE
from tosa_spec.serialization.layout import (
    ATTRIBUTE_TYPE,
    ELEMENT_TYPE,
    LATER_FLAGS,
    OPCODE,
    STORED_ATTRIBUTES,
    TENSOR,
    TYPE_NAMES,
    Document,
    Scalar,
)
from tosa_spec.serialization.opcodes import OPCODES
from tosa_spec.serialization.packing import element_type, is_repeated, unpack_constant, unpack_element

_TYPES = {number: TYPES.get(name.lower()) or foreign_type(name.lower()) for number, name in enumerate(TYPE_NAMES)}
_CALLERS = {OPCODES[op] for op in names_with(Trait.RUNS_GRAPHS)}
_NO_LOCATION = ("", "loc(unknown)")


def version_of(document: Document) -> str:
    version = document.get("version")
    if version is None or min(version["_major"], version["_minor"], version["_patch"]) < 0:
        raise Refusal("it does not say which version of TOSA it is written in")
    text = "{_major}.{_minor}.{_patch}".format_map(version) + ("-draft" if version["_draft"] else "")
    if version["_major"] != 1:
        raise Refusal(f"it is written in TOSA {text}, whose operators are not those of 1.0")
    return text


def graph_from(document: Document, content: bytes = b"") -> Graph:
    """`content` is the binary file, in which constant data may lie outside the flatbuffer."""
    reader = _Reader(version_of(document), content)
    documents = _named_blocks(document)
    blocks = {name: reader.block(block) for name, block in documents.items()}
    variables.from_tensors(blocks, {name: _variable_tensors(block) for name, block in documents.items()})
    return Graph(blocks, reader.version)


def _named_blocks(document: Document) -> dict[str, Document]:
    """The blocks by name, the entry first as "main". Operators may call a block by the name of its region."""
    regions = [region for region in document.get("regions", ()) if region.get("blocks")]
    if not regions:
        raise Refusal("it holds no graph")
    operators = (
        operator for region in regions for block in region["blocks"] for operator in block.get("operators", ())
    )
    calls = (operator.get("attribute", {}) for operator in operators if operator["op"] in _CALLERS)
    called = {"main", *(name for fields in calls for name in fields.values() if isinstance(name, str))}
    blocks: dict[str, Document] = {}
    for region in regions:
        for index, block in enumerate(region["blocks"]):
            name = block.get("name", "")
            if index == 0 and name not in called:
                name = region.get("name") or name
            if name in blocks:
                raise Refusal(f"two blocks are named {name!r}")
            blocks[name] = block
    main = blocks.pop("main" if "main" in blocks else next(iter(blocks)))
    return {"main": main, **blocks}


def _variable_tensors(block: Document) -> dict[str, str]:
    flagged = (tensor for tensor in block.get("tensors", ()) if tensor["variable"])
    return {tensor.get("name", ""): tensor.get("variable_name") or tensor.get("name", "") for tensor in flagged}


def _with_single_zero_points(block: Block) -> Block:
    """ExecuTorch repeats a zero point of shape [1] for each channel. If the values differ, no one of them will do."""
    surplus = {
        name: x.held for name, x in block.tensors.items() if x.shape == (1,) and x.held is not None and x.held.size > 1
    }
    read_as = defaultdict(list)
    for node in block.nodes:
        if not surplus.keys().isdisjoint(node.inputs):
            for name, argument in zip_longest(node.inputs, OPERATORS[node.op].inputs if node.op in OPERATORS else ()):
                read_as[name].append(argument or "")
    for name in surplus.keys() & read_as.keys() - set(block.outputs):
        info = block.tensors[name]
        if all(argument.endswith("_zp") for argument in read_as[name]) and is_repeated(surplus[name], info.type):
            info.held = surplus[name][:1]
    return block


def _name(enumeration: Scalar, number: int, what: str) -> str:
    return enumeration.names[number] if number < len(enumeration.names) else f"{what} {number}"


class _Reader:
    def __init__(self, version: str, content: bytes) -> None:
        self.version = version
        self.content = memoryview(content)
        self.budget = BUDGET_PER_BYTE * len(content)

    def beyond_1_0(self, what: str) -> None:
        """In a 1.0 file this is an error, which the checks report. In a later file it may well be right."""
        if not self.version.startswith("1.0."):
            raise Refusal(f"it is written in TOSA {self.version} and uses {what}, which TOSA 1.0 does not have")

    def block(self, block: Document) -> Block:
        tensors: dict[str, TensorInfo] = {}
        for documents, read in ((block.get("tensors", ()), self.tensor), (block.get("shapes", ()), self.shape_value)):
            for document in documents:
                name = document.get("name", "")
                if name in tensors:
                    raise Refusal(f"two tensors are named {name!r}")
                tensors[name] = read(document)
                tensors[name].private = True
        nodes = [self.node(operator, tensors) for operator in block.get("operators", ())]
        return _with_single_zero_points(Block(tensors, nodes, block.get("inputs", []), block.get("outputs", [])))

    def type(self, number: int) -> Type:
        if number in _TYPES:
            return _TYPES[number]
        name = _name(ELEMENT_TYPE, number, "type").lower()
        self.beyond_1_0(name)
        return foreign_type(name)

    def tensor(self, tensor: Document) -> TensorInfo:
        if tensor["is_unranked"]:
            raise Refusal(f"tensor {tensor.get('name')!r} has no rank; infer the graph's shapes first")
        type, shape, data = self.type(tensor["type"]), tensor.get("shape", ()), tensor.get("data")
        if tensor["scale_type"] or not tensor.keys() <= TENSOR.fields.keys():
            type = foreign_type(f"{'block-scaled' if tensor['scale_type'] else 'extended'} {type}")
            self.beyond_1_0(type.name)
        if not data and tensor["offset"] > 1:
            data = self.content[tensor["offset"] : tensor["offset"] + tensor["size"]]
            self.budget -= len(data)
            if len(data) < tensor["size"] or self.budget < 0:
                raise Refusal(f"damaged or cut short: the data of {tensor.get('name')!r} are not in the file")
        return TensorInfo(type, shape, unpack_constant(data, type, shape))

    def shape_value(self, value: Document) -> TensorInfo:
        return TensorInfo(SHAPE, (value["rank"],), unpack_constant(value.get("data"), SHAPE, (value["rank"],)))

    def node(self, operator: Document, tensors: Mapping[str, TensorInfo]) -> Node:
        op = _name(OPCODE, operator["op"], "opcode")
        location = operator["location"].get("text", "") if "location" in operator else ""
        inputs, outputs = tuple(operator.get("inputs", ())), tuple(operator.get("outputs", ()))
        node = Node(op, inputs, outputs, {}, None if location in _NO_LOCATION else location)
        if op not in STORED_ATTRIBUTES:
            if operator["op"]:
                self.beyond_1_0(op)
        elif operator["attribute_type"] == operator["op"]:
            if fields := operator.get("attribute"):
                node.attributes = self.attributes(op, fields, element_type(node, tensors))
        elif operator["attribute_type"] and (STORED_ATTRIBUTES[op] or operator.get("attribute")):
            node.attributes["attribute_type"] = _name(ATTRIBUTE_TYPE, operator["attribute_type"], "table")
        return node

    def attributes(self, op: str, fields: Document, type: Type | None) -> dict[str, Any]:
        declared, attributes = STORED_ATTRIBUTES[op], {}
        for name, attribute in declared.items():
            if name in fields and (value := self.attribute(attribute, fields[name], type)) is not None:
                attributes[name] = value
        for name in fields:
            if name not in declared and (fields[name] or name not in LATER_FLAGS.get(op, ())):
                self.beyond_1_0(f"the attribute {name} of {op}")
                attributes[name] = fields[name]
        return attributes

    def attribute(self, attribute: Attribute, value: Any, type: Type | None) -> Any:
        match attribute.kind:
            case "type":
                return self.type(value)
            case "bytes":
                return bytes(value)
            case "element":
                return None if type is None else unpack_element(value, type)
            case "choice" if value > len(attribute.choices):
                self.beyond_1_0(f"mode {value} besides {', '.join(attribute.choices)}")
                return str(value)
            case "choice":
                return ("UNKNOWN", *attribute.choices)[value]
        return value
