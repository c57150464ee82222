"""The four convolutions."""

from collections.abc import Sequence
from functools import partial

from tosa_spec.accuracy import DOT_PRODUCT
from tosa_spec.declaration import ACC_TYPE, LOCAL_BOUND, Argument, Attribute, integers, operator, rows, scalar, tensor
from tosa_spec.numerics import Type
from tosa_spec.ops.checks import INPUT_ZERO_POINT, WEIGHT_ZERO_POINT, check_zero_point
from tosa_spec.ops.kernels import (
    STRIDE_BELOW_ONE,
    check_kernel_level,
    check_pad_level,
    check_stride_level,
    output_sizes,
)
from tosa_spec.pseudocode import (
    Layout,
    Level,
    Rule,
    Shape,
    Slide,
    Tensor,
    Value,
    add_bias,
    by_output_channel,
    dot,
    error_if,
    less_zero_point,
    slides,
    transposed_windows,
    windows,
)

BIAS_LENGTH = Rule("ERROR_IF", "bias-length", "There is one bias for each output channel, or one for all.")
DILATION_BELOW_ONE = Rule("ERROR_IF", "dilation-below-one", "A dilation is at least 1.")
CROPS_KERNEL = Rule("ERROR_IF", "crops-whole-kernel", "Negative padding crops less than the kernel's size.")


def convolution_terms(weight: Layout, output: Layout) -> int:
    return output.size * weight.size // output["OC"]


convolution = partial(
    operator,
    types=rows("""
        in_t     weight_t  out_t  acc_t  needs
        int8     int8      int32  int32  PRO-INT
        int8     int4      int32  int32  EXT-INT4
        int16    int8      int48  int48  EXT-INT16
        fp8e4m3  fp8e4m3   fp16   fp16   EXT-FP8E4M3
        fp8e5m2  fp8e5m2   fp16   fp16   EXT-FP8E5M2
        fp16     fp16      fp16   fp16   PRO-FP
        fp16     fp16      fp16   fp32   PRO-FP
        bf16     bf16      bf16   fp32   EXT-BF16
        fp32     fp32      fp32   fp32   PRO-FP
    """),
    accuracy=DOT_PRODUCT,
    terms=convolution_terms,
)


def _inputs(input: str, weight: str) -> dict[str, Argument]:
    return {
        "input": tensor("in_t", input),
        "weight": tensor("weight_t", weight),
        "bias": tensor("out_t", "BC"),
        "input_zp": scalar("in_t"),
        "weight_zp": scalar("weight_t"),
    }


def _attributes(dimensions: int) -> dict[str, Attribute]:
    return {
        "pad": integers(2 * dimensions, default=0),
        "stride": integers(dimensions, default=1),
        "dilation": integers(dimensions, default=1),
        "local_bound": LOCAL_BOUND,
        "acc_type": ACC_TYPE,
    }


def check_input_zp(input_zp: float, in_t: Type) -> None:
    check_zero_point(input_zp, in_t, INPUT_ZERO_POINT)


def check_weight_zp(weight_zp: float, weight_t: Type) -> None:
    check_zero_point(weight_zp, weight_t, WEIGHT_ZERO_POINT)


def check_dilated_kernel_level(weight: Layout, dilation: Shape, level: Level) -> None:
    kernel = [weight[dim] for dim in ("KD", "KH", "KW") if dim in weight.dims]
    check_kernel_level(tuple(size * step for size, step in zip(kernel, dilation, strict=True)), level)


CHECKS = (check_input_zp, check_weight_zp, check_dilated_kernel_level, check_pad_level, check_stride_level)


def convolution_shape(N: int, along: Sequence[Slide], OC: int, bias: Layout) -> Shape:
    error_if(bias["BC"] not in (1, OC), BIAS_LENGTH, BC=bias["BC"], channels=OC)
    for slide in along:
        error_if(slide.dilation < 1, DILATION_BELOW_ONE, along=slide.letter, dilation=slide.dilation)
    return N, *output_sizes(along), OC


def conv2d_shape(input: Layout, weight: Layout, bias: Layout, pad: Shape, stride: Shape, dilation: Shape) -> Shape:
    along = slides("HW", input.sizes("IH IW"), weight.sizes("KH KW"), pad, stride, dilation)
    return convolution_shape(input["N"], along, weight["OC"], bias)


@convolution(
    section="2.3.3",
    inputs=_inputs(input="N IH IW IC", weight="OC KH KW IC"),
    attributes=_attributes(2),
    outputs={"output": tensor("out_t", "N OH OW OC")},
    shape=conv2d_shape,
    checks=CHECKS,
)
def conv2d(
    input: Tensor, weight: Tensor, bias: Tensor, input_zp: float, weight_zp: float,
    *, pad: Shape, stride: Shape, dilation: Shape, acc_t: Type, out_t: Type,
) -> Value:  # fmt: skip
    """At each position, take the dot product of a window with each filter, and add its bias."""
    values = less_zero_point(input, input_zp)
    filters = less_zero_point(weight, weight_zp)
    kernel = weight.sizes["KH"], weight.sizes["KW"]
    # The patches have dimensions N OH OW KH KW IC.
    patches = windows(values, "HW", kernel, pad, stride, dilation)
    acc = dot(patches, filters, over=("KH", "KW", "IC"), acc_t=acc_t)
    return add_bias(acc, bias.rename(BC="OC"), out_t)


def conv3d_shape(input: Layout, weight: Layout, bias: Layout, pad: Shape, stride: Shape, dilation: Shape) -> Shape:
    along = slides("DHW", input.sizes("ID IH IW"), weight.sizes("KD KH KW"), pad, stride, dilation)
    return convolution_shape(input["N"], along, weight["OC"], bias)


@convolution(
    section="2.3.4",
    inputs=_inputs(input="N ID IH IW IC", weight="OC KD KH KW IC"),
    attributes=_attributes(3),
    outputs={"output": tensor("out_t", "N OD OH OW OC")},
    shape=conv3d_shape,
    checks=CHECKS,
)
def conv3d(
    input: Tensor, weight: Tensor, bias: Tensor, input_zp: float, weight_zp: float,
    *, pad: Shape, stride: Shape, dilation: Shape, acc_t: Type, out_t: Type,
) -> Value:  # fmt: skip
    """Convolve a volume: the window also has depth, and also moves through it."""
    values = less_zero_point(input, input_zp)
    filters = less_zero_point(weight, weight_zp)
    kernel = weight.sizes["KD"], weight.sizes["KH"], weight.sizes["KW"]
    # The patches have dimensions N OD OH OW KD KH KW IC.
    patches = windows(values, "DHW", kernel, pad, stride, dilation)
    acc = dot(patches, filters, over=("KD", "KH", "KW", "IC"), acc_t=acc_t)
    return add_bias(acc, bias.rename(BC="OC"), out_t)


def depthwise_conv2d_shape(
    input: Layout, weight: Layout, bias: Layout, pad: Shape, stride: Shape, dilation: Shape
) -> Shape:
    along = slides("HW", input.sizes("IH IW"), weight.sizes("KH KW"), pad, stride, dilation)
    return convolution_shape(input["N"], along, weight["C"] * weight["M"], bias)


@convolution(
    section="2.3.5",
    inputs=_inputs(input="N IH IW C", weight="KH KW C M"),
    attributes=_attributes(2),
    outputs={"output": tensor("out_t", "N OH OW OC")},
    shape=depthwise_conv2d_shape,
    checks=CHECKS,
)
def depthwise_conv2d(
    input: Tensor, weight: Tensor, bias: Tensor, input_zp: float, weight_zp: float,
    *, pad: Shape, stride: Shape, dilation: Shape, acc_t: Type, out_t: Type,
) -> Value:  # fmt: skip
    """Convolve each channel by itself with M filters. Filter m of channel c makes output channel c * M + m."""
    values = less_zero_point(input, input_zp)
    filters = less_zero_point(weight, weight_zp)
    kernel = weight.sizes["KH"], weight.sizes["KW"]
    # The patches have dimensions N OH OW KH KW C.
    patches = windows(values, "HW", kernel, pad, stride, dilation)
    patches, filters = by_output_channel(patches, filters)
    acc = dot(patches, filters, over=("KH", "KW"), acc_t=acc_t)
    return add_bias(acc, bias.rename(BC="OC"), out_t)


def transpose_conv2d_shape(input: Layout, weight: Layout, bias: Layout, out_pad: Shape, stride: Shape) -> Shape:
    error_if(bias["BC"] not in (1, weight["OC"]), BIAS_LENGTH, BC=bias["BC"], channels=weight["OC"])
    along = slides("HW", input.sizes("IH IW"), weight.sizes("KH KW"), out_pad, stride)
    for slide in along:
        error_if(
            min(slide.pad) <= -slide.kernel, CROPS_KERNEL, along=slide.letter, out_pad=slide.pad, kernel=slide.kernel
        )
        error_if(slide.stride < 1, STRIDE_BELOW_ONE, along=slide.letter, stride=slide.stride)
    return input["N"], *(slide.transposed_outputs for slide in along), weight["OC"]


def check_transposed_level(weight: Layout, out_pad: Shape, level: Level) -> None:
    check_kernel_level(weight.sizes("KH KW"), level)
    check_pad_level(out_pad, level)


@convolution(
    section="2.3.10",
    inputs=_inputs(input="N IH IW IC", weight="OC KH KW IC"),
    attributes={
        "out_pad": integers(4, default=0),
        "stride": integers(2, default=1),
        "local_bound": LOCAL_BOUND,
        "acc_type": ACC_TYPE,
    },
    outputs={"output": tensor("out_t", "N OH OW OC")},
    shape=transpose_conv2d_shape,
    checks=(check_input_zp, check_weight_zp, check_transposed_level, check_stride_level),
)
def transpose_conv2d(
    input: Tensor, weight: Tensor, bias: Tensor, input_zp: float, weight_zp: float,
    *, out_pad: Shape, stride: Shape, acc_t: Type, out_t: Type,
) -> Value:  # fmt: skip
    """Lay down a copy of each filter for each input element, a stride apart, and sum where they overlap."""
    values = less_zero_point(input, input_zp)
    filters = less_zero_point(weight, weight_zp)
    kernel = weight.sizes["KH"], weight.sizes["KW"]
    # The patches have dimensions N OH OW KH KW IC.
    patches = transposed_windows(values, "HW", kernel, out_pad, stride)
    acc = dot(patches, filters, over=("KH", "KW", "IC"), acc_t=acc_t)
    return add_bias(acc, bias.rename(BC="OC"), out_t)
