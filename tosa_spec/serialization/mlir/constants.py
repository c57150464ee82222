"""The values of a constant, to and from MLIR's literals."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from tosa_spec.numerics import BOOL, INT4, INT48, Array, Type, convert
from tosa_spec.pseudocode import Shape
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.packing import pack, unpack

_ALIGNMENT_DIGITS = 8  # a resource begins with its alignment, in four bytes
_LONGEST_LIST = 64
_WITHOUT_BRACKETS = str.maketrans("[]", "  ")
_ALL_BUT_PUNCTUATION = bytes(set(range(256)) - set(b"[],"))


def from_dense(text: str, type: Type, shape: Shape) -> Array:
    """`text` is what stands in `dense<...>`: one value for every element, nested lists, or hexadecimal bytes."""
    count = prod(shape)
    text = text if text.startswith('"') else re.sub(r"//.*", "", text).strip()
    if text.startswith('"'):
        data = _bytes(text, 0)
        one_for_all = len(data) == type.bytes and (type is not BOOL or data in b"\0\1\xff")
        if not one_for_all:
            return _shaped(_from_bytes(data, type, count), shape)
        values = _from_bytes(data, type, 1)
    elif text.startswith("[") or not text:
        numbers = text.translate(_WITHOUT_BRACKETS)
        words = numbers.split(",") if numbers.strip(", \t\n") else []
        if len(words) != count or (count and text.encode().translate(None, _ALL_BUT_PUNCTUATION) != _nesting(shape)):
            raise Refusal(f"expected lists of shape {list(shape)}, found {len(words)} values in another shape")
        return _shaped(from_words(words, type), shape)
    else:
        values = from_words([text], type)
    return _shaped(values.reshape(()), shape)


def from_resource(text: str, type: Type, shape: Shape) -> Array:
    data, count = _bytes(text, _ALIGNMENT_DIGITS), prod(shape)
    if type is INT4 and len(data) == (count + 1) // 2:
        return _shaped(unpack(data, type, count), shape)
    if type is INT48 and len(data) == 8 * count:
        return _shaped(_signed(np.frombuffer(data, np.int64), type), shape)
    return _shaped(_from_bytes(data, type, count), shape)


def _shaped(values: Array, shape: Shape) -> Array:
    """A single value is not repeated in memory, however large its shape."""
    try:
        return np.broadcast_to(values, shape) if values.ndim == 0 and prod(shape) > 1 else values.reshape(shape)
    except ValueError:
        raise Refusal(f"no array can have the shape {list(shape)}") from None


def _nesting(shape: Shape) -> bytes:
    """The brackets and commas of lists of some shape."""
    text = b""
    for size in reversed(shape):
        text = b"[" + b",".join([text] * size) + b"]"
    return text


def _bytes(string: str, skipped: int) -> bytes:
    if string.startswith('"0x'):
        with suppress(ValueError):
            return bytes.fromhex(string[3 + skipped : -1])
    raise Refusal('expected "0x" and pairs of hexadecimal digits')


def _from_bytes(data: bytes, type: Type, count: int) -> Array:
    if len(data) == count * type.bytes:
        return _signed(np.frombuffer(data, np.int8), type) if type is INT4 else unpack(data, type, count)
    if type is BOOL and len(data) == (count + 7) // 8:  # as older releases of MLIR pack them
        return np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little").view(bool)
    raise Refusal(f"expected {count * type.bytes} bytes for {count} values of {type}, found {len(data)}")


def _signed(bits: Array, type: Type) -> Array:
    spare = 8 * bits.itemsize - type.bits
    return (bits << spare >> spare).astype(type.dtype)


def from_words(words: Sequence[str], type: Type) -> Array:
    """Numbers as written. An integer may be the unsigned reading of its bits, and a float its bits in hexadecimal."""
    if type.is_float:
        with suppress(ValueError):
            return convert(np.array(list(map(float, words))), type)
        return np.array([_float(word.strip(), type) for word in words], type.dtype)
    try:
        integers = list(map(int, words))
    except ValueError:
        integers = [_integer(word.strip(), type) for word in words]
    highest = type.maximum_unsigned if type.kind == "int" else type.maximum
    for integer in (min(integers, default=0), max(integers, default=0)):
        if not type.minimum <= integer <= highest:
            raise Refusal(f"{type} cannot hold {integer}")
    return _signed(np.array(integers, np.int64), type)


def _integer(word: str, type: Type) -> int:
    if type is BOOL and word in ("true", "false"):
        return word == "true"
    with suppress(ValueError):
        return int(word, 16 if "0x" in word else 10)
    raise Refusal(f"expected a value of {type}, found {word[:40]!r}")


def _float(word: str, type: Type) -> np.generic:
    with suppress(ValueError, OverflowError):
        is_bits = word.startswith("0x")
        values = unpack(int(word, 16).to_bytes(type.bytes, "little"), type) if is_bits else np.array([float(word)])
        value: np.generic = convert(values, type)[0]
        return value
    raise Refusal(f"expected a value of {type}, found {word[:40]!r}")


def to_word(value: Array, type: Type) -> str:
    """One element, such that it reads back bit for bit."""
    if not type.is_float:
        return str(value.item()).lower()
    number = float(value.item())
    return f"{number:.8e}" if np.isfinite(number) else "0x" + pack(value, type)[::-1].hex().upper()


def to_dense(values: Array, type: Type) -> str:
    """What stands in `dense<...>`."""
    if not values.size:
        return ""
    first = values[(0,) * values.ndim + (None,)]  # `flat` stops at rank 32
    bits = values.view(f"u{values.itemsize}")
    if not any(values.strides) or (bits == first.view(bits.dtype)[0]).all():
        return to_word(first, type)
    if values.size <= _LONGEST_LIST or type is BOOL:  # releases of MLIR differ on how bools are packed
        return _lists(values, type)
    return '"0x' + ((values & 15).tobytes() if type is INT4 else pack(values, type)).hex().upper() + '"'


def _lists(values: Array, type: Type) -> str:
    if values.ndim == 1 and not type.is_float:
        return str(values.tolist()).lower()
    if values.ndim == 0:
        return to_word(values, type)
    return "[" + ", ".join([_lists(values[index, ...], type) for index in range(len(values))]) + "]"
