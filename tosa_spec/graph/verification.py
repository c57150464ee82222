"""Whether another implementation's outputs of a graph comply, when only the outputs are seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from tosa_spec import accuracy, ops
from tosa_spec.accuracy import Allowed, Judgement
from tosa_spec.accuracy.judgement import output_dims, without_subnormals, worst_of
from tosa_spec.graph.execution import Computed, Run
from tosa_spec.graph.limits import DEFAULT_LIMITS, Limits
from tosa_spec.graph.model import Node
from tosa_spec.graph.running import Graph, Result
from tosa_spec.graph.variants import Flushing, Leaning, OtherZeros, is_opaque, leans
from tosa_spec.numerics import Array, Type, exactly
from tosa_spec.pseudocode import DEFAULT_TARGET, Layout, Operand, Target, Use, Verdict
from tosa_spec.refusal import Refusal

UNPROVEN = "The errors of earlier operators did not account for this; `diff` can tell, from the intermediate tensors."


@dataclass(repr=False)
class Verification:
    """`result` is the specification's own. Outputs are judged only if its verdict is valid."""

    result: Result
    judgements: dict[str, Judgement] = field(default_factory=dict)

    @property
    def complies(self) -> bool:
        """An unpredictable graph may give anything, and one with an error must give an error instead of outputs."""
        return self.result.verdict != Verdict.ERROR and all(each.complies for each in self.judgements.values())

    @property
    def conclusion(self) -> str:
        if self.result.verdict == Verdict.UNPREDICTABLE:
            return "complies: the result is unpredictable, so anything is allowed"
        if self.result.verdict == Verdict.ERROR:
            return "does not comply: an implementation must report an error, and give no outputs"
        failed = [each for each in self.judgements.values() if not each.complies]
        return "does not comply" if any(x.proven for x in failed) else "not shown to comply" if failed else "complies"

    def lines(self) -> list[str]:
        judged = [f"{name}: {each}" for name, each in self.judgements.items()]
        return [*map(str, self.result.findings), *judged, *[self.conclusion] * (len(judged) != 1)]

    def as_json(self) -> dict[str, Any]:
        return {
            "complies": self.complies,
            "verdict": self.result.verdict.value,
            "findings": [finding.as_json() for finding in self.result.findings],
            "outputs": {name: each.as_json() for name, each in self.judgements.items()},
        }

    def __bool__(self) -> bool:
        return self.complies

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def verify(
    graph: Graph,
    inputs: Sequence[Any] | Mapping[str, Any],
    outputs: Sequence[Any] | Mapping[str, Any],
    target: Target = DEFAULT_TARGET,
    limits: Limits = DEFAULT_LIMITS,
) -> Verification:
    """Judge `outputs`, a list in the graph's order or a dict of all or some, by the operators' accuracy requirements.

    The graph starts from its present `variables`, and they are left as they are.
    """
    theirs = _accepted(graph, outputs)
    ends, before = _Ends(set(theirs)), dict(graph.variables)
    try:
        result = graph.run(inputs, target, limits, observer=ends.observe if theirs else None)
    finally:
        graph.variables.clear()
        graph.variables.update(before)
    if result.verdict != Verdict.VALID:
        return Verification(result)

    judgements, doubtful = {}, {}
    for name, values in theirs.items():
        ours, type = result.outputs[name].values, graph.main.tensors[name].type
        judgements[name] = Judgement(ours.size)
        if not _same_bits(ours, values):
            judgements[name] = ends.last(name, ours, type).judge(values)
            if judgements[name].outside and ends.doubt.get(name):
                doubtful[name] = _Envelope(values) if ends.doubt[name] == Doubt.ROUNDING else None
    for variant in _variants(ends.inexact, lambda: any(doubtful.values())) if doubtful else ():
        for name, last in _rerun(variant, graph, inputs, set(doubtful), target, limits).items():
            envelope = doubtful[name]
            if last.judge(theirs[name]).complies or (
                envelope and envelope.widen(last, between=variant not in (Flushing, OtherZeros))
            ):
                judgements[name] = Judgement(theirs[name].size)
                del doubtful[name]
        if not doubtful:
            break
    for name, envelope in doubtful.items():
        if envelope:
            judgements[name] = replace(envelope.judgement() or judgements[name], proven=False, note=UNPROVEN)
    return Verification(result, judgements)


def _accepted(graph: Graph, outputs: Sequence[Any] | Mapping[str, Any]) -> dict[str, Array]:
    names = graph.main.outputs
    if hasattr(outputs, "dtype"):
        raise Refusal(f"expected a list or a dict of outputs ({', '.join(names)}), found a bare array")
    if not isinstance(outputs, Mapping):
        if len(outputs) != len(names):
            raise Refusal(f"expected {len(names)} outputs ({', '.join(names)}), found {len(outputs)}")
        outputs = dict(zip(names, outputs, strict=True))
    if unknown := [name for name in outputs if name not in names]:
        raise Refusal(f"unknown output {unknown[0]!r}; expected one of {', '.join(map(repr, names))}")
    tensors = graph.main.tensors
    return {
        name: exactly(values, tensors[name].type, f"output {name}", rounding=not hasattr(values, "dtype"))
        for name, values in outputs.items()
        if name in tensors
    }


def _same_bits(a: Array, b: Array) -> bool:
    bits = f"u{a.itemsize}"
    return a.shape == b.shape and np.array_equal(a.view(bits), b.view(bits))


class Doubt(IntEnum):
    """What may make a tensor differ from one compliant implementation to another."""

    NONE = 0
    ZEROS = 1  # only flushing, and the signs of zeros
    ROUNDING = 2


@dataclass
class _Last:
    """The operator that makes an output, with its inputs in one run."""

    use: Use
    inputs: Sequence[Array]
    index: int

    def judge(self, values: Array) -> Judgement:
        outputs = [values if at == self.index else None for at in range(len(self.use.outputs or ()))]
        return accuracy.judge(self.use, self.inputs, outputs)[self.index]


@dataclass
class _Ends:
    """Watches a run for the operators that make some outputs, and for the doubt about those operators' inputs."""

    names: set[str]
    inexact: int = 0  # how many results so far
    doubt: dict[str, Doubt] = field(default_factory=dict)  # by output
    _made: dict[str, _Last] = field(default_factory=dict)
    _of_tensor: dict[str, Doubt] = field(default_factory=dict)
    _anywhere: Doubt = Doubt.NONE

    def observe(self, computed: Computed) -> None:
        use, node = computed.use, computed.node
        floats = any(type.is_float for type in use.types.values())
        own = Doubt.ROUNDING if not accuracy.is_exact(use) else Doubt.ZEROS if floats else Doubt.NONE
        self.inexact += own == Doubt.ROUNDING
        self._anywhere = max(self._anywhere, own)
        if computed.depth == 0:
            behind = self._anywhere if is_opaque(use) else self._behind(node)
            for index, name in enumerate(node.outputs):
                self._of_tensor[name] = max(behind, own)
                if name in self.names:
                    self.doubt[name] = behind
                    if not is_opaque(use):
                        self._made[name] = _Last(use, computed.inputs, index)

    def _behind(self, node: Node) -> Doubt:
        return max((self._of_tensor.get(name, Doubt.NONE) for name in node.inputs), default=Doubt.NONE)

    def last(self, name: str, values: Array, type: Type) -> _Last:
        """An input, a constant, a variable or the result of a sub-graph is passed on as if by IDENTITY."""
        if name in self._made:
            return self._made[name]
        return _Last(Use(ops.identity, [Operand(type, values.shape)], [Layout(type, values.shape)], {}), [values], 0)


def _variants(inexact: int, wanted: Callable[[], bool]) -> Iterator[Callable[..., Run]]:
    yield from (Flushing, OtherZeros)
    for lean in leans(inexact):
        if wanted():
            yield partial(Leaning, lean=lean)


@np.errstate(all="ignore")
def _rerun(
    variant: Callable[..., Run], graph: Graph, inputs: Any, names: set[str], target: Target, limits: Limits
) -> dict[str, _Last]:
    """Nothing if the variant's errors lead it to break a REQUIRE or to loop without end."""
    arrays, ends = graph._accepted(inputs)[0], _Ends(names)
    plan = graph.plan(target, limits, {name: data.shape for name, data in arrays.items()})
    try:
        outputs, findings = variant(limits, graph._state(), ends.observe).block(plan, arrays)
    except Refusal:
        return {}
    lasts = {name: ends.last(name, outputs[name], plan.layouts[name].type) for name in names if not findings}
    if variant is Flushing:
        return {name: replace(last, inputs=without_subnormals(last.use, last.inputs)) for name, last in lasts.items()}
    return lasts


class _Envelope:
    """The elements of an output that some variant allows, or that lie between values that variants allow."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.covered = np.zeros(values.shape, bool)
        self.span: tuple[_Last, Allowed] | None = None

    @np.errstate(all="ignore")
    def widen(self, last: _Last, between: bool) -> bool:
        """Whether every element is now covered."""
        allowed = accuracy.allowed(last.use, last.inputs)[last.index]
        values = accuracy.requirement_of(last.use).read(last.use, self.values)
        self.covered |= allowed.contains(values)
        # A position between two possible ones is not possible for being so.
        if between and last.use.operator is not ops.argmax:
            span = allowed if self.span is None else self.span[1]
            span = Allowed(span.reference, np.fmin(span.low, allowed.low), np.fmax(span.high, allowed.high))
            self.span = last, span
            self.covered |= span.contains(values) & (span.low < span.high)
        return bool(self.covered.all())

    @np.errstate(all="ignore")
    def judgement(self) -> Judgement | None:
        if self.span is None:
            return None
        (last, span), rank = self.span, self.values.ndim
        values = accuracy.requirement_of(last.use).read(last.use, self.values).astype(np.float64)
        type = (last.use.outputs or ())[last.index].type
        _, worst = worst_of(~self.covered, values, span, type, output_dims(last.use, rank), [0] * rank)
        return Judgement(values.size, int((~self.covered).sum()), worst)
