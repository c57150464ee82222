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
    ordinary = [(part if finite.all() else np.where(finite, part, 0)).astype(np.float64) for part in parts]
    if imag is None:
        spectrum = np.fft.rfft2(ordinary[0])
    else:
        signal = np.stack(ordinary, axis=-1).view(np.complex128)[..., 0]
        spectrum = np.fft.fft2(signal) if sign < 0 else np.fft.ifft2(signal, norm="forward")
    for n in np.flatnonzero(~finite.all(axis=(1, 2))):
        _add_non_finite(spectrum[n], [part[n] for part in parts], ~finite[n], sign)
    return named(real.dims, spectrum.real), named(real.dims, spectrum.imag)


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
