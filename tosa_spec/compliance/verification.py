"""Whether another implementation's outputs of a graph comply, when only the outputs are seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tosa_spec.accuracy import Judgement
from tosa_spec.compliance.final_operators import Doubt, Envelope, Watch
from tosa_spec.compliance.simulations import Flushing, OtherZeros, variants
from tosa_spec.graph.execution import Run
from tosa_spec.graph.graph import Graph, Result, by_name
from tosa_spec.graph.limits import DEFAULT_LIMITS, Limits
from tosa_spec.numerics import Array
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.refusal import Refusal

INHERITED = "This allows for the errors of earlier operators, which `diff` can judge one by one."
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
    run = partial(_watched, graph, inputs, target)
    result, watch = run(limits, set(theirs), Run)
    if result.arrays and not theirs:
        raise Refusal(f"there is nothing to judge; expected at least one of the outputs {', '.join(result.outputs)}")
    judgements = {}
    for name, step in watch.steps.items():
        same = _same_bits(result.arrays[name], theirs[name])
        judgements[name] = Judgement(theirs[name].size) if same else step.judge(theirs[name])
    doubts = {name: step.doubt for name, step in watch.steps.items() if judgements[name].outside and step.doubt}
    if doubts:
        # A variant's errors may keep a loop from ever ending.
        fewer = replace(limits, iterations=min(limits.iterations, 2 * watch.results + 100))
        judgements |= _reconsidered(partial(run, fewer), watch.inexact, theirs, doubts, judgements)
    return Verification(result, {name: judgements[name] for name in theirs if name in judgements})


def _watched(
    graph: Graph, inputs: Any, target: Target, limits: Limits, names: set[str], how: Any
) -> tuple[Result, Watch]:
    watch, before = Watch(names), dict(graph.variables)
    try:
        result = graph.run(inputs, target, limits, observer=watch.observe if names else None, how=how)
    finally:
        graph.variables.clear()
        graph.variables.update(before)
    watch.finish({name: (data, graph.main.tensors[name].type) for name, data in result.arrays.items()})
    return result, watch


@np.errstate(all="ignore")
def _reconsidered(
    run: Callable[[set[str], Any], tuple[Result, Watch]],
    inexact: int,
    theirs: Mapping[str, Array],
    doubts: Mapping[str, Doubt],
    first: Mapping[str, Judgement],
) -> dict[str, Judgement]:
    """New judgements of outputs that our own run does not allow, though another compliant one might."""
    found: dict[str, Judgement] = {}
    envelopes = {name: Envelope(theirs[name]) for name, doubt in doubts.items() if doubt == Doubt.ROUNDING}
    for variant in variants(inexact):
        leaning = variant not in (Flushing, OtherZeros)
        if not (names := (envelopes if leaning else doubts).keys() - found.keys()):
            break
        try:
            steps = run(names, variant)[1].steps
        except Refusal:
            continue
        for name, step in steps.items():
            step = step.flushed() if variant is Flushing else step
            if step.judge(theirs[name]).complies or (name in envelopes and envelopes[name].widen(step, leaning)):
                found[name] = Judgement(theirs[name].size, note=INHERITED if leaning else None)
    for name in envelopes.keys() - found.keys():
        found[name] = replace(envelopes[name].judgement() or first[name], proven=False, note=UNPROVEN)
    return found


def _accepted(graph: Graph, outputs: Sequence[Any] | Mapping[str, Any]) -> dict[str, Array]:
    names = graph.main.outputs
    outputs = by_name(names, outputs, "outputs")
    if unknown := [name for name in outputs if name not in names]:
        raise Refusal(f"unknown output {unknown[0]!r}; expected one of {', '.join(map(repr, names))}")
    known = [name for name in outputs if name in graph.main.tensors]
    return {name: graph.typed(name, outputs[name], f"output {name}") for name in known}


def _same_bits(a: Array, b: Array) -> bool:
    bits = f"u{a.itemsize}"
    return a.shape == b.shape and np.array_equal(a.view(bits), b.view(bits))
