"""The discrete Fourier transform over two dimensions."""

import numpy as np

from tosa_spec import lazy_xarray as xr
from tosa_spec.numerics import Array
from tosa_spec.pseudocode.arithmetic import where
from tosa_spec.pseudocode.broadcasting import elementwise
from tosa_spec.pseudocode.indexing import index
from tosa_spec.pseudocode.tensors import Tensor, Value


@elementwise
def rotated(real: Value, imag: Value | None, y_turns: Value, x_turns: Value, sign: int) -> tuple[Value, Value]:
    """One term of a transform: the two parts of input * exp(sign * 2πi * (y_turns + x_turns))."""
    angle = sign * 2 * np.pi * (y_turns + x_turns)
    cos, sin = np.cos(angle), np.sin(angle)
    if imag is None:
        # Half turns have a sine of exactly 0, and add nothing even if the input is infinite.
        half_turns = ((y_turns == 0) | (y_turns == 0.5)) & ((x_turns == 0) | (x_turns == 0.5))
        return real * cos, where(half_turns, 0.0, real * sin)
    return real * cos - imag * sin, imag * cos + real * sin


def dft(real: Tensor, imag: "Tensor | None", over: tuple[str, str], sign: int) -> tuple[Tensor, Tensor]:
    """The real and imaginary parts of the sum of input * exp(sign * 2πi * (iy * oy / H + ix * ox / W)).

    With no imaginary input, the upper half of the last dimension would mirror the lower, and is left out.
    """
    H, W = (real.sizes[dim] for dim in over)
    iy, ix = np.ogrid[:H, :W]

    def one_output(oy: int, ox: int, real: Array, imag: Array | None = None) -> tuple[float, float]:
        real_terms, imag_terms = rotated(real, imag, iy * oy % H / H, ix * ox % W / W, sign)
        return real_terms.sum(), imag_terms.sum()

    parts, columns = ([real], W // 2 + 1) if imag is None else ([real, imag], W)
    output_real, output_imag = xr.apply_ufunc(
        one_output, index("OH", H), index("OW", columns), *parts,
        input_core_dims=[[], [], *[over for _ in parts]], output_core_dims=[[], []], vectorize=True,
    )  # fmt: skip
    names = {"OH": over[0]} if imag is None else {"OH": over[0], "OW": over[1]}
    return output_real.rename(names), output_imag.rename(names)
