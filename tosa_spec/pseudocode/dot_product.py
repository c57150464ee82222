"""Dot products over named dimensions: exact for integers, in float64 for floats.

Integer products are summed by BLAS, in floating point. That is exact, in any order, as long as the sum of their
magnitudes is a whole number that the float type holds. The same bound proves that no partial sum overflows.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import prod
from typing import Any

import numpy as np

from tosa_spec.numerics import Array, Type, convert
from tosa_spec.pseudocode.pace import Pace, check_time
from tosa_spec.pseudocode.rules import Finding, Rule, Violation
from tosa_spec.pseudocode.sliding import Centred, Tile, Windows
from tosa_spec.pseudocode.tensors import MAY_KEEP, Deferred, Dims, Memo, Shape, Tensor, blocks, named
from tosa_spec.pseudocode.values import element
from tosa_spec.pseudocode.weights import Weights

PARTIAL_SUM = Rule("REQUIRE", "partial-sum-overflow", "Every running total of an integer sum fits the accumulator.")
BIAS_OVERFLOW = Rule("REQUIRE", "bias-overflow", "An integer sum plus its bias fits the output type.")

BLOCK_BYTES = 1 << 19  # of the windows or the sums of one block
LARGEST_BLOCK_BYTES = 1 << 25
MATRIX_ROWS = 256  # BLAS repacks the weights for each block, which fewer rows than this do not repay
TILES_KEPT = 1 << 12  # from run to run


def dot(left: Windows | Centred, right: Centred, over: Sequence[str], acc_t: Type) -> "Accumulator":
    """Multiply elements whose dimensions match by name, and sum over some of those dimensions, the last fastest.

    An absent element adds nothing, even if the one that it would multiply is infinite.
    """
    return Accumulator(left, right, tuple(over), acc_t, PARTIAL_SUM)


def add_bias(acc: "Accumulator", bias: Tensor) -> "Accumulator":
    """Add to each finished sum the bias of its output channel, or the only bias if there is just one."""
    return replace(acc, bias=bias, bias_rule=BIAS_OVERFLOW)


@dataclass(slots=True)
class Accumulator(Deferred):
    left: Windows | Centred
    right: Centred
    over: tuple[str, ...]
    acc_t: Type
    rule: Rule
    bias: Tensor | None = None
    bias_rule: Rule | None = None

    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        if isinstance(self.left, Windows):
            return _convolve(self, self.left, type, {} if memo is None else memo)
        return _multiply(self, self.left, type)


def _multiply(acc: Accumulator, left: Centred, type: Type) -> Tensor:
    """A stack of matrix products. The first dimension is the stack's."""
    (inner,) = acc.over
    a, b = (x.tensor for x in (left, acc.right))
    dims = (*(dim for dim in a.dims if dim != inner), b.dims[-1])
    output = np.empty((*a.shape[:2], b.shape[-1]), type.dtype)
    batches, terms, columns = b.shape
    pace = Pace(output.size)
    for batch, part in blocks((batches, columns), LARGEST_BLOCK_BYTES // (8 * terms)):
        weights = Weights(acc.right, b.data[batch, :, part], left.magnitude, acc.acc_t)
        width = max(terms, part.stop - part.start) * (batch.stop - batch.start)
        for (rows,) in blocks(a.shape[1:2], _positions(width, weights)):
            values = left.read(a.data[batch, rows], weights.dtype)
            if weights.may_overflow:
                for at, (x, w) in enumerate(zip(values, weights.values, strict=True)):
                    _require_partial_sums(acc, x[None], w, _Place(dims, (slice(batch.start + at, None), rows, part)))
            sums = weights.product(values)
            _keep(output[batch, rows, part], sums, type)
            pace.advance(sums.size)
    return named(dims, output)


def _convolve(acc: Accumulator, windows: Windows, type: Type, memo: Memo) -> Tensor:
    source, filters = windows.source, acc.right.tensor
    channel = source.tensor.dims[-1]
    depthwise = channel not in acc.over
    weights = memo.get("weights")
    if weights is None:
        weights = _filters(acc, windows, depthwise)
        # Many graphs run once, and fresh memory costs more than the conversion, so wait for a second run.
        if "tiles" in memo and MAY_KEEP in memo and memo[MAY_KEEP](filters.data, weights.values.nbytes):
            memo["weights"] = weights
    channels = weights.values.shape[-1]
    tiles = memo.get("tiles")
    if tiles is None:
        taps = prod([min(slide.kernel, 4 * slide.size + 64) for slide in windows.slides])
        copied = not depthwise or channels > 2 * source.tensor.shape[-1]  # each window, to make a matrix
        width = max(channels, source.tensor.shape[-1] * (taps if copied else 1))
        later = windows.tiles(_positions(width, weights, matrix=not depthwise))
        tiles = list(islice(later, TILES_KEPT))
        memo["tiles"] = tiles if len(tiles) < TILES_KEPT else None
        tiles = chain(tiles, later)

    dims = (*windows.output_dims, "OC")
    output = np.empty((*windows.output_shape, channels), type.dtype)
    bias = np.zeros(1, type.dtype) if acc.bias is None else acc.bias.data
    bias = bias.astype(np.float64) if type.is_float else bias
    risky = not type.is_float and weights.bound + max(-int(bias.min()), int(bias.max())) > type.maximum
    if any(slide.transposed and slide.stride > slide.kernel for slide in windows.slides):
        _keep(output, 0 + bias, type)  # some outputs lie between the kernel's footprints
    data = source.tensor.data

    def fill(tile: Tile) -> None:
        part = output[tile.outputs]
        place = _Place(dims, (*tile.outputs, slice(0, None)))
        sums = _sums(acc, source, data, tile, weights, depthwise, place).reshape(part.shape)
        if type.is_float:
            _add_to_channels(sums, bias)
            _keep(part, sums, type)
        elif risky and acc.bias_rule:
            sums = sums.astype(np.int64) + bias
            _require_fits(sums, type, acc.bias_rule, place)
            part[...] = sums
        else:
            part[...] = sums
            _add_to_channels(part, bias)

    # The tiles of a transposed convolution interleave, so the first that fails need not hold the first element.
    violations: list[Violation] = []
    covered = prod([min(slide.kernel / slide.stride, 1) for slide in windows.slides if slide.transposed])
    pace = Pace(covered * output.size / channels)
    for tile in tiles:
        try:
            fill(tile)
        except Violation as violation:
            violations = [min([*violations, violation], key=lambda x: tuple((x.finding.element or {}).values()))]
            if not any(slide.transposed for slide in windows.slides):
                break
        pace.advance(prod(tile.counts))
    if violations:
        raise violations[0]
    return named(dims, output)


def _filters(acc: Accumulator, windows: Windows, depthwise: bool) -> Weights:
    """The weights with their taps first and their output channels last."""
    filters = acc.right.tensor
    order = [*acc.over, *(dim for dim in filters.dims if dim not in acc.over)]
    data = filters.data.transpose([filters.dims.index(dim) for dim in order])
    terms = data.shape[: len(acc.over)]
    weights = Weights(
        acc.right, data.reshape(prod(terms), -1), windows.source.magnitude, acc.acc_t, split=not depthwise
    )
    weights.by_tap = weights.values.reshape(*terms, -1)
    return weights


def _sums(
    acc: Accumulator, source: Centred, data: Array, tile: Tile, weights: Weights, depthwise: bool, place: "_Place"
) -> Array:
    filters = weights.by_tap[tile.taps]
    channels = filters.shape[-1]
    if not filters.size:
        return np.zeros((*tile.counts, channels), weights.dtype)
    values = source.read(tile.read(data, source.zero_point), weights.dtype)
    multiplier = channels // values.shape[-1] if depthwise else 1
    if multiplier > 2 and weights.finite and not weights.may_overflow:
        return _contract_each_channel(tile.windows(values), filters)
    if multiplier > 1:
        values = values.repeat(multiplier, axis=-1)
    patches = tile.windows(values)
    if weights.may_overflow:
        _require_window_sums(acc, patches, filters, depthwise, place)
    if weights.finite:
        return _contract(patches, filters, depthwise, weights)
    # Zero times infinity is NaN, so padding cannot stand in for an absent element. Count instead the terms that have
    # such a weight. They add up to an infinity if all are infinities of one sign, and to NaN if not.
    stand_ins = np.nan_to_num(filters, posinf=1, neginf=-1)  # an infinite input must keep its sign
    sums = _contract(patches, stand_ins, depthwise, None).reshape(-1, channels)
    present = tile.windows(tile.read(np.broadcast_to(1.0, (*data.shape[:-1], 1)), 0))
    by_tap = (~np.isfinite(filters)).reshape(*tile.kernel, -1, channels).sum(axis=-2, dtype=np.float64)
    terms = _contract(present, by_tap, False, None)
    signs = _contract(tile.windows(np.sign(values)), stand_ins * np.isinf(filters), depthwise, None).reshape(sums.shape)
    return sums + np.where(terms == 0, 0, np.where(abs(signs) == terms, signs * np.inf, np.nan))


def _contract(patches: Array, filters: Array, depthwise: bool, weights: Weights | None) -> Array:
    if depthwise:
        batch, rows, columns, *taps, channels = patches.shape
        if columns > 1 and patches.strides[2] == channels * patches.itemsize:
            # Neighbouring windows are neighbours in memory, so a whole row can be one long vector.
            patches = patches.transpose(0, 1, 3, 4, 2, 5).reshape(batch, rows, 1, *taps, columns * channels)
            filters = filters[:, :, None].repeat(columns, axis=2).reshape(*taps, -1)
        sums: Array = np.einsum("nhwyxc,yxc->nhwc", patches, filters)
        return sums
    matrix = filters.reshape(-1, filters.shape[-1])
    values = patches.reshape(-1, len(matrix))
    if weights is None:
        return values @ matrix
    return weights.product(values) if matrix.shape == weights.values.shape else weights.partial_product(values, matrix)


def _contract_each_channel(patches: Array, filters: Array) -> Array:
    """A depthwise convolution with several filters to a channel is a matrix product for each channel."""
    channels, taps = patches.shape[-1], prod(filters.shape[:-1])
    values = np.moveaxis(patches, -1, 0).reshape(channels, -1, taps)
    sums = np.empty((values.shape[1], channels, filters.shape[-1] // channels), values.dtype)
    np.matmul(values, filters.reshape(taps, channels, -1).swapaxes(0, 1), out=sums.swapaxes(0, 1))
    return sums


def _add_to_channels(sums: Array, bias: Array) -> None:
    """Add in place, along whole rows of the image where those are long enough to repay repeating the bias."""
    if bias.size > 1 and sums.size > 1 << 14 and sums.flags.c_contiguous:
        sums, bias = sums.reshape(-1, prod(sums.shape[-2:])), bias[None].repeat(sums.shape[-2], 0).ravel()
    sums += bias


def _positions(width: int, weights: Weights, matrix: bool = True) -> int:
    """How many rows of this width to take at a time."""
    row = width * weights.dtype.itemsize
    return max(BLOCK_BYTES // row, min(MATRIX_ROWS, LARGEST_BLOCK_BYTES // row) if matrix else 1, 1)


def _keep(part: Array, sums: Array, type: Type) -> None:
    part[...] = convert(sums, type) if 0 < type.normal_frac < 10 else sums


@dataclass(slots=True)
class _Place:
    """Where a block of sums lies in the output."""

    dims: Dims
    block: Sequence[slice]

    def finding(self, rule: Rule, position: Sequence[Any], type: Type, **values: Any) -> Violation:
        index = [part.start + at * (part.step or 1) for part, at in zip(self.block, position, strict=True)]
        limits = {"minimum": type.minimum, "maximum": type.maximum}
        return Violation(Finding(rule, values | limits, element(self.dims, index)))


def _require_fits(sums: Array, type: Type, rule: Rule, place: _Place) -> None:
    for position in np.argwhere((sums < type.minimum) | (sums > type.maximum))[:1]:
        raise place.finding(rule, position, type, value=int(sums[tuple(position)]))


def _require_window_sums(acc: Accumulator, patches: Array, filters: Array, depthwise: bool, place: _Place) -> None:
    outputs: Shape = patches.shape[: patches.ndim // 2]
    if not depthwise:
        _require_partial_sums(acc, patches.reshape(*outputs, -1), filters.reshape(-1, filters.shape[-1]), place)
        return
    magnitudes = _contract(abs(patches), abs(filters), depthwise, None).reshape(*outputs, -1)
    for *position, channel in _suspects(magnitudes, acc.acc_t):
        products = patches[(*position, ..., channel)] * filters[..., channel]
        require_running_total(products.ravel(), acc.acc_t, acc.rule, place, (*position, channel))


def _require_partial_sums(acc: Accumulator, values: Array, matrix: Array, place: _Place) -> None:
    for *position, column in _suspects(abs(values) @ abs(matrix), acc.acc_t):
        products = values[tuple(position)] * matrix[:, column]
        require_running_total(products, acc.acc_t, acc.rule, place, (*position, column))


def _suspects(magnitudes: Array, acc_t: Type) -> Iterator[Any]:
    return iter(np.argwhere(magnitudes > acc_t.maximum))


def require_running_total(terms: Array, acc_t: Type, rule: Rule, place: _Place, position: Sequence[Hashable]) -> None:
    check_time()
    totals = np.cumsum(terms, dtype=np.int64)
    for (at,) in np.argwhere((totals < acc_t.minimum) | (totals > acc_t.maximum))[:1]:
        raise place.finding(rule, position, acc_t, value=int(totals[at]))
