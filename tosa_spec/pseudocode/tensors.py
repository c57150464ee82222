"""Tensors on named dimensions, with and without their data."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from math import prod
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from tosa_spec.numerics import Array, Type

Tensor: TypeAlias = xr.Variable
Shape: TypeAlias = tuple[int, ...]
Dims: TypeAlias = tuple[Hashable, ...]

# What one node of a graph may keep from run to run: plans, and work that depends only on constants.
Memo: TypeAlias = dict[Any, Any]
# Under this key, a memo may have a function that says whether so many bytes derived from an array may be kept.
MAY_KEEP = "may keep"


def named(dims: Sequence[Hashable], data: Array) -> Tensor:
    return xr.Variable(dims, data, fastpath=True)


@cache
def numbered_dims(rank: int) -> tuple[str, ...]:
    return tuple(f"D{axis}" for axis in range(rank))


def numbered(data: Array) -> Tensor:
    """An array as a tensor whose dimensions are D0, D1 and so on."""
    return named(numbered_dims(data.ndim), data)


@dataclass(slots=True)
class Layout:
    """All that is known of a tensor without its data. Check functions receive these."""

    type: Type
    shape: Shape
    dims: tuple[str, ...] = field(default=(), compare=False)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __getitem__(self, dim: str) -> int:
        return self.shape[self.dims.index(dim)]

    def sizes(self, dims: str) -> Shape:
        return tuple([self[dim] for dim in dims.split()])

    def __repr__(self) -> str:
        return f"{self.type}{list(self.shape)}"


class Deferred(ABC):
    """A tensor that is described but not yet computed.

    Operators compute with unbounded integers and float64. Putting the work off until the output's type is known
    lets it be done a block at a time, so that the wide values of a whole tensor never exist at once.
    """

    @abstractmethod
    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        """Compute the elements, round each once to `type`, and keep them."""


def in_row_order(data: Array) -> Array:
    """The array itself if its elements lie in order, and otherwise a copy in which they do."""
    if data.size < 1 << 16 or data.flags.c_contiguous:
        return np.asarray(data, order="C")
    near = data.ndim
    while near and (abs(data.strides[near - 1]) >= 512 or data.shape[near - 1] == 1):
        near -= 1
    if prod(data.shape[:near]) < 128 or prod(data.shape[near:]) <= 32:
        return np.asarray(data, order="C")
    # Neighbours in the last dimensions come from distant places, of which the cache holds only a few at a time.
    copy = np.empty(data.shape, data.dtype)
    for block in blocks(data.shape[near:], 32):
        columns: Any = (..., *block)
        copy[columns] = data[columns]
    return copy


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
