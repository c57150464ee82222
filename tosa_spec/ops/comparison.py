"""The comparisons, and SELECT, which acts on their results."""

from functools import partial

from tosa_spec.declaration import Trait, operator, rows, tensor
from tosa_spec.ops.families import BOOLEANS, FLOATS, INTEGERS, binary, broadcast
from tosa_spec.pseudocode import Layout, Shape, Value, elementwise, where


def select_shape(input1: Layout, input2: Layout, input3: Layout) -> Shape:
    return broadcast(input1, input2, input3)


@operator(
    section="2.7.1",
    inputs={"input1": tensor("bool"), "input2": tensor("in_out_t"), "input3": tensor("in_out_t")},
    outputs={"output": tensor("in_out_t")},
    types=BOOLEANS + INTEGERS + FLOATS,
    shape=select_shape,
    rank_limited=("output",),
    traits=Trait.IGNORES_SIGN,
)
@elementwise
def select(input1: Value, input2: Value, input3: Value) -> Value:
    """Take the second input where the first is true, and the third where it is false."""
    return where(input1, input2, input3)


comparison = partial(
    binary,
    inputs={"input1": tensor("in_t"), "input2": tensor("in_t")},
    outputs={"output": tensor("out_t")},
    types=rows("""
        in_t   out_t  needs
        int32  bool   PRO-INT
        fp16   bool   PRO-FP
        bf16   bool   EXT-BF16
        fp32   bool   PRO-FP
    """),
)


@comparison(section="2.8.1", traits=Trait.IGNORES_SIGN)
@elementwise
def equal(input1: Value, input2: Value) -> Value:
    """True where the two are equal. A NaN equals nothing."""
    return input1 == input2


@comparison(section="2.8.2")
@elementwise
def greater(input1: Value, input2: Value) -> Value:
    """True where the first is above the second, and so false where either is NaN."""
    return input1 > input2


@comparison(section="2.8.3")
@elementwise
def greater_equal(input1: Value, input2: Value) -> Value:
    """True where the first is above or equal to the second, and so false where either is NaN."""
    return input1 >= input2
