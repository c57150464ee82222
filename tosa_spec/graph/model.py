"""A graph as plain data, which readers produce and writers consume. Nothing here is checked."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tosa_spec.numerics import Array, Type


class _Lent:
    """`TensorInfo.data`. Whoever has given or taken the array can edit it in place."""

    def __get__(self, info: "TensorInfo | None", owner: type) -> Array | None:
        if info is None:
            return None  # the field's default
        info.private = False
        return info.held

    def __set__(self, info: "TensorInfo", data: Array | None) -> None:
        info.held, info.private = data, False


@dataclass
class TensorInfo:
    """A declared tensor. A shape value has type SHAPE and shape (length,).

    `held` is `data` for code that only reads it. The array is `private` while no user has it, and then runs need not
    look for edits to its elements.
    """

    type: Type
    shape: tuple[int, ...]  # -1 is a dynamic dimension
    # The values of the CONST or CONST_SHAPE that produces it, in type.dtype; flat if they do not fill the shape.
    data: _Lent = _Lent()

    if TYPE_CHECKING:
        held: Array | None = field(init=False)
        private: bool = field(init=False)

    def __copy__(self) -> "TensorInfo":
        return replace(self)  # which lends the array


@dataclass(slots=True)
class Node:
    """One call of an operator.

    Attribute values are plain: bool, int, float, a tuple of ints, str, bytes or Type. A choice is its name, and
    a sub-graph is its block's name. VARIABLE's `initial_value` is an array or None.
    """

    op: str  # in upper case: "CONV2D"
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any] = field(default_factory=dict)
    location: str | None = None

    @property
    def name(self) -> str:
        return self.outputs[0] if self.outputs else str(self.attributes.get("name", self.op))


@dataclass(slots=True)
class Block:
    """The main graph or a sub-graph. Tensor names are local to it, and nodes may be in any order."""

    tensors: dict[str, TensorInfo] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
