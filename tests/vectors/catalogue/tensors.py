"""Matrix products, reductions, transforms, data movement and loops."""

import numpy as np

from tests.vectors.catalogue.backend import chopped, kernel, single, wrap
from tosa_spec.numerics import BF16, FP32, convert
from tosa_spec.pseudocode import numbered


@kernel(
    "MATMUL",
    no_cross_term="Expands the zero points out of the sum, and forgets their product.",
    one_b="Uses the first B for the whole batch.",
    int16_in_float32="Accumulates int16 products in float32.",
    skips_zeros="Skips zeros in A, so that 0 times infinity is not NaN.",
    accumulator_truncates="Rounds each float32 partial sum toward zero.",
)
def matmul(op, a, b, a_zp, b_zp):
    a, b = a - a_zp, (b[:1] if op.bug == "one_b" else b) - b_zp
    if op.out.is_float and op.bug in ("skips_zeros", "accumulator_truncates"):
        acc = np.zeros(op.shape)
        for c in range(a.shape[2]):
            column, row = a[:, :, c, None], b[:, None, c]
            acc = acc + np.where((column == 0) & (op.bug == "skips_zeros"), 0, column * row)
            acc = chopped(acc, 23) if op.bug == "accumulator_truncates" and op.out is FP32 else acc
        return acc
    acc = a @ b
    if op.bug == "int16_in_float32" and op.in_t.name == "int16":
        return single(acc)
    return acc - a.shape[2] * a_zp * b_zp if op.bug == "no_cross_term" else acc


@kernel(
    "ARGMAX",
    last_maximum="Takes the last of equal maxima.",
    last_nan="Takes the last NaN in place of the first.",
    never_ignores="Lets a NaN win whatever the NaN mode.",
    nan_as_minus_infinity="Replaces an ignored NaN by minus infinity, with which it then ties.",
    index_in_8_bits="Holds the index in the input's width.",
)
def argmax(op, input):
    nan = np.isnan(input)
    ranked = np.where(nan, -np.inf, input)
    best = (ranked == ranked.max(op.axis, keepdims=True)) & (~nan | (op.bug == "nan_as_minus_infinity"))

    def place(marks, last):
        return marks.shape[op.axis] - 1 - np.flip(marks, op.axis).argmax(op.axis) if last else marks.argmax(op.axis)

    index = np.where(best.any(op.axis), place(best, op.bug == "last_maximum"), 0)
    if op.nan_mode == "PROPAGATE" or op.bug == "never_ignores":
        index = np.where(nan.any(op.axis), place(nan, op.bug == "last_nan"), index)
    return wrap(index, 8) if op.bug == "index_in_8_bits" and op.in_t.bits == 8 else index


@kernel("REDUCE_MAX", starts_from_zero="Starts from 0, which beats any negative value.")
def reduce_max(op, input):
    largest = (np.fmax if op.nan_mode == "IGNORE" else np.maximum).reduce(input, op.axis, keepdims=True)
    return np.maximum(largest, 0) if op.bug == "starts_from_zero" else largest


@kernel("REDUCE_MIN", all_nan_row="Starts from infinity under IGNORE, which a row of NaNs then gives.")
def reduce_min(op, input):
    if op.nan_mode != "IGNORE":
        return input.min(op.axis, keepdims=True)
    least = np.fmin.reduce(input, op.axis, keepdims=True)
    return np.fmin(least, np.inf) if op.bug == "all_nan_row" else least


@kernel(
    "REDUCE_SUM",
    bf16_accumulator="Accumulates bf16 in bf16.",
    drops_remainder="Sums 16 elements at a time, and forgets those left over after the last full group.",
)
def reduce_sum(op, input):
    length = input.shape[op.axis]
    if op.bug == "drops_remainder" and length > 16:
        input = input.take(range(length - length % 16), op.axis)
    if op.bug == "bf16_accumulator" and op.out is BF16:
        acc = np.zeros(op.shape)
        for part in np.split(input, length, op.axis):
            acc = convert(acc + part, BF16).astype(np.float64)
        return acc
    return input.sum(op.axis, keepdims=True)


@kernel("FFT2D", normalises="Divides the inverse transform by the number of points, as libraries do.")
def fft2d(op, real, imag):
    image = real.astype(complex)
    image.imag = imag
    spectrum = _transformed(image, 1 if op.inverse else -1)
    spectrum = spectrum / real[0].size if op.inverse and op.bug == "normalises" else spectrum
    return [spectrum.real, spectrum.imag]


def _transformed(image, sign):
    _, height, width = image.shape
    if np.isfinite(image).all():
        return np.fft.fft2(image) if sign < 0 else np.fft.ifft2(image, norm="forward")
    # A fast transform mixes infinities in ways that the plain sum does not.
    y, x = np.arange(height), np.arange(width)
    turns = (np.outer(y, y) / height)[:, None, :, None] + (np.outer(x, x) / width)[None, :, None, :]
    cos, sin = np.cos(2 * np.pi * turns), sign * np.sin(2 * np.pi * turns)
    real, imag = image.real[:, None, None], image.imag[:, None, None]
    spectrum = (real * cos - imag * sin).sum((3, 4)).astype(complex)
    spectrum.imag = (real * sin + imag * cos).sum((3, 4))
    return spectrum


@kernel(
    "PAD",
    pads_with_zero="Ignores the value to pad with.",
    befores_then_afters="Reads the padding as all the befores and then all the afters, as ONNX has it.",
)
def pad(op, input, padding, value):
    before = padding[: input.ndim] if op.bug == "befores_then_afters" else padding[::2]
    padded = np.full(op.shape, 0 if op.bug == "pads_with_zero" else value.item(), input.dtype)
    before = np.minimum(before, np.subtract(op.shape, input.shape))
    padded[tuple(slice(start, start + size) for start, size in zip(before, input.shape, strict=True))] = input
    return padded


@kernel("TRANSPOSE", inverse_permutation="Applies the inverse permutation, which is the same for any swap.")
def transpose(op, input):
    return input.transpose(np.argsort(op.perms) if op.bug == "inverse_permutation" else op.perms).reshape(op.shape)


@kernel("TILE", repeats_elements="Repeats each element in place of the whole tensor.")
def tile(op, input, multiples):
    if op.bug != "repeats_elements":
        return np.tile(input, multiples)
    for axis, times in enumerate(multiples):
        input = input.repeat(times, axis)
    return input


@kernel("CONCAT", forgets_offset="Puts each input after the one before it alone, which is right for two.")
def concat(op, *inputs):
    joined = np.concatenate(inputs, op.axis)
    if op.bug == "forgets_offset":
        joined, start = np.zeros_like(joined), 0
        for input in inputs:
            np.moveaxis(joined, op.axis, 0)[start:][: input.shape[op.axis]] = np.moveaxis(input, op.axis, 0)
            start = input.shape[op.axis]
    return joined


@kernel("REVERSE", loses_middle="Copies pairs from both ends, and never the middle of an odd length.")
def reverse(op, input):
    backward, length = np.flip(input, op.axis).copy(), input.shape[op.axis]
    if op.bug == "loses_middle" and length % 2:
        np.moveaxis(backward, op.axis, 0)[length // 2] = 0
    return backward


@kernel("GATHER", one_batch="Reads from the first batch only.")
def gather(op, values, indices):
    return values[0 if op.bug == "one_batch" else np.arange(len(values))[:, None], indices]


@kernel("SCATTER", clears_others="Starts from zeros, and so loses the rows that are not written.")
def scatter(op, values, indices, rows):
    values = np.zeros_like(values) if op.bug == "clears_others" else values.copy()
    values[np.arange(len(values))[:, None], indices] = rows
    return values


@kernel("IDENTITY", int48_not_extended="Widens a 48-bit value without its sign.")
def identity(op, input):
    return input % 2**48 if op.bug == "int48_not_extended" and op.out.bits == 48 else input


@kernel("WHILE_LOOP", tests_after="Runs the body once before it first tests the condition.")
def while_loop(op, *inputs):
    state = list(map(numbered, inputs))
    if op.bug == "tests_after":
        state = op.body_graph(state)
    while op.cond_graph(state)[0].data.item():
        state = op.body_graph(state)
    return [tensor.data for tensor in state]
