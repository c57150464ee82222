"""What the elementwise operators share: their arguments, and broadcasting."""

from functools import partial
from itertools import pairwise

from tosa_spec.declaration import operator, rows, tensor
from tosa_spec.pseudocode import Layout, Rule, Shape, error_if, stop_on_error

RANKS_DIFFER = Rule("ERROR_IF", "ranks-differ", "Inputs that are broadcast together have one rank.")
NOT_BROADCASTABLE = Rule("ERROR_IF", "not-broadcastable", "Along each dimension, the inputs have one size, or size 1.")

FLOATS = rows("""
    in_out_t  needs
    fp16      PRO-FP
    bf16      EXT-BF16
    fp32      PRO-FP
""")
INT32_AND_FLOATS = rows("""
    in_out_t  needs
    int32     PRO-INT
""") + FLOATS  # fmt: skip
INTEGERS = rows("""
    in_out_t  needs
    int8      PRO-INT
    int16     PRO-INT
    int32     PRO-INT
""")
BOOLEANS = rows("""
    in_out_t  needs
    bool      PRO-INT|PRO-FP
""")
FP8 = rows("""
    in_out_t  needs
    fp8e4m3   EXT-FP8E4M3
    fp8e5m2   EXT-FP8E5M2
""")


def broadcast(*inputs: Layout) -> Shape:
    """A dimension of size 1 stretches to match the others. Nothing else does, and no dimension is ever added."""
    shapes = [input.shape for input in inputs]
    error_if(len({input.rank for input in inputs}) > 1, RANKS_DIFFER, shapes=shapes)
    stop_on_error()
    sizes = [set(along) - {1} for along in zip(*shapes, strict=True)]
    error_if(any(a != b for along in sizes for a, b in pairwise(along)), NOT_BROADCASTABLE, shapes=shapes)
    return tuple(max(along, default=1) for along in sizes)


def broadcast_shape(input1: Layout, input2: Layout) -> Shape:
    return broadcast(input1, input2)


def shape_of_input(input: Layout) -> Shape:
    return input.shape


def shape_of_input1(input1: Layout) -> Shape:
    return input1.shape


unary = partial(
    operator,
    inputs={"input1": tensor("in_out_t")},
    outputs={"output": tensor("in_out_t")},
    shape=shape_of_input1,
    rank_limited=("input1", "output"),
)
binary = partial(
    operator,
    inputs={"input1": tensor("in_out_t"), "input2": tensor("in_out_t")},
    outputs={"output": tensor("in_out_t")},
    shape=broadcast_shape,
    rank_limited=("output",),
)
