"""The checks on a sliding kernel, which convolutions and pools share."""

from collections.abc import Sequence

from tosa_spec.pseudocode import Level, Rule, Shape, Slide, error_if, level_check, stop_on_error

NEGATIVE_PAD = Rule("ERROR_IF", "negative-padding", "Padding is not negative.")
STRIDE_BELOW_ONE = Rule("ERROR_IF", "stride-below-one", "A stride is at least 1.")
INEXACT_SIZE = Rule("ERROR_IF", "inexact-size", "Whole strides take the kernel exactly to the end of the padded input.")
MAX_KERNEL = Rule("LEVEL_CHECK", "max-kernel", "A kernel's size, times any dilation, is at most MAX_KERNEL.")
MAX_PAD = Rule("LEVEL_CHECK", "max-padding", "Padding is at most MAX_KERNEL.")
MAX_STRIDE = Rule("LEVEL_CHECK", "max-stride", "A stride is at most MAX_STRIDE.")


def output_sizes(slides: Sequence[Slide]) -> Shape:
    """How many positions the kernel takes along each dimension. A remainder is an error, and is never dropped."""
    for slide in slides:
        error_if(min(slide.pad) < 0, NEGATIVE_PAD, along=slide.letter, pad=slide.pad)
        error_if(slide.stride < 1, STRIDE_BELOW_ONE, along=slide.letter, stride=slide.stride)
    stop_on_error()
    for slide in slides:
        error_if(
            slide.travel % slide.stride, INEXACT_SIZE, along=slide.letter, travel=slide.travel, stride=slide.stride
        )
    return tuple(slide.travel // slide.stride + 1 for slide in slides)


def check_kernel_level(kernel: Shape, level: Level) -> None:
    level_check(max(kernel) <= level.MAX_KERNEL, MAX_KERNEL, kernel=kernel, MAX_KERNEL=level.MAX_KERNEL)


def check_pad_level(pad: Shape, level: Level) -> None:
    level_check(max(pad) <= level.MAX_KERNEL, MAX_PAD, pad=pad, MAX_KERNEL=level.MAX_KERNEL)


def check_stride_level(stride: Shape, level: Level) -> None:
    level_check(max(stride) <= level.MAX_STRIDE, MAX_STRIDE, stride=stride, MAX_STRIDE=level.MAX_STRIDE)
