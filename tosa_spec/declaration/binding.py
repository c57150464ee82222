"""Turn the arguments of a Python call into typed operands and attributes.

An array of a TOSA type has that type. Lists, plain numbers, and int64, float64 and unsigned arrays have none, and take
theirs from the type row that the other arguments choose.
"""

import operator as python
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_spec.declaration.arguments import REQUIRED, Argument, Attribute
from tosa_spec.declaration.checked_call import Operand
from tosa_spec.declaration.declaration import Declaration
from tosa_spec.declaration.table_rules import fixed_type, matching_rows
from tosa_spec.numerics import BOOL, FP32, INT8, INT16, INT32, INT48, SHAPE, TYPES, Type, as_type, exactly, type_of
from tosa_spec.pseudocode.layouts import Layout
from tosa_spec.pseudocode.tensors import TYPE
from tosa_spec.refusal import Refusal


@dataclass(slots=True)
class Bound:
    inputs: list[Operand]
    outputs: list[Layout | Type] | None
    attributes: dict[str, Any]
    given: list[tuple[str, Argument, Any]]  # what was passed for each of `inputs`


def bind(operator: Declaration, positional: Sequence[Any], keywords: Mapping[str, Any]) -> Bound:
    """Besides inputs and attributes, a call may give type variables (`out_t="int8"`) and `outputs=[(type, shape)]`."""
    passed = _by_name(operator, positional, keywords)
    stated = {name: as_type(passed[name]) for name in operator.rows[0].types if passed.get(name) is not None}
    attributes = {name: _attribute(operator, name, a, passed[name]) for name, a in operator.attributes.items()}
    stated |= {a.binds: attributes[name] for name, a in operator.attributes.items() if a.binds and attributes[name]}
    given = [
        (name, argument, value)
        for name, argument in operator.inputs.items()
        for value in (passed[name] if argument.kind == "list" else [passed[name]])
    ]
    declared: list[Layout | Type] = [Layout(as_type(type), tuple(shape)) for type, shape in passed.get("outputs") or ()]
    # A tensor's contents given as an attribute have the operator's one type variable, and choose it as an input would.
    contents = {name: attributes[name] for name, a in operator.attributes.items() if a.kind == "data"}
    contents = {name: value for name, value in contents.items() if value is not None}
    content = Argument("tensor", next(iter(operator.rows[0].types), "shape"))
    types = _choose_types(operator, given + [(name, content, x) for name, x in contents.items()], stated, attributes)

    def operand(name: str, argument: Argument, value: Any) -> Operand:
        wanted = fixed_type(argument, attributes) or types.get(str(argument.type))
        forced = argument.type in stated or argument.kind in ("scalar", "shape")
        return _operand(f"{operator.owner}: {name}", argument, value, wanted, forced, attributes)

    inputs = [operand(*each) for each in given]
    for name, attribute in operator.attributes.items():
        if attribute.binds and attributes[name] is None:
            attributes[name] = types[attribute.binds]
        elif attribute.kind == "element":
            attributes[name] = exactly(
                attributes[name], inputs[0].type, f"{operator.owner}: {name}", rounding=True
            ).item()
        elif name in contents:
            attributes[name] = np.array(operand(name, content, contents[name]).data)  # a copy, since it is kept
    if "outputs" in passed:
        return Bound(inputs, declared, attributes, given)
    if any(argument.kind == "list" for argument in operator.outputs.values()):
        return Bound(inputs, None, attributes, given)
    declared = [fixed_type(a, attributes) or types[str(a.type)] for a in operator.outputs.values()]
    return Bound(inputs, declared, attributes, given)


def _by_name(operator: Declaration, positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    declared: dict[str, Argument | Attribute] = {**operator.inputs, **operator.attributes}
    names = list(operator.inputs or operator.attributes)
    passed = dict(zip(names, positional, strict=False))
    if len(positional) > len(names):
        raise TypeError(f"{operator.owner}() takes at most {len(names)} positional arguments: {', '.join(names)}")
    for name in keywords:
        if name in passed:
            raise TypeError(f"{operator.owner}() got {name!r} twice")
        if name not in declared and name not in operator.rows[0].types and name != "outputs":
            raise TypeError(f"{operator.owner}() has no argument {name!r}; it takes {', '.join(declared)}")
    passed = {name: each.default for name, each in declared.items()} | passed | dict(keywords)
    if missing := [name for name in (*declared, *operator.stated) if passed.get(name, REQUIRED) is REQUIRED]:
        raise TypeError(f"{operator.owner}() needs {', '.join(missing)}")
    return passed


def _attribute(operator: Declaration, name: str, attribute: Attribute, value: Any) -> Any:
    try:
        match attribute.kind:
            case "flag":
                return {0: False, 1: True}[value]
            case "integer":
                return python.index(value)
            case "integers":
                return tuple(map(python.index, value))
            case "choice":
                return str.upper(value)
            case "type":
                return None if value is None else as_type(value)
            case "bytes":
                return value.encode() if isinstance(value, str) else bytes(memoryview(value))
    except (TypeError, KeyError):
        raise Refusal(f"{operator.owner}: {name}: expected {attribute.kind}, found {value!r}") from None
    return value


def own_type(value: Any) -> Type | None:
    if isinstance(value, Operand):
        return value.type
    marked = TYPES.get(getattr(value, "attrs", {}).get(TYPE, ""))
    if marked and marked.dtype == value.dtype:
        return marked
    return type_of(value.dtype) if isinstance(getattr(value, "dtype", None), np.dtype) else None


def _natural_types(what: str, value: Any, unsigned: bool) -> list[Type]:
    """The types that untyped numbers could be, the likeliest first."""
    array = _as_array(what, value)
    if array.dtype.kind not in "iu":
        return [BOOL] if array.dtype.kind == "b" else [FP32]
    low, high = (int(array.min()), int(array.max())) if array.size else (0, 0)
    if unsigned:
        return [INT8] if high < 256 and array.dtype != np.uint16 else [INT16]
    return [type for type in (INT32, INT8, INT16, INT48) if type.minimum <= low and high <= type.maximum] + [FP32]


def _whole(number: Any) -> Any:
    """A bound or a zero point that is written 0.0 suits an integer tensor too."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _as_array(what: str, value: Any) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(value)
    except ValueError as error:
        raise Refusal(f"{what}: expected an array: {error}") from None


def _choose_types(
    operator: Declaration,
    given: Sequence[tuple[str, Argument, Any]],
    stated: Mapping[str, Type],
    attributes: Mapping[str, Any],
) -> dict[str, Type]:
    types = dict(stated)
    variables = operator.rows[0].types
    typed = [(name, str(a.type), a, value, own_type(value)) for name, a, value in given if a.type in variables]
    for _, variable, argument, _, type in typed:
        if type and argument.kind != "scalar":
            types.setdefault(variable, type)
    tensors = {variable for _, variable, argument, _, _ in typed if argument.kind != "scalar"}
    types = {variable: type for _, variable, _, _, type in typed if type and variable not in tensors} | types
    rows = matching_rows(operator, types, attributes)
    for name, variable, argument, value, _ in typed:
        if variable not in types and argument.kind != "scalar":
            what, unsigned = f"{operator.owner}: {name}", attributes.get(argument.unsigned_if or "", False)
            natural = _natural_types(what, value, unsigned)
            # The other numbers of the same type have a say, as in add([1], [0.5]).
            others = [_whole(x) if a.kind == "scalar" else x for _, other, a, x, _ in typed if other == variable]
            others += [_whole(attributes[key]) for key, a in operator.attributes.items() if a.kind == "element"]
            for other in [other for other in others if other is not value]:
                could_be = [own] if (own := own_type(other)) else _natural_types(what, other, unsigned)
                natural = [type for type in natural if type in could_be] or natural
            allowed = {row.types[variable] for row in rows}
            integers = [type for type in allowed if not type.is_float]
            fitting = [type for type in natural if type in allowed and not (type.is_float and natural[1:] and integers)]
            types[variable] = fitting[0] if fitting else allowed.pop() if len(allowed) == 1 else natural[0]
            rows = [row for row in rows if row.types[variable] is types[variable]]
    return dict(rows[0].types) if rows else {**variables, **types}


def _operand(
    what: str, argument: Argument, value: Any, wanted: Type | None, forced: bool, attributes: Mapping[str, Any]
) -> Operand:
    if isinstance(value, Operand):
        return value
    own = own_type(value)
    type = (wanted if forced or own is None else own) or own or _natural_types(what, value, False)[0]
    array = _as_array(what, value)
    if attributes.get(argument.unsigned_if or "") and type in (INT8, INT16) and array.dtype.kind in "iu":
        # Unsigned numbers travel as the signed ones with the same bits.
        array = array.astype(np.int64)
        array = np.where((array > type.maximum) & (array <= type.maximum_unsigned), array - (1 << type.bits), array)
    data = exactly(array, type, what, rounding=own is None)
    if data.ndim == 0 and (argument.constant or type is SHAPE):
        data = data.reshape(1)
    return Operand(type, data.shape, data)
