"""A graph that can be checked and run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tosa_spec.declaration.direct_calls import apart, data_array, read_only
from tosa_spec.declaration.evaluation import evaluator
from tosa_spec.declaration.unknown_sizes import open_dimensions
from tosa_spec.engine.deadline import Deadline
from tosa_spec.graph import rules
from tosa_spec.graph.execution import Observer, Run
from tosa_spec.graph.limits import DEFAULT_LIMITS, Limits
from tosa_spec.graph.model import Block
from tosa_spec.graph.plan import Plan, Planner, signature
from tosa_spec.graph.structure import declarations
from tosa_spec.graph.unsigned import unsigned_tensors
from tosa_spec.graph.variables import variable_findings
from tosa_spec.numerics import Array, Type, as_signed, exactly
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import DEFAULT_TARGET, Finding, Layout, Shape, SubGraph, Target, Variables, Verdict
from tosa_spec.pseudocode.layouts import differ
from tosa_spec.pseudocode.rules import verdict_of
from tosa_spec.pseudocode.tensors import Tensor
from tosa_spec.refusal import Refusal

PLANS_KEPT = 8  # a graph has one for each target and each size of its dynamic inputs


@dataclass
class Result:
    """`outputs` is empty unless the verdict is valid."""

    findings: list[Finding]
    arrays: dict[str, Array] = field(default_factory=dict)  # the outputs' data
    declared: Mapping[str, tuple[tuple[str, ...] | None, Type]] = field(default_factory=dict)  # their dims and types

    @cached_property
    def outputs(self) -> dict[str, Tensor]:
        return {name: data_array(data, *self.declared[name]) for name, data in self.arrays.items()}

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    def __repr__(self) -> str:
        outputs = [f"{name}: {output.dtype}{list(output.shape)}" for name, output in self.arrays.items()]
        return "\n  ".join([self.verdict.value, *map(str, self.findings), *outputs])


class Graph:
    """Blocks by name, of which "main" is the entry. Checks are made once, so change a block only in a new Graph."""

    def __init__(self, blocks: Mapping[str, Block], version: str = "1.0.0", unsigned: Iterable[str] = ()) -> None:
        if "main" not in blocks:
            raise Refusal(f"expected a block named 'main', found {', '.join(map(repr, blocks)) or 'none'}")
        self.blocks = dict(blocks)
        self.version = version
        self.variables: dict[str, Any] = {}  # the values that valid runs have left; clear it to start again
        # The tensors that may be given as unsigned arrays: those that the file says so of, and RESCALE's ends.
        self.unsigned = {*unsigned, *unsigned_tensors(self.main)}
        self._plans: dict[Any, Plan] = {}

    @property
    def main(self) -> Block:
        return self.blocks["main"]

    def __repr__(self) -> str:
        ends = signature(self.main, self.main.tensors) if not self.plan().structure.findings else SubGraph((), ())
        return f"<Graph of {len(self.main.nodes)} nodes: {list(ends.inputs)} -> {list(ends.outputs)}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_plans": {}}

    def sized_for(self, shapes: Mapping[str, Shape]) -> "Graph":
        """The graph that runs on inputs of these shapes. Only a model that is lowered afresh for each gives another."""
        return self

    def plan(
        self,
        target: Target = DEFAULT_TARGET,
        limits: Limits = DEFAULT_LIMITS,
        shapes: Mapping[str, Shape] | None = None,
    ) -> Plan:
        """The main block, checked. `shapes` settles dynamic inputs; without it their sizes stay unknown."""
        declared = [self.main.tensors[name].shape if name in self.main.tensors else () for name in self.main.inputs]
        given = tuple(
            (shapes or {}).get(name, open_dimensions(shape)) if -1 in shape else ()
            for name, shape in zip(self.main.inputs, declared, strict=True)
        )
        key = (target, limits.depth, given, evaluator.get())
        if key not in self._plans:
            self._plans = dict(list(self._plans.items())[1 - PLANS_KEPT :])
            self._plans[key] = Plan(Planner(self.blocks, target, limits.depth), self.main, 0, given)
        return self._plans[key]

    def plans(self, target: Target = DEFAULT_TARGET, limits: Limits = DEFAULT_LIMITS) -> list[Plan]:
        """The main block, and every sub-graph that some input could make run."""
        found = {id(plan := self.plan(target, limits)): plan}
        waiting = [plan]
        while waiting:
            for step in waiting.pop().steps:
                for planned in () if step.findings else step.sub_graphs.values():
                    if id(plan := planned()) not in found:
                        found[id(plan)] = plan
                        waiting.append(plan)
        return list(found.values())

    def check(self, target: Target = DEFAULT_TARGET, limits: Limits = DEFAULT_LIMITS) -> Result:
        """Every finding that needs no data, also in a sub-graph, which a run meets only if it goes there."""
        plans = self.plans(target, limits)
        findings = [finding for plan in plans for finding in plan.findings]
        return Result(self._noted([*findings, *variable_findings(plans)]))

    def run(
        self,
        inputs: Sequence[Any] | Mapping[str, Any] = (),
        target: Target = DEFAULT_TARGET,
        limits: Limits = DEFAULT_LIMITS,
        *,
        observer: Observer | None = None,
        how: type[Run] = Run,
    ) -> Result:
        """Run on a list of inputs in the graph's order, or a dict by name. Only a valid run changes `variables`."""
        arrays, findings = self._accepted(inputs)
        try:
            plan = self.plan(target, limits, {name: data.shape for name, data in arrays.items()})
            run = how(limits, self._state(), observer)
            with Deadline(limits.seconds).kept():
                outputs, found = run.block(plan, arrays)
        except (MemoryError, RecursionError) as error:
            raise Refusal(f"this machine cannot run the graph within the limits that were set: {error!r}") from None
        if findings or found:
            return Result(self._noted(findings + found))
        self.variables.update({name: read_only(data) for name, data in run.variables.values.items()})
        declared = {name: (_dims(plan, name), plan.layouts[name].type) for name in outputs}
        return Result([], dict(zip(outputs, apart(outputs.values()), strict=True)), declared)

    def as_sub_graph(self, inputs: Sequence[Layout], target: Target) -> SubGraph:
        """The graph as COND_IF and WHILE_LOOP take it in a direct call."""
        given = tuple(layout.shape for layout in inputs)
        plan = Planner(self.blocks, target, DEFAULT_LIMITS.depth).plan("main", 1, given)
        run = Run(DEFAULT_LIMITS, self._state())
        deadline = run.loop_deadline()

        def call(input_list: Sequence[Tensor]) -> list[Tensor]:
            deadline.check()
            return run.sub_graph("body_graph", lambda: plan, input_list)

        return replace(signature(self.main, plan.layouts), run=call)

    def typed(self, name: str, value: Any, what: str | None = None) -> Array:
        """A user's values for a tensor of the main block, in its type. They are refused if any would change."""
        type = self.main.tensors[name].type
        value = as_signed(value, type) if name in self.unsigned else value
        return exactly(value, type, what or name, rounding=not hasattr(value, "dtype"))

    def _accepted(self, inputs: Sequence[Any] | Mapping[str, Any]) -> tuple[dict[str, Array], list[Finding]]:
        names = self.main.inputs
        inputs = by_name(names, inputs, "inputs")
        if inputs.keys() != set(names):
            raise Refusal(
                f"expected the inputs {', '.join(names) or '(none)'}, found {', '.join(map(str, inputs)) or 'none'}"
            )
        arrays, findings = {}, []
        for name in [name for name in names if name in self.main.tensors]:
            info, data = self.main.tensors[name], self.typed(name, inputs[name], f"input {name}")
            if differ(open_dimensions(info.shape), data.shape):
                findings.append(Finding(rules.INPUT_SHAPE, {"declared": info.shape, "given": data.shape}, node=name))
            else:
                arrays[name] = read_only(np.asarray(data, order="C"))
        return arrays, findings

    def _state(self) -> Variables:
        state = Variables()
        if self.variables:
            declared = declarations(self.blocks)
            for name, value in self.variables.items():
                if name not in declared:
                    raise Refusal(f"unknown variable {name!r}; expected one of {list(declared)}")
                data = exactly(value, declared[name]["type"], f"variable {name}", rounding=not hasattr(value, "dtype"))
                if data.shape != declared[name]["var_shape"]:
                    raise Refusal(f"variable {name}: expected shape {declared[name]['var_shape']}, found {data.shape}")
                state.values[name] = data
        return state

    def _noted(self, findings: list[Finding]) -> list[Finding]:
        if self.version.startswith("1.0."):
            return findings
        note = f"The file is marked {self.version}, and was judged by TOSA 1.0.2."
        return [replace(finding, note=note) for finding in findings]


def by_name(names: Sequence[str], given: Sequence[Any] | Mapping[str, Any], what: str) -> Mapping[str, Any]:
    """A user's dict as it is, or a list of one value for each name."""
    if hasattr(given, "dtype"):
        raise Refusal(f"expected a list or a dict of {what} ({', '.join(names)}), found a bare array")
    if isinstance(given, Mapping):
        return given
    if len(given) != len(names):
        raise Refusal(f"expected {len(names)} {what} ({', '.join(names)}), found {len(given)}")
    return dict(zip(names, given, strict=True))


def _dims(plan: Plan, name: str) -> tuple[str, ...] | None:
    producer = plan.structure.producers.get(name)
    return OPERATORS[producer.op].output_dims if producer else None
