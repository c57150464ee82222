"""Judge outputs that come after rounding, by running simulated implementations until the answer is clear."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from tosa_spec.accuracy import Judgement
from tosa_spec.compliance.samples import ENOUGH, Samples
from tosa_spec.compliance.simulations import LOUDER, Errors, Extremes, Simulation, noises, worst_cases
from tosa_spec.compliance.survey import Doubt, Survey
from tosa_spec.numerics import Array

WORK = 30_000_000  # what may be spent on runs that only sharpen the answer, in elements
FEWEST = 4  # runs before a pass, where they are cheap: one alone may be noisy by chance
WITH_JUMPS = 64  # runs, to find the outcome that another implementation came to
OUTCOME_ELEMENTS = 1 << 26  # that may be kept


@dataclass
class Yardstick:
    run: Callable[[Any], Mapping[str, Array]]  # gives a simulation's outputs, or none if it was not valid
    survey: Survey
    ours: Mapping[str, Array]
    tiny_inputs: bool  # whether any is subnormal

    @property
    def affordable(self) -> int:
        return max(WORK // self.survey.work, 1)

    def judge(self, theirs: Mapping[str, Array]) -> dict[str, Judgement]:
        """All of an output must come from one way of treating extreme values."""
        if self._is_large_and_plain(theirs):
            return self._measured(theirs, Extremes.WIDE, self.ours, ())
        best: dict[str, Judgement] = {}
        tried: list[Mapping[str, Array]] = []
        for extremes in Extremes:
            failing = {name: values for name, values in theirs.items() if name not in best or not best[name].complies}
            if not failing:
                break
            exact, decisions = self._simulated(extremes)
            if not exact or any(_same([x[name] for name in failing], [exact[name] for name in failing]) for x in tried):
                continue
            tried.append(exact)
            for name, judgement in self._measured(failing, extremes, exact, decisions).items():
                best[name] = min(best.get(name, judgement), judgement, key=_badness)
        reason = "no run with other roundings was valid"
        return {name: best.get(name, Judgement(x.size, reason=reason, proven=False)) for name, x in theirs.items()}

    def _is_large_and_plain(self, theirs: Mapping[str, Array]) -> bool:
        """Then our own run stands for the exact one: in fp32 it is far nearer than the noise, and it is at hand."""
        survey = self.survey
        if self.affordable > FEWEST or survey.is_short or survey.narrow or survey.jumps or self.tiny_inputs:
            return False
        return all(np.isfinite(x).all() and np.isfinite(self.ours[name]).all() for name, x in theirs.items())

    def _measured(
        self, theirs: Mapping[str, Array], extremes: Extremes, exact: Mapping[str, Array], decisions: Sequence[Array]
    ) -> dict[str, Judgement]:
        survey, short = self.survey, self.survey.is_short
        waiting = {
            name: Samples(survey.steps[name], x, self.ours[name], exact[name], survey.doubts[name] == Doubt.INDEX)
            for name, x in theirs.items()
        }
        most = 2**survey.roundings if short else ENOUGH
        if survey.jumps:
            most = min(WITH_JUMPS, max(OUTCOME_ELEMENTS // sum(x.size for x in theirs.values()), 16))
        found: dict[str, Judgement] = {}
        for turn, errors in enumerate(
            islice(worst_cases(survey.roundings) if short else noises(survey.jumps), most), 1
        ):
            results, made = self._simulated(extremes, errors)
            outcome = (
                self._simulated(extremes, imposed=made)[0]
                if results and survey.jumps and not _same(made, decisions)
                else None
            )
            for name, samples in list(waiting.items()):
                if results and outcome != {}:
                    samples.add(results[name], outcome[name] if outcome else None, 1 if short else LOUDER)
                if turn < most and not short and turn < min(FEWEST, self.affordable):
                    continue
                hopeless = not short and not survey.jumps and samples.is_hopeless
                pooled = hopeless or turn >= self.affordable
                found[name] = samples.by_worst_case(survey.bent) if short else samples.by_noise(pooled)
                if hopeless or _is_clear_pass(found[name]):
                    del waiting[name]
            if not waiting:
                break
        # The ends of one operator's interval are the ends of all that follows from it.
        proven = short and survey.roundings == 1 and not survey.jumps
        return {name: replace(x, proven=proven) for name, x in found.items()}

    def _simulated(
        self, extremes: Extremes, errors: Errors | None = None, imposed: Sequence[Array] = ()
    ) -> tuple[Mapping[str, Array], list[Array]]:
        decisions: list[Array] = []
        how = partial(Simulation, extremes=extremes, errors=errors, decisions=decisions, imposed=imposed)
        return self.run(how), decisions


def _same(a: Sequence[Array], b: Sequence[Array]) -> bool:
    return len(a) == len(b) and all(np.array_equal(x, y, equal_nan=True) for x, y in zip(a, b, strict=True))


def _is_clear_pass(judgement: Judgement) -> bool:
    """One that is near the limit could be owed to the luck of the runs so far."""
    distance = judgement.distance
    return judgement.complies and (distance is None or distance.rms < 0.6 * distance.rms_limit)


def _badness(judgement: Judgement) -> tuple[bool, int, float]:
    return not judgement.complies, judgement.outside, judgement.distance.rms if judgement.distance else inf
