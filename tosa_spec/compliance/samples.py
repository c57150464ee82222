"""One output of another implementation, beside what simulated implementations give for it."""

from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np

from tosa_spec.accuracy import Allowed, Judgement
from tosa_spec.accuracy.intervals import FLUSHABLE
from tosa_spec.accuracy.judgement import by_noise, output_dims, worst_of
from tosa_spec.accuracy.noise import ELEMENT_LIMIT, RMS_LIMIT, rms
from tosa_spec.compliance.survey import LastStep
from tosa_spec.numerics import Array

ENOUGH = 32  # samples, to tell an element's noise
OUTCOMES = 4  # an element that jumps between more values than this is taken to be noisy


class Samples:
    """`exact` is the output with nothing rounded. A run in which some result has jumped has another, an `outcome`."""

    def __init__(self, step: LastStep, theirs: Array, ours: Array, exact: Array, is_index: bool) -> None:
        self.type, self.dims = (step.call.outputs or ())[step.index].type, output_dims(step.call, theirs.ndim)
        self.theirs, self.ours, self.exact = (x.astype(np.float64) for x in (theirs, ours, exact))
        self.is_index, self.outcomes = is_index, [self.exact]
        self.count, self.squares = 0, np.zeros(theirs.shape)
        self.low, self.high = np.zeros(theirs.shape), np.zeros(theirs.shape)  # of the errors
        self.met = np.asarray(self.theirs == self.ours)  # the elements that some run has given
        self._meet(self.exact)

    def add(self, result: Array, outcome: Array | None, louder: float) -> None:
        """Take a run whose errors were so many times too large, and its outcome if that is another."""
        result = result.astype(np.float64)
        if outcome is not None:
            self.outcomes.append(outcome.astype(np.float64))
            self._meet(self.outcomes[-1])
        self.met |= (self.theirs == result) & np.isinf(result)
        error = np.nan_to_num((result - self.outcomes[0 if outcome is None else -1]) / louder, posinf=0, neginf=0)
        self.count += 1
        self.squares += error**2
        self.low, self.high = np.minimum(self.low, error), np.maximum(self.high, error)

    def by_worst_case(self, symmetric: bool) -> Judgement:
        """Each element must be within the errors that were seen. After ABS, the ends need not give the lowest value."""
        reach = np.maximum(-self.low, self.high)
        centre, spread = self._nearest(reach)
        low, high = (-reach, reach) if symmetric else (self.low, self.high)
        slack = spread + abs(centre) * 2.0**-50  # float64 rounds too
        allowed = Allowed(centre, centre + low - slack, centre + high + slack)
        wrong = ~(allowed.contains(self.theirs) | self._excused(centre, reach))
        if not wrong.any():
            return Judgement(wrong.size, proven=False)
        allowed = Allowed(centre, np.fmin(centre + low - spread, centre), np.fmax(centre + high + spread, centre))
        _, worst = worst_of(wrong, self.theirs, allowed, self.type, self.dims, [0] * wrong.ndim)
        return Judgement(wrong.size, int(wrong.sum()), worst, proven=False)

    def by_noise(self, pooled: bool) -> Judgement:
        noise = self._noise(pooled)
        centre, spread = self._nearest(noise)
        errors = self._errors(centre, noise)
        noise = np.hypot(noise, spread / 2)
        judgement = by_noise(self.theirs, centre, errors, noise, self.type, self.dims, (noise > 0) | (errors > 0))
        finite = np.isfinite(centre) & np.isfinite(self.ours)
        signal, own, error = rms(centre[finite]), rms((self.ours - self.exact)[finite]), rms(errors[finite])
        if judgement.complies and own < signal / 2 and error > max(signal / 2, 1.5 * own):
            reason = f"that is {error / signal:.0%} of the result, which cannot be told from a wrong one"
            return replace(judgement, reason=reason)
        return judgement

    @property
    def is_hopeless(self) -> bool:
        """Whether further runs of a graph without jumps could not explain the errors."""
        if self.count * self.theirs.size < ENOUGH:
            return False
        noise = self._noise(pooled=False)
        errors = self._errors(self.exact, noise)
        return bool(errors.max() > ELEMENT_LIMIT * noise.max() or rms(errors) > 3 * RMS_LIMIT * rms(noise))

    def _meet(self, values: Array) -> None:
        self.met |= (self.theirs == values) | (np.isnan(self.theirs) & np.isnan(values))

    def _excused(self, centre: Array, reach: Array) -> Array:
        flushed = (self.theirs == 0) & (abs(centre) - reach < self.type.normal_min) & (self.type in FLUSHABLE)
        return np.asarray(flushed | (self.met & ~np.isfinite(self.theirs)))

    def _errors(self, centre: Array, noise: Array) -> Array:
        errors = np.nan_to_num(abs(self.theirs - centre), nan=inf, posinf=inf)
        return np.where(self._excused(centre, noise), 0, errors)

    def _noise(self, pooled: bool) -> Array:
        """With too few runs, the elements that are nearest in magnitude supply the other samples."""
        noise: Array = np.sqrt(self.squares / max(self.count, 1))
        width = min(-(-ENOUGH // max(self.count, 1)), noise.size)
        if not pooled or width == 1:
            return noise
        order, usual = self._by_magnitude, np.empty(noise.size)
        groups = np.pad(noise.ravel()[order], (0, -noise.size % width), "reflect").reshape(-1, width)
        usual[order] = np.quantile(groups, 0.9, axis=1).repeat(width)[: noise.size]
        return np.asarray(np.maximum(noise, usual.reshape(noise.shape)))

    @cached_property
    def _by_magnitude(self) -> Array:
        return abs(self.exact).ravel().astype(np.float32).argsort()

    def _nearest(self, noise: Array) -> tuple[Array, Array]:
        """The outcome that is nearest to each element. Or where there are many, their middle and half their range."""
        if len(self.outcomes) == 1:
            return self.exact, np.zeros(self.exact.shape)
        outcomes = np.sort(self.outcomes, axis=0)
        distances = np.nan_to_num(abs(outcomes - self.theirs), nan=inf, posinf=inf)
        nearest = np.take_along_axis(outcomes, distances.argmin(0)[None], 0)[0]
        span = outcomes[-1] - outcomes[0]
        many = ((np.diff(outcomes, axis=0) > span / 64).sum(0) >= OUTCOMES) & (not self.is_index)
        many &= distances.min(0) > noise
        if step := _common_step((outcomes - outcomes[0])[:, many]):
            offset = self.theirs - outcomes[0]
            many &= abs(offset - np.rint(offset / step) * step) <= ELEMENT_LIMIT * noise
        return np.where(many, outcomes[0] + span / 2, nearest), np.where(many, span / 2, 0)


def _common_step(differences: Array) -> float:
    """The largest number of which all are multiples, as they are after FLOOR. It is 0 if there is none."""
    unit = 2.0 ** (np.frexp(differences.max(initial=1e-200))[1] - 40)
    whole = differences / unit
    return float(np.gcd.reduce(whole.astype(np.int64), axis=None) * unit) if (whole == np.rint(whole)).all() else 0.0
