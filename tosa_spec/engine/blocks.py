"""Cut a tensor into blocks that fit the processor's cache."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.numerics import Array
from tosa_spec.pseudocode import Shape


def block_shape(shape: Sequence[int], budget: int) -> Shape:
    """The shape of a block of about `budget` consecutive elements."""
    block = []
    for size in reversed(shape):
        pieces = -(-size // max(budget, 1))
        block.append(-(-size // pieces))
        budget //= size
    return tuple(reversed(block))


def blocks(shape: Sequence[int], budget: int) -> Iterator[tuple[slice, ...]]:
    """Cut a shape into blocks, in the order of its elements."""
    steps = zip(shape, block_shape(shape, budget), strict=True)
    return product(*([slice(at, min(at + step, size)) for at in range(0, size, step)] for size, step in steps))


def in_row_order(data: Array) -> Array:
    """The array itself if its elements lie in order, and otherwise a copy in which they do."""
    if data.size < thresholds.LARGE_COPY or data.flags.c_contiguous:
        return np.asarray(data, order="C")
    near = data.ndim
    while near and (abs(data.strides[near - 1]) >= thresholds.FAR_BYTES or data.shape[near - 1] == 1):
        near -= 1
    if prod(data.shape[:near]) < 4 * thresholds.COLUMNS or prod(data.shape[near:]) <= thresholds.COLUMNS:
        return np.asarray(data, order="C")
    # Neighbours in the last dimensions come from distant places, of which the cache holds only a few at a time.
    copy = np.empty(data.shape, data.dtype)
    for block in blocks(data.shape[near:], thresholds.COLUMNS):
        columns: Any = (..., *block)
        copy[columns] = data[columns]
    return copy
