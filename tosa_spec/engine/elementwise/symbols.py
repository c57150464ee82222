"""A stand-in for "any one element", which notes the arithmetic done on it.

An elementwise function is called once, on symbols. What comes out is a list of numpy calls, each in a type that
is wide enough to be exact, which can then be replayed on every block of the real tensors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tosa_spec.engine.elementwise.ranges import RANGE_OF
from tosa_spec.engine.integers import Range, dtype_holding, extremes

BOOL, FLOAT32, FLOAT64 = np.dtype(bool), np.dtype(np.float32), np.dtype(np.float64)

_PREDICATES = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal, np.isnan, np.isfinite}
_LOGICAL = {np.logical_and, np.logical_or, np.logical_xor, np.logical_not}
_BITWISE = {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert}
# These never round, so float32 operands need no widening.
_EXACT = {np.maximum, np.minimum, np.fmax, np.fmin, np.absolute, np.negative, np.floor, np.ceil, np.rint, *_PREDICATES}
SKIP_NAN = (np.fmax, np.fmin)
_NEUTRAL = {np.add: 0, np.subtract: 0, np.multiply: 1, np.right_shift: 0}


@dataclass(slots=True)
class Step:
    """`function(*operands, out=...)` makes `result`. A step with no result is a REQUIRE."""

    function: Callable[..., Any]
    operands: tuple[Any, ...]
    result: "Symbol | None"


class Symbol(NDArrayOperatorsMixin):
    __slots__ = ("casts", "dtype", "range", "slot", "steps")

    def __init__(self, steps: list[Step], slot: int, dtype: np.dtype[Any], range: Range | None) -> None:
        self.steps = steps
        self.slot = slot  # the index of the step that makes it; inputs count from -1 down
        self.dtype = dtype
        self.range = range  # None for a float
        self.casts: dict[np.dtype[Any], Symbol] = {}

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *operands: Any, out: Any = None) -> "Symbol":
        return self._apply(ufunc, operands)

    def __bool__(self) -> bool:
        raise TypeError("an elementwise function cannot branch on an element; use where()")

    def then(
        self, function: Callable[..., Any], operands: tuple[Any, ...], dtype: Any, range: Range | None
    ) -> "Symbol":
        result = Symbol(self.steps, len(self.steps), dtype, range)
        self.steps.append(Step(function, operands, result))
        return result

    def within(self, range: Range) -> "Symbol":
        """The same value, now known to lie in a narrower range."""
        return Symbol(self.steps, self.slot, self.dtype, range)

    def _apply(self, ufunc: np.ufunc, operands: tuple[Any, ...]) -> "Symbol":
        operands = tuple(map(simplified, operands))
        ranges = [range_of(operand) for operand in operands]
        if ufunc in _LOGICAL or (ufunc in _BITWISE and all(map(is_bool, operands))):
            return self.then(ufunc, operands, BOOL, (0, 1))
        if ufunc in _PREDICATES:
            return self.then(ufunc, in_common_dtype(operands, ranges)[1], BOOL, (0, 1))
        if None in ranges:
            dtype, operands = in_common_dtype(operands, ranges) if ufunc in _EXACT else in_dtype(FLOAT64, operands)
            if ufunc in SKIP_NAN:
                operands = tuple([x.then(quiet, (x,), dtype, None) if isinstance(x, Symbol) else x for x in operands])
            return self.then(ufunc, operands, dtype, None)
        if ufunc is np.power and ranges[0] == (2, 2):
            return self._apply(np.left_shift, (1, operands[1]))
        unchanged: bool = operands[0] is self and ufunc in _NEUTRAL and ranges[1] == (_NEUTRAL[ufunc],) * 2
        if unchanged:
            return self
        range = RANGE_OF[ufunc](*ranges)
        dtype, operands = in_common_dtype(operands, [*ranges, range])
        return self.then(ufunc, operands, dtype, range)


def simplified(operand: Any) -> Any:
    """A parameter that is the same for every channel is just a number."""
    if isinstance(operand, np.ndarray):
        low, high = extremes(operand)
        return low if low == high else operand
    return operand.item() if isinstance(operand, np.generic) else operand


def is_bool(operand: Any) -> bool:
    return isinstance(operand, bool) or (isinstance(operand, Symbol) and operand.dtype == BOOL)


def range_of(operand: Any) -> Range | None:
    if isinstance(operand, Symbol):
        return operand.range
    if isinstance(operand, int):
        return operand, operand
    if isinstance(operand, np.ndarray) and operand.dtype.kind in "bi":
        return extremes(operand)
    return None


def in_common_dtype(operands: tuple[Any, ...], ranges: list[Range | None]) -> tuple[np.dtype[Any], tuple[Any, ...]]:
    """Bring operands to one dtype that holds them all, and all of `ranges`, exactly."""
    known = [range for range in ranges if range is not None]
    if len(known) == len(ranges):
        return in_dtype(dtype_holding(min([low for low, _ in known]), max([high for _, high in known])), operands)
    narrow = all(x.dtype == FLOAT32 if isinstance(x, Symbol) else float(np.float32(x)) == x for x in operands)
    return in_dtype(FLOAT32 if narrow else FLOAT64, operands)


def in_dtype(dtype: np.dtype[Any], operands: tuple[Any, ...]) -> tuple[np.dtype[Any], tuple[Any, ...]]:
    return dtype, tuple([cast(operand, dtype) for operand in operands])


def cast(operand: Any, dtype: np.dtype[Any]) -> Any:
    if not isinstance(operand, Symbol):
        return np.asarray(operand, dtype)
    if operand.dtype == dtype:
        return operand
    if dtype not in operand.casts:
        operand.casts[dtype] = operand.then(copy, (operand,), dtype, operand.range)
    return operand.casts[dtype]


def quiet(values: Any, out: Any = None) -> Any:
    """Make signalling NaNs quiet, as any arithmetic does. fmax and fmin pass over only quiet ones."""
    return np.multiply(values, 1, out=out)


def copy(values: Any, out: Any) -> None:
    out[...] = values
