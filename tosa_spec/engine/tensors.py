"""What stands for a tensor in the engine: an array with names, or the description of one that is yet to be computed."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from tosa_spec.engine.blocks import in_row_order
from tosa_spec.numerics import SHAPE, Array, Type, convert, type_of
from tosa_spec.pseudocode.tensors import Dims, Shape, numbered_dims

# What one node of a graph may keep from run to run: plans, and work that depends only on constants.
Memo: TypeAlias = dict[Any, Any]
# Under this key, a memo may have the Keeper of its graph's weights.
KEEPER = "keeper"


class Keeper(Protocol):
    weights: dict[Hashable, Any]

    def keep(self, key: Hashable, weights: Any, size: int, source: Array) -> None:
        """Put weights in `weights`, but only if `source` stays alive and unchanged for as long as they are there."""


class Deferred(ABC):
    """Putting the work off until the output's type is known lets it be done a block at a time.

    So the unbounded integers and the float64 values of a whole tensor never exist at once.
    """

    @abstractmethod
    def store(self, type: Type, memo: Memo | None = None) -> "Tensor":
        """Compute the elements, round each once to `type`, and keep them."""


@dataclass(slots=True, eq=False)
class Tensor:
    """As much of a DataArray as the operators use."""

    dims: Dims
    data: Array
    type: Type | None = None  # None for an intermediate value

    @property
    def shape(self) -> Shape:
        return self.data.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def sizes(self) -> dict[Hashable, int]:
        return dict(zip(self.dims, self.data.shape, strict=True))

    @property
    def range(self) -> tuple[int, int]:
        """What an integer tensor can hold."""
        type = self.type or type_of(self.data.dtype) or SHAPE
        return type.minimum, type.maximum

    def isel(self, spans: Mapping[Hashable, slice]) -> "Tensor":
        return Tensor(self.dims, self.data[tuple([spans.get(dim, slice(None)) for dim in self.dims])], self.type)

    def __setitem__(self, spans: Mapping[Hashable, slice], values: "Tensor") -> None:
        self.isel(spans).data[...] = values.transpose(*self.dims).data

    def rename(self, **names: Hashable) -> "Tensor":
        return Tensor(tuple([names.get(str(dim), dim) for dim in self.dims]), self.data, self.type)

    def transpose(self, *dims: Hashable) -> "Tensor":
        return (
            self if dims == self.dims else Tensor(dims, self.data.transpose([*map(self.dims.index, dims)]), self.type)
        )


def numbered(data: Array, type: Type | None = None) -> Tensor:
    return Tensor(numbered_dims(data.ndim), data, type)


def stored(result: Tensor | Deferred, type: Type, memo: Memo | None = None) -> Tensor:
    if isinstance(result, Tensor):
        return Tensor(result.dims, in_row_order(convert(np.asarray(result.data), type)), type)
    return result.store(type, memo)
