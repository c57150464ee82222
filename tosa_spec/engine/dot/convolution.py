"""Compute the dot products of windows with filters, a tile of the output at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from math import inf, prod
from typing import TYPE_CHECKING

import numpy as np

from tosa_spec.engine.deadline import Pace
from tosa_spec.engine.dot.contraction import (
    contract_depthwise,
    contract_each_channel,
    contract_non_finite,
    lay_footprints,
)
from tosa_spec.engine.dot.overflow import Sums
from tosa_spec.engine.dot.tiles import Tile, Windows
from tosa_spec.engine.dot.weights import WEIGHTS_AT_ONCE, Weights
from tosa_spec.numerics import Array, Type, convert_into
from tosa_spec.pseudocode.rules import Rule, Violation
from tosa_spec.pseudocode.tensors import MAY_KEEP, Memo, Tensor, blocks, named

if TYPE_CHECKING:
    from tosa_spec.engine.dot.accumulator import Accumulator

UNCOPIED_TAPS = 256  # count as one element of a tile, which keeps down its time and its repeated filters
TILES_KEPT = 1 << 12  # from run to run
FOOTPRINT_SUMS = 1 << 22  # the most that are held in float64 at once, to add footprints to


def convolve(acc: "Accumulator", windows: Windows, type: Type, memo: Memo) -> Tensor:
    given = acc.right.tensor
    order = [*acc.over, *(dim for dim in given.dims if dim not in acc.over)]
    filters = given.data.transpose([given.dims.index(dim) for dim in order])
    filters = filters.reshape(*filters.shape[: len(acc.over)], -1)
    *terms, channels = filters.shape
    output = np.empty((*windows.output_shape, channels), type.dtype)
    if filters.size <= WEIGHTS_AT_ONCE or windows.dims[-1] not in acc.over:
        groups: Iterable[tuple[slice, Memo]] = [(slice(0, None), memo)]
    else:
        groups = ((group, {}) for (group,) in blocks((channels,), WEIGHTS_AT_ONCE // prod(terms)))
    # Groups of filters interleave, as do a transposed convolution's tiles, so the first to fail may not come first.
    violations = chain.from_iterable(_Group(acc, windows, filters, *group, type).fill(output) for group in groups)
    if first := min(violations, key=lambda each: tuple((each.finding.element or {}).values()), default=None):
        raise first
    return named((*windows.output_dims, "OC"), output)


class _Group:
    """The convolution with some of the filters, which is usually all of them."""

    def __init__(
        self, acc: "Accumulator", windows: Windows, filters: Array, channels: slice, memo: Memo, type: Type
    ) -> None:
        self.acc, self.windows, self.channels, self.memo, self.type = acc, windows, channels, memo, type
        self.source, self.depthwise = windows.source, windows.dims[-1] not in acc.over
        filters = filters[..., channels]
        if "weights" in memo:
            self.weights: Weights = memo["weights"]
        else:
            matrix = filters.reshape(-1, filters.shape[-1])
            rows = inf if "tiles" in memo else prod(windows.output_shape)
            self.weights = Weights(acc.right, matrix, self.source.magnitude, acc.acc_t, rows, not self.depthwise)
            # Many graphs run once, and fresh memory costs more than the conversion, so wait for a second run.
            if (
                "tiles" in memo
                and MAY_KEEP in memo
                and memo[MAY_KEEP](acc.right.tensor.data, self.weights.values.nbytes)
            ):
                memo["weights"] = self.weights
        self.filters = self.weights.values.reshape(filters.shape)
        bias = np.zeros(1, type.dtype) if acc.bias is None else acc.bias.data
        bias = bias if bias.size == 1 else bias[channels]
        self.bias = bias.astype(np.float64) if type.is_float else bias
        self.risky = not type.is_float and self.weights.bound + max(-int(bias.min()), int(bias.max())) > type.maximum

    def fill(self, output: Array) -> Iterator[Violation]:
        output, slides = output[..., self.channels], list(self.windows.slides)
        transposed = slides[0].transposed
        if transposed and self._few_footprints(output):
            values = self.source.read(self.source.tensor.data, np.float64)
            convert_into(output, lay_footprints(values, self.filters.astype(np.float64), slides) + self.bias, self.type)
            return
        covered = prod([min(slide.kernel / slide.stride, 1) for slide in slides if transposed])
        if covered < 1:
            convert_into(output, 0 + self.bias, self.type)  # some outputs lie between the kernel's footprints
        pace = Pace(covered * prod(output.shape[:-1]))
        for tile in self._tiles():
            try:
                self._fill_tile(output[tile.outputs], tile)
            except Violation as violation:
                yield violation
                if not transposed:
                    return
            pace.advance(prod(tile.counts))

    def _few_footprints(self, output: Array) -> bool:
        """Whether there are fewer input positions than tiles, of which each step of a stride needs its own."""
        slides = self.windows.slides
        tiles = prod([min(slide.stride, slide.kernel) for slide in slides])
        safe = not self.risky and not self.weights.may_overflow
        return safe and prod([slide.size for slide in slides]) < tiles and output.size <= FOOTPRINT_SUMS

    def _tiles(self) -> Iterable[Tile]:
        kept: list[Tile] | None = self.memo.get("tiles")
        if kept is not None:
            return kept
        inputs, outputs = self.source.tensor.shape[-1], self.weights.values.shape[-1]
        taps = prod([min(slide.kernel, 4 * slide.size + 64) for slide in self.windows.slides])
        # Each window is copied to make a matrix, or to bound its sum.
        copied = not self.depthwise or outputs > 2 * inputs or self.weights.may_overflow
        width = max(outputs, inputs * (taps if copied else taps // UNCOPIED_TAPS))
        later = self.windows.tiles(self.weights.rows_at_once(width, matrix=not self.depthwise))
        tiles = list(islice(later, TILES_KEPT))
        self.memo["tiles"] = tiles if len(tiles) < TILES_KEPT else None
        return chain(tiles, later)

    def _fill_tile(self, part: Array, tile: Tile) -> None:
        sums = self._sums(tile).reshape(part.shape)
        if self.type.is_float:
            _add_to_channels(sums, self.bias)
            convert_into(part, sums, self.type)
        elif self.risky and self.acc.bias_rule:
            sums = sums.astype(np.int64) + self.bias
            self._checked(tile, self.type, self.acc.bias_rule).require_fit(sums)
            part[...] = sums
        else:
            part[...] = sums
            _add_to_channels(part, self.bias)

    def _sums(self, tile: Tile) -> Array:
        source, weights, filters = self.source, self.weights, self.filters[tile.taps]
        data, channels = source.tensor.data, filters.shape[-1]
        if not filters.size:
            return np.zeros((*tile.counts, channels), weights.dtype)
        values = source.read(tile.read(data, source.zero_point), weights.dtype)
        multiplier = channels // values.shape[-1] if self.depthwise else 1
        if multiplier > 2 and weights.finite and not weights.may_overflow:
            return contract_each_channel(tile.windows(values), filters)
        if multiplier > 1:
            values = values.repeat(multiplier, axis=-1)
        if not weights.finite:
            present = tile.read(np.broadcast_to(1.0, (*data.shape[:-1], 1)), 0)
            return contract_non_finite(tile, values, present, filters, self.depthwise)
        patches = tile.windows(values)
        if weights.may_overflow:
            self._checked(tile, self.acc.acc_t, self.acc.rule).require_windows(patches, filters, self.depthwise)
        if self.depthwise:
            return contract_depthwise(patches, filters)
        matrix = filters.reshape(-1, channels)
        rows = patches.reshape(-1, len(matrix))
        return weights.product(rows) if matrix.shape == weights.values.shape else weights.partial_product(rows, matrix)

    def _checked(self, tile: Tile, type: Type, rule: Rule) -> Sums:
        return Sums((*self.windows.output_dims, "OC"), (*tile.outputs, self.channels), type, rule)


def _add_to_channels(sums: Array, bias: Array) -> None:
    """Add in place, along whole rows of the image where those are long enough to repay repeating the bias."""
    if bias.size > 1 and sums.size > 1 << 14 and sums.flags.c_contiguous:
        sums, bias = sums.reshape(-1, prod(sums.shape[-2:])), bias[None].repeat(sums.shape[-2], 0).ravel()
    sums += bias
