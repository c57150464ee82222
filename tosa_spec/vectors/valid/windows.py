"""Vectors for operators with named dimensions. No two sizes, strides or paddings are alike, so a swap shows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tosa_spec.numerics import FP16, INT8, Array, Type
from tosa_spec.pseudocode import Shape
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.draws import Draw, Fill, between, mixed, one_of, positive, small, tame
from tosa_spec.vectors.vector import Vector, valid

# Along depth, height and width: input size, kernel size, padding before and after, stride and dilation.
SLIDES = {
    "uneven": ((3, 2, 0, 1, 2, 1), (6, 3, 2, 0, 1, 2), (7, 2, 0, 1, 3, 1)),
    "mirrored": ((4, 2, 1, 0, 1, 2), (6, 2, 0, 0, 2, 1), (5, 3, 1, 2, 1, 3)),
    "same": ((2, 3, 1, 1, 1, 1), (4, 3, 1, 1, 1, 1), (5, 3, 1, 1, 1, 1)),
    "pointwise": ((3, 1, 0, 0, 2, 1), (5, 1, 0, 0, 2, 1), (4, 1, 0, 0, 3, 1)),
    "whole": ((2, 2, 0, 0, 1, 1), (5, 5, 0, 0, 2, 1), (7, 7, 0, 0, 3, 1)),
    "overhanging": ((1, 2, 1, 1, 1, 1), (2, 4, 3, 2, 1, 1), (3, 5, 2, 4, 2, 1)),
}
# For TRANSPOSE_CONV2D: out_pad and stride.
SPREADS = {
    "uneven": ((-1, 2, 1, 0), (2, 3)),
    "mirrored": ((0, -1, -2, 1), (3, 1)),
    "same": ((-1, -1, -1, -1), (1, 1)),
    "pointwise": ((0, 1, 2, 0), (2, 3)),
    "whole": ((0, 0, 0, 0), (1, 2)),
    "overhanging": ((-3, 0, 0, -4), (2, 2)),
}
# Scale, offset and border, for an input of 4 by 5 pixels.
SAMPLINGS = {
    "half_pixel": ((4, 2, 6, 2), (-1, -2), (1, 2)),
    "ties": ((2, 1, 4, 3), (-2, 2), (1, 1)),
    "shrinking": ((2, 3, 3, 5), (0, 1), (0, -1)),
    "corners": ((7, 3, 3, 4), (0, 0), (0, 0)),
    "outside": ((3, 2, 5, 7), (-3, -4), (2, 4)),
    "fine": ((2048, 1229, 2047, 1637), (-1, 3), (0, 0)),
}


def slid(case: Case, name: str) -> Case:
    """A convolution or pool with one of the geometries above."""
    owner = case.operator.owner
    letters = "DHW" if owner == "conv3d" else "HW"
    sizes, kernel, before, after, stride, dilation = zip(*SLIDES[name][-len(letters) :], strict=True)
    pad = tuple(side for sides in zip(before, after, strict=True) for side in sides)
    settings: dict[str, Any] = {"pad": pad, "stride": stride, "dilation": dilation}
    for letter, size, length in zip(letters, sizes, kernel, strict=True):
        settings |= {f"I{letter}": size, f"K{letter}": length}
    if owner == "transpose_conv2d":
        settings |= dict(zip(("out_pad", "stride"), SPREADS[name], strict=True), IH=3, IW=4)
    return case.but(**settings, BC=case.size("C") * case.size("M") if "depthwise" in owner else case.size("OC"))


def _sprinkled(draw: Draw, type: Type, shape: Shape) -> Array:
    """The first batch is ordinary, and the others have a NaN, infinities, zeros and a subnormal."""
    values, special = tame(draw, type, shape), _special(type)
    values[1:].flat[draw.order((values[1:].size,))[: len(special)]] = special
    return values


def _special(type: Type) -> list[float]:
    return [np.nan, 0.0, -0.0, type.normal_min / 2, 1, -2, *([np.inf, -np.inf] if type.has_infinity else [])]


def _quantized(case: Case, turn: int) -> Case:
    """With zero points, from either end of the range and between, wherever the types allow them."""
    pair = ((-128, 127), (37, -90), (127, -128), (-3, 11))[turn % 4]
    given = zip([name for name in case.operator.inputs if name.endswith("_zp")], pair, strict=False)
    return case.but(**{name: value for name, value in given if case.type_of(name) is INT8})


def _bias(draw: Draw, type: Type, shape: Shape) -> Array:
    """An integer one needs nearly all the bits of its type."""
    if type.is_float:
        return tame(draw, type, shape)
    return draw.signed(draw.integers(type.maximum // 8, type.maximum // 2, shape))


def sum_values(case: Case, turn: int) -> Iterator[Vector]:
    """For the convolutions, AVG_POOL2D and MATMUL."""
    factors = [name for name, argument in case.operator.inputs.items() if len(argument.dims or ()) > 1]
    ordinary = case.but(H=5, C=7) if "A" in factors else slid(case, ("uneven", "mirrored")[turn % 2])
    ordinary = ordinary.but(**dict.fromkeys(factors, Of(tame if case.type.is_float else mixed)), bias=Of(_bias))
    nodes = {"ordinary": _quantized(ordinary, turn)}
    if case.type.is_float and len(factors) == 1:
        nodes["ordinary"] = ordinary.but(input=Of(_sprinkled))
    elif case.type.is_float:
        nodes["special"] = _special_products(case)
    if case.row.types.get("acc_t", case.type_of("output")) is not case.type:
        nodes["long"] = _long_sum(case, factors)
    why = (
        "The limits of integers and zero points, special floats in every pairing, and a sum that needs the accumulator."
    )
    yield valid(case, "values", "values", why, nodes)


def _special_products(case: Case) -> Case:
    """Sums of two terms, of which the first is each special value times each. There is no padding to multiply."""
    special = _special(case.type)
    left, right = (np.stack([special, np.ones(len(special))], axis=1) for _ in range(2))
    left[-1, 1] = -left[-1, 0]  # the two terms cancel, to NaN if they are infinite
    count, ones = len(special), (1,) * (3 if case.operator.owner == "conv3d" else 2)
    if case.operator.owner == "matmul":
        return case.but(A=left[None], B=right.T[None])
    case = case.but(local_bound=True)  # or one infinite input would lift the bound on every output
    if case.operator.owner == "depthwise_conv2d":
        return case.but(input=left[None, :, :, None], weight=right.T[None, :, None, :])
    return case.but(input=left.reshape(*ones, count, 2), weight=right.reshape(count, *ones, 2))


def _long_sum(case: Case, factors: list[str]) -> Case:
    """Terms of one sign, so that a narrow accumulator loses some of the sum, as float32 does of an integer one."""
    out_t = case.type_of("output")
    # With more terms than these, the rule would allow an fp16 accumulator nearly anything.
    H, W = (23, 27) if case.row.types.get("acc_t", out_t) is not FP16 else (7, 9) if out_t is FP16 else (3, 5)
    terms: dict[str, Any] = {"N": 1, "ID": 1, "KD": 1, "IH": H, "KH": H, "IW": W, "KW": W, "IC": 1, "OC": 1}
    terms |= {"C": H * W, "H": 1, "W": 3} if "A" in factors else {"C": 3, "M": 1}
    if case.operator.owner == "transpose_conv2d":
        terms |= {"IH": 1, "KH": 1, "IW": 2, "KW": 1, "IC": H * W}
    if case.type.is_float:
        terms |= {"N": 2, "W": 1, "local_bound": True} | dict.fromkeys([*factors, "bias"], Of(small))
        terms |= {"IW": 1} if case.operator.owner == "transpose_conv2d" else {} if "A" in factors else {"C": 1}
        return case.but(**terms).but(**{factors[0]: Of(partial(_opposed, small if factors[1:] else positive))})
    for name, sign in zip(factors, (1, -1), strict=False):
        type = case.type_of(name)
        terms[name] = Of(between(*sorted((sign * type.maximum, sign * (type.maximum - type.maximum // 16)))))
    return _quantized(case.but(**terms), 0 if len(factors) > 1 else 3)


def _opposed(fill: Fill, draw: Draw, type: Type, shape: Shape) -> Array:
    """The second batch is negative, since two long sums of one sign would be too alike to tell apart."""
    values: Array = fill(draw, type, shape)
    values[1] *= -1
    return values


def window_shapes(case: Case, every: bool) -> Iterator[Vector]:
    nodes = {name: _quantized(slid(case, name), turn + 1) for turn, name in enumerate(SLIDES)}
    if not every:
        nodes = {name: nodes[name] for name in ("mirrored", "pointwise", "overhanging")}
    if case.operator.owner == "max_pool2d":
        # Padding that was taken for 0 would win here.
        nodes["negative"] = slid(case, "same").but(input=Of(between(-100, -1)))
        if case.type.is_float:
            lowest = Of(one_of(np.nan, np.nan, -np.inf))
            nodes |= {
                mode.lower(): slid(case, "uneven").but(input=lowest, nan_mode=mode) for mode in ("PROPAGATE", "IGNORE")
            }
    elif case.operator.owner == "avg_pool2d":
        # Small sums over 4, 6 and 9 elements, of which many are ties of either sign.
        nodes["ties"] = slid(case, "same").but(input=Of(between(-4, 4)), C=8)
    else:
        nodes["padding_only"] = nodes["pointwise"].but(
            pad=(2, 0, 0, 2, 3, 3)[-6 if case.operator.owner == "conv3d" else -4 :], BC=1
        )
    yield valid(case, "windows", "shapes", "Kernels, strides, dilations and paddings that differ on every side.", nodes)


def sampled(case: Case, name: str) -> Case:
    return case.but(**dict(zip(("scale", "offset", "border"), SAMPLINGS[name], strict=True)))


def resize_values(case: Case) -> Iterator[Vector]:
    # The error that a float may have is a share of the largest input, so one extreme would let anything pass.
    case = case.but(input=Of(tame if case.type.is_float else mixed), C=2)
    names = ("half_pixel", "ties") if case.type.bits == 16 and case.type.is_float else SAMPLINGS
    nodes = {name: sampled(case, name).but(N=1 + (name == "ties")) for name in names}
    nodes["one_pixel"] = case.but(IH=1, IW=1, scale=(3, 1, 2, 1), offset=(-1, 0), border=(2, 1))
    why = "Scales up and down, samples midway between pixels, and offsets and borders of either sign."
    yield valid(case, "samplings", "values", why, nodes)


def matrix_shapes(case: Case, every: bool) -> Iterator[Vector]:
    """For MATMUL, GATHER and SCATTER: each dimension in turn is 1, and then all are alike."""
    dims = dict.fromkeys(dim for argument in case.operator.inputs.values() for dim in argument.dims or ())
    nodes = {f"single_{dim}": case.but(**{"W": 1} if dim == "K" else {}).but(**{dim: 1}) for dim in dims if every}
    nodes["square"] = case.but(**dict.fromkeys(dims, 4))
    if "K" in dims:
        nodes["long"] = case.but(N=1, K=300, C=1, W=300 if case.operator.owner == "scatter" else 400)
    nodes = {name: _quantized(node, turn) for turn, (name, node) in enumerate(nodes.items())}
    yield valid(case, "shapes", "shapes", "Dimensions of size 1, and dimensions that all have one size.", nodes)


def transform_values(case: Case) -> Iterator[Vector]:
    sizes = ((4, 16), (8, 2), (1, 1), (1, 8), (4, 1), (2, 2))[: 2 if case.settings.get("inverse") else None]
    nodes = {f"h{H}_w{W}": case.but(H=H, W=W) for H, W in sizes}
    yield valid(case, "shapes", "shapes", "Square, flat and tall images, down to one pixel.", nodes)
    case = case.but(local_bound=True)  # or one infinite input would lift the bound on every output
    why = "A NaN, each infinity, zeros and subnormals, each in a batch of its own."
    yield valid(case, "values", "values", why, case.but(N=len(_special(case.type)), input_real=Of(_one_special_each)))


def _one_special_each(draw: Draw, type: Type, shape: Shape) -> Array:
    values = tame(draw, type, shape)
    values[:, 0, 0] = _special(type)
    return values
