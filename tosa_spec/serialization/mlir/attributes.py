"""From an operation's attributes to those that its operator declares."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tosa_spec.declaration import Attribute, Operator
from tosa_spec.numerics import FP64, SHAPE, Array, Type, exactly
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.layout import LATER_FLAGS
from tosa_spec.serialization.mlir import constants
from tosa_spec.serialization.mlir.parser import Operation, Parser
from tosa_spec.serialization.mlir.types import MlirType
from tosa_spec.serialization.mlir.values import Elements, Number

# The dialect lets these be left out.
OPTIONAL = {"nan_mode": "PROPAGATE", "local_bound": False, "initial_value": None}
# Before 1.0 these were attributes, and so was much of what is now an operand.
_EARLIER = ("quantization_info", "value", "new_shape", "out_shape", "min_int", "min_fp", "double_round")
_EXPECTED = {
    "flag": "true or false", "integer": "an integer", "integers": "a list of integers", "choice": "a name",
    "type": "an element type of TOSA 1.0", "element": "a number", "text": "a string", "bytes": "a string",
    "data": "a dense constant",
}  # fmt: skip


def attributes_of(parser: Parser, operation: Operation, operator: Operator, element: Type | None) -> dict[str, Any]:
    """`element` is the first operand's type. Other attributes are discardable in MLIR, and are discarded."""
    declared = operator.attributes
    found = {name: default for name, default in OPTIONAL.items() if name in declared}
    for name, (value, start, inherent) in operation.attributes.items():
        name = "name" if name == "sym_name" and operator.name == "VARIABLE" else name
        if name in declared and declared[name].kind != "graph":
            if isinstance(value, Elements) and declared[name].kind in ("data", "integers"):
                value = _decoded(parser, value)
            with _at(parser, start, name):
                found[name] = _attribute(declared[name], value, element)
        elif name in _EARLIER or name in operator.inputs:
            parser.refuse(f"{operation.name} had the attribute {name} only before TOSA 1.0", start)
        elif (value is not False) if name in LATER_FLAGS.get(operator.name, ()) else inherent:
            parser.refuse(f"{operation.name} has no attribute {name} in TOSA 1.0", start)
    for name, attribute in declared.items():
        if attribute.kind == "data" and name not in found:  # any other is missed by the operator's checks
            parser.refuse(f"{operation.name} needs the attribute {name}", operation.start)
    return {name: found[name] for name in declared if name in found}


@contextmanager
def _at(parser: Parser, position: int, what: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        parser.refuse(f"{what}: {refusal}", position)


def _decoded(parser: Parser, elements: Elements) -> Array:
    type, name = elements.type, elements.text
    with _at(parser, elements.start, f"a constant of {type.text:.80}"):
        if type.element is None or type.container != "tensor" or -1 in type.shape:
            raise Refusal("expected a tensor of a fixed shape, and of a type that TOSA 1.0 has")
        if not elements.is_resource:
            return constants.from_dense(elements.text, type.element, type.shape)
        if name not in parser.resources:
            raise Refusal(f"its values ({name}) are not in the file; print it without the --mlir-elide options")
        return constants.from_resource(parser.resources[name], type.element, type.shape)


def _attribute(attribute: Attribute, value: Any, element: Type | None) -> Any:
    match attribute.kind, value:
        case "flag", bool():
            return value
        case "flag", Number("0" | "1"):
            return value.text == "1"
        case "integer", Number():
            return _integers([value])[0]
        case "integers", list() if all(isinstance(item, Number) for item in value):
            return _integers(value)
        case "integers", np.ndarray(ndim=1) if value.dtype.kind == "i" and value.size <= 1024:
            return tuple(value.tolist())
        case "choice" | "text", str():
            return value
        case "choice" | "text", bytes():
            return value.decode(errors="replace")
        case ("bytes", bytes()) | ("data", np.ndarray()):
            return value
        case "type", MlirType(element=Type()):
            return value.element
        case "element", bool():
            return value
        case "element", Number(text, type):
            is_float = "." in text or (type is not None and type.text == "f64")
            own = (type and type.element) or (FP64 if is_float else SHAPE)
            return exactly(constants.from_words([text], own), element or own, "the value", rounding=True).item()
    raise Refusal(f"expected {_EXPECTED[attribute.kind]}")


def _integers(numbers: list[Number]) -> tuple[int, ...]:
    return tuple(constants.from_words([number.text for number in numbers], SHAPE).tolist())
