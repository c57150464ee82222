"""Combine the elements along a dimension, or within each window."""

from collections.abc import Hashable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from tosa_spec.engine.deadline import check_time
from tosa_spec.engine.dot.accumulator import PARTIAL_SUM, Accumulator
from tosa_spec.engine.dot.tiles import Centred, Slide, Windows
from tosa_spec.engine.elementwise.symbols import SKIP_NAN, quiet
from tosa_spec.engine.elementwise.values import element
from tosa_spec.numerics import FP64, Array, Type, widen
from tosa_spec.pseudocode.rules import Finding, Violation
from tosa_spec.pseudocode.tensors import Tensor, blocks, named

BLOCK = 1 << 17  # elements
STRIP = 1 << 21  # elements of an image that are pooled at a time


def reduce(combine: np.ufunc, tensor: Tensor, over: Hashable) -> Tensor:
    """Combine the elements along a dimension, which stays with size 1. Float sums and products are in float64."""
    data, axis = tensor.data, tensor.dims.index(over)
    wide = combine in (np.add, np.multiply)
    dtype = data.dtype if not wide else np.dtype(np.int64 if data.dtype.kind == "i" else np.float64)
    output = np.empty((*data.shape[:axis], 1, *data.shape[axis + 1 :]), dtype)
    for block in blocks(data.shape, BLOCK):
        part = output[(*block[:axis], slice(None), *block[axis + 1 :])]
        folded = _fold(combine, widen(data[block]), axis, dtype if wide else None)
        part[...] = combine(widen(part), folded) if block[axis].start else folded
    return named(tensor.dims, output)


def total(tensor: Tensor, over: Hashable, acc_t: Type) -> Tensor:
    """The sum along a dimension, from its first element to its last."""
    data, axis = tensor.data, tensor.dims.index(over)
    if not acc_t.is_float and data.shape[axis] * max(-int(data.min()), int(data.max())) > acc_t.maximum:
        others = (*data.shape[:axis], 1, *data.shape[axis + 1 :])
        for block in blocks(others, BLOCK // data.shape[axis]):
            totals = data[(*block[:axis], slice(None), *block[axis + 1 :])].cumsum(axis, dtype=np.int64)
            if totals.min() < acc_t.minimum or totals.max() > acc_t.maximum:
                position = np.argwhere((totals < acc_t.minimum) | (totals > acc_t.maximum))[0]
                values = {"value": int(totals[tuple(position)]), "minimum": acc_t.minimum, "maximum": acc_t.maximum}
                where = element(tensor.dims, position + [part.start for part in block])
                raise Violation(Finding(PARTIAL_SUM, values, where))
    sums = reduce(np.add, tensor, over)
    return named(sums.dims, 0 + sums.data)  # the sum starts from +0, so it is never -0


def first(condition: Tensor, along: Hashable) -> Tensor:
    """The position along a dimension at which a condition first holds."""
    positions = condition.data.argmax(condition.dims.index(along))
    return named([dim for dim in condition.dims if dim != along], np.asarray(positions))


def window_total(windows: Windows, acc_t: Type) -> Tensor:
    """The sum of each window, row by row."""
    kernel = [slide.kernel for slide in windows.slides]
    met = prod([min(slide.kernel, slide.size) for slide in windows.slides])
    if not acc_t.is_float and met * windows.source.magnitude > acc_t.maximum:
        # Only here can the order of the terms matter.
        source = windows.source.tensor
        ones = named((*windows.tap_dims, source.dims[-1]), np.broadcast_to(np.int8(1), (*kernel, source.shape[-1])))
        sums = Accumulator(windows, Centred(ones), windows.tap_dims, acc_t, PARTIAL_SUM).store(acc_t)
        return named((*windows.output_dims, source.dims[-1]), sums.data)
    dtype = (FP64 if acc_t.is_float else acc_t).dtype
    return _Pool(np.add, 0, dtype).apply(windows, dtype)


def window_maximum(windows: Windows, maximum: np.ufunc) -> Tensor:
    """The largest element of each window."""
    dtype = windows.source.tensor.dtype
    if dtype.kind == "i":
        return _Pool(maximum, np.iinfo(dtype).min, dtype).apply(windows, dtype)
    # Padding must lose to every element. Where NaN is ignored that is NaN, and not minus infinity.
    return _Pool(maximum, np.nan if maximum is np.fmax else -np.inf, np.dtype(np.float32)).apply(windows, dtype)


@dataclass
class _Pool:
    combine: np.ufunc
    neutral: float
    dtype: np.dtype[Any]

    def apply(self, windows: Windows, stored: np.dtype[Any]) -> Tensor:
        source, (rows, columns) = windows.source, windows.slides
        *_, channels = source.tensor.shape
        output = np.empty((*windows.output_shape, channels), stored)
        row_size = max(columns.size, columns.outputs) * channels * rows.stride
        # Neighbouring strips share a kernel's rows, so a strip should be no shorter than that.
        for batch, outputs in blocks(output.shape[:2], max(STRIP // row_size, rows.kernel // rows.stride)):
            inputs, part = rows.part(outputs)
            output[batch, outputs] = self._strip(source.tensor.data[batch, inputs], source.zero_point, [part, columns])
        return named((*windows.output_dims, source.tensor.dims[-1]), output)

    def _strip(self, data: Array, zero_point: float, slides: list[Slide]) -> Array:
        """A window is a product of ranges, so pool one dimension at a time, leaving one that grows until last."""
        data = widen(data)  # before any padding, since fp8e4m3 has no infinity to pad with
        for axis, slide in sorted(enumerate(slides, 1), key=lambda pair: pair[1].outputs > pair[1].size):
            lines = named(("before", "along", "after"), data.reshape(prod(data.shape[:axis]), slide.size, -1))
            pooled = self._along(Centred(lines, zero_point), slide)
            data, zero_point = pooled.reshape(*data.shape[:axis], -1, *data.shape[axis + 1 :]), 0
        return data

    def _along(self, lines: Centred, slide: Slide) -> Array:
        data = lines.tensor.data
        output = np.empty((len(data), slide.outputs, data.shape[-1]), self.dtype)
        padded = slide.size + sum(slide.pad)
        if 64 * padded < slide.outputs * min(slide.kernel, slide.size) and padded < 16 * (slide.size + slide.outputs):
            for before, after in blocks((len(data), data.shape[-1]), BLOCK // padded):
                check_time()
                output[before, :, after] = self._by_doubling(lines.read(data[before, :, after], self.dtype), slide)
            return output
        for tile in Windows(lines, [slide]).tiles(max(BLOCK // (data.shape[-1] * min(slide.stride, slide.kernel)), 1)):
            check_time()
            if slide.kernel > 4 * slide.size:
                self._by_input(lines, slide, tile.outputs, output[tile.outputs])
                continue
            values = lines.read(tile.read(data, self.neutral + lines.zero_point), self.dtype)
            output[tile.outputs] = _fold(self.combine, tile.windows(values), 2, self.dtype)[:, :, 0]
        return output

    def _by_doubling(self, values: Array, slide: Slide) -> Array:
        """Where long windows overlap, combine runs of 1, 2, 4... elements. The kernel's bits choose among them."""
        values = quiet(values) if self.combine in SKIP_NAN else values
        runs = np.pad(values, [(0, 0), (slide.pad[0], slide.pad[1]), (0, 0)], constant_values=self.neutral)
        pooled = np.full((len(runs), slide.outputs, runs.shape[-1]), self.neutral, self.dtype)
        for length in (1 << bit for bit in range(slide.kernel.bit_length())):
            if slide.kernel & length:
                self.combine(pooled, runs[:, slide.kernel % length :: slide.stride][:, : slide.outputs], out=pooled)
            runs = self.combine(runs[:, :-length], runs[:, length:])
        return pooled

    def _by_input(self, lines: Centred, slide: Slide, block: tuple[slice, ...], part: Array) -> None:
        """Where windows are mostly padding, take each input element to the outputs whose windows hold it."""
        batch, outputs = block
        values = lines.read(lines.tensor.data[batch], self.dtype)
        values = quiet(values) if self.combine in SKIP_NAN else values
        part[...] = self.neutral
        for position in range(slide.size):
            check_time()
            last = (position + slide.pad[0]) // slide.stride - outputs.start
            start = -((slide.kernel - 1 - position - slide.pad[0]) // slide.stride) - outputs.start
            holding = part[:, max(start, 0) : max(last + 1, 0)]
            self.combine(holding, values[:, position, None], out=holding)


def _fold(combine: np.ufunc, data: Array, axis: int, dtype: Any) -> Array:
    terms = data.shape[axis]
    data = quiet(data) if combine in SKIP_NAN and data.dtype.kind == "f" else data
    if terms > 256 and 1 < prod(data.shape[axis + 1 :]) < 16:
        # numpy would combine a few elements at a time, so lay each one's terms side by side.
        data = np.moveaxis(np.moveaxis(data, axis, -1).copy(), -1, axis)
    if terms > 16 or data.size < 256 * terms:
        folded: Array = combine.reduce(data, axis, dtype, keepdims=True)
        return folded
    # numpy is slow to start each of many short reductions, and quick to combine a few long slices.
    first_term, *others = (data[(slice(None),) * axis + (slice(at, at + 1),)] for at in range(terms))
    folded = first_term.astype(dtype or data.dtype)
    for term in others:
        combine(folded, term, out=folded, dtype=folded.dtype)
    return folded
