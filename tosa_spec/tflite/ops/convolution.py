"""The two convolutions."""

from functools import partial
from typing import Any

import numpy as np

from tosa_spec.numerics import Array
from tosa_spec.pseudocode import Shape, error_if, stop_on_error
from tosa_spec.tflite.declaration import constraint, lowering
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.ops.checks import WEIGHTED, check_activation, check_channels
from tosa_spec.tflite.ops.data_layout import concatenated, pieces
from tosa_spec.tflite.ops.window import extent, framed, output_sizes
from tosa_spec.tflite.quantization import activate, fixed_point, real_values, requantize

WEIGHTS_RANK = constraint("weights-rank", "The weights have 4 dimensions.")
DILATION = constraint("dilation", "A dilation is at least 1.")
WEIGHTS_ZERO_POINT = constraint("weights-zero-point", "The weights' zero point is 0.")
GROUP_DEPTH = constraint("group-depth", "The input's channels are a whole number of groups of the weights' depth.")
GROUP_FILTERS = constraint("group-filters", "Each group of input channels has the same number of filters.")
WEIGHTS_BATCH = constraint("weights-batch", "The weights' first size is 1.")
DEPTH_MULTIPLIER = constraint("depth-multiplier", "The weights' channels are a multiple of the input's.")

weighted = partial(
    lowering, inputs=("input", "weights", "bias"), optional="bias", per_channel="weights", types=WEIGHTED
)


def weights_and_bias(b: Emitter, input: Tensor, weights: Tensor, bias: Tensor | None) -> tuple[Value, Any]:
    """int8 weights in a float layer become floats, and a missing bias is 0."""
    kernel = real_values(b, weights) if input.is_float and not weights.is_float else weights
    return kernel, b.shaped(bias, (bias.size,)) if bias else np.zeros(1, np.float32 if input.is_float else np.int32)


def accumulator_factor(input: Tensor, weights: Tensor, output: Tensor) -> Array:
    """What takes a sum of products to the output's scale, for all channels or for each."""
    return input.scale * weights.scales.astype(np.float64) / output.scale


def convolved_sizes(input: Tensor, weights: Tensor, padding: str, stride: Shape, dilation: Shape) -> Shape:
    error_if(weights.zero_point != 0, WEIGHTS_ZERO_POINT, zero_point=weights.zero_point)
    error_if(min(dilation) < 1, DILATION, dilation=dilation)
    error_if(weights.rank != 4, WEIGHTS_RANK, shape=weights.shape)
    stop_on_error()
    return output_sizes(input, padding, weights.shape[1:3], stride, dilation)


def conv_2d_shape(
    input: Tensor, weights: Tensor, bias: Tensor | None,
    padding: str, stride_h: int, stride_w: int, dilation_h_factor: int, dilation_w_factor: int,
) -> Shape:  # fmt: skip
    sizes = convolved_sizes(input, weights, padding, (stride_h, stride_w), (dilation_h_factor, dilation_w_factor))
    check_channels(weights, bias, axis=0)
    filters, (groups, left_over) = weights.shape[0], divmod(input.shape[3], weights.shape[3])
    error_if(left_over, GROUP_DEPTH, channels=input.shape[3], depth=weights.shape[3])
    error_if(not left_over and filters % groups, GROUP_FILTERS, filters=filters, groups=groups)
    return input.shape[0], *sizes, filters


@weighted(options="Conv2DOptions", shape=conv_2d_shape, checks=(check_activation,))
def conv_2d(
    b: Emitter, input: Tensor, weights: Tensor, bias: Tensor | None, output: Tensor,
    *, stride_h: int, stride_w: int, dilation_h_factor: int, dilation_w_factor: int, fused_activation_function: str,
) -> Value:  # fmt: skip
    """CONV2D for each group of channels, of which there is usually one."""
    stride, dilation = (stride_h, stride_w), (dilation_h_factor, dilation_w_factor)
    x, pad = framed(b, input, output, extent(weights.shape[1:3], dilation), stride)
    kernel, addend = weights_and_bias(b, input, weights, bias)

    groups = input.shape[3] // weights.shape[3]
    addends = pieces(b, addend, 0, groups) if bias else [addend] * groups
    operands = zip(pieces(b, x, 3, groups), pieces(b, kernel, 0, groups), addends, strict=True)
    parts = [b.conv2d(*each, input.zero_point, 0, pad=pad, stride=stride, dilation=dilation) for each in operands]
    acc = concatenated(b, parts, axis=3)

    if not input.is_float:
        acc = requantize(b, acc, *fixed_point(accumulator_factor(input, weights, output)), output)
    return activate(b, acc, fused_activation_function, output)


def depthwise_conv_2d_shape(
    input: Tensor, weights: Tensor, bias: Tensor | None,
    padding: str, stride_h: int, stride_w: int, dilation_h_factor: int, dilation_w_factor: int,
) -> Shape:  # fmt: skip
    sizes = convolved_sizes(input, weights, padding, (stride_h, stride_w), (dilation_h_factor, dilation_w_factor))
    check_channels(weights, bias, axis=3)
    error_if(weights.shape[0] != 1, WEIGHTS_BATCH, shape=weights.shape)
    error_if(weights.shape[3] % input.shape[3], DEPTH_MULTIPLIER, weights=weights.shape[3], input=input.shape[3])
    return input.shape[0], *sizes, weights.shape[3]


@weighted(options="DepthwiseConv2DOptions", shape=depthwise_conv_2d_shape, checks=(check_activation,))
def depthwise_conv_2d(
    b: Emitter, input: Tensor, weights: Tensor, bias: Tensor | None, output: Tensor,
    *, stride_h: int, stride_w: int, dilation_h_factor: int, dilation_w_factor: int, fused_activation_function: str,
) -> Value:  # fmt: skip
    """DEPTHWISE_CONV2D. As in LiteRT, the depth multiplier follows from the shapes, whatever the option says."""
    stride, dilation = (stride_h, stride_w), (dilation_h_factor, dilation_w_factor)
    (_, KH, KW, OC), C = weights.shape, input.shape[3]
    x, pad = framed(b, input, output, extent((KH, KW), dilation), stride)
    kernel, addend = weights_and_bias(b, input, weights, bias)

    kernel = b.shaped(kernel, (KH, KW, C, OC // C))
    acc = b.depthwise_conv2d(x, kernel, addend, input.zero_point, 0, pad=pad, stride=stride, dilation=dilation)

    if not input.is_float:
        acc = requantize(b, acc, *fixed_point(accumulator_factor(input, weights, output)), output)
    return activate(b, acc, fused_activation_function, output)
