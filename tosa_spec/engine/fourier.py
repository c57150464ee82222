"""The discrete Fourier transform over two dimensions."""

import numpy as np

from tosa_spec.engine.deadline import Pace, check_time
from tosa_spec.numerics import Array
from tosa_spec.pseudocode.tensors import Tensor, blocks, named

BLOCK = 1 << 16  # products


def dft(real: Tensor, imag: Tensor | None, over: tuple[str, str], sign: int) -> tuple[Tensor, Tensor]:
    """The real and imaginary parts of the sum of input * exp(sign * 2πi * (iy * oy / H + ix * ox / W)).

    With no imaginary input, the upper half of the last dimension would mirror the lower, and is left out.
    """
    if real.dims[1:] != over:
        raise ValueError(f"{over} are not the last two of {real.dims}")
    parts = [part.data for part in (real, imag) if part is not None]
    finite = np.logical_and.reduce([np.isfinite(part) for part in parts])
    signal = parts[0].astype(np.float64 if imag is None else np.complex128)
    if imag is not None:
        signal.imag = imag.data
    if not finite.all():
        signal[~finite] = 0
    if imag is None:
        signal = np.fft.rfft(signal)
    for axis in (1,) if imag is None else (2, 1):
        if sign < 0:
            np.fft.fft(signal, axis=axis, out=signal)
        else:
            np.fft.ifft(signal, axis=axis, norm="forward", out=signal)
    # The fast transform would smear an infinity into NaNs that the plain sum lacks, so these are summed plainly.
    batches = np.flatnonzero(~finite.all(axis=(1, 2)))
    pace = Pace(len(batches) * signal[0].size)
    for (group,) in blocks(batches.shape, BLOCK // signal[0].size) if batches.size else ():
        terms = _NonFinite([part[batches[group]] for part in parts], ~finite[batches[group]], sign)
        for block in blocks(signal.shape[1:], BLOCK):
            sums = terms.sums(*np.mgrid[(slice(group.stop - group.start), *block)])
            signal[(batches[group], *block)] += sums
            pace.advance(sums.size)
    return named(real.dims, signal.real), named(real.dims, signal.imag)


class _NonFinite:
    """The inputs that are not finite, in some batches that each have one.

    An output that has become NaN needs no more terms. With the inputs shuffled, nearly all outputs soon do.
    """

    def __init__(self, parts: list[Array], chosen: Array, sign: int) -> None:
        self.parts, self.sign = parts, sign
        order = np.random.default_rng(0).permutation(chosen[0].size)
        self.positions = order[np.nonzero(chosen.reshape(len(chosen), -1)[:, order])[1]]  # one batch after another
        self.counts = chosen.sum(axis=(1, 2))
        self.starts = self.counts.cumsum() - self.counts

    def sums(self, n: Array, oy: Array, ox: Array) -> Array:
        _, H, W = self.parts[0].shape
        sums, pending, done = np.zeros(n.shape, np.complex128), np.ones(n.shape, bool), 0
        # An imaginary part whose every sine is zero is not computed from a real input.
        always_zero = (2 * oy % H == 0) & (2 * ox % W == 0) & (len(self.parts) == 1)
        while count := int(pending.sum()):
            check_time()
            turns = np.arange(done, done := min(done + BLOCK // count, self.counts.max()))
            real, imag = self._terms(turns[:, None], n[pending], oy[pending], ox[pending])
            sums.real[pending] += real.sum(axis=0)
            sums.imag[pending] += imag.sum(axis=0)
            pending &= (done < self.counts[n]) & ~(np.isnan(sums.real) & (np.isnan(sums.imag) | always_zero))
        return sums

    def _terms(self, turns: Array, n: Array, oy: Array, ox: Array) -> tuple[Array, Array]:
        """A batch that has run out of inputs starts again, which changes no sum of infinities."""
        _, H, W = self.parts[0].shape
        iy, ix = divmod(self.positions[self.starts[n] + turns % self.counts[n]], W)
        ay, ax = iy * oy % H, ix * ox % W
        angle = -self.sign * 2 * np.pi * (ay / H + ax / W)
        cos, sin, value = np.cos(angle), np.sin(angle), [part[n, iy, ix] for part in self.parts]
        if len(value) == 1:
            return value[0] * cos, np.where((2 * ay % H == 0) & (2 * ax % W == 0), 0, -value[0] * sin)
        return value[0] * cos + value[1] * sin, value[1] * cos - value[0] * sin
