"""Whether another implementation's outputs of a graph comply, when only the outputs are seen."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tosa_spec.accuracy import Judgement
from tosa_spec.graph.execution import Run
from tosa_spec.graph.last_steps import Doubt, Envelope, LastStep, Watch
from tosa_spec.graph.limits import DEFAULT_LIMITS, Limits
from tosa_spec.graph.running import Graph, Result
from tosa_spec.graph.variants import Flushing, OtherZeros, variants
from tosa_spec.numerics import Array, exactly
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

    def run(names: Iterable[str], how: Any = Run) -> tuple[Result, dict[str, LastStep]]:
        watch, before = Watch(set(names)), dict(graph.variables)
        try:
            result = graph.run(inputs, target, limits, observer=watch.observe if theirs else None, how=how)
        finally:
            graph.variables.clear()
            graph.variables.update(before)
        ours = {name: result.outputs[name].values for name in names if name in result.outputs}
        return result, {
            name: watch.last_step(name, values, graph.main.tensors[name].type) for name, values in ours.items()
        }

    result, steps = run(theirs)
    judgements = {
        name: Judgement(theirs[name].size)
        if _same_bits(result.outputs[name].values, theirs[name])
        else step.judge(theirs[name])
        for name, step in steps.items()
    }
    doubtful = {name: step for name, step in steps.items() if judgements[name].outside and step.doubt}
    envelopes = {name: Envelope(theirs[name]) for name, step in doubtful.items() if step.doubt == Doubt.ROUNDING}
    for variant in variants(max((step.inexact for step in doubtful.values()), default=0)):
        leaning = variant not in (Flushing, OtherZeros)
        if not (names := envelopes.keys() & doubtful.keys() if leaning else set(doubtful)):
            break
        # A variant whose errors lead it to break a REQUIRE, or to loop without end, shows nothing.
        with suppress(Refusal), np.errstate(all="ignore"):
            for name, step in run(names, variant)[1].items():
                step = step.flushed() if variant is Flushing else step
                if step.judge(theirs[name]).complies or (name in envelopes and envelopes[name].widen(step, leaning)):
                    judgements[name] = Judgement(theirs[name].size, note=INHERITED if leaning else None)
                    del doubtful[name]
    for name in envelopes.keys() & doubtful.keys():
        judgements[name] = replace(envelopes[name].judgement() or judgements[name], proven=False, note=UNPROVEN)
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
