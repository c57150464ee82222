"""Sliding windows: which input element each tap of a kernel meets at each output position."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from tosa_spec.engine.elementwise.ranges import dtype_holding
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode.tensors import Dims, Shape, Tensor, block_shape, named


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
        half = 1 << (8 * self.tensor.dtype.itemsize - 1)
        return int(max(half + self.zero_point, half - 1 - self.zero_point))


def less_zero_point(tensor: Tensor, zero_point: float) -> Centred:
    """Subtract the zero point from each element, exactly. This comes before padding, so padding adds nothing."""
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


@dataclass(slots=True)
class Slide:
    """A kernel moving along one dimension: output o and tap k meet input o * stride + k * dilation - pad before.

    Transposed, the roles are swapped: input i and tap k meet output i * stride + k + pad before.
    """

    letter: str  # H gives the names IH, KH and OH
    size: int
    kernel: int
    pad: Sequence[int]
    stride: int
    dilation: int = 1
    transposed: bool = False

    @property
    def travel(self) -> int:
        """How far the kernel can move within the padded input."""
        return self.size + sum(self.pad) - ((self.kernel - 1) * self.dilation + 1)

    @property
    def outputs(self) -> int:
        if self.transposed:
            return (self.size - 1) * self.stride + sum(self.pad) + self.kernel
        return self.travel // self.stride + 1

    def part(self, outputs: slice) -> tuple[slice, "Slide"]:
        """The inputs that some outputs of an undilated kernel meet, and the slide over just those."""
        start = outputs.start * self.stride - self.pad[0]
        stop = (outputs.stop - 1) * self.stride - self.pad[0] + self.kernel
        first, last = max(start, 0), min(stop, self.size)
        return slice(first, last), Slide(
            self.letter, last - first, self.kernel, (first - start, stop - last), self.stride
        )

    def footprint(self, input: int) -> tuple[slice, slice]:
        """The outputs that an input reaches when transposed, and the taps through which it does."""
        origin = input * self.stride + self.pad[0]
        start = max(origin, 0)
        stop = max(min(origin + self.kernel, self.outputs), start)
        return slice(start, stop), slice(start - origin, stop - origin)

    def runs(self) -> list[Run]:
        if not self.transposed:
            return [Run(range(self.outputs), range(self.kernel), -self.pad[0], self.stride, self.dilation)]
        # Outputs a stride apart use the same taps, and form an ordinary convolution that walks the input backward.
        runs = []
        for tap in range(min(self.stride, self.kernel)):
            origin, first = divmod(tap + self.pad[0], self.stride)
            runs.append(
                Run(range(first, self.outputs, self.stride), range(tap, self.kernel, self.stride), -origin, 1, -1)
            )
        return runs


def slides(
    along: str, sizes: Sequence[int], kernel: Shape, pad: Shape, stride: Shape, dilation: Shape | None = None
) -> list[Slide]:
    """One Slide for each letter of `along`, given attributes in TOSA's order."""
    dilation = dilation or (1,) * len(along)
    return [
        Slide(x, sizes[at], kernel[at], pad[2 * at : 2 * at + 2], stride[at], dilation[at])
        for at, x in enumerate(along)
    ]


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
        if extent > 4 * outputs * taps:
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
    """The window of the input under each position of a kernel. A tap that falls on padding is absent."""

    source: Centred  # batch first, channels last
    slides: Sequence[Slide]

    @property
    def output_dims(self) -> tuple[Hashable, ...]:
        return (self.source.tensor.dims[0], *[f"O{slide.letter}" for slide in self.slides])

    @property
    def output_shape(self) -> Shape:
        return (self.source.tensor.shape[0], *[slide.outputs for slide in self.slides])

    @property
    def tap_dims(self) -> tuple[str, ...]:
        return tuple([f"K{slide.letter}" for slide in self.slides])

    @property
    def dims(self) -> Dims:
        return (*self.output_dims, *self.tap_dims, self.source.tensor.dims[-1])

    def tiles(self, positions: int) -> Iterator[Tile]:
        """Cover the outputs that meet the input, with blocks of about so many positions."""
        sizes = [slide.size for slide in self.slides]
        batches = self.source.tensor.shape[0]
        for runs in product(*[slide.runs() for slide in self.slides]):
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

    def count(self) -> Tensor | int:
        """How many taps of an undilated kernel fall on the input, at each of its positions."""
        taps = prod([slide.kernel for slide in self.slides])
        if not any(max(slide.pad) for slide in self.slides):
            return taps
        count = np.ones((), np.int64)
        for slide in self.slides:
            start = np.arange(slide.outputs) * slide.stride - slide.pad[0]
            count = count[..., None] * (np.minimum(start + slide.kernel, slide.size) - np.maximum(start, 0))
        return named(self.output_dims[1:], count.astype(dtype_holding(0, count.max())))


def windows(
    input: Tensor | Centred, along: str, kernel: Shape, pad: Shape, stride: Shape, dilation: Shape | None = None
) -> Windows:
    """Slide a kernel along dimensions: IH becomes OH for its position and KH for its taps, and so on."""
    source = input if isinstance(input, Centred) else Centred(input)
    return Windows(source, slides(along, source.tensor.shape[1:-1], kernel, pad, stride, dilation))


def transposed_windows(input: Centred, along: str, kernel: Shape, out_pad: Shape, stride: Shape) -> Windows:
    """For each output and tap, the input element that reaches that output through that tap, if there is one."""
    ordinary = windows(input, along, kernel, out_pad, stride)
    return Windows(input, [replace(slide, transposed=True) for slide in ordinary.slides])
