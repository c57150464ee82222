"""Primitives that move elements and never change them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.tensor import Deferred, Dims, Memo, Shape, Tensor, named, numbered_dims


def positions(dim: Hashable, size: int) -> Tensor:
    """0, 1, 2… along a dimension."""
    return named((dim,), np.arange(size))


def filled(sizes: Mapping[Hashable, int], value: float, type: Type) -> Tensor:
    return named(tuple(sizes), np.full(tuple(sizes.values()), value, type.dtype))


def reshaped(tensor: Tensor, shape: Shape) -> Tensor:
    """The same elements in the same order, the last dimension varying fastest."""
    return named(numbered_dims(len(shape)), tensor.data.reshape(shape))


def renamed(tensor: Tensor, **names: str) -> Tensor:
    return named([names.get(str(dim), dim) for dim in tensor.dims], tensor.data)


def repeated(tensor: Tensor, times: Mapping[Hashable, int]) -> Tensor:
    """Whole copies of a tensor, laid end to end along each dimension."""
    return named(tensor.dims, np.tile(tensor.data, [times[dim] for dim in tensor.dims]))


def occurrences(indices: Tensor, along: Hashable) -> Tensor:
    """For each element, 1 if it is the first of its value along a dimension, and 2 if it repeats an earlier one."""
    axis = indices.dims.index(along)
    order = np.argsort(indices.data, axis, stable=True)
    ordered = np.take_along_axis(indices.data, order, axis).astype(np.int64)
    repeats = np.empty(indices.shape, np.int8)
    np.put_along_axis(repeats, order, 1 + (np.diff(ordered, axis=axis, prepend=-(1 << 40)) == 0), axis)
    return named(indices.dims, repeats)


@dataclass(slots=True)
class Picked(Deferred):
    """A tensor read at chosen positions, a block at a time."""

    tensor: Tensor
    at: Mapping[Any, Tensor]

    @property
    def dims(self) -> Dims:
        return tuple(self.at[dim].dims[0] if dim in self.at else dim for dim in self.tensor.dims)

    @property
    def shape(self) -> Shape:
        return tuple(self.at[dim].size if dim in self.at else size for dim, size in self.tensor.sizes.items())

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.tensor.dtype)

    def __getitem__(self, block: Sequence[slice]) -> Array:
        dims = self.tensor.dims
        chosen = {axis: self.at[dim].data[block[axis]] for axis, dim in enumerate(dims) if dim in self.at}
        near = [slice(chosen[axis].min(), chosen[axis].max() + 1) if axis in chosen else part for axis, part in enumerate(block)]
        data: Array = self.tensor.data[tuple(near)]
        # Whichever shrinks the data most goes first.
        for axis in sorted(chosen, key=lambda axis: chosen[axis].size / data.shape[axis]):
            data = data.take(chosen[axis] - near[axis].start, axis)
        return data

    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        return named(self.dims, self[(slice(None),) * self.tensor.ndim])


def pick(tensor: Tensor, **at: Tensor) -> Picked:
    """Read a tensor at the given positions of some dimensions, which take the names of the positions' dimensions."""
    return Picked(tensor, at)
