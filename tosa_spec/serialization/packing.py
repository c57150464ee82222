"""Elements as bytes: little-endian, with two int4 in a byte, low nibble first, and an int48 in six."""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from tosa_spec.graph.model import Node, TensorInfo
from tosa_spec.numerics import BOOL, INT4, INT48, SHAPE, Array, Type

_MAX_ARRAY_RANK = 64  # numpy's limit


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


def _fills(data: bytes | memoryview, type: Type, shape: tuple[int, ...]) -> bool:
    """Whether the bytes are a tensor's elements, followed by nothing that says anything else.

    Arm's writer pads to a multiple of eight, and ExecuTorch repeats a zero point of shape [1] for each channel.
    """
    if len(shape) > _MAX_ARRAY_RANK or (shape and min(shape) < 0):
        return False
    needed = (math.prod(shape) * type.bits + 7) // 8
    if len(data) in (needed, needed + -needed % 8):
        return True
    if not 0 < needed < len(data):
        return False
    return (bytes(data[:needed]) * (len(data) // needed + 1)).startswith(bytes(data).rstrip(b"\0"))


def unpack_constant(data: bytes | memoryview | None, type: Type, shape: tuple[int, ...]) -> Array | None:
    """A constant's values: None if it has none, and flat if they do not fill its shape."""
    if 0 in shape and (data is not None or type is SHAPE) and not any(data or b""):  # Arm's writer pads even nothing
        with suppress(ValueError):  # the other dimensions may be more than numpy can describe
            return np.zeros(shape, type.dtype)
    if not data:
        return None
    if _fills(data, type, shape):
        return unpack(data, type, math.prod(shape)).reshape(shape)
    return unpack(data, type)


def pack_constant(values: Array, type: Type, shape: tuple[int, ...]) -> bytes:
    data = pack(values, type)
    if values.size != math.prod(shape) and _fills(data, type, shape):
        return data + bytes(range(1, 17))  # the wrong number of values must not pass for padding
    return data


def element_type(node: Node, tensors: Mapping[str, TensorInfo]) -> Type | None:
    """The type in which attributes such as CLAMP's bounds are packed: the input's, or without one the output's."""
    return next((tensors[name].type for name in (*node.inputs[:1], *node.outputs) if name in tensors), None)
