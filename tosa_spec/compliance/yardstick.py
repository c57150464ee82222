"""Judge outputs that come after rounding, by running simulated implementations until the answer is clear."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from math import inf
from typing import Any

import numpy as np

from tosa_spec.accuracy import Judgement
from tosa_spec.compliance.samples import ENOUGH, Samples
from tosa_spec.compliance.simulations import LOUDER, Errors, Extremes, Simulation, noises, worst_cases
from tosa_spec.compliance.survey import Survey
from tosa_spec.numerics import Array

WORK = 30_000_000  # what may be spent on runs that only sharpen the answer, in elements
FEWEST = 4  # runs before a pass, where they are cheap: one alone may be noisy by chance
AFTER_JUMPS, WITH_JUMPS = 12, 64  # the fewest and the most runs, to find the outcome that another has come to
JUDGED_AFTER = (1, 2, 4, 8, AFTER_JUMPS, 16, ENOUGH, WITH_JUMPS)  # so many runs, since judging can cost more than one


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
            return self._measured(self._samples(theirs, self.ours), Extremes.WIDE, ())
        best: dict[str, Judgement] = {}
        first: dict[str, Samples] = {}
        for extremes in Extremes:
            failing = [name for name in theirs if name not in best or not best[name].complies]
            exact, decisions = self._simulated(extremes) if failing else ({}, [])
            hopeful = [x for x in failing if x in exact and (x not in first or first[x].is_nearer(exact[x]))]
            samples = self._samples({name: theirs[name] for name in hopeful}, exact)
            first = samples | first
            for name, judgement in self._measured(samples, extremes, decisions).items():
                best[name] = min(best.get(name, judgement), judgement, key=_badness)
        reason = "no run with other roundings was valid"
        return {name: best.get(name, Judgement(x.size, reason=reason, proven=False)) for name, x in theirs.items()}

    def _is_large_and_plain(self, theirs: Mapping[str, Array]) -> bool:
        """Then our own run stands for the exact one: in fp32 it is far nearer than the noise, and it is at hand."""
        survey = self.survey
        if self.affordable > FEWEST or survey.is_short or survey.narrow or survey.jumps or self.tiny_inputs:
            return False
        return all(np.isfinite(x).all() and np.isfinite(self.ours[name]).all() for name, x in theirs.items())

    def _samples(self, theirs: Mapping[str, Array], exact: Mapping[str, Array]) -> dict[str, Samples]:
        return {name: Samples(self.survey, name, theirs[name], self.ours[name], exact[name]) for name in theirs}

    def _measured(
        self, outputs: Mapping[str, Samples], extremes: Extremes, decisions: Sequence[Array]
    ) -> dict[str, Judgement]:
        survey, short, waiting, found = self.survey, self.survey.is_short, dict(outputs), {}
        most = WITH_JUMPS if survey.jumps else 2**survey.roundings if short else ENOUGH
        ways = worst_cases(survey.roundings) if short else noises(survey.jumps)
        for turn in takewhile(lambda _: waiting, range(1, most + 1)):
            self._sample(waiting, extremes, next(ways), decisions)
            spent = turn >= self.affordable
            if turn not in JUDGED_AFTER or (turn < FEWEST and not (spent or short)):
                continue
            for name, samples in list(waiting.items()):
                searched = spent and turn >= AFTER_JUMPS if survey.jumps else not short
                hopeless = searched and samples.is_hopeless
                found[name] = samples.by_worst_case(survey.bent) if short else samples.by_noise(spent or hopeless)
                if hopeless or _is_clear(found[name], searched and spent and turn >= 2 * FEWEST):
                    del waiting[name]
        # The ends of one operator's interval bound all that follows from it. If that only moves, all within is allowed.
        bounded = short and survey.roundings == 1 and not survey.jumps
        return {name: replace(x, proven=bounded and not (x.complies and survey.bent)) for name, x in found.items()}

    def _sample(
        self, outputs: Mapping[str, Samples], extremes: Extremes, errors: Errors, decisions: Sequence[Array]
    ) -> None:
        """A run in which something has jumped is repeated without errors, which tells the jump from the noise."""
        results, made = self._simulated(extremes, errors)
        jumped = results and self.survey.jumps and not _same(made, decisions)
        outcome = self._simulated(extremes, imposed=made)[0] if jumped else {}
        for name, samples in outputs.items() if results and (outcome or not jumped) else ():
            samples.add(results[name], outcome.get(name), 1 if self.survey.is_short else LOUDER)

    def _simulated(
        self, extremes: Extremes, errors: Errors | None = None, imposed: Sequence[Array] = ()
    ) -> tuple[Mapping[str, Array], list[Array]]:
        decisions: list[Array] = []
        how = partial(Simulation, extremes=extremes, errors=errors, decisions=decisions, imposed=imposed)
        return self.run(how), decisions


def _same(a: Sequence[Array], b: Sequence[Array]) -> bool:
    return len(a) == len(b) and all(np.array_equal(x, y, equal_nan=True) for x, y in zip(a, b, strict=True))


def _is_clear(judgement: Judgement, is_late: bool) -> bool:
    """Near the limit, an answer could be owed to the luck of the runs so far."""
    distance = judgement.distance
    if judgement.complies:
        return distance is None or distance.rms < 0.6 * distance.rms_limit or is_late
    return is_late and distance is not None and distance.rms > distance.rms_limit


def _badness(judgement: Judgement) -> tuple[bool, int, float]:
    return not judgement.complies, judgement.outside, judgement.distance.rms if judgement.distance else inf
