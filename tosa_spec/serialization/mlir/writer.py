"""From a graph to text. Operators are in the generic spelling, which does not change between releases of MLIR."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np

from tosa_spec.declaration import Attribute
from tosa_spec.graph import Graph, rules
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.graph.shape_inference import dynamic_inputs
from tosa_spec.graph.structure import CONSTANTS, Structure
from tosa_spec.numerics import SHAPE, Array, Type, as_type, exactly
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import Shape
from tosa_spec.pseudocode.target import LEVELS
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.mlir.constants import to_dense, to_word
from tosa_spec.serialization.mlir.types import CONSTANT_INPUT, NAMES, TENSOR_NAME, UNSIGNED
from tosa_spec.serialization.packing import element_type
from tosa_spec.serialization.variables import used_before_declared

MAX_COPIES = 10_000  # of sub-graphs that are called from several places, since a region belongs to one operator
_ESCAPED = re.compile(rb'[^ -~]|["\\]')


def write(graph: Graph) -> bytes:
    writer, main = _Writer(graph.blocks), graph.main
    if not dynamic_inputs(main):
        for name in (name for block in graph.blocks.values() for name, x in block.tensors.items() if -1 in x.shape):
            raise Refusal(f"{name} has a size of -1 though no input is dynamic, which MLIR would pass off as right")
    if early := used_before_declared(graph.blocks):
        raise Refusal(f"MLIR declares variables first, and so would hide that {min(early)} can be used undeclared")
    values = writer.body("main", "func.return", "    ")
    constants = {name for node in main.nodes if node.op in CONSTANTS for name in node.outputs}

    def named(name: str, is_constant: bool = False) -> str:
        mark = f", {CONSTANT_INPUT}" * is_constant + f", {UNSIGNED}" * (name in graph.declared_unsigned)
        return f"{_type(main.tensors[name])} {{{TENSOR_NAME} = {_string(name)}{mark}}}"

    inputs = ", ".join(f"{values[name]}: {named(name, name in constants)}" for name in main.inputs)
    head = f"  func.func @main({inputs}) -> ({', '.join(map(named, main.outputs))}) {{"
    return "\n".join(["module {", *writer.variables, head, *writer.lines, "  }", "}", ""]).encode()


class _Writer:
    def __init__(self, blocks: Mapping[str, Block]) -> None:
        self.blocks = blocks
        self.lines: list[str] = []
        self.variables: list[str] = []
        self.taken: set[str] = set()
        self.numbers = count(1)
        self.open: list[str] = []
        self.regions = 0

    def value(self, tensor: str) -> str:
        """The tensor's own name, as far as MLIR allows it."""
        bare = (
            tensor[1:]
            if re.fullmatch(r"%[0-9]+", tensor)
            else re.sub(r"^(?![A-Za-z_])|[^\w$.-]", "_", tensor, flags=re.A)
        )
        name = f"%{bare}"
        while name in self.taken:
            name = f"%{'_' * bare.isdigit()}{bare}_{next(self.numbers)}"
        self.taken.add(name)
        return name

    def body(self, name: str, terminator: str, indent: str) -> dict[str, str]:
        """Write a block's operations, and give the value that stands for each tensor."""
        self.regions += 1
        if name not in self.blocks or name in self.open:
            raise Refusal(f"MLIR cannot hold a sub-graph that {'calls itself' if name in self.open else 'is missing'}")
        if self.regions > len(self.blocks) + MAX_COPIES or len(self.open) > LEVELS["none"].MAX_NESTING:
            raise Refusal("the sub-graphs are nested too deeply, or called from too many places, to write as regions")
        block = self.blocks[name]
        structure = Structure(block)
        for finding in structure.findings:
            if finding.rule is not rules.BOUNDARY_TYPE:
                raise Refusal(f"MLIR cannot hold a graph with this {finding}")
        if len(set(block.inputs)) < len(block.inputs):
            raise Refusal("MLIR cannot hold a graph that lists an input twice")
        values = {tensor: self.value(tensor) for tensor in (*block.inputs, *structure.producers)}
        if self.open and block.inputs:
            arguments = ", ".join(f"{values[tensor]}: {_type(block.tensors[tensor])}" for tensor in block.inputs)
            self.lines.append(f"{indent[2:]}^bb0({arguments}):")
        self.open.append(name)
        inputs = set(block.inputs)
        for node in structure.order:
            if inputs.isdisjoint(node.outputs):
                self.operation(node, block, values, indent)
        self.open.pop()
        outputs = ", ".join(values[tensor] for tensor in block.outputs)
        self.lines.append(f'{indent}"{terminator}"({outputs}) : {_types(block, block.outputs)} -> ()')
        return values

    def operation(self, node: Node, block: Block, values: Mapping[str, str], indent: str) -> None:
        if node.op not in OPERATORS:
            raise Refusal(f"{node.name}: {node.op} is not an operator of TOSA 1.0")
        operator = OPERATORS[node.op]
        results = ", ".join(values[tensor] for tensor in node.outputs) + " = " * bool(node.outputs)
        properties = ", ".join(_properties(node, block))
        head = f'{results}"tosa.{operator.owner}"({", ".join(values[tensor] for tensor in node.inputs)})'
        head += f" <{{{properties}}}>" if properties else ""
        outputs = _types(block, node.outputs)
        tail = f" : {_types(block, node.inputs)} -> {outputs[1:-1] if len(node.outputs) == 1 else outputs}"
        tail += f" loc({_string(node.location)})" if node.location else ""
        graphs = [name for name, attribute in operator.attributes.items() if attribute.kind == "graph"]
        if node.op == "VARIABLE":
            if node.inputs or node.outputs:
                raise Refusal(f"{node.name}: MLIR cannot hold a VARIABLE with inputs or outputs")
            self.variables.append(f"  {head}{tail}")
        elif graphs:
            for index, attribute in enumerate(graphs):
                self.lines.append(indent + ("}, {" if index else head + " ({"))
                self.body(node.attributes.get(attribute, ""), "tosa.yield", indent + "  ")
            self.lines.append(f"{indent}}}){tail}")
        else:
            self.lines.append(f"{indent}{head}{tail}")


def _properties(node: Node, block: Block) -> Iterable[str]:
    declared, attributes = OPERATORS[node.op].attributes, node.attributes
    if unknown := attributes.keys() - declared.keys():
        raise Refusal(f"{node.name}: {node.op} has no attribute {min(unknown)} in TOSA 1.0")
    element = as_type(attributes["type"]) if attributes.get("type") else element_type(node, block.tensors)
    if node.op in CONSTANTS:
        attributes = {"values": block.tensors[node.outputs[0]].held if node.outputs else None}
    for name, attribute in declared.items():
        value = attributes.get(name)
        if value is None and name in ("values", "nan_mode"):
            raise Refusal(f"{node.name}: MLIR cannot hold a {node.op} without its {name}")
        if value is not None and attribute.kind != "graph":
            key = "sym_name" if (node.op, name) == ("VARIABLE", "name") else name
            yield f"{key} = {_attribute(name, attribute, value, element, f'{name} of {node.name}')}"


def _attribute(name: str, attribute: Attribute, value: Any, element: Type | None, what: str) -> str:
    match attribute.kind:
        case "flag":
            return "true" if value else "false"
        case "integer":
            return f"{int(value)} : i32"
        case "integers" if name == "var_shape":
            return _dense(np.array(value, np.int64), SHAPE)
        case "integers":
            items = ", ".join(str(int(item)) for item in value)
            return f"array<{'i32' if name == 'perms' else 'i64'}{': ' * bool(items)}{items}>"
        case "choice" if value in attribute.choices:
            return f"#tosa.{'resize_mode' if name == 'mode' else name}<{value}>"
        case "type":
            return _element(as_type(value))
        case "element" | "data" if element is None:
            raise Refusal(f"{what} has no type")
        case "element" if element:
            name = _element(element)
            return f"{to_word(exactly(value, element, what, rounding=True), element)} : {name}"
        case "data" if element:
            return _dense(exactly(value, element, what), element)
    return _string(value)


def _dense(values: Array, type: Type) -> str:
    tensor = _tensor(type, values.shape)
    return f"dense<{to_dense(values, type)}> : {tensor}"


def _string(text: str | bytes) -> str:
    data = text.encode() if isinstance(text, str) else bytes(text)
    return '"' + _ESCAPED.sub(lambda found: b"\\%02X" % found[0][0], data).decode() + '"'


def _element(type: Type) -> str:
    if type not in NAMES:
        raise Refusal(f"{type} is not a type of TOSA 1.0")
    return NAMES[type]


def _tensor(type: Type, shape: Shape) -> str:
    if min(shape, default=0) < -1:
        raise Refusal(f"MLIR cannot hold the shape {list(shape)}")
    return f"tensor<{''.join(['?x' if size == -1 else f'{size}x' for size in shape])}{_element(type)}>"


def _type(info: TensorInfo) -> str:
    is_shape = info.type is SHAPE and len(info.shape) == 1 and info.shape[0] >= 0
    return f"!tosa.shape<{info.shape[0]}>" if is_shape else _tensor(info.type, info.shape)


def _types(block: Block, tensors: Iterable[str]) -> str:
    return f"({', '.join([_type(block.tensors[tensor]) for tensor in tensors])})"
