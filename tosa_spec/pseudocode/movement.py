"""Primitives that move elements and never change them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.tensors import Deferred, Dims, Layout, Memo, Shape, Tensor, named, numbered_dims

BACKWARD = slice(None, None, -1)


def positions(dim: Hashable, size: int) -> Tensor:
    """0, 1, 2… along a dimension."""
    return named((dim,), np.arange(size))


def span(start: int, size: int) -> slice:
    """So many positions from a start, with which to index a dimension."""
    return slice(start, start + size)


def filled(layout: Layout, value: float, type: Type) -> Tensor:
    """A tensor that has one value everywhere."""
    return named(layout.dims, np.full(layout.shape, value, type.dtype))


def reshaped(tensor: Tensor, shape: Shape) -> Tensor:
    """The same elements in the same order, the last dimension varying fastest."""
    return named([f"new {dim}" for dim in numbered_dims(len(shape))], tensor.data.reshape(shape))


def joined(tensors: Sequence[Tensor], along: Hashable) -> Tensor:
    """Tensors laid end to end along a dimension."""
    dims = tensors[0].dims
    return named(dims, np.concatenate([tensor.data for tensor in tensors], dims.index(along)))


def read_rows(values: Tensor, indices: Tensor) -> Tensor:
    """For each batch n and position w, the row values[n, indices[n, w]]."""
    batches, rows, channels = values.shape
    flat = indices.data + rows * np.arange(batches)[:, None]
    return named((*indices.dims, values.dims[-1]), values.data.reshape(-1, channels).take(flat, 0))


def write_rows(values: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    """A copy of `values` in which, for each batch n and position w, row indices[n, w] is rows[n, w]."""
    data = values.data.copy()
    data[np.arange(len(data))[:, None], indices.data] = rows.data
    return named(values.dims, data)


def repeated(tensor: Tensor, times: Mapping[Hashable, int]) -> Tensor:
    """Whole copies of a tensor, laid end to end along each dimension."""
    return named(tensor.dims, np.tile(tensor.data, [times[dim] for dim in tensor.dims]))


def is_first(indices: Tensor, along: Hashable) -> Tensor:
    """Whether each element is the first with its value along a dimension."""
    axis = indices.dims.index(along)
    order = np.argsort(indices.data, axis, stable=True)
    ordered = np.take_along_axis(indices.data, order, axis).astype(np.int64)
    first = np.empty(indices.shape, bool)
    np.put_along_axis(first, order, np.diff(ordered, axis=axis, prepend=-(1 << 40)) != 0, axis)
    return named(indices.dims, first)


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
        near = [
            slice(chosen[axis].min(), chosen[axis].max() + 1) if axis in chosen else part
            for axis, part in enumerate(block)
        ]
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
