"""Activation functions."""

from functools import partial
from math import isnan

import numpy as np

from tosa_spec.accuracy import SIGMOID_BOUND, TANH_BOUND, Ulps
from tosa_spec.declaration import ELEMENT, NAN_MODE, Trait, operator, rows, tensor
from tosa_spec.ops.families import FLOATS, shape_of_input
from tosa_spec.pseudocode import Rule, Value, apply_max, clip, elementwise, error_if

BOUNDS_REVERSED = Rule("ERROR_IF", "bounds-reversed", "max_val is not below min_val.")
NAN_BOUND = Rule("ERROR_IF", "nan-bound", "Neither bound is NaN.")

activation = partial(
    operator,
    inputs={"input": tensor("in_out_t")},
    outputs={"output": tensor("in_out_t")},
    shape=shape_of_input,
    rank_limited=("input", "output"),
)


def check_bounds(min_val: float, max_val: float) -> None:
    error_if(max_val < min_val, BOUNDS_REVERSED, min_val=min_val, max_val=max_val)
    error_if(isnan(min_val) or isnan(max_val), NAN_BOUND, min_val=min_val, max_val=max_val)


@activation(
    section="2.4.1",
    attributes={"min_val": ELEMENT, "max_val": ELEMENT, "nan_mode": NAN_MODE},
    types=rows("""
        in_out_t  needs
        int8      PRO-INT
        int16     EXT-INT16
    """) + FLOATS,
    checks=(check_bounds,),
)  # fmt: skip
@elementwise
def clamp(input: Value, *, min_val: float, max_val: float, nan_mode: str) -> Value:
    """Limit each element to a range."""
    if nan_mode == "IGNORE":
        input = apply_max(nan_mode)(input, min_val)  # a NaN becomes the lower bound
    return clip(input, min_val, max_val)


@activation(section="2.4.2", types=FLOATS, accuracy=Ulps(5), traits=Trait.MATHS_LIBRARY)
@elementwise
def erf(input: Value) -> Value:
    """The Gauss error function, from -1 to 1."""
    from scipy import special  # slow to import, and no other operator needs it

    return special.erf(input)


@activation(section="2.4.3", types=FLOATS, accuracy=SIGMOID_BOUND, traits=Trait.MATHS_LIBRARY)
@elementwise
def sigmoid(input: Value) -> Value:
    """The logistic function, from 0 to 1."""
    return 1 / (1 + np.exp(-input))


@activation(section="2.4.4", types=FLOATS, accuracy=TANH_BOUND, traits=Trait.MATHS_LIBRARY)
@elementwise
def tanh(input: Value) -> Value:
    """The hyperbolic tangent, from -1 to 1."""
    return np.tanh(input)
