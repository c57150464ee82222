"""The static phase: check every node of a block once, and work out what a run must do."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any

from tosa_spec.declaration import CheckedCall, Operand
from tosa_spec.declaration.checked_call import fingerprint
from tosa_spec.declaration.unknown_sizes import UNKNOWN, open_dimensions, settled
from tosa_spec.engine.tensors import KEEPER
from tosa_spec.graph import rules
from tosa_spec.graph.dynamic import with_sizes_filled
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.graph.snapshot import Snapshot
from tosa_spec.graph.structure import CONSTANTS, Structure, at
from tosa_spec.numerics import Array, Type
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import Finding, Layout, Shape, SubGraph, Target
from tosa_spec.refusal import Refusal

MOST_SHAPES = 100  # for one sub-graph; it is checked anew for each, and nesting would multiply them without end


@dataclass(slots=True, eq=False)
class Step:
    node: Node
    use: CheckedCall | None  # of its operator; None if it is not an operator on declared tensors
    findings: list[Finding]
    late: list[int] = field(default_factory=list)  # the compile-time constants whose values arrive with the run
    sub_graphs: dict[str, Callable[[], "Plan"]] = field(default_factory=dict)  # by attribute
    frees: list[str] = field(default_factory=list)  # the tensors that no later step reads


class Planner:
    """The plans of one graph for one target. A sub-graph is planned when it is first needed."""

    def __init__(self, snapshot: Snapshot, target: Target, max_depth: int) -> None:
        self.snapshot, self.blocks, self.target, self.max_depth = snapshot, snapshot.blocks, target, max_depth
        self._plans: dict[tuple[str, int, tuple[Shape, ...] | None], Plan] = {}
        self._shapes: defaultdict[str, set[str]] = defaultdict(set)

    def plan(self, name: str, depth: int, given: tuple[Shape, ...] | None) -> "Plan":
        """`given` holds the shapes that settle the block's dynamic inputs, if it may have any."""
        if depth > self.max_depth:
            raise Refusal(f"sub-graphs are nested more than {self.max_depth} deep, which is the limit on depth")
        if (name, depth, given) not in self._plans:
            self._shapes[name].add(str(given))
            if len(self._shapes[name]) > MOST_SHAPES:
                raise Refusal(
                    f"sub-graph {name!r} is given more than {MOST_SHAPES} different shapes, which is the limit"
                )
            try:
                self._plans.setdefault((name, depth, given), Plan(self, self.blocks[name], depth, given))
            except RecursionError:
                raise Refusal(f"Python cannot follow sub-graphs that are nested {depth} deep") from None
        return self._plans[name, depth, given]


class Plan:
    def __init__(self, planner: Planner, block: Block, depth: int, given: tuple[Shape, ...] | None) -> None:
        self.planner, self.block, self.depth = planner, block, depth
        self.structure = Structure(block)
        self.layouts = {name: Layout(info.type, info.shape) for name, info in block.tensors.items()}
        self.constants: dict[str, Array] = {}
        self.steps: list[Step] = []
        self.constant_steps: list[Step] = []  # the constants that are in order, which a run need not visit
        self._inputs = set(block.inputs)
        self._dynamic: set[str] = set()  # the tensors whose shapes follow from a dynamic input
        self._checked: dict[Any, CheckedCall] = {}
        for name, shape in zip(block.inputs, given or (), strict=False):
            if name in block.tensors and -1 in (info := block.tensors[name]).shape:
                self.layouts[name] = Layout(info.type, settled(open_dimensions(info.shape), shape))
                self._dynamic.add(name)
        for node in self.structure.order:
            self._add(node)
        self.peak_bytes = self._free_after_last_use()

    @property
    def findings(self) -> list[Finding]:
        """What is known to be wrong with this block itself, without data."""
        return [*self.structure.findings, *(finding for step in self.steps for finding in step.findings)]

    def rechecked(self, step: Step, call: CheckedCall, values: Sequence[Array | None]) -> CheckedCall:
        """A step's call of its operator, checked again now that its late constants have arrived."""
        operands = list(call.inputs)
        for index in step.late:
            operands[index] = Operand(
                operands[index].type, operands[index].shape, values[index], operands[index].constant
            )
        return self._checked_call(step.node, operands, call.attributes, call.declared_outputs)

    def _add(self, node: Node) -> None:
        if node.op not in OPERATORS:
            self.steps.append(Step(node, None, [at(node, Finding(rules.UNKNOWN_OPERATOR, {"operator": node.op}))]))
        elif not self.layouts.keys() >= {*node.inputs, *node.outputs}:
            self.steps.append(Step(node, None, []))  # the structure has the finding
        elif node.op in CONSTANTS and len(node.outputs) == 1 and not node.inputs:
            self._add_constant(node, node.outputs[0])
        else:
            self._add_operator(node)

    def _add_constant(self, node: Node, name: str) -> None:
        layout, values = self.layouts[name], self.planner.snapshot.constant(name, self.block.tensors[name])
        if name in self._inputs:
            values = None
            shape: Shape | None = layout.shape
        else:
            shape = None if values is None else values.shape
        # A network has hundreds of constants of a few kinds, and the checks look only at their shapes.
        key = (node.op, layout.type, layout.shape, shape, *node.attributes)
        if key not in self._checked:
            stand_in = None if shape is None or "values" in node.attributes else Layout(layout.type, shape)
            attributes = {**node.attributes, "values": stand_in}
            self._checked[key] = CheckedCall(OPERATORS[node.op], (), [layout], attributes, self.planner.target)
        call = self._checked[key]
        if call.findings:
            self.steps.append(Step(node, call, [at(node, finding) for finding in call.findings]))
        else:
            self.constant_steps.append(Step(node, call, []))
        if values is not None and values.shape == layout.shape and name not in self.structure.contested:
            self.constants[name] = values

    def _add_operator(self, node: Node) -> None:
        operator, layouts = OPERATORS[node.op], self.layouts
        operands = [
            Operand(layouts[name].type, layouts[name].shape, self.constants.get(name), self.structure.is_constant(name))
            for name in node.inputs
        ]
        dynamic = not self._dynamic.isdisjoint(node.inputs)
        outputs = [layouts[name] for name in node.outputs]
        if dynamic:
            outputs = [Layout(output.type, open_dimensions(output.shape)) for output in outputs]
            self._dynamic.update(node.outputs)
        step = Step(node, None, [])
        for index, (argument, operand) in enumerate(zip(operator.inputs.values(), operands, strict=False)):
            if argument.constant and operand.data is None:
                step.late.append(index)
            elif argument.constant and operand.data is not None:
                self.planner.snapshot.rely_on(operand.data)
        attributes = node.attributes
        for name, attribute in operator.attributes.items():
            if attribute.kind == "graph" and attributes.get(name) in self.planner.blocks:
                passed = operands[len(operator.inputs) - 1 :]
                attributes = attributes | {name: self._sub_graph(step, name, passed, dynamic)}
        # Networks repeat their layers.
        same = None if dynamic else fingerprint(operator, operands, outputs, attributes)
        if same is not None and same in self._checked:
            call = self._checked[same].again(operands)
        else:
            call = self._checked[same] = self._checked_call(node, operands, attributes, outputs)
        if dynamic and not call.findings and not _known(call.outputs or outputs) and _known(operands):
            # The inputs do not settle this output, so its -1 stands as it was declared.
            outputs = [layouts[name] for name in node.outputs]
            call = self._checked_call(node, operands, attributes, outputs)
        step.use = call
        step.findings = [at(node, finding) for finding in call.findings]
        if dynamic:
            layouts.update(zip(node.outputs, call.outputs or outputs, strict=True))
        call.memo[KEEPER] = self.planner.snapshot
        self.steps.append(step)

    def _checked_call(
        self,
        node: Node,
        operands: Sequence[Operand],
        attributes: Mapping[str, Any],
        outputs: Sequence[Layout | Type] | None,
    ) -> CheckedCall:
        if not self._dynamic.isdisjoint(node.inputs):
            operands = with_sizes_filled(OPERATORS[node.op], operands)
        return CheckedCall(OPERATORS[node.op], operands, outputs, attributes, self.planner.target, self.depth)

    def _sub_graph(self, step: Step, attribute: str, passed: Sequence[Operand], dynamic: bool) -> SubGraph | None:
        name = step.node.attributes[attribute]
        block = self.planner.blocks[name]
        given = tuple(operand.shape for operand in passed) if dynamic else None
        step.sub_graphs[attribute] = plan = partial(self.planner.plan, name, self.depth + 1, given)
        if not all(tensor in block.tensors for tensor in (*block.inputs, *block.outputs)):
            return None
        inferred = dynamic and self.depth < self.planner.target.level.MAX_NESTING
        return signature(block, plan().layouts if inferred else block.tensors)

    def _free_after_last_use(self) -> int:
        """Note when each tensor dies, and give the most bytes that are alive at once."""
        last = {name: step for step in self.steps for name in (*step.node.outputs, *step.node.inputs)}
        for name in last.keys() - self.block.outputs - self.constants.keys():
            last[name].frees.append(name)
        alive = {name: self._bytes(name) for name in self.block.inputs if name in self.layouts}
        peak = total = sum(alive.values())
        for step in self.steps:
            if (
                not step.findings
                and step.use
                and all(name in alive or name in self.constants for name in step.node.inputs)
            ):
                made = {name: self._bytes(name) for name in step.node.outputs}
                alive |= made
                total += sum(made.values())
                peak = max(peak, total)
            total -= sum([alive.pop(name, 0) for name in step.frees])
        return peak

    def _bytes(self, name: str) -> int:
        layout = self.layouts[name]
        return layout.type.dtype.itemsize * prod([1 if size is UNKNOWN else max(size, 0) for size in layout.shape])


def _known(tensors: Sequence[Layout] | Sequence[Operand]) -> bool:
    return not any(size is UNKNOWN for tensor in tensors for size in tensor.shape)


def signature(block: Block, tensors: Mapping[str, Layout] | Mapping[str, TensorInfo]) -> SubGraph:
    inputs, outputs = (
        [Layout(tensors[x].type, tensors[x].shape) for x in names] for names in (block.inputs, block.outputs)
    )
    return SubGraph(inputs, outputs)
