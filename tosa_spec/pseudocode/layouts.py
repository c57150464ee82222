"""What is known of a tensor without its data: its type and its shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

from tosa_spec.numerics import SHAPE, Type
from tosa_spec.pseudocode.rules import Rule, require, surely
from tosa_spec.pseudocode.target import Level
from tosa_spec.pseudocode.tensors import Shape

EMPTY_DIMENSION = Rule("REQUIRE", "dimension-below-one", "Every dimension of an argument is at least 1.")
TENSOR_SIZE = Rule("REQUIRE", "tensor-size", "A tensor takes fewer than 2**MAX_LOG2_SIZE bytes.")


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


def check_size(name: str, layout: Layout, level: Level) -> None:
    """A tensor has at least one element, and no more bytes than the level allows."""
    if layout.type is SHAPE:
        return
    sizes = [size for size in layout.shape if surely(size >= 1)]
    if len(sizes) < layout.rank and any(surely(size < 1) for size in layout.shape):
        require(False, EMPTY_DIMENSION, **{name: layout})
    elif (prod(sizes) * layout.type.bytes) >> level.MAX_LOG2_SIZE:
        require(False, TENSOR_SIZE, **{name: layout}, MAX_LOG2_SIZE=level.MAX_LOG2_SIZE)


def differ(a: Shape, b: Shape) -> bool:
    """Whether two shapes are known not to be equal."""
    return len(a) != len(b) or any(surely(x != y) for x, y in zip(a, b, strict=True))


def same_layouts(a: Sequence[Layout], b: Sequence[Layout]) -> bool:
    """Whether two lists of tensors agree in length, types and shapes."""
    return len(a) == len(b) and all(
        x.type is y.type and not differ(x.shape, y.shape) for x, y in zip(a, b, strict=True)
    )
