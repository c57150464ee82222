"""The dynamic phase: compute every node that can be computed, and gather what goes wrong."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

from tosa_spec.declaration import CheckedCall, Trait
from tosa_spec.declaration.evaluation import evaluator, is_plain
from tosa_spec.engine.deadline import Deadline, check_time
from tosa_spec.graph.limits import Limits
from tosa_spec.graph.model import Node
from tosa_spec.graph.plan import Plan, Step
from tosa_spec.graph.structure import VARIABLES, at
from tosa_spec.numerics import Array
from tosa_spec.ops import names_with
from tosa_spec.pseudocode import Finding, Tensor, Variables, Verdict, Violation
from tosa_spec.pseudocode.rules import verdict_of
from tosa_spec.pseudocode.tensors import numbered_dims
from tosa_spec.refusal import Refusal

TERM_BYTES = 100  # about what the definitions hold for each term, in Python's integers

_WRITES, _LOOPS = names_with(Trait.WRITES_STATE), names_with(Trait.LOOPS)
_CHANGE_STATE = names_with(Trait.DECLARES_STATE | Trait.WRITES_STATE)


@dataclass(slots=True)
class Computed:
    """One node's part in a run, as an observer is told of it. `depth` is 0 in the main graph."""

    node: Node
    call: CheckedCall
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    depth: int


Observer: TypeAlias = Callable[[Computed], None]


class _Blocked(Exception):
    """A sub-graph needs a variable whose value an earlier finding has left unknown."""


@dataclass
class Run:
    """What one run of a graph shares with its sub-graphs."""

    limits: Limits
    variables: Variables
    observer: Observer | None = None
    passes: int = 0
    reserved: int = 0  # bytes, by the blocks that are running and the variables that they have written
    written: set[str] = field(default_factory=set)
    # The variables that a node which did not run might have written. None stands for all of them.
    spoiled: set[str | None] = field(default_factory=set)

    def block(self, plan: Plan, inputs: Mapping[str, Array]) -> tuple[dict[str, Array], list[Finding]]:
        """The outputs that could be computed, and the findings."""
        if self.reserved + plan.peak_bytes > self.limits.memory and verdict_of(plan.findings) == Verdict.UNPREDICTABLE:
            return {}, plan.findings  # nothing that a run could find would outrank this
        self._reserve(plan.peak_bytes)
        contested = plan.structure.contested
        values = plan.constants | {name: data for name, data in inputs.items() if name not in contested}
        findings = list(plan.structure.findings)
        variables = replace(self.variables, declared_here=set())
        for step in plan.steps:
            try:
                outputs = self._step(plan, step, list(map(values.get, step.node.inputs)), variables, findings)
            except Refusal:
                findings += [
                    finding for later in plan.steps[plan.steps.index(step) + 1 :] for finding in later.findings
                ]
                if verdict_of(findings) != Verdict.UNPREDICTABLE:
                    raise
                break  # the verdict stands, whatever this step would have done
            if outputs is not None:
                values.update(pair for pair in zip(step.node.outputs, outputs, strict=True) if pair[0] not in contested)
            elif step.sub_graphs or step.node.op in _CHANGE_STATE:
                self.spoiled.add(step.node.attributes.get("name"))
            for name in step.frees:
                values.pop(name, None)
        self.reserved -= plan.peak_bytes
        return {name: values[name] for name in plan.block.outputs if name in values}, findings

    def loop_deadline(self) -> Deadline:
        return Deadline(self.limits.loop_seconds, "a WHILE_LOOP", "loop seconds")

    def _reserve(self, size: int) -> None:
        if self.reserved + size > self.limits.memory:
            raise Refusal(
                f"the graph's tensors need {self.reserved + size:,} bytes at once,"
                f" and the limit on memory is {self.limits.memory:,}"
            )
        self.reserved += size

    def _step(
        self, plan: Plan, step: Step, inputs: list[Any], variables: Variables, findings: list[Finding]
    ) -> list[Array] | None:
        node, call, found = step.node, step.use, step.findings
        if call is not None and step.late:
            call = plan.rechecked(step, call, inputs)
            found = [at(node, finding) for finding in call.findings]
        findings += found
        if call is None or found or any(data is None for data in inputs):
            return None
        if self.spoiled and node.op in VARIABLES and self.spoiled & {None, node.attributes["name"]}:
            return None
        check_time()
        if is_plain() and call.terms * TERM_BYTES > self.limits.memory:
            raise Refusal(
                f"by the definitions alone, the {call.terms:,} terms of {node.op} {node.name} count for"
                f" {call.terms * TERM_BYTES:,} bytes, and the limit on memory is {self.limits.memory:,}"
            )
        if node.op in _WRITES and node.attributes["name"] not in self.written:
            self._reserve(inputs[0].nbytes)
            self.written.add(node.attributes["name"])
        context = {name: partial(self.sub_graph, name, sub_plan) for name, sub_plan in step.sub_graphs.items()}
        try:
            with self.loop_deadline().kept() if node.op in _LOOPS else nullcontext():
                outputs = self.compute(call, inputs, variables=variables, **context)
        except Violation as violation:
            findings += [at(node, finding) for finding in violation.findings]
            return None
        except _Blocked:
            return None
        if is_plain():
            check_time()  # the definitions never look at the clock
        if self.observer:
            self.observer(Computed(node, call, inputs, outputs, plan.depth))
        return outputs

    def compute(self, call: CheckedCall, inputs: Sequence[Array], **context: Any) -> list[Array]:
        return [tensor.data for tensor in call.compute(inputs, **context)]

    def sub_graph(self, attribute: str, planned: Callable[[], Plan], input_list: Sequence[Tensor]) -> list[Tensor]:
        self.passes += attribute != "cond_graph"
        if self.passes > self.limits.iterations:
            raise Refusal(
                f"sub-graphs ran more than {self.limits.iterations:,} times, which is the limit on iterations"
            )
        check_time()
        plan = planned()
        inputs = {name: tensor.data for name, tensor in zip(plan.block.inputs, input_list, strict=True)}
        outputs, findings = self.block(plan, inputs)
        if findings:
            raise Violation(*findings)
        if not outputs.keys() >= set(plan.block.outputs):
            raise _Blocked
        tensor = evaluator.get().tensor
        return [tensor(numbered_dims(outputs[x].ndim), outputs[x], plan.layouts[x].type) for x in plan.block.outputs]
