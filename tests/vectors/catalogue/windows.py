"""Convolutions and pools."""

from itertools import product

import numpy as np

from tests.vectors.catalogue.backend import chopped, kernel, saturate, single, wrap
from tosa_spec.numerics import FP16, FP32, INT4, INT8


def taps(outer, inner, kernel, before, stride, dilation):
    """For each position in a kernel, the slices in which inner = outer * stride + position * dilation - before."""
    along = []
    for count, size, length, pad, step, gap in zip(outer, inner, kernel, before, stride, dilation, strict=True):
        along.append([])
        for position in range(length):
            start = position * gap - pad
            first, end = max(0, -(start // step)), min(count, (size - 1 - start) // step + 1)
            if first < end:
                reached = slice(first * step + start, (end - 1) * step + start + 1, step)
                along[-1].append((position, slice(first, end), reached))
    for tap in product(*along):
        position, outer_slices, inner_slices = zip(*tap, strict=True)
        yield position, (slice(None), *outer_slices), (slice(None), *inner_slices)


def _operands(op, input, weight, input_zp, weight_zp):
    if op.bug == "unsigned_int4" and op.weight_t is INT4:
        weight = weight % 16
    input, weight = input - input_zp, weight - (0 if op.bug == "no_weight_zp" else weight_zp)
    if op.bug == "difference_in_8_bits" and op.in_t is INT8:
        input = wrap(input, 8)
    if op.bug == "tf32_inputs" and op.in_t is FP32:
        input, weight = chopped(input, 10), chopped(weight, 10)
    return input.astype(np.float64), weight.astype(np.float64)  # every sum of integers here is below 2**53


def _finished(op, acc, bias):
    if op.bug == "bias_not_broadcast":
        bias = np.pad(bias, (0, acc.shape[-1] - len(bias)))
    if op.out.is_float:
        return acc + bias
    if op.bug == "int8_in_float32" and op.in_t is INT8:
        acc = single(acc)
    if op.bug == "int48_bias_in_32_bits":
        bias = wrap(bias, 32)
    return (wrap(acc.astype(np.int64), 32) if op.bug == "int48_in_32_bits" else acc.astype(np.int64)) + bias


@kernel(
    "CONV2D",
    flips_kernel="Flips the kernel, as a mathematician's convolution does.",
    pads_before_zp="Pads with 0 and then subtracts the zero point.",
    no_weight_zp="Takes weights to be symmetric, and ignores their zero point.",
    difference_in_8_bits="Subtracts the input's zero point in 8 bits.",
    unsigned_int4="Does not sign-extend int4 weights.",
    bias_not_broadcast="Gives a bias of length 1 to the first channel only.",
    padding_reversed="Takes the padding after for the padding before.",
    one_dilation="Uses the first dilation for every dimension.",
    int48_in_32_bits="Accumulates int16 products in 32 bits.",
    int48_bias_in_32_bits="Reads only 32 bits of an int48 bias.",
    int8_in_float32="Accumulates int8 products in float32, which is exact only to 2**24.",
    tf32_inputs="Multiplies float32 values with 10 fraction bits, as a GPU's matrix unit may.",
)
@kernel("CONV3D", depth_not_dilated="Ignores the dilation in depth.")
def convolution(op, input, weight, bias, input_zp, weight_zp):
    input, weight = _operands(op, input, weight, input_zp, weight_zp)
    if op.bug == "flips_kernel":
        weight = weight[:, ::-1, ::-1]
    dilations = {"one_dilation": op.dilation[:1] * 2, "depth_not_dilated": (1, *op.dilation[1:])}
    before = op.pad[1::2] if op.bug == "padding_reversed" else op.pad[::2]
    acc = np.zeros(op.shape)
    if op.bug == "pads_before_zp" and input_zp:
        input, acc = input + input_zp, acc - input_zp * weight.sum((1, 2, 3))
    sizes = op.shape[1:-1], input.shape[1:-1], weight.shape[1:-1]
    for position, outputs, inputs in taps(*sizes, before, op.stride, dilations.get(op.bug, op.dilation)):
        acc[outputs] += input[inputs] @ weight[:, *position].T
    return _finished(op, acc, bias)


@kernel(
    "DEPTHWISE_CONV2D",
    multiplier_major="Numbers the output channels m * C + c.",
    fp16_accumulator="Accumulates fp16 in fp16 where acc_type is fp32.",
)
def depthwise_conv2d(op, input, weight, bias, input_zp, weight_zp):
    input, weight = _operands(op, input, weight, input_zp, weight_zp)
    acc = np.zeros(op.shape[:-1] + weight.shape[2:])
    sizes = op.shape[1:3], input.shape[1:3], weight.shape[:2]
    for position, outputs, inputs in taps(*sizes, op.pad[::2], op.stride, op.dilation):
        acc[outputs] += input[inputs][..., None] * weight[position]
        if op.bug == "fp16_accumulator" and op.in_t is FP16 and op.acc_t is FP32:
            acc[outputs] = acc[outputs].astype(np.float16)
    return _finished(op, (acc.swapaxes(3, 4) if op.bug == "multiplier_major" else acc).reshape(op.shape), bias)


@kernel(
    "TRANSPOSE_CONV2D",
    flips_kernel="Runs an ordinary convolution on the spread-out input, without turning the kernel round.",
    never_crops="Treats negative padding at the top and left as 0.",
    no_bias_in_gaps="Adds the bias only where some input lands.",
)
def transpose_conv2d(op, input, weight, bias, input_zp, weight_zp):
    input, weight = _operands(op, input, weight, input_zp, weight_zp)
    if op.bug == "flips_kernel":
        weight = weight[:, ::-1, ::-1]
    before = [-max(pad, 0) if op.bug == "never_crops" else -pad for pad in op.out_pad[::2]]
    acc, reached = np.zeros(op.shape), np.zeros(op.shape, bool)
    sizes = input.shape[1:3], op.shape[1:3], weight.shape[1:3]
    for position, inputs, outputs in taps(*sizes, before, op.stride, (1, 1)):
        acc[outputs] += input[inputs] @ weight[:, *position].T
        reached[outputs] = True
    return np.where(reached | (op.bug != "no_bias_in_gaps"), _finished(op, acc, bias), 0)


def _pooled(op, input, combine, start):
    """Each window combined, and how many of the input's elements it holds."""
    acc, count = np.full(op.shape, start), np.zeros((1, *op.shape[1:3], 1), np.int64)
    for _, outputs, inputs in taps(op.shape[1:3], input.shape[1:3], op.kernel, op.pad[::2], op.stride, (1, 1)):
        acc[outputs] = combine(acc[outputs], input[inputs])
        count[outputs] += 1
    return acc, count


@kernel(
    "AVG_POOL2D",
    counts_padding="Divides by the whole kernel's size at a border.",
    truncates="Divides an integer sum toward zero.",
    halves_up="Rounds a negative half up.",
    wraps="Does not saturate after adding the output's zero point.",
    sum_in_16_bits="Sums int8 values in 16 bits.",
    zp_after_rounding="Averages the raw values, and removes the zero point from the rounded result.",
)
def avg_pool2d(op, input, input_zp, output_zp):
    if op.bug == "zp_after_rounding":
        input_zp, output_zp = 0, output_zp - input_zp
    acc, count = _pooled(op, input - input_zp, np.add, input.dtype.type(0))
    if op.bug == "counts_padding":
        count = np.full_like(count, op.kernel[0] * op.kernel[1])
    if op.out.is_float:
        return acc / count
    if op.bug == "sum_in_16_bits" and op.out is INT8:
        acc = wrap(acc, 16)
    shift = 30 + np.frexp(count - 1)[1].astype(np.int64)
    mean = acc * ((2**30 + 1 << shift - 30) // count) + (1 << shift - 1) >> shift
    wrong = {"truncates": np.sign(acc) * (abs(acc) // count), "halves_up": (2 * acc + count) // (2 * count)}
    result = wrong.get(op.bug, mean) + output_zp
    return result if op.bug == "wraps" else saturate(result, op.out)


@kernel(
    "MAX_POOL2D",
    pads_with_zero="Lets padding take part as 0.",
    starts_from_lowest="Starts from the lowest finite value, which beats minus infinity.",
    all_nan_window="Starts from minus infinity under IGNORE, which a window of NaNs then gives.",
    never_propagates="Skips NaN whatever the NaN mode.",
)
def max_pool2d(op, input):
    ignore = op.out.is_float and (op.nan_mode == "IGNORE" or op.bug == "never_propagates")
    start = np.nan if ignore and op.bug != "all_nan_window" else -np.inf
    acc, count = _pooled(op, input, np.fmax if ignore else np.maximum, start)
    if op.bug == "starts_from_lowest" and op.out.is_float:
        return np.maximum(acc, -op.out.normal_max)
    padded = count < op.kernel[0] * op.kernel[1]
    return np.where(padded, np.maximum(acc, 0), acc) if op.bug == "pads_with_zero" else acc
