"""The number formats, from their bit layouts alone. ml_dtypes only lends its dtypes, to hold bit patterns."""

import math
from typing import NamedTuple

import ml_dtypes
import numpy as np


class Float(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    dtype: type
    has_infinity: bool = True

    @property
    def bits(self):
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def bias(self):
        return 2 ** (self.exponent_bits - 1) - 1

    @property
    def largest_pattern(self):
        """That of the largest finite number. The next one is infinity, or NaN where there is none."""
        return 2 ** (self.bits - 1) - (2**self.fraction_bits + 1 if self.has_infinity else 2)

    def decode(self, pattern):
        negative, rest = divmod(pattern, 2 ** (self.bits - 1))
        exponent, fraction = divmod(rest, 2**self.fraction_bits)
        if rest > self.largest_pattern:
            size = math.inf if self.has_infinity and not fraction else math.nan
        else:
            significand = fraction + (2**self.fraction_bits if exponent else 0)
            size = math.ldexp(significand, max(exponent, 1) - self.bias - self.fraction_bits)
        return -size if negative else size

    def nearest(self, x):
        """Round to nearest, with ties to even."""
        if math.isnan(x):
            return x
        size = abs(x)
        if size < 2.0**200:
            step = 2.0 ** (max(math.frexp(size)[1] - 1, 1 - self.bias) - self.fraction_bits)
            size = round(size / step) * step
        if size > self.decode(self.largest_pattern):
            size = math.inf if self.has_infinity else math.nan
        return math.copysign(size, x)

    def array(self, patterns):
        return np.array(patterns, f"uint{self.bits}").view(self.dtype)

    def values(self, array):
        return [self.decode(pattern) for pattern in array.reshape(-1).view(f"uint{self.bits}").tolist()]


FLOATS = {
    "fp8e4m3": Float(4, 3, ml_dtypes.float8_e4m3fn, has_infinity=False),
    "fp8e5m2": Float(5, 2, ml_dtypes.float8_e5m2),
    "fp16": Float(5, 10, np.float16),
    "bf16": Float(8, 7, ml_dtypes.bfloat16),
    "fp32": Float(8, 23, np.float32),
}
BITS = {"int4": 4, "int8": 8, "int16": 16, "int32": 32, "int48": 48}
DTYPES = {"bool": bool, "int4": np.int8, "int8": np.int8, "int16": np.int16, "int32": np.int32, "int48": np.int64}
DTYPES |= {"shape": np.int64} | {name: format.dtype for name, format in FLOATS.items()}


def limits(type):
    return -(2 ** (BITS[type] - 1)), 2 ** (BITS[type] - 1) - 1


def fits(value, type):
    return type in FLOATS or limits(type)[0] <= value <= limits(type)[1]


def clamped(value, low, high):
    return sorted([low, value, high])[1]


def wrapped(value, type):
    value %= 2 ** BITS[type]
    return value if fits(value, type) else value - 2 ** BITS[type]


def numbers(array):
    """The elements as Python's own bools, ints and floats, in an array of the same shape."""
    array = np.asarray(array)
    format = next((format for format in FLOATS.values() if format.dtype == array.dtype), None)
    return np.array(format.values(array) if format else array.reshape(-1).tolist(), object).reshape(array.shape)


def identical(a, b):
    """Whether two numbers are the same, down to the sign of a zero. All NaNs count as one."""
    return (a != a and b != b) or (a == b and math.copysign(1, a) == math.copysign(1, b))
