"""The operator that makes each output of a graph, and how sure one can be of what it was given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from tosa_spec import accuracy, ops
from tosa_spec.accuracy import Allowed, Judgement
from tosa_spec.accuracy.judgement import output_dims, without_subnormals, worst_of
from tosa_spec.declaration import CheckedCall, Operand, Trait
from tosa_spec.graph.execution import Computed
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import Layout


class Doubt(IntEnum):
    """What may make a tensor differ from one compliant implementation to another."""

    NONE = 0
    ZEROS = 1  # only flushing, and the signs of zeros
    ROUNDING = 2


@dataclass
class LastStep:
    """The operator that makes an output, with its inputs in one run."""

    call: CheckedCall
    inputs: Sequence[Array]
    index: int  # of the output, among the operator's
    doubt: Doubt  # about the inputs

    def judge(self, values: Array) -> Judgement:
        outputs = [values if at == self.index else None for at in range(len(self.call.outputs or ()))]
        return accuracy.judge(self.call, self.inputs, outputs)[self.index]

    def flushed(self) -> "LastStep":
        return replace(self, inputs=without_subnormals(self.call, self.inputs))


@dataclass
class Watch:
    """Observes a run, for the last steps of the outputs with these names."""

    names: set[str]
    steps: dict[str, LastStep] = field(default_factory=dict)
    doubts: dict[str, Doubt] = field(default_factory=dict)  # by tensor of the main graph
    anywhere: Doubt = Doubt.NONE
    results: int = 0  # how many operators have run
    inexact: int = 0  # and how many of those round

    def observe(self, computed: Computed) -> None:
        call, node = computed.call, computed.node
        floats = any(type.is_float for type in call.types.values())
        own = Doubt.ROUNDING if not accuracy.is_exact(call) else Doubt.ZEROS if floats else Doubt.NONE
        if computed.depth == 0:
            doubts = (
                [self.anywhere]
                if call.operator.has(Trait.OPAQUE)
                else [self.doubts.get(name, Doubt.NONE) for name in node.inputs]
            )
            doubt = max(doubts, default=Doubt.NONE)
            for index, name in enumerate(node.outputs):
                self.doubts[name] = max(doubt, own)
                if name in self.names and not call.operator.has(Trait.OPAQUE):
                    self.steps[name] = LastStep(call, computed.inputs, index, doubt)
        self.results += 1
        self.inexact += own == Doubt.ROUNDING
        self.anywhere = max(self.anywhere, own)

    def finish(self, outputs: Mapping[str, tuple[Array, Type]]) -> None:
        """Take the run's outputs, of which there are none unless it was valid."""
        self.steps = {name: step for name, step in self.steps.items() if name in outputs}
        for name in (self.names & outputs.keys()) - self.steps.keys():
            # An input, a constant, a variable or the result of a sub-graph is passed on as if by IDENTITY.
            values, type = outputs[name]
            identity = CheckedCall(ops.identity, [Operand(type, values.shape)], [Layout(type, values.shape)], {})
            self.steps[name] = LastStep(identity, [values], 0, self.doubts.get(name, Doubt.NONE))


class Envelope:
    """The elements of an output that some run allows, or that lie between values that runs allow."""

    def __init__(self, output: Array) -> None:
        self.output = output
        self.covered = np.zeros(output.shape, bool)
        self.span: tuple[LastStep, Allowed] | None = None

    def widen(self, step: LastStep, between: bool) -> bool:
        """Take in one more run, and say whether every element is now covered."""
        allowed, values = accuracy.allowed(step.call, step.inputs)[step.index], self._values(step)
        self.covered |= allowed.contains(values)
        # An index is not possible just because it lies between two that are.
        if between and not step.call.operator.has(Trait.GIVES_INDICES):
            span = allowed if self.span is None else self.span[1]
            span = Allowed(span.reference, np.fmin(span.low, allowed.low), np.fmax(span.high, allowed.high))
            self.span = step, span
            self.covered |= span.contains(values) & (span.low < span.high)
        return bool(self.covered.all())

    @np.errstate(all="ignore")
    def judgement(self) -> Judgement | None:
        if self.span is None:
            return None
        (step, span), rank = self.span, self.output.ndim
        type, dims = (step.call.outputs or ())[step.index].type, output_dims(step.call, rank)
        _, worst = worst_of(~self.covered, self._values(step), span, type, dims, [0] * rank)
        return Judgement(self.output.size, int((~self.covered).sum()), worst)

    def _values(self, step: LastStep) -> Array:
        return accuracy.requirement_of(step.call).read(step.call, self.output).astype(np.float64)
