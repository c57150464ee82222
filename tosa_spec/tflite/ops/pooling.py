"""The two pools."""

from functools import partial

from tosa_spec.pseudocode import Shape
from tosa_spec.tflite.declaration import lowering
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.ops.checks import FLOAT_OR_INT8, check_activation, check_count, check_quantization_kept
from tosa_spec.tflite.ops.window import framed, output_sizes
from tosa_spec.tflite.quantization import activate


def pool_shape(
    input: Tensor, padding: str, filter_height: int, filter_width: int, stride_h: int, stride_w: int
) -> Shape:
    sizes = output_sizes(input, padding, (filter_height, filter_width), (stride_h, stride_w))
    return input.shape[0], *sizes, input.shape[3]


def check_window_count(input: Tensor, filter_height: int, filter_width: int) -> None:
    check_count(input, filter_height * filter_width)


pool = partial(lowering, types=FLOAT_OR_INT8, options="Pool2DOptions", shape=pool_shape)


@pool(checks=(check_activation, check_quantization_kept, check_window_count))
def average_pool_2d(
    b: Emitter, input: Tensor, output: Tensor,
    *, filter_height: int, filter_width: int, stride_h: int, stride_w: int, fused_activation_function: str,
) -> Value:  # fmt: skip
    """AVG_POOL2D with zero points of 0, because LiteRT rounds halves away from the stored 0 and not the real one."""
    kernel, stride = (filter_height, filter_width), (stride_h, stride_w)
    x, pad = framed(b, input, output, kernel, stride)
    return activate(b, b.avg_pool2d(x, 0, 0, kernel=kernel, stride=stride, pad=pad), fused_activation_function, output)


@pool(checks=(check_activation, check_quantization_kept))
def max_pool_2d(
    b: Emitter, input: Tensor, output: Tensor,
    *, filter_height: int, filter_width: int, stride_h: int, stride_w: int, fused_activation_function: str,
) -> Value:  # fmt: skip
    """MAX_POOL2D."""
    kernel, stride = (filter_height, filter_width), (stride_h, stride_w)
    x, pad = framed(b, input, output, kernel, stride)
    return activate(b, b.max_pool2d(x, kernel=kernel, stride=stride, pad=pad), fused_activation_function, output)
