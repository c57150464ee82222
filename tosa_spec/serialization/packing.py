"""Elements as bytes: little-endian, with two int4 in a byte, low nibble first, and an int48 in six."""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from tosa_spec.graph.model import Node, TensorInfo
from tosa_spec.numerics import BOOL, INT4, INT48, SHAPE, Array, Type

_MAX_ARRAY_RANK = 64  # numpy's limit
_PADDED_TO = 8  # bytes


def pack(values: Array, type: Type) -> bytes:
    flat = np.ascontiguousarray(values, type.dtype).reshape(-1)
    if type is INT4:
        nibbles = np.append(flat, np.zeros(flat.size % 2, np.int8)).view(np.uint8) & 15
        flat = nibbles[::2] | nibbles[1::2] << 4
    elif type is INT48:
        flat = flat.view(np.uint8).reshape(-1, 8)[:, :6]
    return flat.tobytes()


def unpack(data: bytes | memoryview, type: Type, count: int | None = None) -> Array:
    """The first `count` elements, or all whole ones, as a flat array. It is a view of `data` where it can be."""
    if count is None:
        count = len(data) * 8 // type.bits
    if type is INT4:
        pairs = np.frombuffer(data, np.int8, (count + 1) // 2)
        return np.stack((pairs << 4 >> 4, pairs >> 4), axis=-1).reshape(-1)[:count]
    if type is INT48:
        wide = np.zeros((count, 8), np.uint8)
        wide[:, 2:] = np.frombuffer(data, np.uint8, count * 6).reshape(-1, 6)
        return wide.view(np.int64).reshape(-1) >> 16
    if type is BOOL:
        return np.asarray(np.frombuffer(data, np.uint8, count) != 0)
    values: Array = np.frombuffer(data, type.dtype, count)
    return values if values.flags.aligned else values.copy()


def unpack_constant(data: bytes | memoryview | None, type: Type, shape: tuple[int, ...]) -> Array | None:
    """A constant's values: None if it has none, and flat if they are too few or too many for its shape.

    Arm's writer pads with zeros to a multiple of eight bytes, and those do not count.
    """
    if data is None and type is not SHAPE:
        return None
    data = data or b""
    if len(shape) <= _MAX_ARRAY_RANK and min(shape, default=0) >= 0:
        count = math.prod(shape)
        size = -(-count * type.bits // 8)
        if len(data) > max(size + -size % _PADDED_TO, _PADDED_TO) or any(data[size:]):
            return unpack(bytes(data) + bytes(-len(data) % type.bytes), type)  # part of an element is one too many
        if size <= len(data):
            with suppress(ValueError):  # beside a zero, the other dimensions may be more than numpy can describe
                return unpack(data, type, count).reshape(shape)
    return unpack(data, type) if data else None


def unpack_element(data: bytes | memoryview, type: Type) -> float | None:
    """An attribute's value, or None if its bytes are too few, or hold more than padding and an integer's sign."""
    if len(data) * 8 < type.bits:
        return None
    value: float = unpack(data, type, 1).item()
    surplus = bytes(data[type.bytes :]).lstrip(b"\xff" * (type.kind == "int" and value < 0))
    return None if any(surplus) and type.kind != "foreign" else value


def is_repeated(values: Array, type: Type) -> bool:
    """Whether flat values are all the same, but for padding."""
    data, first = pack(values, type), pack(values[:1], type)
    count = max(-(-len(data.rstrip(b"\0")) // len(first)), 1)
    padded = not any(first) or len(data) - count * len(first) < _PADDED_TO
    return padded and (count == 1 or bool((values[:count] == values[0]).all()))


def element_type(node: Node, tensors: Mapping[str, TensorInfo]) -> Type | None:
    """The type in which attributes such as CLAMP's bounds are packed: the input's, or without one the output's."""
    return next((tensors[name].type for name in (*node.inputs[:1], *node.outputs) if name in tensors), None)
