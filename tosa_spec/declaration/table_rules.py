"""The rules that follow from an operator's tables of arguments and types, and so hold for every operator."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from tosa_spec.declaration.arguments import Argument, Attribute, Row
from tosa_spec.declaration.declaration import Declaration
from tosa_spec.declaration.unknown_sizes import UNKNOWN
from tosa_spec.numerics import TYPES, Type
from tosa_spec.pseudocode.layouts import EMPTY_DIMENSION, TENSOR_SIZE, Layout, differ
from tosa_spec.pseudocode.rules import Rule, error_if, level_check
from tosa_spec.pseudocode.state import SubGraph
from tosa_spec.pseudocode.target import PROFILES, Level, Target

OPERAND_COUNT = Rule("ERROR_IF", "operand-count", "The operator has as many inputs and outputs as it declares.")
ATTRIBUTE = Rule(
    "ERROR_IF", "attribute", "Each attribute is present, with a value and length that the operator defines."
)
TYPE_ROW = Rule("ERROR_IF", "type-row", "The types of the arguments are one of the operator's type rows.")
UNSUPPORTED = Rule("ERROR_IF", "unsupported", "The target has the profile or extension that the types and mode need.")
RANK = Rule("ERROR_IF", "rank", "Each argument has a rank that the operator allows for it.")
ONE_ELEMENT = Rule("ERROR_IF", "one-element", "A zero point, shift or padding value has shape [1].")
SHAPE_LENGTH = Rule("ERROR_IF", "shape-length", "A shape operand has as many entries as the operator reads.")
SHARED_DIMENSION = Rule("ERROR_IF", "shared-dimension", "A dimension that two inputs share has one size.")
NOT_CONSTANT = Rule(
    "ERROR_IF", "not-constant", "Without EXT-DYNAMIC, a compile-time constant comes straight from a constant."
)
OUTPUT_SHAPE = Rule("ERROR_IF", "output-shape", "An output is declared with the shape that the operator computes.")
MAX_RANK = Rule("LEVEL_CHECK", "max-rank", "The rank is at most MAX_RANK.")
MAX_LIST = Rule("LEVEL_CHECK", "max-list-size", "A list holds at most MAX_TENSOR_LIST_SIZE tensors.")


def table_rules(operator: Declaration) -> list[Rule]:
    """Those of the rules above that an operator's arguments give it a way to break."""
    inputs = list(operator.inputs.values())
    arguments = inputs + list(operator.outputs.values())
    tensors = [argument for argument in arguments if argument.kind != "shape"]
    dims = [dim for argument in inputs for dim in argument.dims or ()]
    applies = {
        OPERAND_COUNT: [argument.kind for argument in arguments] != ["list", "list"],
        ATTRIBUTE: any(not attribute.optional for attribute in operator.attributes.values()),
        TYPE_ROW: True,
        UNSUPPORTED: any(set(row.needs) != {frozenset([profile]) for profile in PROFILES} for row in operator.rows),
        RANK: any(argument.type for argument in tensors),
        ONE_ELEMENT: any(argument.kind == "scalar" for argument in inputs),
        SHAPE_LENGTH: any(argument.length for argument in inputs),
        SHARED_DIMENSION: len(set(dims)) < len(dims),
        NOT_CONSTANT: any(argument.constant for argument in inputs),
        OUTPUT_SHAPE: operator.shape is not None,
        EMPTY_DIMENSION: bool(tensors),
        TENSOR_SIZE: bool(tensors),
        MAX_RANK: bool(operator.rank_limited),
        MAX_LIST: any(argument.kind == "list" for argument in arguments),
    }
    return [rule for rule, applicable in applies.items() if applicable]


def check_attribute(name: str, attribute: Attribute, value: Any, target: Target) -> bool:
    """Whether the value is one that the operator's code can be given."""
    match attribute.kind:
        case "integers":
            usable = isinstance(value, tuple) and attribute.length in (None, len(value))
        case "choice":
            usable = value in attribute.choices
            needs = usable and attribute.choices[value]
            error_if(needs and needs not in target.features, UNSUPPORTED, **{name: value}, needs=needs)
        case "type":
            usable = isinstance(value, Type)
        case "graph":
            usable = isinstance(value, SubGraph)
        case _:
            usable = value is not None or attribute.default is None
    if not usable:
        error_if(True, ATTRIBUTE, **{name: "nothing" if value is None else value})
    elif attribute.since > target.version and value != attribute.default:
        error_if(True, UNSUPPORTED, **{name: value}, needs=f"TOSA {attribute.since}")
    return usable


def check_rank(name: str, argument: Argument, layout: Layout, level: Level, rank_limited: bool) -> bool:
    """Whether the operand has a shape that the operator's code can be given."""
    rank = len(layout.shape)
    if argument.kind == "scalar":
        usable, rule = not differ(layout.shape, (1,)), ONE_ELEMENT
    elif argument.kind == "shape":
        usable = rank == 1 and not differ(layout.shape, (argument.length or UNKNOWN,))
        rule = SHAPE_LENGTH if argument.length else TYPE_ROW
    elif argument.dims:
        usable, rule = rank == len(argument.dims), RANK
    else:
        usable, rule = rank >= argument.min_rank, RANK
        if rank > level.MAX_RANK and argument.type:
            level_check(not rank_limited, MAX_RANK, **{name: layout}, MAX_RANK=level.MAX_RANK)
            error_if(True, RANK, **{name: layout})
    if not usable:
        error_if(True, rule, **{name: layout})
    return usable


def check_shared_dimensions(layouts: Mapping[str, Layout]) -> None:
    first: dict[str, str] = {}
    for name, layout in layouts.items():
        for dim, size in zip(layout.dims, layout.shape, strict=True):
            other = first.setdefault(dim, name)
            if other != name and differ((size,), (layouts[other][dim],)):
                error_if(True, SHARED_DIMENSION, dimension=dim, **{other: layouts[other], name: layout})


def fixed_type(argument: Argument, attributes: Mapping[str, Any]) -> Type | None:
    """An argument's type, unless that is a type variable or may be any."""
    return argument.type(attributes) if callable(argument.type) else TYPES.get(argument.type or "")


def matching_rows(operator: Declaration, types: Mapping[str, Type], attributes: Mapping[str, Any]) -> Sequence[Row]:
    tied = [(name, attributes[name]) for name in operator.rows[0].attributes if name in attributes]
    return _matching_rows(operator, *types.items(), *tied)


@lru_cache(4096)
def _matching_rows(operator: Declaration, *given: tuple[str, Any]) -> Sequence[Row]:
    columns = [(row, {**row.types, **row.attributes}) for row in operator.rows]
    return [row for row, cells in columns if all(cells.get(name, value) == value for name, value in given)]


def check_types(
    operator: Declaration, operands: Sequence[tuple[str, Argument, Type]], attributes: Mapping[str, Any], target: Target
) -> tuple[dict[str, Type], Row | None, set[str]]:
    """The value of each type variable, the type row, and the names of the arguments whose types do not fit."""
    types = {a.binds: attributes[name] for name, a in operator.attributes.items() if a.binds and name in attributes}
    misfits = set()
    for name, argument, type in operands:
        if argument.type is None:
            expected = None if type.kind in ("shape", "foreign") else type
        else:
            expected = fixed_type(argument, attributes) or types.setdefault(str(argument.type), type)
        if expected is not type or type.kind == "foreign":
            misfits.add(name)
    rows = [] if misfits else matching_rows(operator, types, attributes)
    if not rows:
        tied = {*operator.rows[0].attributes, *(name for name, a in operator.attributes.items() if a.binds)}
        found = {name: type for name, _, type in operands} | {name: attributes[name] for name in tied & set(attributes)}
        found |= {
            name: [type for other, _, type in operands if other == name] for name, a, _ in operands if a.kind == "list"
        }
        error_if(True, TYPE_ROW, **found)
        return types, None, misfits
    if (since := max(operator.since, rows[0].since)) > target.version:
        error_if(True, UNSUPPORTED, **rows[0].types, needs=f"TOSA {since}")
    elif not rows[0].provided_by(target):
        error_if(True, UNSUPPORTED, **rows[0].types, needs=rows[0].needs_text)
    return dict(rows[0].types), rows[0], misfits
