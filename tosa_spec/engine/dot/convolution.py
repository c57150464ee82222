"""Compute the dot products of windows with filters, a tile of the output at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from math import inf, prod

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import blocks
from tosa_spec.engine.deadline import Pace
from tosa_spec.engine.dot.contraction import (
    contract_depthwise,
    contract_each_channel,
    lay_footprints,
    leave_out_padding,
)
from tosa_spec.engine.dot.overflow import require_windows
from tosa_spec.engine.dot.tiles import Centred, Tile, Windows
from tosa_spec.engine.dot.weights import Weights
from tosa_spec.engine.findings import position_of, require_fit, within
from tosa_spec.engine.tensors import KEEPER, Deferred, Keeper, Memo, Tensor
from tosa_spec.numerics import Array, Type, convert_into
from tosa_spec.pseudocode import Violation
from tosa_spec.pseudocode.sums import BIAS_OVERFLOW


@dataclass(slots=True)
class Convolution(Deferred):
    windows: Windows
    filters: Centred
    over: tuple[str, ...]
    acc_t: Type
    bias: Array | None = None
    out_t: Type | None = None

    @property
    def depthwise(self) -> bool:
        return self.windows.source.tensor.dims[-1] not in self.over

    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        given = self.filters.tensor
        filters = given.transpose(*self.over, *(dim for dim in given.dims if dim not in self.over)).data
        filters = filters.reshape(*filters.shape[: len(self.over)], -1)
        *terms, channels = filters.shape
        output = np.empty((*self.windows.output_shape, channels), type.dtype)
        if filters.size <= thresholds.WEIGHTS_AT_ONCE or self.depthwise:
            groups: Iterable[tuple[slice, Memo]] = [(slice(0, None), {} if memo is None else memo)]
        else:
            groups = ((group, {}) for (group,) in blocks((channels,), thresholds.WEIGHTS_AT_ONCE // prod(terms)))
        violations = chain.from_iterable(_Group(self, filters, *group, type).fill(output) for group in groups)
        # Every sum is finished before any bias is added. Groups interleave, as do a transposed convolution's tiles.
        if first := min(violations, key=lambda x: (x.finding.rule is BIAS_OVERFLOW, position_of(x)), default=None):
            raise first
        return Tensor((*self.windows.output_dims, "OC"), output, type)


class _Group:
    """The convolution with some of the filters, which is usually all of them."""

    def __init__(self, whole: Convolution, filters: Array, channels: slice, memo: Memo, type: Type) -> None:
        self.windows, self.channels, self.memo, self.type = whole.windows, channels, memo, type
        self.source, self.depthwise = whole.windows.source, whole.depthwise
        self.acc_t, self.out_t = whole.acc_t, whole.out_t or whole.acc_t
        filters = filters[..., channels]
        keeper: Keeper | None = memo.get(KEEPER)
        given, zero_point = whole.filters.tensor, whole.filters.zero_point
        key = id(given.data), given.dims, whole.over, zero_point, self.source.magnitude, self.acc_t
        if keeper and key in keeper.weights:
            self.weights: Weights = keeper.weights[key]
        else:
            matrix = filters.reshape(-1, filters.shape[-1])
            rows = inf if "tiles" in memo else prod(self.windows.output_shape)
            self.weights = Weights(whole.filters, matrix, self.source.magnitude, self.acc_t, rows, not self.depthwise)
            # Many graphs run once, and fresh memory costs more than the conversion, so wait for a second run.
            if keeper and "tiles" in memo:
                keeper.keep(key, self.weights, self.weights.values.nbytes, given.data)
        self.filters = self.weights.values.reshape(filters.shape)
        bias = np.zeros(1, type.dtype) if whole.bias is None else whole.bias
        bias = bias if bias.size == 1 else bias[channels]
        self.bias = bias.astype(np.float64) if type.is_float else bias
        largest = 0 if type.is_float else self.weights.bound + max(-int(bias.min()), int(bias.max()))
        self.risky = largest > self.out_t.maximum

    def fill(self, output: Array) -> Iterator[Violation]:
        output, slides, transposed = output[..., self.channels], self.windows.slides, self.windows.transposed
        if transposed and self._few_footprints(output):
            values = self.source.read(self.source.tensor.data, np.float64)
            convert_into(output, lay_footprints(values, self.filters.astype(np.float64), slides) + self.bias, self.type)
            return
        covered = prod([min(slide.kernel / slide.stride, 1) for slide in slides if transposed])
        if covered < 1:
            convert_into(output, 0 + self.bias, self.type)  # some outputs lie between the kernel's footprints
        pace = Pace(covered * prod(output.shape[:-1]))
        dims = (*self.windows.output_dims, "OC")
        for tile in self._tiles():
            try:
                with within(dims, (*tile.outputs, self.channels)):
                    self._fill_tile(output[tile.outputs], tile)
            except Violation as violation:
                yield violation
                if not (transposed or (self.weights.may_overflow and violation.finding.rule is BIAS_OVERFLOW)):
                    return
            pace.advance(prod(tile.counts))

    def _few_footprints(self, output: Array) -> bool:
        """Whether there are fewer input positions than tiles, of which each step of a stride needs its own."""
        slides = self.windows.slides
        tiles = prod([min(slide.stride, slide.kernel) for slide in slides])
        safe = not self.risky and not self.weights.may_overflow
        return safe and prod([slide.size for slide in slides]) < tiles and output.size <= thresholds.FOOTPRINT_SUMS

    def _tiles(self) -> Iterable[Tile]:
        kept: list[Tile] | None = self.memo.get("tiles")
        if kept is not None:
            return kept
        inputs, outputs = self.source.tensor.shape[-1], self.weights.values.shape[-1]
        taps = prod([min(slide.kernel, 4 * slide.size + 64) for slide in self.windows.slides])
        # Each window is copied to make a matrix, or to bound its sum.
        copied = not self.depthwise or outputs > 2 * inputs or self.weights.may_overflow
        width = max(outputs, inputs * (taps if copied else taps // thresholds.UNCOPIED_TAPS))
        later = self.windows.tiles(self.weights.rows_at_once(width, matrix=not self.depthwise))
        tiles = list(islice(later, thresholds.TILES_KEPT))
        self.memo["tiles"] = tiles if len(tiles) < thresholds.TILES_KEPT else None
        return chain(tiles, later)

    def _fill_tile(self, part: Array, tile: Tile) -> None:
        sums = self._sums(tile).reshape(part.shape)
        if self.type.is_float:
            _add_to_channels(sums, self.bias)
            convert_into(part, sums, self.type)
        elif self.risky:
            sums = sums.astype(np.int64) + self.bias
            require_fit(sums, self.out_t, BIAS_OVERFLOW)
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
        patches = tile.windows(values)
        if weights.may_overflow:
            require_windows(patches, filters, self.depthwise, self.acc_t)
        if self.depthwise:
            sums = contract_depthwise(patches, filters)
        else:
            matrix = filters.reshape(-1, channels)
            rows, whole = patches.reshape(-1, len(matrix)), matrix.shape == weights.values.shape
            sums = weights.product(rows) if whole else weights.partial_product(rows, matrix)
        if not weights.finite:
            sums = sums.reshape(*tile.counts, channels)
            present = tile.read(np.broadcast_to(True, (*data.shape[:-1], 1)), False)
            leave_out_padding(sums, patches, tile.windows(present)[..., 0], filters, self.depthwise)
        return sums


def _add_to_channels(sums: Array, bias: Array) -> None:
    """Add in place, along whole rows of the image where those are long enough to repay repeating the bias."""
    if bias.size > 1 and sums.size > thresholds.BIAS_ROWS and sums.flags.c_contiguous:
        sums, bias = sums.reshape(-1, prod(sums.shape[-2:])), bias[None].repeat(sums.shape[-2], 0).ravel()
    sums += bias
