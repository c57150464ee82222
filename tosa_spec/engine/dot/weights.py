"""The right-hand matrix of a dot product, in the narrowest type in which BLAS multiplies by it exactly."""

from itertools import pairwise
from typing import Any

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.engine.dot.tiles import Centred
from tosa_spec.numerics import Array, Type


class Weights:
    """A matrix, or a stack of them, with a row for each term of the sums.

    `bound` is at least the sum of the magnitudes of any integer sum's terms, given that no element on the left is
    larger than `magnitude`. `rows` says how many rows they will multiply.
    """

    def __init__(
        self, source: Centred, data: Array, magnitude: int, acc_t: Type, rows: float, split: bool = True
    ) -> None:
        terms = data.shape[-2]
        self.bound = 0 if acc_t.is_float else terms * magnitude * source.magnitude
        self.cuts = [0, terms]
        narrow = not acc_t.is_float and thresholds.SEGMENT * magnitude * source.magnitude <= thresholds.FLOAT32_WHOLE
        self.values = source.read(data, np.float32 if narrow else np.float64)
        if narrow and split and rows < thresholds.MEASURED_ROWS and self.bound <= acc_t.maximum:
            self.cuts = [*range(0, terms, thresholds.FLOAT32_WHOLE // (magnitude * source.magnitude)), terms]
        elif self.bound > (thresholds.FLOAT32_WHOLE if narrow else acc_t.maximum):
            self._measure(magnitude)
        self.may_overflow = not acc_t.is_float and self.bound > acc_t.maximum
        if narrow and (self.may_overflow or (len(self.cuts) > 2 and not split)):
            self.values, narrow = self.values.astype(np.float64), False
        if self.bound > thresholds.FLOAT64_WHOLE:
            self.values = self.values.astype(np.int64)
        if not narrow:
            self.cuts = [0, terms]
        self.dtype: np.dtype[Any] = self.values.dtype
        self.finite = not acc_t.is_float or bool(np.isfinite(self.values).all())

    def _measure(self, magnitude: int) -> None:
        """Bound the sums by the actual weights, and cut the rows into runs whose sums are exact in float32."""
        terms = self.values.shape[-2]
        self.cuts, total, run = [0], 0, 0
        for start in range(0, terms, thresholds.SEGMENT):
            segment = (
                abs(self.values[..., start : start + thresholds.SEGMENT, :]).sum(axis=-2).astype(np.int64) * magnitude
            )
            total, run = total + segment, run + segment
            if np.max(run) > thresholds.FLOAT32_WHOLE:
                self.cuts.append(start)
                run = segment
        self.cuts.append(terms)
        self.bound = int(np.max(total))

    def rows_at_once(self, width: int, matrix: bool = True) -> int:
        """How many rows of this width to take from the left at a time."""
        row = width * self.dtype.itemsize
        if not matrix:
            return max(thresholds.TILE_BYTES // row, 1)
        return max(thresholds.MATRIX_BYTES // row, min(thresholds.MATRIX_ROWS, thresholds.LARGEST_TILE_BYTES // row), 1)

    def product(self, left: Array) -> Array:
        if len(self.cuts) == 2:
            return left @ self.values
        return _sum_of_runs(left, self.values, self.cuts)

    def partial_product(self, left: Array, rows: Array) -> Array:
        """The product with only some of the rows, which the cuts do not describe."""
        if len(self.cuts) == 2:
            return left @ rows
        return _sum_of_runs(left, rows, [*range(0, len(rows), thresholds.SEGMENT), len(rows)])


def _sum_of_runs(left: Array, right: Array, cuts: list[int]) -> Array:
    runs = ((left[..., start:stop] @ right[..., start:stop, :]).astype(np.int32) for start, stop in pairwise(cuts))
    total: Array = next(runs)
    for run in runs:
        total += run
    return total
