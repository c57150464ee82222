"""Rounding and conversion between number formats."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tosa_spec.numerics.types import BF16, FP8E4M3, FP8E5M2, INT4, Type, type_of
from tosa_spec.refusal import Refusal

Array: TypeAlias = NDArray[Any]

# numpy has no name for these types, so .npy files hold their bits, as Arm's tools write them.
BIT_PATTERNS = {BF16: "<V2", FP8E4M3: "<V1", FP8E5M2: "|u1"}


def is_narrow_float(dtype: np.dtype[Any]) -> bool:
    """Whether this is fp8, bf16 or fp16, in which numpy has no quick arithmetic."""
    return dtype.itemsize < 4 and dtype.kind not in "biu" and dtype.type.__name__ != "int4"


def widen(values: Array, out: Array | None = None) -> Array:
    """The same values in a dtype that numpy computes in: float32 holds every narrower float."""
    if not is_narrow_float(values.dtype):
        return values
    out = np.empty(values.shape, np.float32) if out is None else out
    if values.dtype.type.__name__ != "bfloat16" and 1 << 12 <= values.size <= 1 << 22:
        # Looking up the bits is two to four times as quick as decoding them, but needs an index for each element.
        return _decoded(values.dtype).take(values.view(f"u{values.itemsize}"), mode="wrap", out=out)
    out[...] = values
    return out


@cache
def _decoded(dtype: np.dtype[Any]) -> Array:
    with np.errstate(invalid="ignore"):
        return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).astype(np.float32)


def convert(values: Array, type: Type) -> Array:
    """Store values as `type`.

    A float is rounded once, to nearest with ties to even, and overflows to infinity (NaN in fp8e4m3).
    An integer keeps its low bits.
    """
    if values.dtype == type.dtype:
        return values
    with np.errstate(all="ignore"):
        if type.is_float and type.normal_frac < 10:
            values = _round_to_odd(widen(values))
        return values.astype(type.dtype)


def convert_into(out: Array, values: Array, type: Type) -> None:
    """As `convert`, into an array of the type. Only bf16 and fp8 need more than numpy's own cast."""
    out[...] = convert(values, type) if 0 < type.normal_frac < 10 else values


def _round_to_odd(values: Array) -> Array:
    """Narrow to float32 such that a second rounding, to bf16 or fp8, gives what a single one would have.

    ml_dtypes always goes through float32, and a value just past a tie would land on the tie.
    Setting the last bit of an inexact result keeps it off.
    """
    nearest = values.astype(np.float32)
    if np.can_cast(values.dtype, np.float32):
        return nearest
    exact = values.astype(np.float64, copy=False)
    bits = nearest.view(np.uint32)
    bits -= abs(nearest) > abs(exact)
    bits |= nearest != exact
    return nearest


def as_signed(values: Any, type: Type) -> Any:
    """An unsigned array of an integer type's width as the signed one with the same bits. Anything else is unchanged."""
    dtype = getattr(values, "dtype", None)
    if type.kind == "int" and dtype is not None and (dtype.kind, dtype.itemsize) == ("u", type.dtype.itemsize):
        bits, spare = np.asarray(values).astype(type.dtype), 8 * dtype.itemsize - type.bits
        if not spare:
            return bits
        if np.asarray(values).max(initial=0) <= type.maximum_unsigned:
            return bits << spare >> spare
    return values


def as_unsigned(values: Array, type: Type) -> Array:
    """The unsigned numbers with the same bits."""
    bits = values.view(f"u{values.itemsize}")
    return bits if type.bits == 8 * values.itemsize else np.asarray(bits & type.maximum_unsigned)


def from_bit_patterns(values: Any, type: Type) -> Any:
    """What numpy loads from an .npy file of a type that it has no name for, in that type. The rest is unchanged."""
    dtype = getattr(values, "dtype", None)
    if type in BIT_PATTERNS and dtype == np.dtype(BIT_PATTERNS[type]):
        return np.asarray(values).view(type.dtype)
    if type is INT4 and dtype == np.dtype("V1") and np.asarray(values).view(np.uint8).max(initial=0) < 16:
        return np.asarray(np.asarray(values).view(np.int8) << 4 >> 4)  # ml_dtypes' int4
    return values


def exactly(values: Any, type: Type, what: str, *, rounding: bool = False) -> Array:
    """A user's numbers as an array of `type`, refused if any would change.

    With `rounding`, a float type takes the nearest value, as it must for a literal such as 0.1.
    """
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise Refusal(f"{what}: expected an array of {type}: {error}") from None
    found = type_of(array.dtype)
    if type.kind == "foreign":
        return array
    if found is type and array.dtype == type.dtype and type.kind != "bool":
        return array
    if found is None and array.dtype.kind not in "iuf":
        raise Refusal(f"{what}: expected {type}, found {array.dtype}")
    if type.kind == "bool" and array.dtype.kind in "biu":
        # TOSA reads any non-zero byte as true, while numpy assumes 0 or 1.
        return np.asarray((array.view(np.uint8) if array.dtype.kind == "b" else array) != 0)
    given = array.dtype
    array = array.astype(np.int8) if found is not None and found.bits == 4 else widen(array)
    stored = convert(array, type)
    if type.is_float:
        back = stored.astype(np.float64)
        changed = (back != array) & ~(np.isnan(back) & np.isnan(array))
        if array.dtype.kind in "iu":  # float64 itself cannot tell the largest integers apart
            with np.errstate(invalid="ignore"):
                changed |= back.astype(array.dtype) != array
        if rounding:
            changed &= ~np.isfinite(back)
    else:
        changed = (stored != array) | (stored < type.minimum) | (stored > type.maximum)
    if changed.any():
        raise Refusal(f"{what}: expected {type}, found {given} with {array[changed][0]}, which {type} cannot hold")
    return stored
