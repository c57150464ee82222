"""Operators that move elements and never change them."""

from collections.abc import Sequence
from functools import partial
from math import prod
from operator import sub

from tosa_spec.declaration import (
    AXIS,
    SHAPE_LENGTH,
    Trait,
    integers,
    operator,
    rows,
    scalar,
    shape_operand,
    tensor,
    tensor_list,
)
from tosa_spec.numerics import Type
from tosa_spec.ops.checks import check_axis
from tosa_spec.ops.families import BOOLEANS, FLOATS, FP8, INTEGERS
from tosa_spec.pseudocode import (
    BACKWARD,
    Layout,
    Rule,
    Shape,
    Tensor,
    error_if,
    filled,
    joined,
    repeated,
    reshaped,
    span,
    stop_on_error,
)

NO_INPUTS = Rule("ERROR_IF", "no-inputs", "There is at least one input.")
RANKS_DIFFER = Rule("ERROR_IF", "ranks-differ", "The inputs have one rank.")
SIZES_DIFFER = Rule("ERROR_IF", "sizes-differ", "The inputs have one size along every dimension but the axis.")
NEGATIVE_PADDING = Rule("ERROR_IF", "negative-padding", "Padding is not negative.")
ELEMENT_COUNT = Rule("ERROR_IF", "element-count", "The new shape has as many elements as the input.")
NEGATIVE_START = Rule("ERROR_IF", "negative-start", "A slice starts at 0 or later.")
EMPTY_SLICE = Rule("ERROR_IF", "size-below-one", "A slice's size is at least 1.")
PAST_END = Rule("ERROR_IF", "past-end", "A slice ends within the input.")
NOT_PERMUTATION = Rule("ERROR_IF", "not-a-permutation", "perms names each of the input's axes once.")

INPUT = {"input1": tensor("in_out_t", min_rank=1)}
layout = partial(
    operator,
    outputs={"output": tensor("in_out_t", min_rank=1)},
    types=BOOLEANS + INTEGERS + FP8 + FLOATS,
    rank_limited=("output",),
    traits=Trait.MOVES_ELEMENTS,
)


def check_length(operand: Shape, expected: int) -> None:
    error_if(len(operand) != expected, SHAPE_LENGTH, operand=operand, expected=expected)
    stop_on_error()


def concat_shape(input1: Sequence[Layout], axis: int) -> Shape:
    shapes = [input.shape for input in input1]
    error_if(not input1, NO_INPUTS, input1=input1)
    error_if(len({input.rank for input in input1}) > 1, RANKS_DIFFER, shapes=shapes)
    stop_on_error()
    check_axis(input1[0], axis)
    others = [shape[:axis] + shape[axis + 1 :] for shape in shapes]
    error_if(any(other != others[0] for other in others), SIZES_DIFFER, shapes=shapes, axis=axis)
    return *shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :]


@layout(
    section="2.10.1",
    inputs={"input1": tensor_list("in_out_t", min_rank=1)},
    attributes={"axis": AXIS},
    types=BOOLEANS + rows("""
        in_out_t  needs
        int8      PRO-INT
        int16     EXT-INT16
        int32     PRO-INT
    """) + FP8 + FLOATS,
    shape=concat_shape,
)  # fmt: skip
def concat(input1: Sequence[Tensor], *, axis: int) -> Tensor:
    """Lay tensors end to end along an axis."""
    return joined(input1, along=input1[0].dims[axis])


def pad_shape(input1: Layout, padding: Shape) -> Shape:
    check_length(padding, 2 * input1.rank)
    error_if(min(padding) < 0, NEGATIVE_PADDING, padding=padding)
    return tuple(padding[2 * axis] + size + padding[2 * axis + 1] for axis, size in enumerate(input1.shape))


@layout(
    section="2.10.2", inputs={**INPUT, "padding": shape_operand(), "pad_const": scalar("in_out_t")}, shape=pad_shape
)
def pad(input1: Tensor, padding: Shape, pad_const: float, *, output: Layout, in_out_t: Type) -> Tensor:
    """Surround a tensor with a constant. `padding` gives the amount before and after each dimension in turn."""
    before = dict(zip(input1.dims, padding[::2], strict=True))
    inside = {dim: span(before[dim], size) for dim, size in input1.sizes.items()}
    padded = filled(output, pad_const, in_out_t)
    padded[inside] = input1
    return padded


def reshape_shape(input1: Layout, shape: Shape) -> Shape:
    error_if(prod(shape) != input1.size, ELEMENT_COUNT, input1=input1.shape, shape=shape)
    return shape


def rest_of_the_elements(input1: Layout, shape: Shape) -> Shape | None:
    """A single -1 is whatever size keeps them all."""
    return (input1.size // -prod(shape),) * len(shape) if shape.count(-1) == 1 and prod(shape) < 0 else None


@layout(
    section="2.10.3",
    inputs={"input1": tensor("in_out_t"), "shape": shape_operand()},
    outputs={"output": tensor("in_out_t")},
    shape=reshape_shape,
    rank_limited=("input1", "output"),
    open_sizes=rest_of_the_elements,
)
def reshape(input1: Tensor, shape: Shape) -> Tensor:
    """Give the same elements, in the same order, another shape."""
    return reshaped(input1, shape)


def reverse_shape(input1: Layout, axis: int) -> Shape:
    check_axis(input1, axis)
    return input1.shape


@layout(
    section="2.10.4", inputs=INPUT, attributes={"axis": AXIS}, shape=reverse_shape, rank_limited=("input1", "output")
)
def reverse(input1: Tensor, *, axis: int) -> Tensor:
    """Reverse the order of the elements along an axis."""
    return input1.isel({input1.dims[axis]: BACKWARD})


def slice_shape(input1: Layout, start: Shape, size: Shape) -> Shape:
    check_length(start, input1.rank)
    check_length(size, input1.rank)
    error_if(min(start) < 0, NEGATIVE_START, start=start)
    error_if(min(size) < 1, EMPTY_SLICE, size=size)
    for dim, first, count in zip(input1.dims, start, size, strict=True):
        error_if(first + count > input1[dim], PAST_END, along=dim, start=first, size=count, available=input1[dim])
    return size


def rest_of_each_dimension(input1: Layout, start: Shape, size: Shape) -> Shape | None:
    return tuple(map(sub, input1.shape, start)) if input1.rank == len(start) == len(size) else None


@layout(
    section="2.10.5",
    inputs={**INPUT, "start": shape_operand(), "size": shape_operand()},
    shape=slice_shape,
    open_sizes=rest_of_each_dimension,
)
def slice(input1: Tensor, start: Shape, size: Shape) -> Tensor:
    """Cut out a block, given where it starts and its size."""
    return input1.isel({dim: span(first, count) for dim, first, count in zip(input1.dims, start, size, strict=True)})


def tile_shape(input1: Layout, multiples: Shape) -> Shape:
    check_length(multiples, input1.rank)
    return tuple(size * times for size, times in zip(input1.shape, multiples, strict=True))


@layout(section="2.10.6", inputs={**INPUT, "multiples": shape_operand()}, shape=tile_shape)
def tile(input1: Tensor, multiples: Shape) -> Tensor:
    """Repeat a whole tensor a number of times along each dimension."""
    return repeated(input1, times=dict(zip(input1.dims, multiples, strict=True)))


def transpose_shape(input1: Layout, perms: Shape) -> Shape:
    error_if(sorted(perms) != list(range(input1.rank)), NOT_PERMUTATION, perms=perms, rank=input1.rank)
    stop_on_error()
    return tuple(input1.shape[axis] for axis in perms)


@layout(section="2.10.7", inputs=INPUT, attributes={"perms": integers()}, shape=transpose_shape)
def transpose(input1: Tensor, *, perms: Shape) -> Tensor:
    """Reorder the dimensions: the output's i-th is the input's perms[i]-th."""
    return input1.transpose(*(input1.dims[axis] for axis in perms))
