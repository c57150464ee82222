"""The discrete Fourier transform over two dimensions."""

import numpy as np

from tosa_spec.numerics import Array
from tosa_spec.pseudocode.tensors import Tensor, named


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
    for n in np.flatnonzero(~finite.all(axis=(1, 2))):
        _add_non_finite(signal[n], [part[n] for part in parts], ~finite[n], sign)
    return named(real.dims, signal.real), named(real.dims, signal.imag)


def _add_non_finite(spectrum: Array, parts: list[Array], chosen: Array, sign: int) -> None:
    """The fast transform would smear an infinity into NaNs that the plain sum lacks, so add these one by one."""
    H, W = chosen.shape
    oy, ox = np.ogrid[: spectrum.shape[0], : spectrum.shape[1]]
    # An imaginary part whose every sine is zero is not computed from a real input.
    always_zero = (2 * oy % H == 0) & (2 * ox % W == 0) & (len(parts) == 1)
    for iy, ix in np.argwhere(chosen):
        ay, ax = iy * oy % H, ix * ox % W
        angle = -sign * 2 * np.pi * (ay / H + ax / W)
        cos, sin, value = np.cos(angle), np.sin(angle), [float(part[iy, ix]) for part in parts]
        if len(parts) == 1:
            spectrum.real += value[0] * cos
            spectrum.imag -= np.where((2 * ay % H == 0) & (2 * ax % W == 0), 0, value[0] * sin)
        else:
            spectrum.real += value[0] * cos + value[1] * sin
            spectrum.imag += value[1] * cos - value[0] * sin
        if (np.isnan(spectrum.real) & (np.isnan(spectrum.imag) | always_zero)).all():
            return
