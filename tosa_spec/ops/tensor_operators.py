"""The tensor operators that have no sliding window: ARGMAX, MATMUL and the Fourier transforms."""

from tosa_spec.accuracy import DOT_PRODUCT, FOURIER_DOT_PRODUCT
from tosa_spec.declaration import AXIS, FLAG, LOCAL_BOUND, NAN_MODE, Trait, operator, rows, scalar, tensor
from tosa_spec.numerics import Type
from tosa_spec.ops.checks import INPUT_ZERO_POINT, check_axis, check_zero_point
from tosa_spec.pseudocode import (
    OVERFLOW,
    Layout,
    Level,
    Rule,
    Shape,
    Tensor,
    Value,
    apply_max,
    dft,
    dot,
    elementwise,
    error_if,
    first,
    fit,
    is_nan,
    less_zero_point,
    level_check,
    reduce,
)

POWER_OF_TWO = Rule("ERROR_IF", "not-power-of-two", "The height and the width are powers of two.")
MAX_TRANSFORM = Rule("LEVEL_CHECK", "max-kernel", "The height and the width are at most MAX_KERNEL.")


def argmax_shape(input: Layout, axis: int) -> Shape:
    check_axis(input, axis)
    return input.shape[:axis] + input.shape[axis + 1 :]


@elementwise
def same(value: Value, other: Value) -> Value:
    return (value == other) | (is_nan(value) & is_nan(other))


@operator(
    section="2.3.1",
    inputs={"input": tensor("in_t", min_rank=1)},
    attributes={"axis": AXIS, "nan_mode": NAN_MODE},
    outputs={"output": tensor("out_t")},
    types=rows("""
        in_t     out_t  needs
        int8     int32  PRO-INT
        int16    int32  EXT-INT16
        fp8e4m3  int32  EXT-FP8E4M3
        fp8e5m2  int32  EXT-FP8E5M2
        fp16     int32  PRO-FP
        bf16     int32  EXT-BF16
        fp32     int32  PRO-FP
    """),
    shape=argmax_shape,
    rank_limited=("input",),
    traits=Trait.GIVES_INDICES,
)
def argmax(input: Tensor, *, axis: int, nan_mode: str, out_t: Type) -> Value:
    """Find where along an axis the largest element first occurs."""
    dim = input.dims[axis]
    largest = reduce(apply_max(nan_mode), input, over=dim)
    return fit(first(same(input, largest), along=dim), out_t, OVERFLOW)


def matmul_shape(A: Layout, B: Layout) -> Shape:
    return A["N"], A["H"], B["W"]


def matmul_terms(A: Layout, output: Layout) -> int:
    return output.size * A["C"]


def check_matmul_zero_points(A_zp: float, B_zp: float, in_t: Type) -> None:
    check_zero_point(A_zp, in_t, INPUT_ZERO_POINT)
    check_zero_point(B_zp, in_t, INPUT_ZERO_POINT)


@operator(
    section="2.3.7",
    inputs={"A": tensor("in_t", "N H C"), "B": tensor("in_t", "N C W"), "A_zp": scalar("in_t"), "B_zp": scalar("in_t")},
    outputs={"output": tensor("out_t", "N H W")},
    types=rows("""
        in_t     out_t  needs
        int8     int32  PRO-INT
        int16    int48  EXT-INT16
        fp8e4m3  fp16   EXT-FP8E4M3
        fp8e5m2  fp16   EXT-FP8E5M2
        fp16     fp16   PRO-FP
        fp16     fp32   PRO-FP
        bf16     fp32   EXT-BF16
        fp32     fp32   PRO-FP
    """),
    shape=matmul_shape,
    checks=(check_matmul_zero_points,),
    accuracy=DOT_PRODUCT,
    terms=matmul_terms,
)
def matmul(A: Tensor, B: Tensor, A_zp: float, B_zp: float, *, out_t: Type) -> Value:
    """Multiply two matrices, for each of a batch of pairs."""
    return dot(less_zero_point(A, A_zp), less_zero_point(B, B_zp), over=("C",), acc_t=out_t)


FFT_TYPES = rows("""
    in_out_t  needs
    fp32      EXT-FFT
""")


def check_transform_size(input_real: Layout, level: Level) -> None:
    H, W = input_real.sizes("H W")
    error_if(H & (H - 1) or W & (W - 1), POWER_OF_TWO, H=H, W=W)
    level_check(max(H, W) <= level.MAX_KERNEL, MAX_TRANSFORM, H=H, W=W, MAX_KERNEL=level.MAX_KERNEL)


def transform_terms(input_real: Layout, output_real: Layout) -> int:
    return output_real.size * input_real["H"] * input_real["W"]


def fft2d_shape(input_real: Layout) -> Shape:
    return input_real.shape


@operator(
    section="2.3.6",
    inputs={"input_real": tensor("in_out_t", "N H W"), "input_imag": tensor("in_out_t", "N H W")},
    attributes={"inverse": FLAG, "local_bound": LOCAL_BOUND},
    outputs={"output_real": tensor("in_out_t", "N H W"), "output_imag": tensor("in_out_t", "N H W")},
    types=FFT_TYPES,
    shape=fft2d_shape,
    checks=(check_transform_size,),
    accuracy=FOURIER_DOT_PRODUCT,
    terms=transform_terms,
)
def fft2d(input_real: Tensor, input_imag: Tensor, *, inverse: bool) -> tuple[Tensor, Tensor]:
    """Take the two-dimensional Fourier transform of complex images. Neither direction is normalised."""
    return dft(input_real, input_imag, over=("H", "W"), sign=+1 if inverse else -1)


def rfft2d_shape(input_real: Layout) -> Shape:
    return input_real["N"], input_real["H"], input_real["W"] // 2 + 1


@operator(
    section="2.3.9",
    inputs={"input_real": tensor("in_out_t", "N H W")},
    attributes={"local_bound": LOCAL_BOUND},
    outputs={"output_real": tensor("in_out_t", "N H OW"), "output_imag": tensor("in_out_t", "N H OW")},
    types=FFT_TYPES,
    shape=rfft2d_shape,
    checks=(check_transform_size,),
    accuracy=FOURIER_DOT_PRODUCT,
    terms=transform_terms,
)
def rfft2d(input_real: Tensor) -> tuple[Tensor, Tensor]:
    """Take the Fourier transform of real images, keeping the W / 2 + 1 columns that determine the rest."""
    return dft(input_real, None, over=("H", "W"), sign=-1)
