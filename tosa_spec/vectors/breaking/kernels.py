"""Breaking the rules of convolutions, pools, transforms and RESIZE, along each dimension in turn."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from tosa_spec.numerics import INT8, INT16, INT32, Array, Type
from tosa_spec.pseudocode import Shape
from tosa_spec.vectors.breaking.probe import LEVEL, Probe, breaks, inside, outside, with_one
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.draws import Draw, between, tame

KERNEL, STRIDE = LEVEL.MAX_KERNEL, LEVEL.MAX_STRIDE


def _letters(case: Case) -> str:
    return "DHW" if case.operator.owner == "conv3d" else "HW"


def _sides(case: Case) -> list[tuple[int, str, str]]:
    """Each entry of the padding: its place, its dimension's letter, and a label."""
    sides = [(letter, side) for letter in _letters(case) for side in ("before", "after")]
    return [(at, letter, f"{letter}-{side}") for at, (letter, side) in enumerate(sides)]


def _line(
    case: Case, size: int, kernel: int, pad: tuple[int, int] = (0, 0), stride: int = 1, dilation: int = 1
) -> Case:
    """Along the width, with every other dimension of size 1."""
    others = len(_letters(case)) - 1
    padding = (0, 0) * others + pad
    case = case.but(**dict.fromkeys(("N", "ID", "KD", "IH", "KH", "IC", "OC", "C", "M"), 1), IW=size, KW=kernel)
    return case.but(
        pad=padding, out_pad=padding, stride=(1,) * others + (stride,), dilation=(1,) * others + (dilation,)
    )


@breaks("negative-padding")
def negative_padding(case: Case) -> Iterator[Probe]:
    for at, _, label in _sides(case):
        yield outside(case.but(pad=with_one([0] * len(_sides(case)), at, -1)), label)


@breaks("stride-below-one")
def stride_below_one(case: Case) -> Iterator[Probe]:
    for at, letter in enumerate(_letters(case)):
        yield outside(case.but(stride=with_one([1] * len(_letters(case)), at, 0)), letter)


@breaks("dilation-below-one")
def dilation_below_one(case: Case) -> Iterator[Probe]:
    for at, letter in enumerate(_letters(case)):
        yield outside(case.but(dilation=with_one([1] * len(_letters(case)), at, 0)), letter)


@breaks("inexact-size")
def inexact_size(case: Case) -> Iterator[Probe]:
    for at, letter in enumerate(_letters(case)):
        stride = with_one([1] * len(_letters(case)), at, 2)
        yield outside(case.but(stride=stride, **{f"I{letter}": case.size(f"K{letter}") + 3}), letter)


@breaks("kernel-below-one")
def kernel_below_one(case: Case) -> Iterator[Probe]:
    yield outside(case.but(KW=0), also=("padding-fills-kernel",))


@breaks("padding-fills-kernel")
def padding_fills_kernel(case: Case) -> Iterator[Probe]:
    for at, letter, label in _sides(case):
        yield outside(case.but(pad=with_one([0] * 4, at, case.size(f"K{letter}"))), label)
    yield inside(case.but(pad=(1, 1, 2, 2)))


@breaks("crops-whole-kernel")
def crops_whole_kernel(case: Case) -> Iterator[Probe]:
    for at, letter, label in _sides(case):
        yield outside(case.but(out_pad=with_one([0] * 4, at, -case.size(f"K{letter}"))), label)
    yield inside(case.but(out_pad=(-1, -1, -2, -2)))


@breaks("bias-length")
def bias_length(case: Case) -> Iterator[Probe]:
    yield outside(case.but(BC=case.size("C") if "M" in (case.operator.inputs["weight"].dims or ()) else 2))
    yield inside(case.but(BC=1))


@breaks("max-kernel")
def max_kernel(case: Case) -> Iterator[Probe]:
    if "dilation" in case.operator.attributes:
        third = (KERNEL + 1) // 3
        yield outside(_line(case, 3, 3, (third, third), dilation=third))
        yield inside(_line(case, 3, 2, (KERNEL // 2, 0), dilation=KERNEL // 2))
    else:
        sign = -1 if "out_pad" in case.operator.attributes else 1
        yield outside(_line(case, 3, KERNEL + 1, (sign * (KERNEL - 1), 0)))
        yield inside(_line(case, 3, KERNEL, (sign * (KERNEL - 1), 0)))


@breaks("max-padding")
def max_padding(case: Case) -> Iterator[Probe]:
    if "kernel" in case.operator.attributes:
        yield outside(_line(case, 3, KERNEL + 2, (0, KERNEL + 1)), also=("max-kernel",))
    else:
        yield outside(_line(case, 1, 1, (0, KERNEL + 1), stride=(KERNEL + 1) // 3))
        yield inside(_line(case, 1, 1, (0, KERNEL), stride=KERNEL // 2))


@breaks("max-stride")
def max_stride(case: Case) -> Iterator[Probe]:
    size = 1 if "out_pad" in case.operator.attributes else 3
    yield outside(_line(case, size, 3, stride=STRIDE + 1))
    yield inside(_line(case, size, 3, stride=STRIDE))


@breaks("partial-sum-overflow")
def partial_sum(case: Case) -> Iterator[Probe]:
    """The fewest terms that overflow, and as many with the first made small enough not to."""
    first, second, *_ = case.operator.inputs
    if second == "input_zp":
        # 2**16 of int16's lowest value are exactly int32's.
        case = _line(case.on(INT16), 256, 256).but(input=Of(between(INT16.minimum, INT16.minimum)))
        yield outside(case.but(IH=257, KH=257))
        yield inside(case.but(IH=256, KH=256))
        return
    # With zero points, each term is 255 * 255.
    zero_points = {name: INT8.minimum for name in case.operator.inputs if name.endswith("_zp")}
    case = _line(case, 1, 1).but(
        H=1, W=1, bias=[0], **zero_points, **dict.fromkeys((first, second), Of(between(127, 127)))
    )
    case, most = replace(case, held=("bias",)), INT32.maximum // 255**2
    for probe, factors in ((outside, (337, 98)), (inside, (1321, 25))):
        assert prod(factors) == most + (probe is outside)
        spatial = dict(zip(("IH", "IW", "KH", "KW"), factors * 2, strict=True))
        yield probe(
            case.but(**spatial if "depthwise" in case.operator.owner else dict.fromkeys(("IC", "C"), prod(factors)))
        )


@breaks("bias-overflow")
def bias_overflow(case: Case) -> Iterator[Probe]:
    case = _line(case, 1, 1).but(input=Of(between(3, 3)), weight=Of(between(5, 5)))
    yield outside(case.but(bias=[INT32.maximum - 14]))
    yield inside(case.but(bias=[INT32.maximum - 15]))


@breaks("not-power-of-two")
def not_power_of_two(case: Case) -> Iterator[Probe]:
    yield outside(case.but(H=3), "H")
    yield outside(case.but(W=6), "W")


@breaks("fft2d.max-kernel", "rfft2d.max-kernel")
def transform_size(case: Case) -> Iterator[Probe]:
    yield outside(case.but(N=1, H=1, W=2 * KERNEL))
    sparse = dict.fromkeys(case.operator.inputs, Of(_sparse))
    yield inside(case.but(N=1, H=1, W=KERNEL, local_bound=True, **sparse))


def _sparse(draw: Draw, type: Type, shape: Shape) -> Array:
    """Mostly zeros, since the error that is allowed grows with the sum of all the magnitudes."""
    return np.where(draw.order(shape) < 32, tame(draw, type, shape), 0)


def _resized(case: Case, size: int, n: int, d: int, offset: int = 0, border: int = 0) -> Iterator[tuple[Case, str]]:
    """Along the height, and then along the width."""
    case = case.but(N=1, C=1, IH=2, IW=2)
    yield case.but(IH=size, scale=(n, d, 1, 1), offset=(offset, 0), border=(border, 0)), "H"
    yield case.but(IW=size, scale=(1, 1, n, d), offset=(0, offset), border=(0, border)), "W"


def _sampling(rule: str, illegal: dict[str, tuple[int, ...]], legal: dict[str, tuple[int, ...]]) -> None:
    """Each is an input's size, a numerator, a denominator, an offset and a border."""

    @breaks(f"resize.{rule}")
    def breaker(case: Case) -> Iterator[Probe]:
        for label, numbers in illegal.items():
            yield from (outside(each, f"{letter}-{label}".strip("-")) for each, letter in _resized(case, *numbers))
        for turn, (label, numbers) in enumerate(legal.items()):
            yield inside(list(_resized(case, *numbers))[turn % 2][0], label)


# The level check would divide by a denominator of 0.
_sampling("scale-below-one", {"numerator": (1, 0, 1), "denominator": (1, 1, -1)}, {})
_sampling("numerator-too-large", {"": (2, 2049, 683)}, {"": (2, 2048, 512)})
_sampling("shrinks-too-much", {"": (17, 2, 32)}, {"": (32, 2, 31)})
_sampling(
    "offset-range", {"low": (3, 2, 1, -3), "high": (18, 2, 1, 32)}, {"low": (3, 2, 1, -2), "high": (18, 2, 1, 31)}
)
_sampling(
    "border-range",
    {"low": (19, 2, 1, 0, -33), "high": (3, 2, 1, 0, 2)},
    {"low": (19, 2, 1, 0, -32), "high": (3, 2, 1, 0, 1)},
)
_sampling("inexact-size", {"": (4, 1, 2)}, {})
_sampling(
    "max-scale", {"": (2, LEVEL.MAX_SCALE + 1, 1)}, {"": (2, LEVEL.MAX_SCALE, 1), "ratio": (2, 8 * LEVEL.MAX_SCALE, 8)}
)


@breaks("image-too-large")
def image_too_large(case: Case) -> Iterator[Probe]:
    case = case.on(INT8, INT8).but(N=1, C=1, IH=1, IW=1)
    yield outside(case.but(IH=16384, scale=(1, 3, 1, 1)), "input")
    yield outside(case.but(IW=128, scale=(1, 1, 129, 1)), "output")
    yield inside(case.but(IH=16383, scale=(1, 1, 1, 1)))
