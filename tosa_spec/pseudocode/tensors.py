"""Tensors on named dimensions, and the exact numbers in which operators compute."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tosa_spec import lazy_xarray as xr
from tosa_spec.numerics import Array, Type

Tensor: TypeAlias = "xr.DataArray"
Shape: TypeAlias = tuple[int, ...]
Dims: TypeAlias = tuple[Hashable, ...]

# An integer of unlimited width, a float64 or a bool; or an array or a tensor of them.
Value: TypeAlias = Any

TYPE = "tosa_type"  # the attribute in which a tensor carries its type, which a dtype does not always tell


def named(dims: Sequence[Hashable], data: Array, type: Type | None = None) -> Tensor:
    """An array as a tensor with these dimensions."""
    variable = xr.Variable(dims, data, {TYPE: type.name} if type else {}, fastpath=True)
    return xr.DataArray(variable, {}, indexes={}, fastpath=True)


@cache
def numbered_dims(rank: int) -> tuple[str, ...]:
    return tuple(f"D{axis}" for axis in range(rank))


def numbered(data: Array, type: Type | None = None) -> Tensor:
    """An array as a tensor whose dimensions are D0, D1 and so on."""
    return named(numbered_dims(data.ndim), data, type)


def exact(value: Any) -> Value:
    """The same numbers as Python's own integers, which have no width, or as float64. Rank 0 gives a plain number."""
    if not hasattr(value, "__array__"):
        return np.float64(value) if isinstance(value, float) else value
    is_integer = value.dtype.kind in "iuO" or value.dtype.type.__name__ == "int4"
    numbers = np.asarray(value).astype(object if is_integer else bool if value.dtype == bool else np.float64)
    if numbers.ndim == 0:
        return numbers[()]
    if not hasattr(value, "dims"):
        return numbers
    # Labels along a dimension go, since xarray would pair elements by them and drop the rest.
    return xr.DataArray(value).copy(data=numbers).drop_attrs().drop_vars(value.dims, errors="ignore")


def element(dims: Sequence[Hashable], position: Sequence[Any]) -> dict[str, int]:
    return {str(dim): int(index) for dim, index in zip(dims, position, strict=False)}
