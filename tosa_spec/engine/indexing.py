"""The primitives that move elements, by position."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_spec.engine.integers import dtype_holding, extremes
from tosa_spec.engine.tensors import Deferred, Memo, Tensor
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.layouts import Layout
from tosa_spec.pseudocode.tensors import Dims, Shape, numbered_dims


def along(dim: Hashable, integers: Array) -> Tensor:
    return Tensor((dim,), integers.astype(dtype_holding(*extremes(integers))))


def filled(layout: Layout, value: float, type: Type) -> Tensor:
    return Tensor(layout.dims, np.full(layout.shape, value, type.dtype))


def reshaped(tensor: Tensor, shape: Shape) -> Tensor:
    return Tensor(tuple([f"new {dim}" for dim in numbered_dims(len(shape))]), tensor.data.reshape(shape), tensor.type)


def joined(tensors: Sequence[Tensor], along: Hashable) -> Tensor:
    dims = tensors[0].dims
    return Tensor(dims, np.concatenate([tensor.transpose(*dims).data for tensor in tensors], dims.index(along)))


def read_rows(values: Tensor, indices: Tensor) -> Tensor:
    batches, rows, channels = values.shape
    flat = indices.data + rows * np.arange(batches)[:, None]
    return Tensor((*indices.dims, values.dims[-1]), values.data.reshape(-1, channels).take(flat, 0))


def write_rows(values: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    data = values.data.copy()
    data[np.arange(len(data))[:, None], indices.data] = rows.data
    return Tensor(values.dims, data)


def repeated(tensor: Tensor, times: Mapping[Hashable, int]) -> Tensor:
    return Tensor(tensor.dims, np.tile(tensor.data, [times[dim] for dim in tensor.dims]))


def is_first(indices: Tensor) -> Tensor:
    batches, count = indices.shape
    values = int(indices.data.max()) + 1
    flat = (indices.data + values * np.arange(batches)[:, None]).ravel()
    position = np.tile(np.arange(count, dtype=dtype_holding(0, count)), batches)
    earliest = np.full(batches * values, count, position.dtype)
    np.minimum.at(earliest, flat, position)
    return Tensor(indices.dims, (earliest[flat] == position).reshape(indices.shape))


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
        return self.tensor.dtype

    @property
    def range(self) -> tuple[int, int]:
        return self.tensor.range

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
        return Tensor(self.dims, self[(slice(None),) * len(self.dims)], type)


def pick(tensor: Tensor, **at: Tensor) -> Picked:
    return Picked(tensor, at)
