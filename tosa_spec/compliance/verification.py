"""Whether another implementation's outputs of a graph comply, when only the outputs are seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tosa_spec.accuracy import Judgement
from tosa_spec.accuracy.intervals import flushed
from tosa_spec.accuracy.judgement import wrong_shape
from tosa_spec.compliance.simulations import Extremes, Simulation
from tosa_spec.compliance.survey import Doubt, Survey
from tosa_spec.compliance.yardstick import Yardstick
from tosa_spec.graph.execution import Run
from tosa_spec.graph.graph import Graph, Result, by_name
from tosa_spec.graph.limits import DEFAULT_LIMITS, Limits
from tosa_spec.numerics import Array, Type, widen
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.refusal import Refusal

UNPROVEN = "This is measured against simulated implementations; `diff` can prove it, from the intermediate tensors."


@dataclass(repr=False)
class Verification:
    """`result` is the specification's own. Outputs are judged only if its verdict is valid."""

    result: Result
    judgements: dict[str, Judgement] = field(default_factory=dict)

    @property
    def unseen(self) -> list[str]:
        """The outputs that were not given."""
        return [name for name in self.result.arrays if name not in self.judgements]

    @property
    def complies(self) -> bool:
        """An unpredictable graph may give anything, and one with an error must give an error instead of outputs."""
        return self.conclusion.startswith("complies")

    @property
    def conclusion(self) -> str:
        if self.result.verdict == Verdict.UNPREDICTABLE:
            return "complies: the result is unpredictable, so anything is allowed"
        if self.result.verdict == Verdict.ERROR:
            return "does not comply: an implementation must report an error, and give no outputs"
        failed = [each for each in self.judgements.values() if not each.complies]
        if any(each.proven for each in failed):
            return "does not comply"
        return "not shown to comply" if failed or self.unseen else "complies"

    def lines(self) -> list[str]:
        judged = [f"{name}: {each}" for name, each in self.judgements.items()]
        judged += [f"{name}: not given, and so not judged" for name in self.unseen]
        return [*map(str, self.result.findings), *judged, *[self.conclusion] * (len(judged) != 1)]

    def as_json(self) -> dict[str, Any]:
        return {
            "complies": self.complies,
            "verdict": self.result.verdict.value,
            "findings": [finding.as_json() for finding in self.result.findings],
            "outputs": {name: each.as_json() for name, each in self.judgements.items()},
            "unseen": self.unseen,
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
    """Judge `outputs`, a list in the graph's order or a dict by name. They comply only if all are given.

    The graph starts from its present `variables`, and they are left as they are.
    """
    theirs = _accepted(graph, outputs)
    result, survey = _surveyed(graph, inputs, target, limits, set(theirs))
    if result.arrays and not theirs:
        raise Refusal(f"there is nothing to judge; expected at least one of the outputs {', '.join(result.arrays)}")
    # Other roundings may keep a loop from ever ending.
    again = _Rerun(graph, inputs, target, replace(limits, iterations=min(limits.iterations, 2 * survey.results + 100)))
    judgements, rounded = {}, {}
    for name, step in survey.steps.items():
        ours, values = result.arrays[name], theirs[name]
        if ours.shape != values.shape:
            judgements[name] = wrong_shape(ours.shape, values)
        elif ours.tobytes() == values.tobytes():
            judgements[name] = Judgement(values.size)
        elif step.doubt >= Doubt.ROUNDING:
            rounded[name] = values
        else:
            judgements[name] = step.judge(values)
    with np.errstate(all="ignore"):
        doubtful = {name: theirs[name] for name, x in judgements.items() if not x.complies and survey.steps[name].doubt}
        judgements |= again.with_other_zeros(doubtful)
        judgements |= again.after_rounding(survey, result.arrays, rounded) if rounded else {}
    for name in result.unsigned & judgements.keys():
        judgements[name] = _unsigned(judgements[name], graph.main.tensors[name].type)
    return Verification(result, {name: judgements[name] for name in theirs if name in judgements})


def _unsigned(judgement: Judgement, type: Type) -> Judgement:
    """In the numbers of a file that declares the output unsigned."""
    if not (worst := judgement.worst):
        return judgement
    numbers = {key: getattr(worst, key) % (1 << type.bits) for key in ("value", "reference", "low", "high")}
    return replace(judgement, worst=replace(worst, **numbers, ulps=abs(numbers["value"] - numbers["reference"])))


def _surveyed(
    graph: Graph, inputs: Any, target: Target, limits: Limits, names: set[str], how: Any = Run
) -> tuple[Result, Survey]:
    survey = Survey(names)
    result = graph.rehearse(inputs, target, limits, observer=survey.observe if names else None, how=how)
    survey.finish({name: (data, graph.main.tensors[name].type) for name, data in result.arrays.items()})
    return result, survey


@dataclass
class _Rerun:
    """Judges outputs that our own run does not give, though another compliant one might."""

    graph: Graph
    inputs: Any
    target: Target
    limits: Limits

    def with_other_zeros(self, theirs: Mapping[str, Array]) -> dict[str, Judgement]:
        """Those that comply if the exact operators before the last one flush, or choose the other zero."""
        found: dict[str, Judgement] = {}
        for extremes in (Extremes.FLUSHED, Extremes.OTHER_ZEROS):
            if names := theirs.keys() - found.keys():
                for name, step in self._run(partial(Simulation, extremes=extremes), names)[1].steps.items():
                    judgement = (step.flushed() if extremes is Extremes.FLUSHED else step).judge(theirs[name])
                    found |= {name: judgement} if judgement.complies else {}
        return found

    def after_rounding(
        self, survey: Survey, ours: Mapping[str, Array], theirs: Mapping[str, Array]
    ) -> dict[str, Judgement]:
        graph = self.graph
        given = {x: graph.typed(x, data) for x, data in by_name(graph.main.inputs, self.inputs, "inputs").items()}
        tiny = any(flushed(data, graph.main.tensors[name].type) is not data for name, data in given.items())
        found = Yardstick(lambda how: self._run(how)[0].arrays, survey, ours, tiny).judge(theirs)
        for name in [name for name, judgement in found.items() if not judgement.complies and not judgement.proven]:
            lost = np.isnan(widen(ours[name])) & ~np.isnan(widen(theirs[name]))
            certain = lost.any() and not survey.jumps and (lost & self._nan_from_inputs(given, name)).any()
            found[name] = replace(found[name], proven=True) if certain else replace(found[name], note=UNPROVEN)
        return found

    def _nan_from_inputs(self, given: Mapping[str, Array], name: str) -> Array:
        """Where an output is a number but for the NaNs among the inputs, which no rounding gets rid of."""
        inputs = {x: np.where(np.isnan(widen(data)), np.ones((), data.dtype), data) for x, data in given.items()}
        result, _ = replace(self, inputs=inputs)._run(Run)
        return ~np.isnan(widen(result.arrays[name])) if result.arrays else np.asarray(False)

    def _run(self, how: Any, names: set[str] | None = None) -> tuple[Result, Survey]:
        try:
            return _surveyed(self.graph, self.inputs, self.target, self.limits, names or set(), how)
        except Refusal:
            return Result([]), Survey(set())


def _accepted(graph: Graph, outputs: Sequence[Any] | Mapping[str, Any]) -> dict[str, Array]:
    names = graph.main.outputs
    outputs = by_name(names, outputs, "outputs")
    if unknown := [name for name in outputs if name not in names]:
        raise Refusal(f"unknown output {unknown[0]!r}; expected one of {', '.join(map(repr, names))}")
    known = [name for name in outputs if name in graph.main.tensors]
    return {name: graph.typed(name, outputs[name], f"output {name}") for name in known}
