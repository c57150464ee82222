"""Write into a graph the shapes that it leaves open, as far as its inputs decide them."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from tosa_spec.declaration import CheckedCall, Operand, Trait
from tosa_spec.declaration.unknown_sizes import UNKNOWN, open_dimensions
from tosa_spec.graph.dynamic import with_sizes_filled
from tosa_spec.graph.graph import Graph
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.graph.structure import CONSTANTS, Structure, declarations
from tosa_spec.numerics import SHAPE
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import Shape, Target
from tosa_spec.pseudocode.layouts import differ
from tosa_spec.refusal import Refusal
from tosa_spec.text import free_name

_ANY_TARGET = Target.of("none")


class _Unranked(tuple[int, ...]):
    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = tuple.__hash__


UNRANKED: Shape = _Unranked((-1,))  # a shape that `settle` takes, and that no graph keeps


class Unsettled(Refusal):
    def __init__(self, node: Node) -> None:
        super().__init__(f"the shape of {node.name} cannot be inferred; declare it")
        self.node = node


def dynamic_inputs(block: Block) -> dict[str, Shape]:
    shapes = {name: block.tensors[name].shape for name in block.inputs if name in block.tensors}
    return {name: shape for name, shape in shapes.items() if -1 in shape}


def with_input_shapes(graph: Graph, shapes: Mapping[str, Sequence[int]]) -> Graph:
    """A copy of a graph in which dynamic inputs have these shapes, as do all the tensors that follow from them."""
    given = {name: tuple(map(int, shape)) for name, shape in shapes.items()}
    graph = graph.sized_for(given)
    inputs = {name: graph.main.tensors[name].shape for name in graph.main.inputs if name in graph.main.tensors}
    for name, shape in given.items():
        if name not in inputs:
            raise Refusal(f"unknown input {name!r}; expected one of {', '.join(map(repr, inputs))}")
        if differ(open_dimensions(inputs[name]), shape) or min(shape, default=1) < 1:
            raise Refusal(f"input {name} is {list(open_dimensions(inputs[name]))}, and cannot be {list(shape)}")
    fixed = copy(graph)
    fixed.blocks, fixed.variables = settle(graph.blocks, given), {}
    known = {(finding.rule, finding.node) for finding in graph.check(_ANY_TARGET).findings}
    for finding in fixed.check(_ANY_TARGET).findings:
        if (finding.rule, finding.node) not in known:
            raise Refusal(f"the graph does not take inputs of these shapes: {finding}")
    return fixed


def settle(blocks: Mapping[str, Block], shapes: Mapping[str, Shape] | None = None) -> dict[str, Block]:
    """The blocks with every open shape inferred, but for the dimensions that a dynamic input still decides."""
    if not any(-1 in info.shape for block in blocks.values() for info in block.tensors.values()):
        return dict(blocks)
    settler = _Settler(blocks)
    settler.block("main", [(shapes or {}).get(name) for name in blocks["main"].inputs])
    return {name: settler.done.get(name, block) for name, block in blocks.items()}


def _merged(declared: Shape, found: Shape | None) -> Shape:
    if found is None or declared is UNRANKED:
        return declared if found is None else found
    if len(found) != len(declared):
        return declared
    return tuple([other if size == -1 else size for size, other in zip(declared, found, strict=True)])


def _ranks(node: Node, operands: Sequence[Operand]) -> list[int]:
    """The ranks of the outputs, for when the operator's shape function needs a size that is not yet known."""
    operator, rank = OPERATORS[node.op], len(operands[0].shape)
    if operator.open_sizes and operands[-1].type is SHAPE:  # which gives the output's sizes
        return [size for size in operands[-1].shape[:1] if size is not UNKNOWN]
    outputs = [output for output in operator.outputs.values() if output.kind != "list"]
    return [len(output.dims) if output.dims else rank - operator.has(Trait.GIVES_INDICES) for output in outputs]


class _Settler:
    def __init__(self, blocks: Mapping[str, Block]) -> None:
        self.blocks = blocks
        self.done: dict[str, Block] = {}
        # Only where an input is dynamic does -1 in a shape operand stand for a size.
        self.fills = bool(dynamic_inputs(blocks["main"]))
        self.variables = declarations(blocks)

    def block(self, name: str, given: Sequence[Shape | None]) -> list[Shape | None]:
        """Settle a block for its first caller, and give the shapes of its outputs."""
        if name not in self.done:
            old = self.blocks[name]
            new = self.done[name] = Block(dict(old.tensors), [], list(old.inputs), list(old.outputs))
            self.declare(new, old.inputs, given)
            for node in Structure(old).order:
                in_order = node.op in OPERATORS and all(x in new.tensors for x in (*node.inputs, *node.outputs))
                new.nodes.append(self.node(node, new) if in_order else node)
            read = {*new.outputs, *new.inputs, *(tensor for node in new.nodes for tensor in node.inputs)}
            replaced = {tensor for node in old.nodes for tensor in node.inputs} - read
            new.nodes = [node for node in new.nodes if node.op not in CONSTANTS or replaced.isdisjoint(node.outputs)]
            new.tensors = {tensor: info for tensor, info in new.tensors.items() if tensor not in replaced}
        block = self.done[name]
        return [block.tensors[tensor].shape if tensor in block.tensors else None for tensor in block.outputs]

    @staticmethod
    def declare(block: Block, tensors: Sequence[str], shapes: Sequence[Shape | None]) -> None:
        for tensor, shape in zip(tensors, shapes, strict=False):
            if tensor in block.tensors and -1 in (info := block.tensors[tensor]).shape:
                block.tensors[tensor] = replace(info, shape=_merged(info.shape, shape))

    def node(self, node: Node, block: Block) -> Node:
        given: list[Shape | None] = [block.tensors[tensor].shape for tensor in node.inputs]
        dynamic = any(-1 in block.tensors[tensor].shape for tensor in node.inputs)
        declared = [block.tensors[tensor].shape for tensor in node.outputs]
        is_open = any(-1 in shape for shape in declared) or (self.fills and bool(node.inputs))
        operator, settled, faulty = OPERATORS[node.op], node, False
        if operator.has(Trait.RUNS_GRAPHS):
            passed = given[len(operator.inputs) - 1 :]
            called = [name for name in node.attributes.values() if name in self.blocks]
            results = [self.block(name, passed) for name in called]
            self.declare(block, node.outputs, results[0] if results and operator.has(Trait.BRANCHES) else passed)
        elif operator.has(Trait.READS_STATE):
            self.declare(block, node.outputs, [self.variables.get(node.attributes.get("name"), {}).get("var_shape")])
        elif is_open and (not dynamic or UNRANKED in declared):
            settled, faulty = self.infer(node, block, dynamic)
        for tensor in node.outputs:
            shape = block.tensors[tensor].shape
            if shape is UNRANKED or (-1 in shape and not dynamic):
                if not faulty:
                    raise Unsettled(node)
                # The node's own finding is the one to report, and any shape will do for that.
                stand_in = given[0] if given and shape is UNRANKED else (1,) * len(shape)
                self.declare(block, [tensor], [stand_in])
        return settled

    def infer(self, node: Node, block: Block, dynamic: bool) -> tuple[Node, bool]:
        """Gives the node, with no -1 left in its shape operand, and whether it breaks a rule."""
        infos = [block.tensors[tensor] for tensor in node.inputs]
        values = [x.held if x.held is not None and x.held.shape == x.shape else None for x in infos]
        stated = [Operand(x.type, open_dimensions(x.shape), data) for x, data in zip(infos, values, strict=True)]
        operands = with_sizes_filled(OPERATORS[node.op], stated) if self.fills else stated
        types = [block.tensors[tensor].type for tensor in node.outputs]
        call = CheckedCall(OPERATORS[node.op], operands, types, node.attributes, _ANY_TARGET)
        found = [tuple([-1 if size is UNKNOWN else size for size in output.shape]) for output in call.outputs or ()]
        if dynamic and not found:
            found = [(-1,) * rank for rank in _ranks(node, stated)]
        self.declare(block, node.outputs, found)
        if operands is not stated and not dynamic:
            name = free_name(f"{node.name}.shape", block.tensors, suffix="_")
            block.tensors[name] = TensorInfo(SHAPE, operands[-1].shape, np.array(operands[-1].data, np.int64))
            block.nodes.append(Node("CONST_SHAPE", (), (name,), {}, node.location))
            node = replace(node, inputs=(*node.inputs[:-1], name))
        return node, bool(call.findings)
