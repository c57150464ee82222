"""One use of an operator, told by how it differs from the plainest one that the declaration allows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tosa_spec.declaration import Operator, Row
from tosa_spec.declaration.table_rules import fixed_type
from tosa_spec.graph import Block, Node
from tosa_spec.numerics import Type
from tosa_spec.pseudocode import Layout, Shape
from tosa_spec.vectors.building.draws import Fill

# No two that could be confused are equal.
SIZES = {"N": 2, "ID": 3, "IH": 4, "IW": 5, "IC": 2, "OC": 3, "KD": 2, "KH": 2, "KW": 3, "BC": 1}
SIZES |= {"H": 2, "W": 4, "C": 3, "M": 2, "K": 5, "NC": 1}


@dataclass(frozen=True)
class Of:
    """An operand to be made up. What is left out follows from the declaration."""

    fill: Fill | None = None
    shape: Shape | None = None
    type: Type | None = None


@dataclass(frozen=True)
class Case:
    """`settings` holds sizes by dimension name, attributes, and operands: each its values, an Of, or a list of Of."""

    operator: Operator
    row: Row
    shape: Shape = (2, 3)  # of the tensors whose dimensions have no names
    settings: Mapping[str, Any] = field(default_factory=dict)
    fed: tuple[str, ...] = ()  # the operands that would be constants, and are to be inputs of the graph
    held: tuple[str, ...] = ("weight", "bias")  # the operands that are constants, though they need not be
    declared: Callable[[list[Layout]], list[Layout]] | None = None  # changes the outputs that the operator would have
    edit: Callable[[Block, Node], object] | None = None  # damages the finished node

    def but(self, **settings: Any) -> "Case":
        return replace(self, settings={**self.settings, **settings})

    def shaped(self, *shape: int) -> "Case":
        return replace(self, shape=shape)

    def typed(self, **types: Type) -> "Case":
        """With other values for some type variables, whether or not a row has them."""
        return replace(self, row=replace(self.row, types={**self.row.types, **types}))

    def on(self, *types: Type) -> "Case":
        """On the operator's first row that begins with these types."""
        rows = (row for row in self.operator.rows if tuple(row.types.values())[: len(types)] == types)
        return replace(self, row=next(rows))

    def giving(self, shape: Shape | None = None, type: Type | None = None) -> "Case":
        """With another shape or type declared for every output."""
        return replace(
            self, declared=lambda outs: [Layout(type or x.type, x.shape if shape is None else shape) for x in outs]
        )

    @property
    def type(self) -> Type:
        """The type of the data that the operator works on."""
        return next(type for name, type in self.row.types.items() if name != "index_t")

    def size(self, dim: str) -> int:
        return int(self.settings[dim] if dim in self.settings else SIZES[dim])

    def type_of(self, name: str) -> Type:
        """The declared type of an input or output."""
        argument = {**self.operator.inputs, **self.operator.outputs}[name]
        attributes = {name: attribute.default for name, attribute in self.operator.attributes.items()}
        return fixed_type(argument, attributes | dict(self.settings)) or self.row.types[str(argument.type)]

    def shape_of(self, name: str) -> Shape:
        argument = self.operator.inputs[name]
        if argument.dims:
            return tuple(map(self.size, argument.dims))
        return (1,) if argument.kind == "scalar" else self.shape


def plainest(operator: Operator) -> Case:
    """On the first row that needs no extension, if there is one."""
    return Case(operator, min(operator.rows, key=lambda row: "EXT" in row.needs_text))


def row_name(row: Row) -> str:
    """A row's types, with a run of one type given once: `int8`, `int8-int32`, `fp16-acc-fp32`."""
    types = [type for name, type in row.types.items() if name not in ("acc_t", "resize_t", "index_t")]
    names = [type.name for type, before in zip(types, [None, *types], strict=False) if type is not before]
    wider = row.types.get("acc_t", types[-1] if types else None)
    return "-".join([*names, "acc", wider.name] if wider and wider.is_float and wider is not types[-1] else names)
