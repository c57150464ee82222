"""The discrete Fourier transform over two dimensions."""

import numpy as np

from tosa_spec.numerics import Array
from tosa_spec.pseudocode.pace import Pace, check_time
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
    batches = np.flatnonzero(~finite.all(axis=(1, 2)))
    pace = Pace(len(batches) * signal[0].size)
    for n in batches:
        # The fast transform would smear an infinity into NaNs that the plain sum lacks, so these are summed plainly.
        positions = np.random.default_rng(0).permutation(np.flatnonzero(~finite[n]))
        for block in blocks(signal.shape[1:], BLOCK):
            sums = _non_finite_sums([part[n] for part in parts], positions, *np.mgrid[block], sign)
            signal[n][block] += sums
            pace.advance(sums.size)
    return named(real.dims, signal.real), named(real.dims, signal.imag)


def _non_finite_sums(parts: list[Array], positions: Array, oy: Array, ox: Array, sign: int) -> Array:
    """What the inputs at some flat positions add to some outputs.

    An output that has become NaN needs no more terms. With the positions shuffled, few outputs last beyond a few.
    """
    H, W = parts[0].shape
    sums, pending = np.zeros(oy.shape, np.complex128), np.ones(oy.shape, bool)
    # An imaginary part whose every sine is zero is not computed from a real input.
    always_zero = (2 * oy % H == 0) & (2 * ox % W == 0) & (len(parts) == 1)
    while positions.size and (count := int(pending.sum())):
        chosen, positions = np.split(positions, [BLOCK // count])
        iy, ix = divmod(chosen[:, None], W)
        ay, ax = iy * oy[pending] % H, ix * ox[pending] % W
        angle = -sign * 2 * np.pi * (ay / H + ax / W)
        cos, sin, value = np.cos(angle), np.sin(angle), [part[iy, ix].astype(np.float64) for part in parts]
        if len(parts) == 1:
            real, imag = value[0] * cos, np.where((2 * ay % H == 0) & (2 * ax % W == 0), 0, -value[0] * sin)
        else:
            real, imag = value[0] * cos + value[1] * sin, value[1] * cos - value[0] * sin
        sums.real[pending] += real.sum(axis=0)
        sums.imag[pending] += imag.sum(axis=0)
        pending &= ~(np.isnan(sums.real) & (np.isnan(sums.imag) | always_zero))
        check_time()
    return sums
