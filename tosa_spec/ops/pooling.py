"""The two pools."""

from math import prod

from tosa_spec.accuracy import DOT_PRODUCT
from tosa_spec.declaration import ACC_TYPE, NAN_MODE, integers, operator, rows, scalar, tensor
from tosa_spec.numerics import Type
from tosa_spec.ops.checks import INPUT_ZERO_POINT, OUTPUT_ZERO_POINT, check_zero_point
from tosa_spec.ops.families import FLOATS, FP8
from tosa_spec.ops.kernels import check_kernel_level, check_pad_level, check_stride_level, output_sizes
from tosa_spec.pseudocode import (
    Layout,
    Rule,
    Shape,
    Tensor,
    Value,
    apply_max,
    apply_scale_32,
    elementwise,
    error_if,
    less_zero_point,
    reciprocal_scale,
    saturate,
    slides,
    window_count,
    window_maximum,
    window_total,
    windows,
)

KERNEL_BELOW_ONE = Rule("ERROR_IF", "kernel-below-one", "A kernel's size is at least 1.")
PAD_FILLS_KERNEL = Rule("ERROR_IF", "padding-fills-kernel", "Padding is less than the kernel's size.")

WINDOW = {"kernel": integers(2), "stride": integers(2, default=1), "pad": integers(4, default=0)}
LEVEL_CHECKS = (check_kernel_level, check_pad_level, check_stride_level)


def pool_shape(input: Layout, kernel: Shape, stride: Shape, pad: Shape) -> Shape:
    along = slides("HW", input.sizes("IH IW"), kernel, pad, stride)
    for slide in along:
        error_if(slide.kernel < 1, KERNEL_BELOW_ONE, along=slide.letter, kernel=slide.kernel)
        # So every window holds at least one element of the input.
        error_if(
            max(slide.pad) >= slide.kernel, PAD_FILLS_KERNEL, along=slide.letter, pad=slide.pad, kernel=slide.kernel
        )
    return input["N"], *output_sizes(along), input["C"]


def pool_terms(kernel: Shape, output: Layout) -> int:
    return output.size * prod(kernel)


def check_avg_pool2d_zero_points(input_zp: float, output_zp: float, in_out_t: Type) -> None:
    check_zero_point(input_zp, in_out_t, INPUT_ZERO_POINT)
    check_zero_point(output_zp, in_out_t, OUTPUT_ZERO_POINT)


@elementwise
def average(acc: Value, count: Value, output_zp: float, in_out_t: Type) -> Value:
    if in_out_t.is_float:
        return acc / count
    multiplier, shift = reciprocal_scale(count)
    return saturate(apply_scale_32(acc, multiplier, shift) + output_zp, in_out_t)


@operator(
    section="2.3.2",
    inputs={"input": tensor("in_out_t", "N IH IW C"), "input_zp": scalar("in_out_t"), "output_zp": scalar("in_out_t")},
    attributes={**WINDOW, "acc_type": ACC_TYPE},
    outputs={"output": tensor("in_out_t", "N OH OW C")},
    types=rows("""
        in_out_t  acc_t  needs
        int8      int32  PRO-INT
        int16     int32  EXT-INT16
        fp8e4m3   fp16   EXT-FP8E4M3
        fp8e5m2   fp16   EXT-FP8E5M2
        fp16      fp16   PRO-FP
        fp16      fp32   PRO-FP
        bf16      fp32   EXT-BF16
        fp32      fp32   PRO-FP
    """),
    shape=pool_shape,
    checks=(check_avg_pool2d_zero_points, *LEVEL_CHECKS),
    accuracy=DOT_PRODUCT,
    terms=pool_terms,
)
def avg_pool2d(
    input: Tensor, input_zp: float, output_zp: float,
    *, kernel: Shape, stride: Shape, pad: Shape, in_out_t: Type, acc_t: Type,
) -> Value:  # fmt: skip
    """Average each window. Padding is neither summed nor counted."""
    # The patches have dimensions N OH OW KH KW C.
    patches = windows(less_zero_point(input, input_zp), "HW", kernel, pad, stride)
    return average(window_total(patches, acc_t), window_count(patches), output_zp, in_out_t)


@operator(
    section="2.3.8",
    inputs={"input": tensor("in_out_t", "N IH IW C")},
    attributes={**WINDOW, "nan_mode": NAN_MODE},
    outputs={"output": tensor("in_out_t", "N OH OW C")},
    types=rows("""
        in_out_t  needs
        int8      PRO-INT
        int16     EXT-INT16
    """) + FP8 + FLOATS,
    shape=pool_shape,
    checks=LEVEL_CHECKS,
    terms=pool_terms,
)  # fmt: skip
def max_pool2d(input: Tensor, *, kernel: Shape, stride: Shape, pad: Shape, nan_mode: str) -> Tensor:
    """Take the largest element of each window. Padding holds no element, so it never wins."""
    # The patches have dimensions N OH OW KH KW C.
    patches = windows(input, "HW", kernel, pad, stride)
    return window_maximum(patches, apply_max(nan_mode))
