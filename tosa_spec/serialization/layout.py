"""How a .tosa file is laid out. The operators' part follows from their declarations.

The binary form and JSON spell the same *document*: nested dicts with the keys of the tables below. In a document
an enumeration is its number, and every scalar is present, with its default if the file leaves it out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from tosa_spec.declaration import Trait
from tosa_spec.declaration.arguments import FLAG, Attribute
from tosa_spec.ops import OPERATORS
from tosa_spec.serialization.opcodes import OPCODES, attribute_table_name

Document: TypeAlias = dict[str, Any]
Kind: TypeAlias = "Scalar | Vector | Table | Union | Plain"


@dataclass(frozen=True, eq=False)
class Scalar:
    format: str  # as in the struct module
    default: int = 0
    names: tuple[str, ...] = ()  # of an enumeration's values, from 0


@dataclass(frozen=True, eq=False)
class Plain:
    name: str


@dataclass(frozen=True, eq=False)
class Vector:
    element: "Table | Plain"


@dataclass(frozen=True, eq=False)
class Table:
    fields: Mapping[str, Kind]  # in the order of their slots

    @cached_property
    def defaults(self) -> Document:
        return {name: kind.default for name, kind in self.fields.items() if isinstance(kind, Scalar)}


@dataclass(frozen=True, eq=False)
class Union:
    """One of several tables, chosen by the number in the field `<name>_type`."""

    tables: Mapping[int, Table]

    def table(self, number: int) -> Table:
        return self.tables.get(number, EMPTY)


TEXT = Plain("text")
BYTES = Plain("a list of bytes")
INTEGERS = Plain("a list of 32-bit integers")
SKIPPED = Plain("anything")
BOOLEAN = Scalar("?", default=False)
EMPTY = Table({})

IDENTIFIER = b"TOSA"

TYPE_NAMES = ("UNKNOWN", "BOOL", "INT4", "INT8", "INT16", "INT32", "INT48", "FP32", "FP16", "BF16", "SHAPE", "FP8E4M3",
              "FP8E5M2")  # fmt: skip

# What drafts of TOSA 1.1 add, so that a message can call it by its name.
LATER_TYPES = ("FP6E2M3", "FP6E3M2", "FP4E2M1", "FP8UE8M0", "INT64", "MXINT8")
LATER_FLAGS = {"CAST": {"input_unsigned": FLAG}}

ELEMENT_TYPE = Scalar("I", names=TYPE_NAMES + LATER_TYPES)
_BY_OPCODE = {number: name for name, number in OPCODES.items()}
OPCODE = Scalar("I", names=tuple(_BY_OPCODE.get(number, f"opcode {number}") for number in range(max(_BY_OPCODE) + 1)))

# The attributes that a file keeps with the operator. Those of constants and variables are kept with a tensor.
STORED_ATTRIBUTES: dict[str, dict[str, Attribute]] = {
    name: {} if operator.has(Trait.CONSTANT | Trait.HAS_STATE) else dict(operator.attributes)
    for name, operator in OPERATORS.items()
}

_FIELDS: dict[str, Kind] = {
    "flag": BOOLEAN,
    "integer": Scalar("i"),
    "integers": INTEGERS,
    "type": ELEMENT_TYPE,
    "element": BYTES,
    "bytes": BYTES,
    "text": TEXT,
    "graph": TEXT,
}


def _field(attribute: Attribute) -> Kind:
    if attribute.kind == "choice":
        # Files know NEAREST_NEIGHBOR as NEAREST.
        return Scalar("I", names=("UNKNOWN", *(name.removesuffix("_NEIGHBOR") for name in attribute.choices)))
    return _FIELDS[attribute.kind]


def _attribute_table(op: str) -> Table:
    attributes = STORED_ATTRIBUTES[op] | LATER_FLAGS.get(op, {})
    return Table({name: _field(attribute) for name, attribute in attributes.items()})


ATTRIBUTE_TYPE = Scalar("B", names=("NONE", *map(attribute_table_name, OPCODE.names[1:])))

OPERATOR = Table(
    {
        "op": OPCODE,
        "attribute_type": ATTRIBUTE_TYPE,
        "attribute": Union({OPCODES[op]: _attribute_table(op) for op in OPERATORS}),
        "inputs": Vector(TEXT),
        "outputs": Vector(TEXT),
        "location": Table({"text": TEXT}),
    }
)
TENSOR = Table(
    {
        "name": TEXT,
        "shape": INTEGERS,
        "type": ELEMENT_TYPE,
        "data": BYTES,
        "variable": BOOLEAN,
        "is_unranked": BOOLEAN,
        "variable_name": TEXT,
        # Where the data lie in the file, if they are outside the flatbuffer.
        "offset": Scalar("Q"),
        "size": Scalar("Q"),
        # Block scaling, which TOSA 1.0 lacks.
        "scale_type": ELEMENT_TYPE,
        **dict.fromkeys(("scale_data", "block_shape", "scale_offset", "scale_size"), SKIPPED),
    }
)
SHAPE_VALUE = Table({"name": TEXT, "rank": Scalar("I"), "data": BYTES})
BLOCK = Table(
    {
        "name": TEXT,
        "operators": Vector(OPERATOR),
        "tensors": Vector(TENSOR),
        "inputs": Vector(TEXT),
        "outputs": Vector(TEXT),
        "shapes": Vector(SHAPE_VALUE),
    }
)
VERSION = Table({**dict.fromkeys(("_major", "_minor", "_patch"), Scalar("i", -1)), "_draft": Scalar("?", default=True)})
GRAPH = Table(
    {
        "version": VERSION,
        "regions": Vector(Table({"name": TEXT, "blocks": Vector(BLOCK)})),
        # These say which release of Arm's library wrote the file, and which can read it.
        "software_version": SKIPPED,
        "compatibility": SKIPPED,
    }
)
# The other tables differ between major versions, so the version is read on its own first.
HEADER = Table(dict.fromkeys(GRAPH.fields, SKIPPED) | {"version": VERSION})
