"""Primitives that move elements and never change them."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from tosa_spec import lazy_xarray as xr
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.layouts import Layout
from tosa_spec.pseudocode.tensors import Shape, Tensor, named

BACKWARD = slice(None, None, -1)


def along(dim: Hashable, integers: Array) -> Tensor:
    """Positions laid along one dimension."""
    return named([dim], integers.astype(int))


def index(dim: Hashable, size: int) -> Tensor:
    """The positions along a dimension: 0, 1, 2 and so on. A formula in these is a loop over them."""
    return along(dim, np.arange(size))


def span(start: int, size: int) -> slice:
    """So many positions from a start, with which to index a dimension."""
    return slice(start, start + size)


def pick(tensor: Tensor, **at: Tensor) -> Tensor:
    """Read a tensor at the given positions of some dimensions, which take the names of the positions' dimensions."""
    return tensor.isel({dim: positions.astype(int) for dim, positions in at.items()})


def filled(layout: Layout, value: float, type: Type) -> Tensor:
    """A tensor that has one value everywhere."""
    return named(layout.dims, np.full(layout.shape, value, type.dtype), type)


def reshaped(tensor: Tensor, shape: Shape) -> Tensor:
    """The same elements in the same order, the last dimension varying fastest."""
    return named([f"new D{axis}" for axis in range(len(shape))], tensor.data.reshape(shape))


def joined(tensors: Sequence[Tensor], along: Hashable) -> Tensor:
    """Tensors laid end to end along a dimension."""
    return xr.concat(tensors, along)


def repeated(tensor: Tensor, times: Mapping[Hashable, int]) -> Tensor:
    """Whole copies of a tensor, laid end to end along each dimension."""
    return tensor.isel({dim: index(dim, size * times[dim]) % size for dim, size in tensor.sizes.items()})


def read_rows(values: Tensor, indices: Tensor) -> Tensor:
    """For each batch n and position w, the row values[n, indices[n, w]]."""
    return pick(values, N=index("N", values.sizes["N"]), K=indices)


def write_rows(values: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    """A copy of `values` in which, for each batch n and position w, row indices[n, w] is rows[n, w]."""
    written = values.copy()
    written[{"N": index("N", values.sizes["N"]), "K": indices.astype(int)}] = rows
    return written


def first(condition: Tensor, along: Hashable) -> Tensor:
    """The position along a dimension at which a condition first holds."""
    return condition.reduce(np.argmax, [along])


def is_first(indices: Tensor) -> Tensor:
    """Whether each index is the first with its value in its batch."""

    def in_batch(row: Array) -> Array:
        earliest: dict[int, int] = {}
        return np.array([earliest.setdefault(value, at) == at for at, value in enumerate(row)])

    firsts: Tensor = xr.apply_ufunc(
        in_batch, indices, input_core_dims=[["W"]], output_core_dims=[["W"]], vectorize=True
    )
    return firsts
