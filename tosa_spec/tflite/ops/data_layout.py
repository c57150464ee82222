"""Operators that move elements and never change them."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from tosa_spec.pseudocode import Shape, error_if, stop_on_error
from tosa_spec.tflite.declaration import constraint, lowering
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import TOSA_TYPES, Tensor
from tosa_spec.tflite.ops.checks import (
    check_has_dimensions,
    check_quantization_kept,
    check_same_quantization,
    counted_from_start,
    the_axis,
)

PADDINGS_SHAPE = constraint("paddings-shape", "The paddings have the shape [rank, 2].")
NEGATIVE_PADDING = constraint("negative-padding", "Padding is not negative.")
ONE_INFERRED = constraint("inferred-sizes", "At most one size is -1, to be inferred, and no other is negative.")
ELEMENT_COUNT = constraint("element-count", "The new shape has as many elements as the input.")
NOT_PERMUTATION = constraint("not-a-permutation", "perm names each of the input's axes once.")
FUSED_ACTIVATION = constraint("activation", "There is no fused activation.")
RANKS_DIFFER = constraint("ranks-differ", "The inputs have one rank.")
SIZES_DIFFER = constraint("sizes-differ", "The inputs have one size along every dimension but the axis.")
BOUNDS_LENGTH = constraint("bounds-length", "begin and size have one element for each dimension.")
OUTSIDE = constraint("outside-input", "A slice lies within the input and is not empty. A size of -1 is the rest.")
SPLIT_COUNT = constraint("split-count", "num_splits is the number of outputs.")
UNEVEN = constraint("uneven", "The size along the axis divides by the number of splits.")
SIZES_COUNT = constraint("sizes-count", "There is one size for each output.")
SIZES_TOTAL = constraint("sizes-total", "The sizes add up to the input's along the axis.")

LIST_LIMIT = 64  # of CONCAT's inputs, at level 8K

layout = partial(
    lowering,
    types=("int8 int8", "uint8 uint8", "int32 int32", "float32 float32"),
    quantized=False,
    checks=(check_quantization_kept, check_has_dimensions),
)


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return *shape[:axis], size, *shape[axis + 1 :]


def check_inferred(sizes: Shape) -> None:
    error_if(sizes.count(-1) > 1 or min(sizes, default=0) < -1, ONE_INFERRED, sizes=sizes)
    stop_on_error()


def pad_shape(input: Tensor, paddings: Tensor) -> Shape:
    error_if(paddings.shape != (input.rank, 2), PADDINGS_SHAPE, shape=paddings.shape, rank=input.rank)
    error_if(min(paddings.integers, default=0) < 0, NEGATIVE_PADDING, paddings=paddings.integers)
    stop_on_error()
    return tuple(map(sum, zip(paddings.integers[::2], input.shape, paddings.integers[1::2], strict=True)))


@layout(inputs=("input", "paddings"), constants=("paddings",), shape=pad_shape)
def pad(b: Emitter, input: Tensor, paddings: Tensor) -> Any:
    """PAD with the value that stands for 0, which for 8 bits is the zero point."""
    zero = np.array(input.zero_point, input.type)
    return b.pad(input, paddings.integers, zero.view(TOSA_TYPES[input.type].dtype))


def reshape_shape(input: Tensor, shape: Tensor | None, output: Tensor, new_shape: Shape | None) -> Shape:
    if shape and shape.rank == 1:
        sizes = shape.integers
    elif new_shape is not None:
        sizes = () if new_shape == (0,) else new_shape  # how old converters wrote a scalar
    else:
        sizes = output.shape
    check_inferred(sizes)
    rest = input.size // max(-prod(sizes), 1)
    inferred = tuple(rest if size == -1 else size for size in sizes)
    error_if(prod(inferred) != input.size, ELEMENT_COUNT, input=input.shape, shape=sizes)
    return inferred


@layout(
    inputs=("input", "shape"),
    optional="shape",
    constants=("shape",),
    options="ReshapeOptions",
    shape=reshape_shape,
    checks=(check_quantization_kept,),
)
def reshape(b: Emitter, input: Tensor, output: Tensor) -> Value:
    """RESHAPE. The shape is the operand if that is a vector, or else the option, or else the output's own."""
    return b.shaped(input, output.shape)


def permutation(input: Tensor, perm: Tensor) -> Shape:
    axes = tuple(axis + input.rank if axis < 0 else axis for axis in perm.integers)
    error_if(
        perm.rank != 1 or sorted(axes) != list(range(input.rank)), NOT_PERMUTATION, perm=perm.integers, rank=input.rank
    )
    stop_on_error()
    return axes


def transpose_shape(input: Tensor, perm: Tensor) -> Shape:
    return tuple(input.shape[axis] for axis in permutation(input, perm))


@layout(inputs=("input", "perm"), constants=("perm",), shape=transpose_shape)
def transpose(b: Emitter, input: Tensor, perm: Tensor) -> Any:
    """TRANSPOSE, with negative axes counted from the end."""
    return b.transpose(input, perms=permutation(input, perm))


def concatenated(b: Emitter, parts: Sequence[Value], axis: int) -> Value:
    """CONCAT, in several steps if the list is too long for one."""
    if len(parts) > LIST_LIMIT:
        parts = [concatenated(b, parts[first : first + LIST_LIMIT], axis) for first in range(0, len(parts), LIST_LIMIT)]
        return concatenated(b, parts, axis)
    return parts[0] if len(parts) == 1 else b.concat(list(parts), axis=axis)


def concatenation_shape(inputs: Sequence[Tensor], output: Tensor, axis: int, fused_activation_function: str) -> Shape:
    shapes = [input.shape for input in inputs]
    check_same_quantization([*inputs, output])
    error_if(fused_activation_function != "NONE", FUSED_ACTIVATION, activation=fused_activation_function)
    error_if(len(set(map(len, shapes))) > 1, RANKS_DIFFER, shapes=shapes)
    along = counted_from_start(axis, inputs[0])
    error_if(len({resized(shape, along, 0) for shape in shapes}) > 1, SIZES_DIFFER, shapes=shapes, axis=axis)
    return resized(shapes[0], along, sum(shape[along] for shape in shapes))


@layout(inputs=("inputs",), options="ConcatenationOptions", shape=concatenation_shape, checks=())
def concatenation(b: Emitter, inputs: Sequence[Tensor], output: Tensor, *, axis: int) -> Value:
    """CONCAT."""
    return concatenated(b, inputs, axis % output.rank)


def slice_shape(input: Tensor, begin: Tensor, size: Tensor) -> Shape:
    wrong = begin.shape != (input.rank,) or size.shape != (input.rank,)
    error_if(wrong, BOUNDS_LENGTH, begin=begin.integers, size=size.integers, rank=input.rank)
    stop_on_error()
    rest = [whole - first for whole, first in zip(input.shape, begin.integers, strict=True)]
    sizes = tuple(left if wanted == -1 else wanted for wanted, left in zip(size.integers, rest, strict=True))
    inside = min(begin.integers) >= 0 and all(1 <= wanted <= left for wanted, left in zip(sizes, rest, strict=True))
    error_if(not inside, OUTSIDE, begin=begin.integers, size=size.integers, input=input.shape)
    return sizes


@layout(inputs=("input", "begin", "size"), constants=("begin", "size"), shape=slice_shape)
def slice(b: Emitter, input: Tensor, begin: Tensor, output: Tensor) -> Any:
    """SLICE."""
    return b.slice(input, begin.integers, output.shape)


def cut(b: Emitter, x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
    """One SLICE for each size, end to end along an axis."""
    if len(sizes) == 1:
        return [x]
    origin, starts = (0,) * len(x.shape), accumulate(sizes, initial=0)
    return [
        b.slice(x, resized(origin, axis, start), resized(x.shape, axis, size))
        for start, size in zip(starts, sizes, strict=False)
    ]


def pieces(b: Emitter, x: Value, axis: int, count: int) -> list[Value]:
    return cut(b, x, axis, [x.shape[axis] // count] * count)


def check_splits(input: Tensor, outputs: Sequence[Tensor], num_splits: int) -> None:
    check_same_quantization([input, *outputs])
    error_if(num_splits != len(outputs), SPLIT_COUNT, num_splits=num_splits, outputs=len(outputs))


def split_shapes(axis: Tensor, input: Tensor, outputs: Sequence[Tensor]) -> list[Shape]:
    along = the_axis(axis, input)
    size, left_over = divmod(input.shape[along], len(outputs))
    error_if(left_over, UNEVEN, size=input.shape[along], num_splits=len(outputs))
    return [resized(input.shape, along, size)] * len(outputs)


splitting = partial(layout, output="outputs", checks=(check_splits,))


@splitting(inputs=("axis", "input"), constants=("axis",), options="SplitOptions", shape=split_shapes)
def split(b: Emitter, axis: Tensor, input: Tensor, *, num_splits: int) -> list[Value]:
    """SLICE into equal parts."""
    return pieces(b, input, the_axis(axis, input), num_splits)


def split_v_shapes(input: Tensor, sizes: Tensor, axis: Tensor, outputs: Sequence[Tensor]) -> list[Shape]:
    error_if(sizes.shape != (len(outputs),), SIZES_COUNT, sizes=sizes.integers, outputs=len(outputs))
    check_inferred(sizes.integers)
    along = the_axis(axis, input)
    rest = max(input.shape[along] - sum(size for size in sizes.integers if size != -1), 0)
    inferred = [rest if size == -1 else size for size in sizes.integers]
    error_if(sum(inferred) != input.shape[along], SIZES_TOTAL, sizes=sizes.integers, size=input.shape[along])
    return [resized(input.shape, along, size) for size in inferred]


@splitting(
    inputs=("input", "sizes", "axis"), constants=("sizes", "axis"), options="SplitVOptions", shape=split_v_shapes
)
def split_v(b: Emitter, input: Tensor, axis: Tensor, outputs: Sequence[Tensor]) -> list[Value]:
    """SLICE into parts of the sizes given."""
    along = the_axis(axis, input)
    return cut(b, input, along, [output.shape[along] for output in outputs])
