"""The words in which an operator declares its arguments and type rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tosa_spec.numerics import TYPES, Type
from tosa_spec.pseudocode.target import Target

REQUIRED: Any = object()


@dataclass(frozen=True)
class Argument:
    """An input or output. `kind` says what the operator's code receives."""

    kind: Literal["tensor", "scalar", "shape", "list"]
    # A type variable such as "in_t", a type's name, a function of the attributes, or None for any type.
    type: str | Callable[[Mapping[str, Any]], Type] | None
    dims: tuple[str, ...] | None = None  # None where any rank from min_rank up will do
    min_rank: int = 0
    constant: bool = False  # a compile-time constant, unless EXT-DYNAMIC is on
    length: int | None = None  # of a shape operand, where that is fixed
    default: Any = REQUIRED  # for direct calls and the builder
    unsigned_if: str | None = None  # the flag under which its bits are read as unsigned


def tensor(
    type: Any, dims: str | None = None, *, min_rank: int = 0, constant: bool = False, unsigned_if: str | None = None
) -> Argument:
    """A tensor. Dimensions that are not named here are called D0, D1 and so on."""
    return Argument("tensor", type, tuple(dims.split()) if dims else None, min_rank, constant, unsigned_if=unsigned_if)


def scalar(type: str, *, unsigned_if: str | None = None) -> Argument:
    """A compile-time constant of shape [1], such as a zero point. The code receives its one number."""
    return Argument("scalar", type, constant=True, default=0, unsigned_if=unsigned_if)


def shape_operand(length: int | None = None, *, default: Any = REQUIRED) -> Argument:
    """A compile-time constant of type shape_t. The code receives a tuple of integers."""
    return Argument("shape", "shape", constant=True, length=length, default=default)


def tensor_list(type: str | None = None, *, min_rank: int = 0) -> Argument:
    return Argument("list", type, min_rank=min_rank)


@dataclass(frozen=True)
class Attribute:
    """An attribute. Operators declare theirs in the order of the fields in a .tosa file."""

    # "element" is one number of the first input's type; "graph" is a sub-graph; "data" is a tensor's contents.
    kind: Literal["flag", "integer", "integers", "choice", "type", "element", "text", "bytes", "graph", "data"]
    default: Any = REQUIRED
    length: int | None = None
    # In the order of their numbers, which start at 1. Each maps to the extension that it needs, if any.
    choices: Mapping[str, str | None] = field(default_factory=dict)
    binds: str | None = None  # the type variable that a "type" attribute gives
    since: str = "1.0"  # the version of TOSA that added it. Before that, it can only have its default.
    optional: bool = False  # a graph may leave it out. Any other default is only for direct calls and the builder.


def integers(length: int | None = None, *, default: int | None = None) -> Attribute:
    return Attribute("integers", REQUIRED if default is None or length is None else (default,) * length, length)


def choice(*, default: str = REQUIRED, **choices: str | None) -> Attribute:
    return Attribute("choice", default, choices=choices)


FLAG = Attribute("flag", default=False)
LOCAL_BOUND = Attribute("flag", default=False, optional=True)
AXIS = Attribute("integer")
ELEMENT = Attribute("element")
TEXT = Attribute("text")
GRAPH = Attribute("graph")
NAN_MODE = choice(PROPAGATE=None, IGNORE=None, default="PROPAGATE")
ACC_TYPE = Attribute("type", default=None, binds="acc_t")  # left out of a call, the first row that fits decides


@dataclass(frozen=True, eq=False)
class Row:
    """One supported combination of types."""

    types: Mapping[str, Type]
    needs: tuple[frozenset[str], ...]  # any one of these sets of profiles and extensions provides the row
    attributes: Mapping[str, str]  # attribute values that the row is tied to
    since: str  # the version of TOSA that added it

    def provided_by(self, target: Target) -> bool:
        return self.since <= target.version and any(features <= target.features for features in self.needs)

    @property
    def needs_text(self) -> str:
        return " or ".join(" and ".join(sorted(features, reverse=True)) for features in self.needs)


def rows(table: str, *, since: str = "1.0") -> tuple[Row, ...]:
    """Read type rows from a table whose last column is the profile or extension: `A|B` is either, `A+B` both.

    A column whose name does not end in `_t` is an attribute, in which `-` admits any value.
    """
    header, *lines = (line.split() for line in table.strip().splitlines())
    found = []
    for *cells, needs in lines:
        columns = dict(zip(header[:-1], cells, strict=True))
        types = {name: TYPES[cell] for name, cell in columns.items() if name.endswith("_t")}
        attributes = {name: cell for name, cell in columns.items() if name not in types and cell != "-"}
        found.append(Row(types, tuple(frozenset(way.split("+")) for way in needs.split("|")), attributes, since))
    return tuple(found)
