"""The range of an integer result, given the ranges of its operands.

Ranges choose the narrowest machine type in which a step is exact, and prove most REQUIREs without looking at data.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_spec.engine.integers import Range


def _corners(function: Callable[[int, int], int]) -> Callable[[Range, Range], Range]:
    """For a function that is monotonic in each operand when the other is held still."""

    def span(a: Range, b: Range) -> Range:
        results = function(a[0], b[0]), function(a[0], b[1]), function(a[1], b[0]), function(a[1], b[1])
        return min(results), max(results)

    return span


def _same_width(*operands: Range) -> Range:
    limit = 1 << max(max(~low, high, 0) for low, high in operands).bit_length()
    return -limit, limit - 1


def _bitwise_and(a: Range, b: Range) -> Range:
    masks = [high for low, high in (a, b) if low >= 0]
    return (0, min(masks)) if masks else _same_width(a, b)


def _quotient(a: Range, _: Range) -> Range:
    largest = max(-a[0], a[1])
    return -largest, largest


RANGE_OF: dict[Any, Callable[..., Range]] = {
    np.add: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    np.subtract: lambda a, b: (a[0] - b[1], a[1] - b[0]),
    np.multiply: _corners(operator.mul),
    np.floor_divide: _quotient,
    np.negative: lambda a: (-a[1], -a[0]),
    np.absolute: lambda a: (0, max(-a[0], a[1])),
    np.sign: lambda a: (-1, 1),
    np.left_shift: _corners(operator.lshift),
    np.right_shift: _corners(operator.rshift),
    np.bitwise_and: _bitwise_and,
    np.bitwise_or: _same_width,
    np.bitwise_xor: _same_width,
    np.invert: lambda a: (~a[1], ~a[0]),
    np.maximum: _corners(max),
    np.minimum: _corners(min),
    np.fmax: _corners(max),
    np.fmin: _corners(min),
}
