"""Random calls, and how their results are compared."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tests.ops.oracle.formats import BITS, DTYPES, FLOATS, clamped, fits, identical, limits

ORACLES = {}


def oracle(*names):
    """Register `function(name, draw, types)` as the oracle of some operators."""

    def register(function):
        ORACLES.update(dict.fromkeys(names, function))
        return function

    return register


class Unpredictable(Exception):
    """An element breaks a REQUIRE. The arguments are the rule's name and, if it is not the output's, the position."""


def checked(value, type, rule="overflow"):
    if not fits(value, type):
        raise Unpredictable(rule)
    return value


class Near(NamedTuple):
    """A float64 that another order of terms or another libm may move, by some ulps of `scale`. A zero has any sign."""

    value: float
    scale: float = 0.0


@dataclass
class Case:
    inputs: list
    type: str
    shape: tuple
    element: Callable  # takes an output position and gives the exact value there, or a list with one for each output
    keywords: dict = field(default_factory=dict)

    def solve(self):
        """The values by position, and the first position at which each rule is broken."""
        values, broken = {}, {}
        for position in np.ndindex(*self.shape):
            try:
                values[position] = self.element(*position)
            except Unpredictable as reason:
                rule, where, *_ = *reason.args, position
                broken[rule] = min(where, broken.get(rule, where))
        return values, broken

    def accepts(self, found, expected):
        if self.type not in FLOATS:
            return found == expected
        nearest = FLOATS[self.type].nearest
        if not isinstance(expected, Near):
            return identical(found, nearest(expected))
        slack = expected.scale * 2.0**-46 if math.isfinite(expected.scale) else 0
        low, high = nearest(expected.value - slack), nearest(expected.value + slack)
        return low <= found <= high or identical(found, low) or identical(found, high)


class Draw(random.Random):
    """Wild cases are full of extreme values, and often break a REQUIRE. Tame ones seldom do."""

    def __init__(self, seed, wild):
        super().__init__(seed)
        self.wild = wild

    def flag(self):
        return self.random() < 0.5

    def shape(self, min_rank=0):
        rank = self.randint(min_rank, 6 if self.random() < 0.15 else 3)
        return self.sizes(rank, 2 if rank > 3 else 4)

    def sizes(self, count, largest=3):
        return tuple(self.randint(1, largest) for _ in range(count))

    def nan_mode(self):
        return self.choice(["PROPAGATE", "IGNORE"])

    def integer(self, type):
        low, high = limits(type)
        if self.wild and self.flag():
            return self.choice([low, low + 1, -1, 0, 1, high - 1, high])
        bits = BITS[type] if self.wild or BITS[type] <= 16 else BITS[type] - 6
        return self.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1)) >> self.choice([0, 0, self.randrange(bits)])

    def pattern(self, format):
        sign, top = self.getrandbits(1) << (format.bits - 1), format.largest_pattern
        if self.wild and self.random() < 0.3:
            # Zero, a subnormal, the largest number, infinity, a signalling NaN and a quiet one.
            return sign + min(self.choice([0, 1, top, top + 1, top + 2, 2**32]), 2 ** (format.bits - 1) - 1)
        if self.wild and self.random() < 0.2:
            return self.getrandbits(format.bits)
        exponent = format.bias + self.randint(-3, 3)
        return sign + (exponent << format.fraction_bits) + self.getrandbits(format.fraction_bits)

    def tensor(self, type, shape):
        count = range(math.prod(shape))
        if type in FLOATS:
            return FLOATS[type].array([self.pattern(FLOATS[type]) for _ in count]).reshape(shape)
        values = [self.flag() if type == "bool" else self.integer(type) for _ in count]
        return np.array(values, DTYPES[type]).reshape(shape)

    def between(self, low, high, type, shape):
        """Integers in a range, often at its ends. In a wild case a few lie just outside it."""
        choices = [low, high] * 8 + ([low - 1, high + 1] if self.wild else [])
        values = [self.choice(choices) if self.flag() else self.randint(low, high) for _ in range(math.prod(shape))]
        return np.array([clamped(value, *limits(type)) for value in values], DTYPES[type]).reshape(shape)

    def zero_point(self, type):
        return self.integer(type) if type == "int8" else self.choice([0.0, -0.0]) if type in FLOATS else 0


def larger(a, b, nan_mode):
    if a != a or b != b:
        return math.nan if nan_mode == "PROPAGATE" else b if a != a else a
    return max(a, b)


def smaller(a, b, nan_mode):
    return -larger(-a, -b, nan_mode)


def any_zero(value):
    """TOSA leaves open which of two zeros is the larger."""
    return Near(value) if isinstance(value, float) else value


def running_sum(terms, type):
    if type in FLOATS:
        return Near(sum(terms, 0.0), sum(map(abs, terms), 0.0))
    total = 0
    for term in terms:
        total = checked(total + term, type, "partial-sum-overflow")
    return total
