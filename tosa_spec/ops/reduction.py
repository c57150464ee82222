"""Reductions along one axis."""

from functools import partial

import numpy as np

from tosa_spec.accuracy import DOT_PRODUCT, PRODUCT_BOUND
from tosa_spec.declaration import AXIS, NAN_MODE, Trait, operator, rows, tensor
from tosa_spec.numerics import Type
from tosa_spec.ops.checks import check_axis
from tosa_spec.ops.families import BOOLEANS, FLOATS, INTEGERS
from tosa_spec.pseudocode import Layout, Shape, Tensor, Value, apply_max, apply_min, reduce, total


def reduced_shape(input: Layout, axis: int) -> Shape:
    check_axis(input, axis)
    return *input.shape[:axis], 1, *input.shape[axis + 1 :]


reduction = partial(
    operator,
    inputs={"input": tensor("in_out_t", min_rank=1)},
    attributes={"axis": AXIS},
    outputs={"output": tensor("in_out_t", min_rank=1)},
    shape=reduced_shape,
)


@reduction(section="2.9.1", types=BOOLEANS)
def reduce_all(input: Tensor, *, axis: int) -> Tensor:
    """True where every element along an axis is."""
    return reduce(np.logical_and, input, over=input.dims[axis])


@reduction(section="2.9.2", types=BOOLEANS)
def reduce_any(input: Tensor, *, axis: int) -> Tensor:
    """True where any element along an axis is."""
    return reduce(np.logical_or, input, over=input.dims[axis])


@reduction(section="2.9.3", attributes={"axis": AXIS, "nan_mode": NAN_MODE}, types=INTEGERS + FLOATS)
def reduce_max(input: Tensor, *, axis: int, nan_mode: str) -> Tensor:
    """Take the largest element along an axis."""
    return reduce(apply_max(nan_mode), input, over=input.dims[axis])


@reduction(section="2.9.4", attributes={"axis": AXIS, "nan_mode": NAN_MODE}, types=INTEGERS + FLOATS)
def reduce_min(input: Tensor, *, axis: int, nan_mode: str) -> Tensor:
    """Take the smallest element along an axis."""
    return reduce(apply_min(nan_mode), input, over=input.dims[axis])


@reduction(section="2.9.5", types=FLOATS, accuracy=PRODUCT_BOUND, traits=Trait.MATHS_LIBRARY)
def reduce_product(input: Tensor, *, axis: int) -> Tensor:
    """Multiply the elements along an axis."""
    return reduce(np.multiply, input, over=input.dims[axis])


@reduction(
    section="2.9.6",
    types=rows("""
        in_out_t  acc_t  needs
        int32     int32  PRO-INT
        fp16      fp16   PRO-FP
        bf16      fp32   EXT-BF16
        fp32      fp32   PRO-FP
    """),
    accuracy=DOT_PRODUCT,
)
def reduce_sum(input: Tensor, *, axis: int, acc_t: Type) -> Value:
    """Add up the elements along an axis."""
    return total(input, over=input.dims[axis], acc_t=acc_t)
