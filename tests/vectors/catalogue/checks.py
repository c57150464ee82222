"""Checks that are missing, a step too lax, or a step too strict. The rest of the checking is the specification's."""

import numpy as np

from tests.vectors.catalogue.backend import BUGS, Bug


def overlooks(rule, switch, text, when=lambda **_: True, strict=False):
    """`when` takes the values of the finding."""

    def missed(finding):
        return finding.rule.id == rule and when(**finding.values)

    BUGS.append(Bug(rule.split(".")[0].upper(), switch, text, overlooks=missed, strict=strict))


def rejects(operator, switch, text, when):
    BUGS.append(Bug(operator, switch, text, rejects=when))


overlooks("add.ranks-differ", "extends_rank", "Broadcasts as numpy does, adding dimensions.")
overlooks("add.type-row", "any_type", "Accepts types that no row lists.")
overlooks("conv2d.inexact-size", "drops_remainder", "Rounds the output's size down.")
overlooks("conv2d.bias-length", "any_bias", "Does not check the bias's length.")
overlooks("conv2d.input-zero-point", "any_zero_point", "Allows a zero point on types other than int8.")
overlooks("matmul.shared-dimension", "any_inner_size", "Does not compare the sizes that A and B share.")
overlooks("clamp.nan-bound", "nan_bound", "Tests only max_val < min_val, which a NaN passes.")
overlooks("rescale.both-unsigned", "both_unsigned", "Lets both ends be unsigned.")
overlooks("rescale.double-round-with-scale16", "double_round_16", "Allows DOUBLE_ROUND with 16-bit multipliers.")
overlooks("transpose.not-a-permutation", "repeated_axis", "Checks each axis's range, but not for repeats.",
          lambda perms, rank: len(perms) == rank and all(0 <= axis < rank for axis in perms))  # fmt: skip
overlooks("reduce_sum.axis-range", "negative_axis", "Counts a negative axis from the end.", lambda axis, **_: axis < 0)
overlooks("argmax.axis-range", "axis_at_rank", "Tests axis > rank.", lambda axis, rank: axis == rank)
overlooks("slice.past-end", "one_past_end", "Lets a slice end one element late.",
          lambda start, size, available, **_: start + size == available + 1)  # fmt: skip
overlooks("max_pool2d.padding-fills-kernel", "pad_equals_kernel", "Tests pad > kernel.",
          lambda pad, kernel, **_: max(pad) == kernel)  # fmt: skip
overlooks("resize.shrinks-too-much", "one_sixteenth", "Allows a scale of exactly 1/16.",
          lambda scale: scale[1] == 16 * scale[0])  # fmt: skip
overlooks("pad.negative-padding", "negative_after", "Checks only the padding before each dimension.",
          lambda padding: min(padding[::2]) >= 0)  # fmt: skip
overlooks("cond_if.branches-differ", "one_branch_checked", "Does not compare the two branches' outputs.")

overlooks("add.overflow", "silent_overflow", "Wraps an int32 sum and calls it valid.", strict=True)
overlooks("scatter.duplicate-index", "silent_duplicate", "Lets the last of two writes to a row win.", strict=True)
overlooks("conv2d.partial-sum-overflow", "silent_overflow", "Does not watch the accumulator's range.", strict=True)
overlooks("conv2d.max-stride", "any_stride", "Does not hold the stride to the level's limit.", strict=True)

rejects("CLAMP", "equal_bounds", "Demands min_val < max_val.", lambda op, _: op.min_val == op.max_val)
rejects("ADD", "no_scalars", "Demands at least one dimension.", lambda op, *_: op.shape == ())
rejects("MUL", "five_dimensions", "Handles at most five dimensions.", lambda op, *_: len(op.shape) > 5)
rejects("SLICE", "ends_early", "Tests start + size < the dimension.",
        lambda op, input, start, size: (start + size == input.shape).any())  # fmt: skip
rejects("RESIZE", "lowest_offset", "Tests offset > -n.",
        lambda op, image, scale, offset, border: (offset == -scale[::2]).any())  # fmt: skip
rejects("RESCALE", "shift_62", "Tests shift < 62.", lambda op, input, multiplier, shift, *_: shift.max() == 62)
rejects("RESCALE", "zero_multiplier", "Demands a positive multiplier.", lambda op, _, factor, *__: factor.min() == 0)
rejects("CONV2D", "negative_zero_point", "Tests a float zero point's bits, and so rejects -0.",
        lambda op, *inputs: op.out.is_float and np.signbit(inputs[3:]).any())  # fmt: skip
rejects("CONV2D", "largest_stride", "Tests stride < MAX_STRIDE.", lambda op, *_: max(op.stride) == 8192)
rejects("CONCAT", "needs_two", "Demands at least two inputs.", lambda op, *inputs: len(inputs) == 1)
