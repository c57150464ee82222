"""The values that an output comes to, with nothing else rounded, as rounding makes results before it jump."""

from math import inf

import numpy as np

from tosa_spec.accuracy.noise import ELEMENT_LIMIT
from tosa_spec.numerics import Array

FEW = 4  # an element that jumps between more values than this is taken to be noisy


class Outcomes:
    def __init__(self, exact: Array, is_index: bool) -> None:
        self.exact, self.is_index = exact, is_index
        self.changes: list[tuple[Array, Array]] = []  # where each other outcome differs, and its values there

    def add(self, outcome: Array) -> None:
        places = np.flatnonzero(outcome != self.exact)
        self.changes.append((places, outcome.ravel()[places]))

    def nearest(self, theirs: Array, noise: Array) -> tuple[Array, Array]:
        """The outcome that is nearest to each element. Or where there are many, their middle and half their range."""
        centre, spread, varied = self.exact.flatten(), np.zeros(theirs.size), np.zeros(theirs.size, bool)
        for places, _ in self.changes:
            varied[places] = True
        outcomes, column = np.tile(centre[varied], (len(self.changes) + 1, 1)), varied.cumsum() - 1
        for row, (places, values) in enumerate(self.changes):
            outcomes[row, column[places]] = values
        outcomes.sort(axis=0)
        centre[varied], spread[varied] = self._among(outcomes, theirs.ravel()[varied], noise.ravel()[varied])
        return centre.reshape(theirs.shape), spread.reshape(theirs.shape)

    def _among(self, outcomes: Array, theirs: Array, noise: Array) -> tuple[Array, Array]:
        distances = np.nan_to_num(abs(outcomes - theirs), nan=inf, posinf=inf)
        nearest = np.take_along_axis(outcomes, distances.argmin(0)[None], 0)[0]
        span = outcomes[-1] - outcomes[0]
        many = ((np.diff(outcomes, axis=0) > span / 64).sum(0) >= FEW) & (distances.min(0) > noise)
        many &= not self.is_index
        if step := _common_step((outcomes - outcomes[0])[:, many]):
            offset = theirs - outcomes[0]
            many &= abs(offset - np.rint(offset / step) * step) <= ELEMENT_LIMIT * noise
        return np.where(many, outcomes[0] + span / 2, nearest), np.where(many, span / 2, 0)


def _common_step(differences: Array) -> float:
    """The largest number of which all are multiples, as they are after FLOOR. It is 0 if there is none."""
    unit = 2.0 ** (np.frexp(differences.max(initial=1e-200))[1] - 40)
    whole = differences / unit
    return float(np.gcd.reduce(whole.astype(np.int64), axis=None) * unit) if (whole == np.rint(whole)).all() else 0.0
