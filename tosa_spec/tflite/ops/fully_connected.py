"""FULLY_CONNECTED."""

import numpy as np

from tosa_spec.graph.builder import Handle
from tosa_spec.numerics import INT32, Array
from tosa_spec.pseudocode import Shape, error_if, stop_on_error
from tosa_spec.tflite.declaration import constraint
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.ops.checks import check_activation, check_channels, check_has_dimensions
from tosa_spec.tflite.ops.convolution import accumulator_factor, weighted, weights_and_bias
from tosa_spec.tflite.quantization import SATURATING, activate, fixed_point, nearest, requantize

WEIGHTS_RANK = constraint("weights-rank", "The weights have 2 dimensions.")
WEIGHTS_FORMAT = constraint("weights-format", "The weights are in the DEFAULT format.")
WEIGHTS_ZERO_POINT = constraint("weights-zero-point", "In a float layer, the weights' zero point is 0.")
ROW_LENGTH = constraint("row-length", "The input is a whole number of rows as long as the weights'.")
LAST_SIZE = constraint("last-size", "With keep_num_dims, the input's last size is the weights'.")


def fully_connected_shape(
    input: Tensor, weights: Tensor, bias: Tensor | None, keep_num_dims: bool, weights_format: str
) -> Shape:
    error_if(weights_format != "DEFAULT", WEIGHTS_FORMAT, format=weights_format)
    error_if(input.is_float and weights.zero_point != 0, WEIGHTS_ZERO_POINT, zero_point=weights.zero_point)
    error_if(weights.rank != 2, WEIGHTS_RANK, shape=weights.shape)
    check_has_dimensions(input)
    stop_on_error()
    OC, IC = weights.shape
    check_channels(weights, bias, axis=0)
    error_if(input.size % IC, ROW_LENGTH, input=input.shape, weights=weights.shape)
    error_if(keep_num_dims and input.shape[-1] != IC, LAST_SIZE, input=input.shape, weights=weights.shape)
    return (*input.shape[:-1], OC) if keep_num_dims else (input.size // IC, OC)


@weighted(options="FullyConnectedOptions", shape=fully_connected_shape, checks=(check_activation,))
def fully_connected(
    b: Emitter, input: Tensor, weights: Tensor, bias: Tensor | None, output: Tensor, *, fused_activation_function: str
) -> Value:
    """CONV2D with a kernel of one element. Unlike LiteRT's convolutions, this operator rounds once."""
    OC, IC = weights.shape
    kernel, addend = weights_and_bias(b, input, weights, bias)
    rows, kernel = b.shaped(input, (input.size // IC, 1, 1, IC)), b.shaped(kernel, (OC, 1, 1, IC))
    acc = b.conv2d(rows, kernel, addend, input.zero_point, weights.zero_point)
    if not input.is_float:
        acc = round_product(b, acc, accumulator_factor(input, weights, output), output)
    return b.shaped(activate(b, acc, fused_activation_function, output), output.shape)


def round_product(b: Emitter, acc: Handle, factor: Array, output: Tensor) -> Handle:
    """nearest(acc * factor), which LiteRT works out in float64.

    A 31-bit multiplier gives the same for all accumulators but a few, if any. Those are found here, and SELECT
    puts in their results. Each pass of the loop mends one accumulator in every channel.
    """
    factor = np.minimum(factor, SATURATING)
    _, shift = fixed_point(factor)
    # Of the two multipliers around the factor, the higher sends halves away from zero. Take whichever is better.
    below = np.minimum(np.floor(np.ldexp(factor, shift)), INT32.maximum - 1).astype(np.int64)
    misses = [np.bincount(missed(factor, each, shift, output)[0], minlength=factor.size) for each in (below, below + 1)]
    multiplier = below + (misses[1] <= misses[0])
    result = requantize(b, acc, multiplier, shift, output, "SINGLE_ROUND")

    channels, values = missed(factor, multiplier, shift, output)
    turns = np.arange(channels.size) - np.searchsorted(channels, channels)
    for turn in np.unique(turns):
        wrong = np.zeros(factor.size, np.int32)  # a channel with nothing left to mend restates its result for 0
        wrong[channels[turns == turn]] = values[turns == turn]
        result = b.select(b.equal(acc, wrong), rounded(wrong * factor, output).astype(np.int8), result)
    return result


def rounded(product: Array, output: Tensor) -> Array:
    result: Array = np.clip(nearest(product) + output.zero_point, *output.limits)
    return result


def missed(factor: Array, multiplier: Array, shift: Array, output: Tensor) -> tuple[Array, Array]:
    """Each channel and accumulator for which RESCALE differs from float64, in the order of the channels."""
    # The two can differ only very near a point at which the result steps.
    steps = (np.arange(*output.limits) - output.zero_point + 0.5) / factor[:, None]
    near = (abs(steps - np.rint(steps)) <= abs(steps) * 2.0**-28) & (abs(steps) < 2**31 + 4)
    channel = np.nonzero(near)[0][:, None]
    acc = np.clip(np.rint(steps[near])[:, None] + np.arange(-4, 5), INT32.minimum, INT32.maximum).astype(np.int64)
    scaled = (acc * multiplier[channel] + (1 << (shift[channel] - 1))) >> shift[channel]
    at, offset = np.nonzero(rounded(scaled, output) != rounded(acc * factor[channel], output))
    return channel[at, 0], acc[at, offset]
