"""The values that an output element may take. Everything here is float64, and works on one element or an array."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tosa_spec.numerics import BF16, FP16, FP32, Array, Type, widen

Floats: TypeAlias = Any  # a float64, or an array of them
Bools: TypeAlias = Any

FLUSHABLE = (FP16, BF16, FP32)  # the fp8 types must keep their subnormals


@dataclass(frozen=True)
class Allowed:
    """Any value from `low` to `high`. Where these are NaN, no number is allowed."""

    reference: Floats
    low: Floats
    high: Floats
    nan: Bools = False  # NaN is allowed too
    zero: Bools = False  # so is zero, as a subnormal result that has been flushed
    signed: Bools = False  # the result has the reference's sign even if it is zero

    def contains(self, values: Any) -> Bools:
        values = widen(np.asarray(values))
        inside = ((self.low <= values) & (values <= self.high)) | (self.zero & (values == 0))
        right_sign = np.signbit(values) == np.signbit(self.reference)
        return (inside & (right_sign >= self.signed)) | (self.nan & np.isnan(values))


def epsilon(type: Type) -> float:
    """The gap between 1 and the next value up."""
    return 2.0**-type.normal_frac


def spacing(value: Floats, type: Type) -> Floats:
    """The gap between neighbouring values of a float type, at this magnitude."""
    _, exponent = np.frexp(np.maximum(abs(value), type.normal_min))
    return np.ldexp(epsilon(type), exponent - 1)


def ulp(ref: Floats, type: Type) -> Floats:
    """A unit in the last place. It is 0 for zero and infinity, so that those results are exact."""
    return np.where((ref != 0) & np.isfinite(ref), spacing(ref, type), 0)


def rounding_error(ref: Floats, type: Type) -> Floats:
    """The most that rounding to nearest adds to a value of about this magnitude."""
    return (abs(ref) + type.normal_min) * (epsilon(type) / 2)


def within(ref: Floats, error: Floats, type: Type) -> Allowed:
    """The values within `error` of `ref`. Past the largest finite value, the interval runs on to infinity."""
    unlimited = ~np.isfinite(error) & ~np.isnan(ref)
    low, high = np.where(unlimited, -np.inf, ref - error), np.where(unlimited, np.inf, ref + error)
    low, high = overflowed(low, type), overflowed(high, type)
    overflows_to_nan = (np.isinf(low) | np.isinf(high)) & (not type.has_infinity)
    reaches_subnormals = (abs(ref) - error < type.normal_min) & (type in FLUSHABLE)
    return Allowed(ref, low, high, nan=np.isnan(ref) | unlimited | overflows_to_nan, zero=reaches_subnormals)


def overflowed(value: Floats, type: Type) -> Floats:
    return np.where(abs(value) > type.normal_max, np.copysign(np.inf, value), value)


def fixed(where: Bools, allowed: Allowed, *, signed: bool) -> Allowed:
    """Where a condition holds, only the reference is allowed."""
    ref = allowed.reference
    low, high = np.where(where, ref, allowed.low), np.where(where, ref, allowed.high)
    return Allowed(ref, low, high, np.where(where, np.isnan(ref), allowed.nan), allowed.zero & ~where, where & signed)


def flushed(values: Array, type: Type) -> Array:
    """The values with each subnormal replaced by a zero of its sign. The same array if that changes nothing."""
    if type not in FLUSHABLE:
        return values
    with np.errstate(invalid="ignore"):
        wide = widen(values)
        subnormal = (wide < type.normal_min) & (wide > -type.normal_min) & (wide != 0)
        return np.where(subnormal, wide * 0, wide).astype(values.dtype) if subnormal.any() else values
