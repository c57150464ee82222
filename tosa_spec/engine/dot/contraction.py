"""The sums of products of windows and filters. Patches are (batch, outputs, taps, channel); filters end in OC."""

from itertools import product
from math import prod

import numpy as np

from tosa_spec.engine.dot.tiles import Slide, Tile
from tosa_spec.numerics import Array


def contract(patches: Array, filters: Array) -> Array:
    matrix = filters.reshape(-1, filters.shape[-1])
    return patches.reshape(-1, len(matrix)) @ matrix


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


def contract_non_finite(tile: Tile, values: Array, present: Array, filters: Array, depthwise: bool) -> Array:
    """Zero times infinity is NaN, so padding cannot stand in for an absent element.

    Count instead the terms that have such a weight. They add up to an infinity if all are infinities of one sign, and
    to NaN if not. `present` is like `values`, with 1 for an element and 0 for padding, in a single channel.
    """
    sum_over_taps, channels = contract_depthwise if depthwise else contract, filters.shape[-1]
    stand_ins = np.nan_to_num(filters, posinf=1, neginf=-1)  # an infinite input must keep its sign
    sums = sum_over_taps(tile.windows(values), stand_ins).reshape(-1, channels)
    by_tap = (~np.isfinite(filters)).reshape(*tile.kernel, -1, channels).sum(axis=-2, dtype=np.float64)
    terms = contract(tile.windows(present), by_tap)
    signs = sum_over_taps(tile.windows(np.sign(values)), stand_ins * np.isinf(filters)).reshape(sums.shape)
    return sums + np.where(terms == 0, 0, np.where(abs(signs) == terms, signs * np.inf, np.nan))


def lay_footprints(values: Array, filters: Array, slides: list[Slide]) -> Array:
    """A transposed convolution, one input position at a time: each adds its multiple of the filters to the output."""
    sums = np.zeros((len(values), *[slide.outputs for slide in slides], filters.shape[-1]))
    for position in product(*[range(slide.size) for slide in slides]):
        outputs, taps = zip(*[slide.footprint(at) for slide, at in zip(slides, position, strict=True)], strict=True)
        channels = np.moveaxis(values, 0, -2)[position]
        sums[:, *outputs] += np.tensordot(channels, filters[taps], (-1, -2))
    return sums
