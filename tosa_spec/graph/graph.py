"""A graph that can be checked and run."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, TypeAlias
from weakref import WeakSet

import numpy as np

from tosa_spec.declaration.direct_calls import apart, data_array, read_only
from tosa_spec.declaration.evaluation import evaluator
from tosa_spec.declaration.unknown_sizes import open_dimensions
from tosa_spec.engine.deadline import Deadline
from tosa_spec.graph import rules
from tosa_spec.graph.dimension_names import check_dimension_names
from tosa_spec.graph.execution import Observer, Run
from tosa_spec.graph.limits import DEFAULT_LIMITS, Limits
from tosa_spec.graph.model import Block
from tosa_spec.graph.plan import Plan, Planner, signature
from tosa_spec.graph.snapshot import Snapshot
from tosa_spec.graph.structure import Structure, declarations
from tosa_spec.graph.unsigned import unsigned_tensors
from tosa_spec.graph.variables import variable_findings
from tosa_spec.numerics import INT48, Array, Type, as_signed, as_unsigned, exactly, from_bit_patterns
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import DEFAULT_TARGET, Finding, Layout, Shape, SubGraph, Target, Variables, Verdict
from tosa_spec.pseudocode.layouts import differ
from tosa_spec.pseudocode.rules import verdict_of
from tosa_spec.pseudocode.tensors import Tensor
from tosa_spec.refusal import Refusal

Inputs: TypeAlias = Sequence[Any] | Mapping[str, Any]

PLANS_KEPT = 8  # a graph has one for each target and each size of its dynamic inputs


@dataclass
class Result:
    """`outputs` is empty unless the verdict is valid."""

    findings: list[Finding]
    arrays: dict[str, Array] = field(default_factory=dict)  # the outputs' data, in TOSA's types, which are all signed
    declared: Mapping[str, tuple[tuple[str, ...] | None, Type]] = field(default_factory=dict)  # their dims and types
    variables: dict[str, Array] = field(default_factory=dict)  # the values that a valid run ends with
    unsigned: frozenset[str] = frozenset()  # the tensors that the graph's file says are unsigned

    @cached_property
    def outputs(self) -> dict[str, Tensor]:
        return {name: data_array(self.numbers(name), *self.declared[name]) for name in self.arrays}

    def numbers(self, name: str) -> Array:
        """An output's data, unsigned if its file says so."""
        return as_unsigned(self.arrays[name], self.declared[name][1]) if name in self.unsigned else self.arrays[name]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    def __repr__(self) -> str:
        outputs = [f"{name}: {self.numbers(name).dtype}{list(data.shape)}" for name, data in self.arrays.items()]
        return "\n  ".join([self.verdict.value, *map(str, self.findings), *outputs])


class Graph:
    """Blocks by name, of which "main" is the entry. An edit to them counts from the next check or run on."""

    def __init__(self, blocks: Mapping[str, Block], version: str = "1.0.0", unsigned: Iterable[str] = ()) -> None:
        if "main" not in blocks:
            raise Refusal(f"expected a block named 'main', found {', '.join(map(repr, blocks)) or 'none'}")
        self.blocks = dict(blocks)
        self.version = version
        self.variables: dict[str, Any] = {}  # the values that valid runs have left; clear it to start again
        self.declared_unsigned = frozenset(unsigned)  # the main block's tensors that its file says are unsigned
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._plans: dict[Any, Plan] = {}
        self._snapshot: Snapshot | None = None
        self._family: WeakSet[Snapshot] = WeakSet()
        self._planning, self._updating = RLock(), RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_afresh()

    @property
    def main(self) -> Block:
        return self.blocks["main"]

    @property
    def unsigned(self) -> frozenset[str]:
        """The tensors that may be given as unsigned arrays: those that the file says so of, and RESCALE's ends."""
        return self.declared_unsigned | unsigned_tensors(self.main)

    def __repr__(self) -> str:
        ends = signature(self.main, self.main.tensors) if not Structure(self.main).findings else SubGraph((), ())
        return f"<Graph of {len(self.main.nodes)} nodes: {list(ends.inputs)} -> {list(ends.outputs)}>"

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
        with self._planning:
            snapshot = self._current()
            if key not in self._plans:
                self._plans = dict(list(self._plans.items())[1 - PLANS_KEPT :])
                self._plans[key] = Plan(Planner(snapshot, target, limits.depth), self.main, 0, given)
            return self._plans[key]

    def _current(self) -> Snapshot:
        """The blocks as they are now. After an edit, all that was derived from them is dropped."""
        with self._planning:
            if self._snapshot is None or not self._snapshot.stands_for(self.blocks):
                self._plans, self._snapshot = {}, Snapshot(self.blocks, self._family)
            return self._snapshot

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
        inputs: Inputs = (),
        target: Target = DEFAULT_TARGET,
        limits: Limits = DEFAULT_LIMITS,
        *,
        observer: Observer | None = None,
        how: type[Run] = Run,
    ) -> Result:
        """Run on a list of inputs in the graph's order, or a dict by name. Only a valid run changes `variables`."""
        return self._run(inputs, target, limits, observer, how, updates=True)

    def rehearse(
        self,
        inputs: Inputs = (),
        target: Target = DEFAULT_TARGET,
        limits: Limits = DEFAULT_LIMITS,
        *,
        observer: Observer | None = None,
        how: type[Run] = Run,
    ) -> Result:
        """As `run`, but `variables` stays as it is. The result's own `variables` has the final values."""
        return self._run(inputs, target, limits, observer, how, updates=False)

    def _run(
        self, inputs: Inputs, target: Target, limits: Limits, observer: Observer | None, how: type[Run], updates: bool
    ) -> Result:
        arrays, findings = self._accepted(inputs)
        try:
            plan = self.plan(target, limits, {name: data.shape for name, data in arrays.items()})
            # Runs that update variables take turns, so that each starts from what the last one left.
            with self._updating if updates and plan.planner.snapshot.has_variables else nullcontext():
                run = how(limits, self._state(), observer)
                with Deadline(limits.seconds).kept():
                    outputs, found = run.block(plan, arrays)
                if findings or found:
                    return Result(self._noted(findings + found))
                variables = {name: read_only(data) for name, data in run.variables.values.items()}
                if updates:
                    self.variables.update(variables)
        except (MemoryError, RecursionError) as error:
            raise Refusal(f"this machine cannot run the graph within the limits that were set: {error!r}") from None
        declared = {name: (_dims(plan, name), plan.layouts[name].type) for name in outputs}
        outputs = dict(zip(outputs, apart(outputs.values()), strict=True))
        return Result([], outputs, declared, variables, self.declared_unsigned)

    def as_sub_graph(self, inputs: Sequence[Layout], target: Target) -> SubGraph:
        """The graph as COND_IF and WHILE_LOOP take it in a direct call."""
        given = tuple(layout.shape for layout in inputs)
        plan = Planner(self._current(), target, DEFAULT_LIMITS.depth).plan("main", 1, given)
        run = Run(DEFAULT_LIMITS, self._state())
        deadline = run.loop_deadline()

        def call(input_list: Sequence[Tensor]) -> list[Tensor]:
            deadline.check()
            return run.sub_graph("body_graph", lambda: plan, input_list)

        return replace(signature(self.main, plan.layouts), run=call)

    def typed(self, name: str, value: Any, what: str | None = None) -> Array:
        """A user's values for a tensor of the main block, in its type. They are refused if any would change."""
        check_dimension_names(self.main, {name: value})
        return self._in_type(name, value, what or name)

    def _in_type(self, name: str, value: Any, what: str) -> Array:
        type = self.main.tensors[name].type
        if name in self.declared_unsigned:
            with suppress(Refusal):  # it may be given as the signed numbers too
                numbers = exactly(value, INT48, what)
                if ((numbers >= 0) & (numbers <= type.maximum_unsigned)).all():
                    value = numbers.astype(f"u{type.dtype.itemsize}")
        if (signed := as_signed(value, type)) is not value and name in self.unsigned:
            value = signed
        return exactly(from_bit_patterns(value, type), type, what, rounding=not hasattr(value, "dtype"))

    def _accepted(self, inputs: Inputs) -> tuple[dict[str, Array], list[Finding]]:
        names = self.main.inputs
        inputs = by_name(names, inputs, "inputs")
        if inputs.keys() != set(names):
            raise Refusal(
                f"expected the inputs {', '.join(names) or '(none)'}, found {', '.join(map(str, inputs)) or 'none'}"
            )
        check_dimension_names(self.main, inputs)
        arrays, findings = {}, []
        for name in [name for name in names if name in self.main.tensors]:
            info, data = self.main.tensors[name], self._in_type(name, inputs[name], f"input {name}")
            if differ(open_dimensions(info.shape), data.shape):
                findings.append(Finding(rules.INPUT_SHAPE, {"declared": info.shape, "given": data.shape}, node=name))
            else:
                arrays[name] = read_only(np.asarray(data, order="C"))
        return arrays, findings

    def _state(self) -> Variables:
        state = Variables()
        if self.variables:
            declared = declarations(self.blocks)
            for name, value in self.variables.copy().items():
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


def by_name(names: Sequence[str], given: Inputs, what: str) -> Mapping[str, Any]:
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
