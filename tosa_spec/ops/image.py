"""RESIZE."""

from typing import NamedTuple

import numpy as np

from tosa_spec.accuracy import RESIZE_BOUND
from tosa_spec.declaration import choice, operator, rows, shape_operand, tensor
from tosa_spec.numerics import Type
from tosa_spec.pseudocode import (
    Layout,
    Level,
    Rule,
    Shape,
    Tensor,
    Value,
    along,
    elementwise,
    error_if,
    level_check,
    pick,
    stop_on_error,
    where,
)

IMAGE_TOO_LARGE = Rule("ERROR_IF", "image-too-large", "Heights and widths are below 16384.")
SCALE_BELOW_ONE = Rule("ERROR_IF", "scale-below-one", "A scale's numerator and denominator are at least 1.")
NUMERATOR_TOO_LARGE = Rule("ERROR_IF", "numerator-too-large", "A scale's numerator is at most 2048.")
SHRINKS_TOO_MUCH = Rule("ERROR_IF", "shrinks-too-much", "A scale is more than 1/16.")
OFFSET_RANGE = Rule("ERROR_IF", "offset-range", "An offset is at least -1 input pixel, and less than 16.")
BORDER_RANGE = Rule("ERROR_IF", "border-range", "A border is at least -16 input pixels, and less than 1.")
INEXACT_SIZE = Rule("ERROR_IF", "inexact-size", "Whole steps lead exactly from the offset to the border.")
MAX_SCALE = Rule("LEVEL_CHECK", "max-scale", "A scale, rounded down, is at most MAX_SCALE.")


class Sampling(NamedTuple):
    """Along one dimension, in units of 1/n of an input pixel: output o samples the input at o * d + offset."""

    n: int
    d: int
    offset: int
    border: int  # how far past the last input pixel the last sample lies


def samplings(scale: Shape, offset: Shape, border: Shape) -> tuple[Sampling, Sampling]:
    return Sampling(scale[0], scale[1], offset[0], border[0]), Sampling(scale[2], scale[3], offset[1], border[1])


def resized(size: int, sampling: Sampling) -> int:
    n, d, offset, border = sampling
    error_if(n < 1 or d < 1, SCALE_BELOW_ONE, scale=(n, d))
    stop_on_error()
    error_if(n > 2048, NUMERATOR_TOO_LARGE, scale=(n, d))
    error_if(d >= 16 * n, SHRINKS_TOO_MUCH, scale=(n, d))
    error_if(not -n <= offset < 16 * n, OFFSET_RANGE, offset=offset, pixel=n)
    error_if(not -16 * n <= border < n, BORDER_RANGE, border=border, pixel=n)
    distance = (size - 1) * n - offset + border
    error_if(distance % d, INEXACT_SIZE, distance=distance, step=d)
    outputs = distance // d + 1
    error_if(max(size, outputs) >= 16384, IMAGE_TOO_LARGE, input=size, output=outputs)
    return outputs


def resize_shape(input: Layout, scale: Shape, offset: Shape, border: Shape) -> Shape:
    y, x = samplings(scale, offset, border)
    return input["N"], resized(input["IH"], y), resized(input["IW"], x), input["C"]


def check_scale_level(scale: Shape, level: Level) -> None:
    for n, d in (scale[:2], scale[2:]):
        level_check(d < 1 or n // d <= level.MAX_SCALE, MAX_SCALE, scale=(n, d), MAX_SCALE=level.MAX_SCALE)


class Neighbours(NamedTuple):
    """For each sample along one dimension, the input pixels around it. Past an edge, the edge pixel repeats."""

    before: Tensor
    after: Tensor
    nearest: Tensor  # of two that are equally near, the one after
    distance: Tensor  # from the one before, in units of 1/n


def neighbours(dim: str, outputs: int, size: int, sampling: Sampling) -> Neighbours:
    pixel, distance = divmod(np.arange(outputs) * sampling.d + sampling.offset, sampling.n)
    before, after = np.maximum(pixel, 0), np.minimum(pixel + 1, size - 1)
    nearest = where(2 * distance >= sampling.n, after, before)
    return Neighbours(*(along(dim, each) for each in (before, after, nearest, distance)))


@elementwise
def blend(v00: Value, v01: Value, v10: Value, v11: Value, dy: Value, dx: Value, ny: int, nx: int, out_t: Type) -> Value:
    """Weigh four pixels by their nearness. An integer result is left multiplied by both numerators."""
    left, right = nx - dx, dx
    top, bottom = v00 * left + v01 * right, v10 * left + v11 * right
    acc = top * (ny - dy) + bottom * dy
    return acc / (ny * nx) if out_t.is_float else acc


@operator(
    section="2.12.1",
    inputs={
        "input": tensor("in_t", "N IH IW C"),
        "scale": shape_operand(4),
        "offset": shape_operand(2, default=(0, 0)),
        "border": shape_operand(2, default=(0, 0)),
    },
    attributes={"mode": choice(NEAREST_NEIGHBOR=None, BILINEAR=None)},
    outputs={"output": tensor("out_t", "N OH OW C")},
    types=rows("""
        in_t   out_t  resize_t  mode              needs
        int8   int32  int16     BILINEAR          PRO-INT
        int8   int8   int16     NEAREST_NEIGHBOR  PRO-INT
        int16  int48  int16     BILINEAR          EXT-INT16
        int16  int16  int16     NEAREST_NEIGHBOR  EXT-INT16
        fp16   fp16   fp16      -                 PRO-FP
        bf16   bf16   bf16      -                 EXT-BF16
        fp32   fp32   fp32      -                 PRO-FP
    """),
    shape=resize_shape,
    checks=(check_scale_level,),
    accuracy=RESIZE_BOUND,
)
def resize(
    input: Tensor, scale: Shape, offset: Shape, border: Shape, *, mode: str, output: Layout, out_t: Type
) -> Value:
    """Sample an image on a new grid, taking the nearest pixel or blending the four around each sample."""
    y, x = samplings(scale, offset, border)
    row = neighbours("OH", output["OH"], input.sizes["IH"], y)
    column = neighbours("OW", output["OW"], input.sizes["IW"], x)
    if mode == "NEAREST_NEIGHBOR":
        return pick(input, IH=row.nearest, IW=column.nearest)
    corners = [pick(input, IH=iy, IW=ix) for iy in (row.before, row.after) for ix in (column.before, column.after)]
    return blend(*corners, row.distance, column.distance, y.n, x.n, out_t)
