"""From an operator's exact result to the numbers that its output holds."""

import numpy as np

from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.arithmetic import where
from tosa_spec.pseudocode.broadcasting import elementwise
from tosa_spec.pseudocode.tensors import Value


@elementwise
def round_to_float(value: Value, type: Type) -> Value:
    """The nearest value of a float type, with ties to even. Past the largest it is infinite, or NaN in fp8e4m3."""
    value = value.astype(np.float64) if hasattr(value, "astype") else value
    _, exponent = np.frexp(np.maximum(abs(value), type.normal_min))  # subnormals are spaced as the lowest normals are
    step = 2.0 ** (exponent - 1 - type.normal_frac)
    nearest = np.rint(value / step) * step
    overflow = np.copysign(np.inf, value) if type.has_infinity else np.nan
    return where(abs(nearest) > type.normal_max, overflow, nearest)


def stored(result: Value, type: Type) -> Array:
    """What an output holds. A float is rounded here, once. An integer already fits, and a copy keeps its bits."""
    data = np.asarray(result)
    if type.is_float and data.dtype != type.dtype:
        data = np.asarray(round_to_float(data, type))
    return data.astype(type.dtype, order="C", copy=False)
