"""Pools, one dimension at a time."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import blocks
from tosa_spec.engine.deadline import check_time
from tosa_spec.engine.dot.convolution import Convolution
from tosa_spec.engine.dot.tiles import Centred, Windows
from tosa_spec.engine.elementwise.symbols import SKIP_NAN, quiet
from tosa_spec.engine.findings import placed, position_of
from tosa_spec.engine.integers import dtype_holding
from tosa_spec.engine.reductions import fold
from tosa_spec.engine.tensors import Tensor
from tosa_spec.numerics import FP64, Array, Type, widen
from tosa_spec.pseudocode import Slide, Violation


def window_count(windows: Windows) -> Tensor | int:
    if not any(max(slide.pad) for slide in windows.slides):
        return prod([slide.kernel for slide in windows.slides])
    count = np.ones((), np.int64)
    for slide in windows.slides:
        start = np.arange(slide.outputs) * slide.stride - slide.pad[0]
        count = count[..., None] * (np.minimum(start + slide.kernel, slide.size) - np.maximum(start, 0))
    return Tensor(windows.output_dims[1:], count.astype(dtype_holding(0, count.max())))


def window_total(windows: Windows, acc_t: Type) -> Tensor:
    kernel = [slide.kernel for slide in windows.slides]
    met = prod([min(slide.kernel, slide.size) for slide in windows.slides])
    if not acc_t.is_float and met * windows.source.magnitude > acc_t.maximum:
        # Only here can the order of the terms matter.
        source = windows.source.tensor
        ones = Tensor((*windows.tap_dims, source.dims[-1]), np.broadcast_to(np.int8(1), (*kernel, source.shape[-1])))
        dims = (*windows.output_dims, source.dims[-1])
        try:
            return Tensor(dims, Convolution(windows, Centred(ones), windows.tap_dims, acc_t).store(acc_t).data, acc_t)
        except Violation as violation:
            raise placed(violation, dims, position_of(violation)) from None
    dtype = (FP64 if acc_t.is_float else acc_t).dtype
    return _Pool(np.add, 0, dtype).apply(windows, dtype)


def window_maximum(windows: Windows, maximum: np.ufunc) -> Tensor:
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
        for batch, outputs in blocks(output.shape[:2], max(thresholds.STRIP // row_size, rows.kernel // rows.stride)):
            inputs, part = _part(rows, outputs)
            output[batch, outputs] = self._strip(source.tensor.data[batch, inputs], source.zero_point, [part, columns])
        return Tensor((*windows.output_dims, source.tensor.dims[-1]), output)

    def _strip(self, data: Array, zero_point: float, slides: list[Slide]) -> Array:
        """A window is a product of ranges, so pool one dimension at a time, leaving one that grows until last."""
        data = widen(data)  # before any padding, since fp8e4m3 has no infinity to pad with
        for axis, slide in sorted(enumerate(slides, 1), key=lambda pair: pair[1].outputs > pair[1].size):
            lines = Tensor(("before", "along", "after"), data.reshape(prod(data.shape[:axis]), slide.size, -1))
            pooled = self._along(Centred(lines, zero_point), slide)
            data, zero_point = pooled.reshape(*data.shape[:axis], -1, *data.shape[axis + 1 :]), 0
        return data

    def _along(self, lines: Centred, slide: Slide) -> Array:
        data = lines.tensor.data
        output = np.empty((len(data), slide.outputs, data.shape[-1]), self.dtype)
        padded = slide.size + sum(slide.pad)
        reads = slide.outputs * min(slide.kernel, slide.size)
        if thresholds.DOUBLING * padded < reads and padded < 16 * (slide.size + slide.outputs):
            for before, after in blocks((len(data), data.shape[-1]), thresholds.FOLD_BLOCK // padded):
                check_time()
                output[before, :, after] = self._by_doubling(lines.read(data[before, :, after], self.dtype), slide)
            return output
        positions = max(thresholds.FOLD_BLOCK // (data.shape[-1] * min(slide.stride, slide.kernel)), 1)
        for tile in Windows(lines, [slide]).tiles(positions):
            check_time()
            if slide.kernel > 4 * slide.size:
                self._by_input(lines, slide, tile.outputs, output[tile.outputs])
                continue
            values = lines.read(tile.read(data, self.neutral + lines.zero_point), self.dtype)
            output[tile.outputs] = fold(self.combine, tile.windows(values), 2, self.dtype)[:, :, 0]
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


def _part(slide: Slide, outputs: slice) -> tuple[slice, Slide]:
    """The inputs that some outputs meet, and the slide over just those."""
    start = outputs.start * slide.stride - slide.pad[0]
    stop = (outputs.stop - 1) * slide.stride - slide.pad[0] + slide.kernel
    first, last = max(start, 0), min(stop, slide.size)
    return slice(first, last), replace(slide, size=last - first, pad=(first - start, stop - last))
