"""Variables as files have them.

The specification names a variable in an attribute. A file makes it a tensor, flagged `variable`, which IDENTITY
reads and writes. Files may also use the three variable opcodes, with that tensor as an extra operand: the first
input of VARIABLE_READ, and the first output of the other two.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import count

from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.graph.structure import DECLARATIONS, VARIABLES, Structure, declarations
from tosa_spec.numerics import exactly, foreign_type
from tosa_spec.ops import OPERATORS
from tosa_spec.text import free_name


def from_tensors(blocks: Mapping[str, Block], flagged: Mapping[str, Mapping[str, str]]) -> None:
    """Turn variable tensors into VARIABLE, VARIABLE_WRITE and VARIABLE_READ.

    `flagged` gives, for each block, the variable that each flagged tensor stands for. The main block comes first.
    """
    declared: set[str] = set()
    of_main: dict[str, tuple[str, TensorInfo]] = {}
    for name, block in blocks.items():
        opcodes = [node for node in block.nodes if node.op in VARIABLES]
        if not (opcodes or flagged[name] or of_main):
            continue
        acted_on = (_split(node)[0] for node in opcodes if node.op in DECLARATIONS)
        named = {tensor: tensor for tensor in acted_on if tensor is not None and tensor in block.tensors}
        inherited = {tensor: of_main[tensor] for tensor in _names(block) - block.tensors.keys() if tensor in of_main}
        own = {tensor: (variable, block.tensors.pop(tensor)) for tensor, variable in {**named, **flagged[name]}.items()}
        # A sub-graph lists a variable of the main graph among its own tensors in order to use it.
        implied = [own[tensor] for tensor in own if tensor not in named and own[tensor][0] not in declared]
        declared.update(variable for variable, _ in own.values())
        of_main = own if name == "main" else of_main
        first = [Node("VARIABLE", (), (), _declaration(variable, info)) for variable, info in implied]
        block.nodes = first + _Rewriter(block, inherited | own).nodes()


def _declaration(variable: str, info: TensorInfo) -> dict[str, object]:
    return {"name": variable, "var_shape": info.shape, "type": info.type, "initial_value": info.data}


def _info(declaration: Node) -> TensorInfo:
    type = declaration.attributes.get("type") or foreign_type("unknown")
    initial = declaration.attributes.get("initial_value")
    data = None if initial is None else exactly(initial, type, f"the initial value of {declaration.name}")
    return TensorInfo(type, tuple(declaration.attributes.get("var_shape", ())), data)


def _split(node: Node) -> tuple[str | None, Node]:
    """The tensor that a variable opcode acts on, and the node without it."""
    if node.inputs and (node.op == "VARIABLE_READ" or (node.op in DECLARATIONS and not node.outputs)):
        return node.inputs[0], replace(node, inputs=node.inputs[1:])
    if node.outputs and node.op != "VARIABLE_READ":
        return node.outputs[0], replace(node, outputs=node.outputs[1:])
    return None, node


class _Rewriter:
    """Rewrites one block so that only the variable operators touch a variable."""

    def __init__(self, block: Block, tensors: Mapping[str, tuple[str, TensorInfo]]) -> None:
        self.block = block
        self.variables = {tensor: variable for tensor, (variable, _) in tensors.items()}
        self.infos = {tensor: info for tensor, (_, info) in tensors.items()}
        self.taken = {*_names(block), *tensors}
        self.numbers = count()

    def nodes(self) -> list[Node]:
        block = self.block
        # An input or output of the block keeps its name, which callers use.
        self.taken.difference_update(self.variables.keys() & {*block.inputs, *block.outputs})
        inputs, writes = self.through_copies(block.inputs, "VARIABLE_WRITE", None)
        outputs, reads = self.through_copies(block.outputs, "VARIABLE_READ", None)
        block.inputs, block.outputs = list(inputs), list(outputs)
        self.taken.update(self.variables)
        return [*writes, *(new for node in block.nodes for new in self.rewritten(node)), *reads]

    def rewritten(self, node: Node) -> list[Node]:
        if node.op == "IDENTITY" and len(node.inputs) == len(node.outputs) == 1:
            reading, writing = node.inputs[0] in self.variables, node.outputs[0] in self.variables
            if reading != writing:
                node = replace(node, op="VARIABLE_READ" if reading else "VARIABLE_WRITE")
        if node.op in VARIABLES:
            tensor, node = _split(node)
            if tensor is not None:
                variable = self.variables.get(tensor, tensor)
                declares = node.op in DECLARATIONS and tensor in self.infos
                found = _declaration(variable, self.infos[tensor]) if declares else {"name": variable}
                node.attributes = node.attributes | found
        node.inputs, reads = self.through_copies(node.inputs, "VARIABLE_READ", node.location)
        node.outputs, writes = self.through_copies(node.outputs, "VARIABLE_WRITE", node.location)
        return [*reads, node, *writes]

    def through_copies(self, names: Iterable[str], op: str, location: str | None) -> tuple[tuple[str, ...], list[Node]]:
        """Put an ordinary tensor in place of each variable among `names`, with the node that reads or writes it."""
        operands, nodes = [], []
        for name in names:
            copy = name
            if name in self.variables:
                while copy in self.taken:
                    copy = f"{name}.{next(self.numbers)}"
                self.taken.add(copy)
                self.block.tensors[copy] = replace(self.infos[name], data=None)
                inputs, outputs = ((), (copy,)) if op == "VARIABLE_READ" else ((copy,), ())
                nodes.append(Node(op, inputs, outputs, {"name": self.variables[name]}, location))
            operands.append(copy)
        return tuple(operands), nodes


def _names(block: Block) -> set[str]:
    used = (name for node in block.nodes for name in (*node.inputs, *node.outputs))
    return {*block.tensors, *block.inputs, *block.outputs, *used}


def to_tensors(blocks: Mapping[str, Block]) -> tuple[dict[str, Block], dict[str, str]]:
    """The blocks with a tensor for each variable, and the variable that each such tensor stands for.

    The nodes keep their variable opcodes, with the tensor as the extra operand.
    """
    uses = [node for block in blocks.values() for node in block.nodes if node.op in VARIABLES]
    if not uses:
        return dict(blocks), {}
    taken = set().union(*map(_names, blocks.values()))
    tensors: dict[str, str] = {}
    for variable in dict.fromkeys(map(_variable, uses)):
        tensors[variable] = free_name(variable, taken, suffix=".variable")
        taken.add(tensors[variable])
    first = {_variable(node): node for node in reversed(uses) if node.op in DECLARATIONS}
    counts = Counter(_variable(node) for node in uses if node.op in DECLARATIONS)
    in_main = {_variable(node) for node in blocks["main"].nodes if node.op in DECLARATIONS}

    flag_suffices = {variable for variable in counts if counts[variable] == 1} - used_before_declared(blocks)

    rewritten = {}
    for name, block in blocks.items():
        new = rewritten[name] = replace(block, tensors=dict(block.tensors), nodes=[])
        for node in block.nodes:
            if node.op not in VARIABLES:
                new.nodes.append(node)
                continue
            variable = _variable(node)
            tensor = tensors[variable]
            if variable in first and (node.op in DECLARATIONS or variable in in_main):
                new.tensors[tensor] = _info(first[variable])
            if node.op in DECLARATIONS and variable in flag_suffices and not (node.inputs or node.outputs):
                continue
            reads, writes = ((tensor,), ()) if node.op == "VARIABLE_READ" else ((), (tensor,))
            extra = {key: value for key, value in node.attributes.items() if key not in OPERATORS[node.op].attributes}
            new.nodes.append(Node(node.op, (*reads, *node.inputs), (*writes, *node.outputs), extra, node.location))
    return rewritten, {tensors[variable]: variable for variable in first}


def used_before_declared(blocks: Mapping[str, Block]) -> set[str]:
    """The variables that a run could use before it meets their VARIABLE. Moving that forward would hide the fault."""
    needs: dict[str, set[str]] = {name: set() for name in blocks}  # what each block expects its callers to declare
    declared = set(map(str, declarations(blocks)))
    orders = {name: Structure(block).order for name, block in blocks.items() if declared}
    earlier = None
    while needs != earlier:  # a sub-graph may call itself
        earlier = deepcopy(needs)
        for name, order in reversed(orders.items()):
            own = set()
            for node in order:
                if node.op in DECLARATIONS:
                    own.add(_variable(node))
                elif node.op in VARIABLES:
                    needs[name] |= {_variable(node)} - own
                for key in [key for key in node.attributes if key.endswith("_graph")]:
                    needs[name] |= needs.get(node.attributes[key], set()) - own
    return needs["main"] & declared


def _variable(node: Node) -> str:
    return str(node.attributes.get("name", ""))
