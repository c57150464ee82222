"""The size of a dynamic dimension, before an input has settled it."""

from typing import Any, NoReturn

from tosa_spec.pseudocode.rules import ChecksStopped
from tosa_spec.pseudocode.tensors import Shape


class _Unknown:
    """Arithmetic on it gives itself, and a check whose outcome would depend on it stops with no finding."""

    def _same(self, other: object = None) -> Any:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = __and__ = _same
    __neg__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _same
    __hash__ = object.__hash__

    def __bool__(self) -> NoReturn:
        raise ChecksStopped

    def __repr__(self) -> str:
        return "?"


UNKNOWN: Any = _Unknown()


def open_dimensions(shape: Shape) -> Shape:
    """A declared shape, with each -1 standing for a size yet to be learnt."""
    return tuple([UNKNOWN if size is UNKNOWN or size == -1 else size for size in shape])


def settled(declared: Shape, found: Shape) -> Shape:
    """The declared shape, with its unknown sizes taken from one of the same rank."""
    if len(declared) != len(found):
        return declared
    return tuple([other if size is UNKNOWN else size for size, other in zip(declared, found, strict=True)])
