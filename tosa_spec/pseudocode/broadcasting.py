"""How a function of single elements applies to whole tensors."""

from collections.abc import Callable, Hashable, Mapping
from functools import wraps
from typing import Any

from tosa_spec.pseudocode.tensors import Tensor, Value, exact


def elementwise(function: Callable[..., Value]) -> Callable[..., Value]:
    """Write a function for one element; call it with numbers, arrays or tensors.

    Its numbers are made exact. xarray pairs the dimensions of tensors by name, and repeats a tensor along one that it
    lacks.
    """

    @wraps(function)
    def on_every_element(*arguments: Any, **keywords: Any) -> Value:
        sizes: dict[Hashable, int] = {}
        for value in (*arguments, *keywords.values()):
            sizes |= {dim: max(size, sizes.get(dim, 1)) for dim, size in getattr(value, "sizes", {}).items()}
        return function(
            *[stretched(exact(value), sizes) for value in arguments],
            **{name: stretched(exact(value), sizes) for name, value in keywords.items()},
        )

    return on_every_element


def stretched(value: Value, sizes: Mapping[Hashable, int]) -> Value:
    """Along a dimension of size 1, every position reads the tensor's one element."""
    if not hasattr(value, "dims"):
        return value
    positions = {dim: [0] * sizes[dim] for dim, size in value.sizes.items() if size == 1}
    return value.isel(positions).transpose(*[dim for dim in sizes if dim in value.dims])


def by_channel(values: Tensor, input: Tensor) -> Value:
    """For each element of the input, the value for its channel, which is its last dimension; or the only value."""
    return values.rename({values.dims[0]: input.dims[-1]}) if values.size > 1 else values.item()
