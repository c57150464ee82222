"""The sums of products of windows and filters. Patches are (batch, outputs, taps, channel); filters end in OC."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import blocks
from tosa_spec.engine.deadline import check_time
from tosa_spec.numerics import FP64, Array
from tosa_spec.pseudocode import Slide, dot
from tosa_spec.pseudocode.tensors import named, numbered_dims


def contract_depthwise(patches: Array, filters: Array) -> Array:
    batch, rows, columns, *taps, channels = patches.shape
    if columns > 1 and patches.strides[2] == channels * patches.itemsize:
        # Neighbouring windows are neighbours in memory, so a whole row can be one long vector.
        patches = patches.transpose(0, 1, 3, 4, 2, 5).reshape(batch, rows, 1, *taps, columns * channels)
        filters = filters[:, :, None].repeat(columns, axis=2).reshape(*taps, -1)
    sums: Array = np.einsum("nhwyxc,yxc->nhwc", patches, filters)
    return sums


def contract_each_channel(patches: Array, filters: Array) -> Array:
    """A depthwise convolution with several filters to a channel is a matrix product for each channel."""
    channels, taps = patches.shape[-1], prod(filters.shape[:-1])
    values = np.moveaxis(patches, -1, 0).reshape(channels, -1, taps)
    sums = np.empty((values.shape[1], channels, filters.shape[-1] // channels), values.dtype)
    np.matmul(values, filters.reshape(taps, channels, -1).swapaxes(0, 1), out=sums.swapaxes(0, 1))
    return sums


def leave_out_padding(sums: Array, patches: Array, present: Array, filters: Array, depthwise: bool) -> None:
    """Zero times infinity is NaN, so the definition takes again each sum in which padding may have met one."""
    padded = np.argwhere(~present.reshape(*sums.shape[:-1], -1).all(-1))
    channels = np.flatnonzero(~np.isfinite(filters).reshape(-1, sums.shape[-1]).all(0))
    if not (padded.size and channels.size):
        return
    taps = numbered_dims(sums.ndim - 2)
    over = taps if depthwise else (*taps, "IC")
    right = named((*over, "OC"), filters[..., channels])
    for (rows,) in blocks(padded.shape[:1], thresholds.DEFINED_TERMS // right.size):
        check_time()
        at = tuple(padded[rows].T)
        left = (
            named(("row", *over, "OC"), patches[at][..., channels]) if depthwise else named(("row", *over), patches[at])
        )
        left.coords["present"] = ("row", *taps), present[at]
        sums[*[each[:, None] for each in at], channels] = dot(left, right, over, FP64)


def lay_footprints(values: Array, filters: Array, slides: Sequence[Slide]) -> Array:
    """A transposed convolution, one input position at a time: each adds its multiple of the filters to the output."""
    sums = np.zeros((len(values), *[slide.transposed_outputs for slide in slides], filters.shape[-1]))
    for position in product(*[range(slide.size) for slide in slides]):
        outputs, taps = zip(*map(_footprint, slides, position), strict=True)
        # BLAS may skip a factor of 0, and so lose a NaN.
        sums[:, *outputs] += np.einsum("nc,yxco->nyxo", values[:, position[0], position[1]], filters[taps])
    return sums


def _footprint(slide: Slide, input: int) -> tuple[slice, slice]:
    """The outputs that an input reaches, and the taps through which it does."""
    origin = input * slide.stride + slide.pad[0]
    start = max(origin, 0)
    stop = max(min(origin + slide.kernel, slide.transposed_outputs), start)
    return slice(start, stop), slice(start - origin, stop - origin)
