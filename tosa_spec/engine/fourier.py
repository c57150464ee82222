"""The Fourier transform, by numpy's fast one."""

import numpy as np

from tosa_spec import pseudocode
from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import blocks
from tosa_spec.engine.deadline import Pace, check_time
from tosa_spec.engine.tensors import Tensor
from tosa_spec.numerics import Array


def dft(real: Tensor, imag: Tensor | None, over: tuple[str, str], sign: int) -> tuple[Tensor, Tensor]:
    if real.dims[1:] != over:
        raise ValueError(f"{over} are not the last two of {real.dims}")
    parts = [part.data for part in (real, imag) if part is not None]
    finite = np.logical_and.reduce([np.isfinite(part) for part in parts])
    signal: Array = parts[0].astype(np.float64 if imag is None else np.complex128)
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
    for (group,) in blocks(batches.shape, thresholds.FOURIER_TERMS // signal[0].size) if batches.size else ():
        terms = _NonFinite([part[batches[group]] for part in parts], ~finite[batches[group]], sign)
        for block in blocks(signal.shape[1:], thresholds.FOURIER_TERMS):
            sums = terms.sums(*np.mgrid[(slice(group.stop - group.start), *block)])
            signal[batches[group], block[0], block[1]] += sums
            pace.advance(sums.size)
    return Tensor(real.dims, signal.real), Tensor(real.dims, signal.imag)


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
            turns = np.arange(done, done := min(done + max(thresholds.FOURIER_TERMS // count, 1), self.counts.max()))
            real, imag = self._terms(turns[:, None], n[pending], oy[pending], ox[pending])
            sums.real[pending] += real.sum(axis=0)
            sums.imag[pending] += imag.sum(axis=0)
            pending &= (done < self.counts[n]) & ~(np.isnan(sums.real) & (np.isnan(sums.imag) | always_zero))
        return sums

    def _terms(self, turns: Array, n: Array, oy: Array, ox: Array) -> tuple[Array, Array]:
        """A batch that has run out of inputs starts again, which changes no sum of infinities."""
        _, H, W = self.parts[0].shape
        iy, ix = divmod(self.positions[self.starts[n] + turns % self.counts[n]], W)
        real, imag, *_ = *[part[n, iy, ix] for part in self.parts], None
        terms: tuple[Array, Array] = pseudocode.rotated(real, imag, iy * oy % H / H, ix * ox % W / W, self.sign)
        return terms
