"""What our own run of a graph shows of the ways in which another implementation's may differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from tosa_spec import accuracy, ops
from tosa_spec.accuracy import Judgement
from tosa_spec.accuracy.judgement import without_subnormals
from tosa_spec.declaration import CheckedCall, Operand, Trait
from tosa_spec.graph.execution import Computed
from tosa_spec.numerics import FP32, Array, Type
from tosa_spec.pseudocode import Layout

FEW = 4  # for so many roundings, every combination of lowest and highest can be tried
NODE_WORK, TERMS_PER_WORK = 20_000, 50  # a node's own cost, and a sum's, in elements of an elementwise operator


class Doubt(IntEnum):
    """What may make a tensor differ from one compliant implementation to another."""

    NONE = 0
    ZEROS = 1  # only flushing, and the signs of zeros
    ROUNDING = 2
    INDEX = 3  # rounding, which chose an index: no value is possible just because it lies between two that are


def rounds(call: CheckedCall) -> bool:
    return not accuracy.is_exact(call) and not call.operator.has(Trait.GIVES_WHOLE_NUMBERS)


def decides(call: CheckedCall) -> bool:
    """Whether the least change in what it computes can make its result jump."""
    if call.operator.has(Trait.OPAQUE) or any(output.type.is_float for output in call.outputs or ()):
        return call.operator.has(Trait.GIVES_WHOLE_NUMBERS)
    return rounds(call) or any(operand.type.is_float for operand in call.inputs)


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
class Survey:
    """Observes a run. It keeps the last steps of the outputs with these names."""

    names: set[str]
    steps: dict[str, LastStep] = field(default_factory=dict)
    doubts: dict[str, Doubt] = field(default_factory=dict)  # by tensor of the main graph
    anywhere: Doubt = Doubt.NONE
    results: int = 0  # how many operators have run
    roundings: int = 0  # and how many of those round
    work: int = 0
    narrow: bool = False  # some float is not fp32
    moved: bool = False  # rounded elements have changed places
    mixed: bool = False  # a rounded result may hold the errors of several elements of one tensor
    bent: bool = False  # rounded elements have been computed with
    jumps: bool = False  # rounding may have made a result jump

    @property
    def is_short(self) -> bool:
        """Whether a few runs reach the worst case of every element."""
        return self.roundings <= FEW and not self.mixed

    def observe(self, computed: Computed) -> None:
        call, node, operator = computed.call, computed.node, computed.call.operator
        floats, rounding = [type for type in call.types.values() if type.is_float], rounds(call)
        opaque = operator.has(Trait.OPAQUE)
        inherited = [self.anywhere] if opaque or computed.depth else map(self.doubts.get, node.inputs)
        doubt = max(filter(None, inherited), default=Doubt.NONE)
        result = max(doubt, Doubt.ROUNDING if rounding else Doubt.ZEROS if floats else Doubt.NONE)
        if doubt >= Doubt.ROUNDING:
            self.moved |= not operator.is_elementwise and not operator.has(Trait.RUNS_GRAPHS | Trait.HAS_STATE)
            self.bent |= not operator.has(Trait.MOVES_ELEMENTS | Trait.RUNS_GRAPHS | Trait.HAS_STATE)
            if operator.has(Trait.GIVES_INDICES):
                result = Doubt.INDEX
            elif accuracy.requirement(operator).worst_case:
                result = Doubt.ROUNDING
        self.jumps |= result >= Doubt.ROUNDING and decides(call)
        self.mixed |= rounding and (self.moved or not operator.is_elementwise)
        self.narrow |= any(type is not FP32 for type in floats)
        self.results += 1
        self.roundings += rounding
        self.work += NODE_WORK + sum(output.size for output in computed.outputs)
        self.work += call.terms // TERMS_PER_WORK if operator.terms else 0
        self.anywhere = max(self.anywhere, result)
        for index, name in enumerate(() if computed.depth else node.outputs):
            self.doubts[name] = result
            if name in self.names and not opaque:
                self.steps[name] = LastStep(call, computed.inputs, index, doubt)

    def finish(self, outputs: Mapping[str, tuple[Array, Type]]) -> None:
        """Take the run's outputs, of which there are none unless it was valid."""
        self.steps = {name: step for name, step in self.steps.items() if name in outputs}
        for name in (self.names & outputs.keys()) - self.steps.keys():
            # An input, a constant, a variable or the result of a sub-graph is passed on as if by IDENTITY.
            values, type = outputs[name]
            identity = CheckedCall(ops.identity, [Operand(type, values.shape)], [Layout(type, values.shape)], {})
            self.steps[name] = LastStep(identity, [values], 0, self.doubts.get(name, Doubt.NONE))
