"""One output of another implementation, beside what simulated implementations give for it."""

from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np

from tosa_spec.accuracy import Allowed, Judgement
from tosa_spec.accuracy.intervals import FLUSHABLE
from tosa_spec.accuracy.judgement import by_noise, output_dims, worst_of
from tosa_spec.accuracy.noise import ELEMENT_LIMIT, RMS_LIMIT, rms, typical
from tosa_spec.compliance.outcomes import Outcomes
from tosa_spec.compliance.survey import Doubt, Survey
from tosa_spec.numerics import Array, convert

ENOUGH = 32  # samples, to tell an element's noise


class Samples:
    """`exact` is the output with nothing rounded. A run in which some result has jumped has another, an `outcome`."""

    def __init__(self, survey: Survey, name: str, theirs: Array, ours: Array, exact: Array) -> None:
        step, self.may_jump = survey.steps[name], survey.jumps
        self.type, self.dims = (step.call.outputs or ())[step.index].type, output_dims(step.call, theirs.ndim)
        self.theirs, self.ours, self.exact = (x.astype(np.float64) for x in (theirs, ours, exact))
        self.outcomes = Outcomes(self.exact, survey.doubts[name] == Doubt.INDEX)
        self.count, self.squares, self.jumps = 0, np.zeros(theirs.shape), np.zeros(theirs.shape)
        self.low, self.high = np.zeros(theirs.shape), np.zeros(theirs.shape)  # of the errors
        self.least, self.most = {self.exact.min()}, {self.exact.max()}  # of each run
        self.met = np.asarray(self.theirs == self.ours)  # the elements that some run has given
        self._meet(self.exact)

    def add(self, result: Array, outcome: Array | None, louder: float) -> None:
        """Take a run whose errors were so many times too large, and its outcome if that is another."""
        result, centre = result.astype(np.float64), self.exact
        if outcome is not None:
            self.outcomes.add(centre := outcome.astype(np.float64))
            self._meet(centre)
            self.jumps += _finite(centre - self.exact) ** 2
        self.met |= (self.theirs == result) & np.isinf(result)
        error = _finite(result - centre) / louder
        self.count += 1
        self.squares += error**2
        self.low, self.high = np.minimum(self.low, error), np.maximum(self.high, error)
        self.least.add(result.min())
        self.most.add(result.max())

    def by_worst_case(self, symmetric: bool) -> Judgement:
        """Each element must be within the errors that were seen. After ABS, the ends need not give the lowest value."""
        reach = np.maximum(-self.low, self.high)
        centre, spread = self.outcomes.nearest(self.theirs, reach)
        low, high = (-reach, reach) if symmetric else (self.low, self.high)
        slack = spread + abs(centre) * 2.0**-50  # float64 rounds too
        allowed = Allowed(centre, centre + low - slack, centre + high + slack)
        wrong = ~((allowed.contains(self.theirs) & ~self._beyond_clamp()) | self._excused(centre, reach))
        if not wrong.any():
            return Judgement(wrong.size, proven=False)
        allowed = Allowed(centre, np.fmin(centre + low - spread, centre), np.fmax(centre + high + spread, centre))
        _, worst = worst_of(wrong, self.theirs, allowed, self.type, self.dims, [0] * wrong.ndim)
        return Judgement(wrong.size, int(wrong.sum()), worst, proven=False)

    def by_noise(self, pooled: bool) -> Judgement:
        noise = self._noise(pooled)
        centre, spread = self.outcomes.nearest(self.theirs, noise)
        errors = self._errors(centre, noise)
        noise = np.where(self._beyond_clamp(), 0, np.hypot(noise, spread / 2))
        judgement = by_noise(self.theirs, centre, errors, noise, self.type, self.dims, (noise > 0) | (errors > 0))
        finite = np.isfinite(centre) & np.isfinite(self.ours)
        signal, own, error = rms(centre[finite]), rms((self.ours - self.exact)[finite]), rms(errors[finite])
        if judgement.complies and own < signal / 2 and error > max(signal / 2, 1.5 * own):
            reason = f"that is {error / signal:.0%} of the result, which cannot be told from a wrong one"
            return replace(judgement, reason=reason)
        return judgement

    @property
    def is_hopeless(self) -> bool:
        """Whether the errors are far beyond any that the runs have shown."""
        if self.count * self.theirs.size < ENOUGH:
            return False
        noise = np.sqrt((self.squares + self.jumps) / self.count)
        errors = self._errors(self.exact, noise)
        if errors.max() > ELEMENT_LIMIT * noise.max() or rms(errors) > 3 * RMS_LIMIT * rms(noise):
            return True
        around = np.maximum(np.maximum(*self._pools(noise)), np.maximum(noise, typical(noise)))
        return not self.outcomes.changes and bool((errors > 4 * ELEMENT_LIMIT * around).any())

    def is_nearer(self, exact: Array) -> bool:
        """Whether another exact output would account for a good part of the errors."""
        noise = self._noise(pooled=True)
        before, after = (self._errors(centre, noise) / noise for centre in (self.exact, exact.astype(np.float64)))
        before, after = (np.nan_to_num(ratios).clip(0, 1e9) for ratios in (before, after))
        return not np.isfinite(exact).all() or rms(after) < 0.9 * rms(before) or after.max() < 0.9 * before.max()

    def _beyond_clamp(self) -> Array:
        """A lowest or highest value that no run has changed is a limit, such as CLAMP's."""
        (low, *moved_low), (high, *moved_high) = self.least, self.most
        low, high = (
            convert(np.asarray(x), self.type).astype(np.float64) if self.type.is_float else x for x in (low, high)
        )
        return np.asarray(((self.theirs < low) & (not moved_low)) | ((self.theirs > high) & (not moved_high)))

    def _meet(self, values: Array) -> None:
        self.met |= (self.theirs == values) | (np.isnan(self.theirs) & np.isnan(values))

    def _excused(self, centre: Array, reach: Array) -> Array:
        least = self.type.normal_min
        flushed = (self.theirs == 0) & (abs(centre) < least + np.minimum(reach, least)) & (self.type in FLUSHABLE)
        return np.asarray(flushed | (self.met & (self.may_jump | ~np.isfinite(self.theirs))))

    def _errors(self, centre: Array, noise: Array) -> Array:
        errors = np.nan_to_num(abs(self.theirs - centre), nan=inf, posinf=inf)
        return np.where(self._excused(centre, noise), 0, errors)

    def _noise(self, pooled: bool) -> Array:
        """With too few runs, other elements supply the rest of the samples."""
        noise = np.sqrt(self.squares / max(self.count, 1))
        if pooled:
            alike, near = self._pools(noise)
            # A noisy row, such as one that is all masked, must not excuse the others.
            noise = np.maximum(noise, np.minimum(alike, 4 * near))
        # Our own run is a sample too, of roundings that repeat in a loop. One that is far off has jumped or overflowed.
        own = abs(self.ours - self.exact)
        return np.where(own < ENOUGH * noise, np.maximum(noise, own / 2), noise)

    def _pools(self, noise: Array) -> tuple[Array, Array]:
        """The noise of the elements that are nearest in magnitude, and of those that are nearest in place."""
        width, alike = min(-(-ENOUGH // max(self.count, 1)), noise.size), np.empty(noise.size)
        alike[self._by_magnitude] = _usual(noise.ravel()[self._by_magnitude], width)
        return alike.reshape(noise.shape), _usual(noise.ravel(), width).reshape(noise.shape)

    @cached_property
    def _by_magnitude(self) -> Array:
        return abs(self.exact).ravel().astype(np.float32).argsort()


def _usual(noise: Array, width: int) -> Array:
    """For each element, nearly the largest of its group of neighbours."""
    groups = np.pad(noise, (0, -noise.size % width), "reflect").reshape(-1, width)
    return np.asarray(np.sort(groups)[:, round(0.9 * (width - 1))].repeat(width)[: noise.size])


def _finite(values: Array) -> Array:
    return np.nan_to_num(values, posinf=0, neginf=0)
