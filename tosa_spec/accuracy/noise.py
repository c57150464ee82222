"""Rounding noise: how far a compliant implementation really strays, where the rules say how far it may at worst."""

from dataclasses import dataclass
from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np

from tosa_spec.accuracy.intervals import Floats
from tosa_spec.numerics import Array
from tosa_spec.text import figure

# How many times the noise the errors of an output may be: together, and in any one element.
RMS_LIMIT, ELEMENT_LIMIT = 2, 12


class Noise(NamedTuple):
    """Of one element of one operator's result."""

    random: Floats  # the standard deviation of an error that differs from element to element
    drift: Floats = None  # the size of one that all elements may share


@dataclass(frozen=True)
class Distance:
    """The errors of an output, in units of rounding noise."""

    rms: float
    largest: float
    count: int

    @classmethod
    def of(cls, ratios: Array) -> "Distance":
        """From each element's error over its noise, which is infinite where rounding could change nothing."""
        finite = ratios[np.isfinite(ratios)]
        return cls(rms(finite), float(ratios.max(initial=0)), finite.size)

    @property
    def rms_limit(self) -> float:
        """A few elements do not average out."""
        return RMS_LIMIT * (1 + 2 / sqrt(max(self.count, 1)))

    @property
    def within_limits(self) -> bool:
        return self.rms <= self.rms_limit and self.largest <= ELEMENT_LIMIT

    def __str__(self) -> str:
        together = f"the error is {figure(self.rms)} times the rounding noise (limit {self.rms_limit:.2g})"
        if isfinite(self.largest):
            return f"{together}, and {figure(self.largest)} times in the worst element (limit {ELEMENT_LIMIT})"
        return f"{together}, and " * bool(self.rms) + "an element has a value that no simulated rounding gives"


def rms(values: Array) -> float:
    return sqrt(np.square(values, dtype=np.float64).sum() / max(values.size, 1))


def typical(magnitudes: Array) -> float:
    """The median of those that are finite and not 0, from a sample."""
    sample = magnitudes.ravel()[:: magnitudes.size // 4096 | 1]
    sample = sample[np.isfinite(sample) & (sample != 0)]
    return float(np.median(sample)) if sample.size else 0.0
