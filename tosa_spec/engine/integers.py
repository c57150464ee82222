"""The machine's integer types, and what they hold."""

from typing import Any, TypeAlias

import numpy as np

from tosa_spec.numerics import Array

Range: TypeAlias = tuple[int, int]

_MACHINE_INTEGERS = [(1 << (bits - 1), np.dtype(f"int{bits}")) for bits in (8, 16, 32, 64)]


def dtype_holding(low: int, high: int) -> np.dtype[Any]:
    for limit, dtype in _MACHINE_INTEGERS:
        if -limit <= low and high < limit:
            return dtype
    return np.dtype(object)  # Python's own integers


def extremes(values: Array) -> Range:
    # These start several times more quickly than min and max, and most arrays that come here are short.
    return values.item(values.argmin()), values.item(values.argmax())
