"""Decode a .tflite file."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any, TypeVar

import numpy as np
import tflite
from flatbuffers.number_types import Int32Flags

from tosa_spec.numerics import Array
from tosa_spec.refusal import Refusal
from tosa_spec.tflite.lowering import LoweredGraph, lower
from tosa_spec.tflite.model import TOSA_TYPES, Model, Names, Operation, Tensor
from tosa_spec.tflite.ops import LOWERINGS

T = TypeVar("T")

SCHEMA_VERSION = 3
MAX_ARRAY_RANK = 32
EMPTY_TABLE = struct.pack("<HHi", 4, 4, 4), 4  # a buffer, and where in it lies a table whose fields are all defaults
CHOICES = {
    "padding": tflite.Padding,
    "fused_activation_function": tflite.ActivationFunctionType,
    "weights_format": tflite.FullyConnectedOptionsWeightsFormat,
}


def read(content: bytes, *, shapes: dict[str, Sequence[int]] | None = None) -> LoweredGraph:
    """Lower a model. `shapes` gives, by name, the shapes of inputs whose sizes the model lets vary."""
    return lower(decode(content), {name: tuple(shape) for name, shape in (shapes or {}).items()})


def decode(content: bytes) -> Model:
    if content[4:8] != b"TFL3":
        raise Refusal("not a TFLite model: it lacks the identifier TFL3")
    try:
        return _model(tflite.Model.GetRootAs(content), content)
    except (struct.error, ValueError, TypeError, OverflowError):  # how flatbuffers meets an offset that leads outside
        raise Refusal("damaged or cut short: an offset leads outside the file") from None


def _model(root: Any, content: bytes) -> Model:
    if root.Version() != SCHEMA_VERSION:
        raise Refusal(f"expected version {SCHEMA_VERSION} of the TFLite schema, found {root.Version()}")
    graph = _at(_tables(root, "Subgraphs"), 0, "sub-graph")
    buffers, codes, taken = _tables(root, "Buffers"), list(map(_op, _tables(root, "OperatorCodes"))), Names()
    tensors = {}
    for index, table in enumerate(_tables(graph, "Tensors")):
        name = taken.fresh(_text(table.Name()) or f"tensor_{index}")
        tensors[name] = _tensor(name, table, buffers, content)
    names = list(tensors)

    def named(table: Any, field: str) -> tuple[str, ...]:
        return tuple(_at(names, index, "tensor") for index in _vector(table, field).tolist())

    operations = []
    for index, table in enumerate(_tables(graph, "Operators")):
        op = _at(codes, table.OpcodeIndex(), "operator code")
        operands = tuple(None if at == -1 else _at(names, at, "tensor") for at in _vector(table, "Inputs").tolist())
        operations.append(Operation(index, op, operands, named(table, "Outputs"), _options(op, table)))
    inputs = tuple(dict.fromkeys(named(graph, "Inputs")))
    tensors |= {name: replace(tensors[name], constant=False, data=None) for name in inputs}
    return Model(tensors, tuple(operations), inputs, named(graph, "Outputs"))


def _op(code: Any) -> str:
    # Old files have only the one-byte code and some new ones only the wide one, which the package's accessor misses.
    number = max(code.DeprecatedBuiltinCode(), code._tab.GetSlot(10, 0, Int32Flags))
    name = _choice(tflite.BuiltinOperator, number)
    if name == "CUSTOM":
        return f"CUSTOM {_text(code.CustomCode())!r}"
    return name if name.isidentifier() else f"builtin code {name}"


def _options(op: str, operator: Any) -> dict[str, Any]:
    """The options that the lowering takes. As in LiteRT, a table of the wrong kind counts as none."""
    if op not in LOWERINGS or not (kind := LOWERINGS[op].options):
        return {}
    table, stored = getattr(tflite, kind)(), operator.BuiltinOptions()
    present = stored is not None and operator.BuiltinOptionsType() == getattr(tflite.BuiltinOptions, kind)
    table.Init(*((stored.Bytes, stored.Pos) if present else EMPTY_TABLE))
    options: dict[str, Any] = {}
    for name in LOWERINGS[op].option_names:
        field = name.title().replace("_", "")
        if hasattr(table, f"{field}IsNone"):
            options[name] = None if getattr(table, f"{field}IsNone")() else tuple(_vector(table, field).tolist())
        else:
            value = getattr(table, field)()
            options[name] = _choice(CHOICES[name], value) if name in CHOICES else value
    return options


def _tensor(name: str, table: Any, buffers: Sequence[Any], content: bytes) -> Tensor:
    type, shape = _choice(tflite.TensorType, table.Type()).lower(), tuple(_vector(table, "Shape").tolist())
    signature = tuple(_vector(table, "ShapeSignature").tolist())
    if len(signature) != len(shape):
        signature = shape
    quantization = table.Quantization()
    if quantization is None:
        quantization = tflite.QuantizationParameters()
        quantization.Init(*EMPTY_TABLE)
    encoded = table.Sparsity() is not None or quantization.DetailsType() != 0
    stored = _bytes(_at(buffers, table.Buffer(), "buffer"), content) if table.Buffer() else b""
    constant, data = len(stored) > 0 or shape == (0,), None
    if type in TOSA_TYPES and not encoded and constant:
        dtype = np.dtype(type).newbyteorder("<")
        if len(shape) > MAX_ARRAY_RANK or min(shape, default=0) < 0 or len(stored) < prod(shape) * dtype.itemsize:
            raise Refusal(f"damaged: {len(stored)} bytes do not fill {name}, which is {type}{list(shape[:8])}")
        data = np.frombuffer(stored, dtype, prod(shape)).reshape(shape)
    return Tensor(
        name,
        type,
        shape,
        signature if shape or table.HasRank() else None,
        _vector(quantization, "Scale"),
        _vector(quantization, "ZeroPoint"),
        quantization.QuantizedDimension(),
        constant,
        data,
        encoded,
    )


def _bytes(buffer: Any, content: bytes) -> Any:
    """A buffer's contents, which follow the flatbuffer if it gives an offset above 1."""
    if buffer.Offset() > 1:
        return np.frombuffer(content, np.uint8, buffer.Size(), buffer.Offset())
    return _vector(buffer, "Data")


def _tables(parent: Any, field: str) -> list[Any]:
    return list(map(getattr(parent, field), range(getattr(parent, f"{field}Length")())))


def _vector(table: Any, field: str) -> Array:
    values = getattr(table, f"{field}AsNumpy")()
    return values if isinstance(values, np.ndarray) else np.empty(0, np.uint8)


def _at(items: Sequence[T], index: int, what: str) -> T:
    if not 0 <= index < len(items):
        raise Refusal(f"damaged: there is no {what} {index}, since the model has {len(items)}")
    return items[index]


def _text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace")


@cache
def _choice(enumeration: type, number: int) -> str:
    return next((name for name, value in vars(enumeration).items() if name.isupper() and value == number), str(number))
