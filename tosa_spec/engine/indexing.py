"""Primitives that move elements and never change them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_spec.engine.elementwise.ranges import dtype_holding, extremes
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.tensors import Deferred, Dims, Layout, Memo, Shape, Tensor, named, numbered_dims

BACKWARD = slice(None, None, -1)


def along(dim: Hashable, integers: Array) -> Tensor:
    """Integers laid along one dimension."""
    return named((dim,), integers.astype(dtype_holding(*extremes(integers))))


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


def is_first(indices: Tensor) -> Tensor:
    """Whether each of some non-negative indices is the first with its value in its batch."""
    batches, count = indices.shape
    values = int(indices.data.max()) + 1
    flat = (indices.data + values * np.arange(batches)[:, None]).ravel()
    position = np.tile(np.arange(count, dtype=dtype_holding(0, count)), batches)
    earliest = np.full(batches * values, count, position.dtype)
    np.minimum.at(earliest, flat, position)
    return named(indices.dims, (earliest[flat] == position).reshape(indices.shape))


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
        sizes = zip(self.tensor.dims, self.tensor.shape, strict=True)
        return tuple(self.at[dim].shape[0] if dim in self.at else size for dim, size in sizes)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.tensor.dtype
        return dtype

    def __getitem__(self, block: Sequence[slice]) -> Array:
        near, chosen = list(block), {}
        for axis, dim in enumerate(self.tensor.dims):
            if dim in self.at:
                positions = self.at[dim].data[block[axis]]
                first, last = extremes(positions)
                near[axis], chosen[axis] = slice(first, last + 1), positions - first
        data: Array = self.tensor.data[tuple(near)]
        # Whichever shrinks the data most goes first, and of two equals the one that copies the shorter runs.
        for axis in sorted(chosen, key=lambda axis: (min(chosen[axis].size / data.shape[axis], 1), -axis)):
            data = data.take(chosen[axis], axis)
        return data

    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        return named(self.dims, self[(slice(None),) * self.tensor.ndim])


def pick(tensor: Tensor, **at: Tensor) -> Picked:
    """Read a tensor at the given positions of some dimensions, which take the names of the positions' dimensions."""
    return Picked(tensor, at)
