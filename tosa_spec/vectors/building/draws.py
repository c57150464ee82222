"""Numbers for vectors. They come from SHAKE-128 and exact arithmetic, so no library or processor can change them."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import Any, TypeAlias

import numpy as np

from tosa_spec.numerics import BOOL, INT4, Array, Type, convert
from tosa_spec.pseudocode import Shape


class Draw:
    """The random numbers of one vector."""

    def __init__(self, seed: int, name: str) -> None:
        self._key, self._calls = f"{seed} {name}", 0

    def integers(self, low: Any, high: Any, shape: Shape = ()) -> Array:
        """From `low` to `high` inclusive."""
        self._calls += 1
        stream = hashlib.shake_128(f"{self._key} {self._calls}".encode()).digest(8 * prod(shape))
        return np.asarray(low + (np.frombuffer(stream, "<i8").reshape(shape) & (2**63 - 1)) % (high - low + 1))

    def among(self, choices: Any, shape: Shape = ()) -> Array:
        return np.asarray(np.asarray(choices)[self.integers(0, len(choices) - 1, shape)])

    def order(self, shape: Shape) -> Array:
        """A permutation along the last dimension."""
        return self.integers(0, 2**62, shape).argsort(kind="stable")

    def floats(self, type: Type, low: int, high: int, shape: Shape) -> Array:
        """Positive numbers of `type`, with any significand, from 2**low to just below 2**high."""
        significand = self.integers(1 << type.normal_frac, (2 << type.normal_frac) - 1, shape)
        exponent = self.integers(low, high - 1, shape) - type.normal_frac
        return rounded(np.ldexp(significand.astype(np.float64), exponent.astype(np.int32)), type)

    def signed(self, values: Array) -> Array:
        return np.asarray(values * self.among((-1, 1), values.shape))


# Makes the elements of a tensor, as int64 or float64.
Fill: TypeAlias = Callable[[Draw, Type, Shape], Any]


def rounded(values: Any, type: Type) -> Array:
    """The nearest values of a float type, as float64."""
    return convert(np.asarray(values, np.float64), type).astype(np.float64)


def stepped(values: Any, type: Type, steps: int) -> Array:
    """The values of `type` that lie so many places further from zero."""
    bits = convert(np.asarray(values, np.float64), type).view(f"u{type.bytes}")
    with np.errstate(invalid="ignore"):
        return np.asarray((bits.astype(np.int64) + steps).astype(bits.dtype).view(type.dtype).astype(np.float64))


def lowest(type: Type) -> int:
    return -7 if type is INT4 else type.minimum


def exponents(type: Type) -> tuple[int, int]:
    """The powers of two between which a float type's normal numbers lie."""
    return int(np.frexp(type.normal_min)[1]) - 1, int(np.frexp(type.normal_max)[1])


@cache
def extremes(type: Type) -> Array:
    """The few values that every operator must get right, and that are tried in every pairing."""
    if type is BOOL:
        return np.array([0, 1])
    if not type.is_float:
        low, high, half = lowest(type), type.maximum, 1 << type.bits // 2
        return np.unique(
            [low, low + 1, low // 2, -half, -3, -2, -1, 0, 1, 2, 3, half - 1, high // 2 + 1, high - 1, high]
        )
    subnormal = type.normal_min / 2**type.normal_frac
    sizes = [0, subnormal, type.normal_min - subnormal, type.normal_min, 0.5, 1, 1 + 0.5**type.normal_frac, 3]
    sizes += [type.normal_max, np.inf] if type.has_infinity else [type.normal_max]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan])


@cache
def edges(type: Type) -> Array:
    """The extremes, with the values about each power of two and the ties between whole numbers."""
    if type is BOOL:
        return extremes(type)
    if not type.is_float:
        near = [sign * 2**bit + step for bit in range(type.bits) for step in (-1, 0, 1) for sign in (1, -1)]
        return np.unique([value for value in near if lowest(type) <= value <= type.maximum])
    whole = 2.0**type.normal_frac  # from here on there are no fractions
    centres = rounded([0.5, 1, 1.5, 2, 2.5, 3.5, whole - 0.5, whole, 2 * whole], type)
    around = np.concatenate([stepped(centres, type, steps) for steps in (-1, 0, 1)])
    return np.concatenate([extremes(type), around, -around])


def ones(draw: Draw, type: Type, shape: Shape) -> Array:
    return np.ones(shape, np.int64)


def tame(draw: Draw, type: Type, shape: Shape) -> Array:
    """Values of either sign that can be added and multiplied with no overflow."""
    if type.is_float:
        return draw.signed(draw.floats(type, -2, 2, shape))
    return draw.integers(max(lowest(type), -(2**15)), min(type.maximum, 2**15 - 1), shape)


def positive(draw: Draw, type: Type, shape: Shape) -> Array:
    return draw.floats(type, -2, 2, shape) if type.is_float else draw.integers(1, 100, shape)


def small(draw: Draw, type: Type, shape: Shape) -> Array:
    """Positive floats for a long sum, whose allowed error grows with its size."""
    return draw.floats(type, -6, -2, shape)


def spread(draw: Draw, type: Type, shape: Shape) -> Array:
    """Finite values of every magnitude."""
    if type.is_float:
        values = draw.signed(draw.floats(type, *exponents(type), shape))
        return np.where(np.isfinite(values), values, type.normal_max)
    shifts = draw.integers(0, type.bits - 1, shape) * draw.integers(0, 1, shape) * (type is not BOOL)
    return np.asarray(draw.integers(lowest(type), type.maximum, shape) >> shifts)


def mixed(draw: Draw, type: Type, shape: Shape) -> Array:
    """Extremes, NaN among them, in a third of the places, and values of every magnitude in the rest."""
    return np.where(draw.integers(0, 2, shape) == 0, draw.among(extremes(type), shape), spread(draw, type, shape))


def between(low: int, high: int) -> Fill:
    return lambda draw, type, shape: draw.integers(low, high, shape)


def one_of(*choices: float) -> Fill:
    return lambda draw, type, shape: draw.among(choices, shape)


def tuples(*columns: Any) -> Sequence[Array]:
    """Every way to take one value from each column."""
    return [each.ravel() for each in np.meshgrid(*columns, indexing="ij")]
