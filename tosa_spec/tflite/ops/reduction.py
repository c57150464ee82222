"""MEAN and ARG_MAX."""

from math import prod

from tosa_spec.pseudocode import Shape
from tosa_spec.tflite.declaration import lowering
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.ops.checks import FLOAT_OR_INT8, check_count, counted_from_start, the_axis
from tosa_spec.tflite.quantization import SATURATING, centred, fixed_point, requantize


def reduced_axes(input: Tensor, axes: Tensor) -> list[int]:
    """An axis that is named twice counts once."""
    return sorted({counted_from_start(axis, input) for axis in axes.integers})


def mean_shape(input: Tensor, axes: Tensor, keep_dims: bool) -> Shape:
    over = reduced_axes(input, axes)
    check_count(input, prod(input.shape[axis] for axis in over))
    return tuple(1 if axis in over else size for axis, size in enumerate(input.shape) if keep_dims or axis not in over)


@lowering(
    inputs=("input", "axes"), constants=("axes",), types=FLOAT_OR_INT8, options="ReducerOptions", shape=mean_shape
)
def mean(b: Emitter, input: Tensor, axes: Tensor, output: Tensor) -> Value:
    """REDUCE_SUM along each axis. For int8, the division is folded into the multiplier, which is rounded down."""
    over = reduced_axes(input, axes)
    count = prod(input.shape[axis] for axis in over)
    total = input if input.is_float else centred(b, input)
    for axis in over:
        total = b.reduce_sum(total, axis=axis)
    if input.is_float:
        return b.shaped(b.mul(total, 1 / count), output.shape)

    multiplier, shift = fixed_point(input.scale / output.scale, at_most=SATURATING * count)
    extra = min(count.bit_length() - 1, 62 - int(shift[0]))
    return b.shaped(requantize(b, total, (multiplier << extra) // count, shift + extra, output), output.shape)


def arg_max_shape(input: Tensor, axis: Tensor) -> Shape:
    along = the_axis(axis, input)
    return input.shape[:along] + input.shape[along + 1 :]


@lowering(
    inputs=("input", "axis"),
    constants=("axis",),
    types=("int8 int32", "int8 int64", "float32 int32", "float32 int64"),
    quantized=False,
    shape=arg_max_shape,
)
def arg_max(b: Emitter, input: Tensor, axis: Tensor) -> Value:
    """ARGMAX. TOSA has no int64, so the indices are int32 whichever the model asks for."""
    indices: Value = b.argmax(input, axis=the_axis(axis, input))
    return indices
