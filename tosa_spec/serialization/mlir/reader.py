"""From a function to a graph. What MLIR itself would not parse is refused, and the rest is left to TOSA's checks."""

import json
from dataclasses import dataclass, field, replace
from io import BytesIO, TextIOWrapper
from math import prod

from tosa_spec.declaration import Trait
from tosa_spec.graph import Graph
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.graph.shape_inference import UNRANKED, Unsettled, settle
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.numerics import SHAPE
from tosa_spec.ops import OPERATORS, names_with
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.mlir.attributes import attributes_of
from tosa_spec.serialization.mlir.functions import Function, choose
from tosa_spec.serialization.mlir.parser import ATTRIBUTES, TERMINATORS, Operation, Parser, Region, Value
from tosa_spec.serialization.mlir.types import CONSTANT_INPUT, TENSOR_NAME, UNSIGNED, MlirType
from tosa_spec.serialization.mlir.values import Entry, Signature

# Any other operator would take an unsigned type's bits as signed, and so compute something else than the text means.
_SIGN_BLIND = names_with(Trait.IGNORES_SIGN | Trait.MOVES_ELEMENTS | Trait.CONSTANT | Trait.OPAQUE)


def read(content: bytes, function: str | None = None) -> Graph:
    if content.startswith(b"ML\xefR"):
        raise Refusal("this is MLIR bytecode; turn it into text with: tosa-opt FILE -o text.mlir")
    # Like JSON, MLIR begins with an ASCII character, which tells the encoding.
    parser = Parser(TextIOWrapper(BytesIO(content), json.detect_encoding(content), errors="replace").read())
    try:
        return _Reader(parser).graph(choose(parser, parser.file(), function))
    except RecursionError:
        parser.refuse("the text is nested too deeply")


@dataclass
class _Scope:
    """A region, as it becomes a block."""

    outer: "_Scope | None" = None
    names: dict[str, str] = field(default_factory=dict)  # the values whose tensors have names of their own
    reserved: set[str] = field(default_factory=set)
    block: Block = field(default_factory=Block)
    values: dict[str, tuple[str, MlirType]] = field(default_factory=dict)  # each value's tensor and type
    constants: dict[str, Node] = field(default_factory=dict)
    captured: list[Value] = field(default_factory=list)

    def sees(self, name: str) -> bool:
        return name in self.values or (self.outer is not None and self.outer.sees(name))

    def add(self, value: str, type: MlirType, info: TensorInfo) -> str:
        tensor = self.names.get(value)
        if tensor is None:
            tensor = value if value[1].isdigit() else value[1:]
            while tensor in self.reserved or tensor in self.block.tensors:
                tensor = f"%{tensor}"
        self.values[value], self.block.tensors[tensor] = (tensor, type), info
        return tensor

    def find(self, value: Value) -> tuple[str, MlirType]:
        """A sub-graph sees nothing outside it. It gets its own copy of a constant, and anything else as an input."""
        if value.name not in self.values and self.outer is not None:
            outside, type = self.outer.find(value)
            tensor = self.add(value.name, type, replace(self.outer.block.tensors[outside]))
            if value.name in self.outer.constants:
                self.constants[value.name] = replace(self.outer.constants[value.name], outputs=(tensor,))
                self.block.nodes.append(self.constants[value.name])
            else:
                self.captured.append(value)
        return self.values[value.name]


class _Reader:
    def __init__(self, parser: Parser) -> None:
        self.parser, self.refuse = parser, parser.refuse
        self.blocks: dict[str, Block] = {}
        self.starts: dict[int, int] = {}  # where each node is in the text

    def graph(self, function: Function) -> Graph:
        body, start = function.operation.regions[0], function.operation.start
        signature = function.get("function_type")
        if not isinstance(signature, Signature) or signature.inputs != [type for _, type in body.arguments]:
            self.refuse("the function's type does not match its arguments", start)
        returned = body.operations[-1].operands if body.operations else []
        inputs = self.boundary(function, "arg_attrs", "TosaInput", [value for value, _ in body.arguments])
        outputs = self.boundary(function, "res_attrs", "TosaOutput", returned)
        scope, owners = _Scope(), dict[str, str]()
        for value, name, _ in (*inputs, *outputs):
            if owners.setdefault(name, value.name) != value.name:
                self.refuse(f"two inputs or outputs are named {name!r}", value.start)
            scope.names.setdefault(value.name, name)
        scope.reserved = set(owners)
        self.blocks["main"] = main = scope.block
        for value, type in body.arguments:
            if type.shape is UNRANKED:
                self.refuse(f"the input {value.name} has no rank; give it a type such as tensor<?x8xf32>", value.start)
        for (_, name, marks), (_, type) in zip(inputs, body.arguments, strict=True):
            if CONSTANT_INPUT in marks:
                main.nodes.append(Node("CONST_SHAPE" if type.element is SHAPE else "CONST", (), (name,)))
        for variable in function.variables:
            self.operation(scope, variable)
        self.region(scope, body, "func.return")
        if not body.operations or body.operations[-1].name != "func.return":
            self.refuse("the function does not end in a return", start)
        if signature.outputs != [scope.find(value)[1] for value in returned]:
            self.refuse("these are not the types that the function declares", body.operations[-1].start)
        for tensor, (value, name, _) in zip(main.outputs, outputs, strict=True):
            if name not in main.tensors:  # an input is returned, or one value twice
                main.tensors[name] = replace(main.tensors[tensor], data=None)
                main.nodes.append(Node("IDENTITY", (tensor,), (name,), {}, f"line {self.parser.line(value.start)}"))
        main.outputs = [name for _, name, _ in outputs]
        unsigned = {tensor for tensor, type in scope.values.values() if type.unsigned}
        unsigned |= {name for x, name, marks in (*inputs, *outputs) if scope.find(x)[1].unsigned or UNSIGNED in marks}
        unsigned = {name for name in unsigned if main.tensors[name].type.kind == "int"}
        try:
            return Graph(settle(self.blocks), unsigned=unsigned)
        except Unsettled as refusal:
            self.refuse(str(refusal), self.starts.get(id(refusal.node), start))

    def boundary(
        self, function: Function, attribute: str, prefix: str, values: list[Value]
    ) -> list[tuple[Value, str, dict[str, Entry]]]:
        """Each input or output with its name, which by default is the one that Arm's translator gives it."""
        given, found = function.get(attribute), []
        for index, value in enumerate(values):
            listed = isinstance(given, list) and index < len(given) and isinstance(given[index], dict)
            marks = given[index] if listed else {}
            name = marks[TENSOR_NAME].value if TENSOR_NAME in marks else f"{prefix}_{index}".encode()
            if not isinstance(name, bytes):
                self.refuse(f"{TENSOR_NAME}: expected a string", marks[TENSOR_NAME].start)
            found.append((value, name.decode(errors="replace"), marks))
        return found

    def region(self, scope: _Scope, region: Region, terminator: str) -> None:
        scope.block.inputs = [self.define(scope, value, type) for value, type in region.arguments]
        for operation in region.operations:
            if operation.name == terminator and operation is region.operations[-1]:
                scope.block.outputs = [tensor for tensor, _ in self.operands(scope, operation)]
            elif operation.name in TERMINATORS or operation.name not in ATTRIBUTES:
                self.parser.refuse_operation(operation)
            else:
                self.operation(scope, operation)

    def define(self, scope: _Scope, value: Value, type: MlirType) -> str:
        if scope.sees(value.name):
            self.refuse(f"{value.name} is defined twice", value.start)
        if type.element is None or type.container != ("shape" if type.element is SHAPE else "tensor"):
            self.refuse(f"{type.text:.80} is not a type of TOSA 1.0", value.start)
        return scope.add(value.name, type, TensorInfo(type.element, type.shape))

    def operands(self, scope: _Scope, operation: Operation) -> list[tuple[str, MlirType]]:
        for value in operation.operands:
            if not scope.sees(value.name):
                self.refuse(f"{value.name} is not defined", value.start)
        found = [scope.find(value) for value in operation.operands]
        stated = operation.operand_types
        if stated is not None and len(stated) != len(found):
            self.refuse(f"{operation.name} has {len(found)} operands and types for {len(stated)}", operation.start)
        for value, (_, type), other in zip(operation.operands, found, stated or (), strict=False):
            if type is not other and type != other:
                self.refuse(f"{value.name} is a {type.text:.80}, and is used as a {other.text:.80}", value.start)
        return found

    def operation(self, scope: _Scope, operation: Operation) -> None:
        operator, start, types = OPERATORS[operation.name[5:].upper()], operation.start, operation.result_types
        operands = self.operands(scope, operation)
        if operator.name not in _SIGN_BLIND and any(type.unsigned for type in (*(x[1] for x in operands), *types)):
            self.refuse(f"{operation.name} has no unsigned types in TOSA 1.0; use tosa.rescale to change sign", start)
        attributes = attributes_of(self.parser, operation, operator, operands[0][1].element if operands else None)
        sources = self.parser.sources(operation.location)
        location = f"line {self.parser.line(start)}" + (f", from {', '.join(sources)}" if sources else "")
        node = Node(operator.name, tuple([tensor for tensor, _ in operands]), (), attributes, location)
        self.starts[id(node)] = start
        graphs = [name for name, attribute in operator.attributes.items() if attribute.kind == "graph"]
        if len(graphs) != len(operation.regions):
            self.refuse(f"{operation.name} takes {len(graphs)} regions, found {len(operation.regions)}", start)
        carried = self.sub_graphs(scope, node, dict(zip(graphs, operation.regions, strict=True))) if graphs else []
        results = operation.results or [Value(f"%unnamed {start}.{index}", start) for index in range(len(types))]
        if len(results) != len(types):
            self.refuse(f"{operation.name} has {len(results)} results and types for {len(types)}", start)
        named = [*zip(results, types, strict=True), *((Value(f"%carried {start}{x}", start), y) for x, y in carried)]
        node.outputs = tuple([self.define(scope, value, type) for value, type in named])
        if operator.name in CONSTANTS:
            values = attributes.pop("values")
            for value, tensor in zip(results, node.outputs, strict=True):
                info, literal = scope.block.tensors[tensor], operation.attributes["values"].value.type
                info.data, info.shape = values, values.shape if -1 in info.shape else info.shape
                if literal.element is not info.type or (info.shape != values.shape and prod(info.shape) == values.size):
                    self.refuse(f"the values are a {literal.text:.80}, and the result a {types[0].text:.80}", start)
                scope.constants[value.name] = node
        scope.block.nodes.append(node)

    def sub_graphs(self, scope: _Scope, node: Node, regions: dict[str, Region]) -> list[tuple[str, MlirType]]:
        """Make a block of each region. Gives the captured values that a loop now carries through as outputs."""
        inner = [_Scope(scope) for _ in regions]
        for (attribute, region), each in zip(regions.items(), inner, strict=True):
            node.attributes[attribute] = name = f"{attribute}_{len(self.blocks)}"
            self.blocks[name] = each.block
            self.region(each, region, "tosa.yield")
        captured = list({value.name: value for each in inner for value in each.captured}.values())
        node.inputs += tuple([scope.find(value)[0] for value in captured])
        for each in inner:
            each.block.inputs += [each.find(value)[0] for value in captured]
        if node.op != "WHILE_LOOP":
            return []
        inner[1].block.outputs += [inner[1].find(value)[0] for value in captured]
        return [(value.name, scope.find(value)[1]) for value in captured]
