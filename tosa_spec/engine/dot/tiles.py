"""Windows as strided views of a tile of the input, in which padding is built only where they touch it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from tosa_spec import pseudocode
from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import block_shape
from tosa_spec.engine.tensors import Tensor
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode import Shape, Slide


@dataclass(slots=True)
class Centred:
    """A tensor less its zero point. The subtraction is exact, and is made only when elements are read."""

    tensor: Tensor
    zero_point: float = 0

    def read(self, data: Array, dtype: Any) -> Array:
        """Some of the tensor's elements, centred."""
        values = widen(data).astype(dtype, copy=bool(self.zero_point))
        if self.zero_point:
            values -= self.zero_point
        return values

    @property
    def magnitude(self) -> int:
        """A bound, from its type alone, on the size of an integer element."""
        low, high = self.tensor.range
        return int(max(self.zero_point - low, high - self.zero_point))


def less_zero_point(tensor: Tensor, zero_point: float) -> Centred:
    return Centred(tensor, zero_point)


@dataclass(slots=True)
class Run:
    """The j-th of `outputs` meets input origin + j * stride + t * dilation with the t-th of `taps`."""

    outputs: range
    taps: range
    origin: int
    stride: int
    dilation: int

    def part(self, start: int, count: int, size: int) -> "Run":
        """Some of the outputs, without the taps at either end that meet nothing but padding there."""
        outputs = self.outputs[start : start + count]
        origin = self.origin + start * self.stride
        low, high = -origin - (len(outputs) - 1) * self.stride, size - 1 - origin
        if self.dilation < 0:
            low, high = -high, -low
        first, last = max(-(-low // abs(self.dilation)), 0), max(high // abs(self.dilation), -1)
        return Run(outputs, self.taps[first : last + 1], origin + first * self.dilation, self.stride, self.dilation)


def runs_of(slide: Slide, transposed: bool) -> list[Run]:
    if not transposed:
        return [Run(range(slide.outputs), range(slide.kernel), -slide.pad[0], slide.stride, slide.dilation)]
    # Outputs a stride apart use the same taps, and form an ordinary convolution that walks the input backward.
    runs = []
    for tap in range(min(slide.stride, slide.kernel)):
        origin, first = divmod(tap + slide.pad[0], slide.stride)
        outputs = range(first, slide.transposed_outputs, slide.stride)
        runs.append(Run(outputs, range(tap, slide.kernel, slide.stride), -origin, 1, -1))
    return runs


class Tile:
    """How to read the windows of a block of outputs. Only the part of the padded input that they touch is built."""

    def __init__(self, batch: slice, runs: Sequence[Run], sizes: Sequence[int]) -> None:
        self.outputs = (batch, *[slice(run.outputs.start, run.outputs.stop, run.outputs.step) for run in runs])
        self.taps = tuple([slice(run.taps.start, run.taps.stop, run.taps.step) for run in runs])
        self.counts = (batch.stop - batch.start, *[len(run.outputs) for run in runs])
        self.kernel = tuple([len(run.taps) for run in runs])
        self.source, self.inside, self.extent = [batch], [slice(None)], [self.counts[0]]
        self.steps: list[tuple[int, int, int]] = []  # first position, stride and dilation within the tile
        self.sparse: dict[int, Array] = {}
        for axis, (run, size) in enumerate(zip(runs, sizes, strict=True), 1):
            self._add(axis, run, size)
        self.padded = any(part != slice(0, size) for part, size in zip(self.inside[1:], self.extent[1:], strict=True))

    def _add(self, axis: int, run: Run, size: int) -> None:
        outputs, taps = len(run.outputs), max(len(run.taps), 1)
        reach = (taps - 1) * run.dilation
        low = run.origin + min(reach, 0)
        extent = (outputs - 1) * run.stride + abs(reach) + 1
        start = max(low, 0)
        stop = max(min(low + extent, size), start)
        self.source.append(slice(start, stop))
        if extent > thresholds.SPARSE * outputs * taps:
            # The windows skip most of what they span, so copy out just the elements that they meet.
            met = run.origin + np.arange(outputs)[:, None] * run.stride + np.arange(taps) * run.dilation
            self.sparse[axis] = met.ravel() - start
            extent, inside, steps = outputs * taps, slice(0, outputs * taps), (0, taps, 1)
        else:
            inside, steps = slice(start - low, stop - low), (run.origin - low, run.stride, run.dilation)
        self.inside.append(inside)
        self.extent.append(extent)
        self.steps.append(steps)

    def read(self, data: Array, fill: Any) -> Array:
        data = data[tuple(self.source)]
        if not data.size:
            return np.full((*self.extent, data.shape[-1]), fill, data.dtype)
        for axis, met in self.sparse.items():
            outside = (met < 0) | (met >= data.shape[axis])
            data = data.take(met, axis, mode="clip")
            data[(slice(None),) * axis + (outside,)] = fill
        if not self.padded:
            return data
        tile = np.empty((*self.extent, data.shape[-1]), data.dtype)
        tile.fill(fill)
        tile[tuple(self.inside)] = data
        return tile

    def windows(self, tile: Array) -> Array:
        """A view of what `read` gave, with axes for the batch, the outputs, the taps and the channels."""
        tile = np.ascontiguousarray(tile)
        batch, *spatial, channel = tile.strides
        moves = [[step * bytes for step in steps] for steps, bytes in zip(self.steps, spatial, strict=True)]
        first, strides, dilations = zip(*moves, strict=True)
        shape = (*self.counts, *self.kernel, tile.shape[-1])
        return np.ndarray(shape, tile.dtype, tile, sum(first), (batch, *strides, *dilations, channel))


@dataclass(slots=True)
class Windows:
    source: Centred  # batch first, channels last
    slides: Sequence[Slide]
    transposed: bool = False

    @property
    def output_dims(self) -> tuple[Hashable, ...]:
        return (self.source.tensor.dims[0], *[f"O{slide.letter}" for slide in self.slides])

    @property
    def output_shape(self) -> Shape:
        sizes = [slide.transposed_outputs if self.transposed else slide.outputs for slide in self.slides]
        return (self.source.tensor.shape[0], *sizes)

    @property
    def tap_dims(self) -> tuple[str, ...]:
        return tuple([f"K{slide.letter}" for slide in self.slides])

    def tiles(self, positions: int) -> Iterator[Tile]:
        """Cover the outputs that meet the input, with blocks of about so many positions."""
        sizes = [slide.size for slide in self.slides]
        batches = self.source.tensor.shape[0]
        for runs in product(*[runs_of(slide, self.transposed) for slide in self.slides]):
            counts = [len(run.outputs) for run in runs]
            if not prod(counts):
                continue
            batch, *block = block_shape((batches, *counts), positions)
            parts = [
                [run.part(start, step, size) for start in range(0, len(run.outputs), step)]
                for run, step, size in zip(runs, block, sizes, strict=True)
            ]
            for start in range(0, batches, batch):
                for chosen in product(*parts):
                    yield Tile(slice(start, min(start + batch, batches)), chosen, sizes)


def windows(
    input: Tensor | Centred, along: str, kernel: Shape, pad: Shape, stride: Shape, dilation: Shape | None = None
) -> Windows:
    source = input if isinstance(input, Centred) else Centred(input)
    return Windows(source, pseudocode.slides(along, source.tensor.shape[1:-1], kernel, pad, stride, dilation))


def transposed_windows(input: Centred, along: str, kernel: Shape, out_pad: Shape, stride: Shape) -> Windows:
    return Windows(input, windows(input, along, kernel, out_pad, stride).slides, transposed=True)
