"""Tensors as grids of text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from tosa_spec.declaration.binding import own_type
from tosa_spec.numerics import Array
from tosa_spec.pseudocode.tensors import numbered_dims

WIDTH = 76
MOST_ELEMENTS = 600  # a larger tensor is summarized
GAP = "    "


def number_text(value: Any) -> str:
    """A narrow float gets the digits of the fp32 that equals it, so fp16's largest is 65504.0 and not 6.55e+04."""
    dtype = np.asarray(value).dtype
    if dtype.kind == "b":
        return "true" if value else "false"
    return str(value if dtype.kind in "iuUO" or dtype == np.float64 else np.float32(value))


def dims_of(tensor: Any) -> tuple[str, ...]:
    return tuple(map(str, getattr(tensor, "dims", numbered_dims(np.ndim(tensor)))))


def layout_text(tensor: Any) -> str:
    """`int8 [N=1, IH=4, IW=4, IC=1]`, or `int8 [2, 3]`. Plain numbers have no type."""
    dims, shape = dims_of(tensor), np.shape(tensor)
    named = dims != numbered_dims(len(shape))
    sizes = ", ".join(f"{dim}={size}" if named else str(size) for dim, size in zip(dims, shape, strict=True))
    return f"{own_type(tensor) or ''} [{sizes}]".strip()


def plane_axes(tensor: Any) -> list[int]:
    """The axes to lay out as rows and columns: height and width if it has them, or else the last two that vary."""
    dims, shape = dims_of(tensor), np.shape(tensor)
    if len(shape) <= 2:
        return list(range(len(shape)))
    image = [axis for axis, dim in enumerate(dims) if dim in ("H", "IH", "KH", "OH", "W", "IW", "KW", "OW")]
    return image if len(image) == 2 else [axis for axis, size in enumerate(shape) if size > 1][-2:]


def planes(tensor: Any, values: Any = None) -> Iterator[tuple[str, Array]]:
    """Cut a tensor, or other values of its shape, into matrices, each with its index along the other dimensions."""
    dims, shape, axes = dims_of(tensor), np.shape(tensor), plane_axes(tensor)
    others = [axis for axis in range(len(shape)) if axis not in axes]
    stack = np.broadcast_to(np.asarray(tensor if values is None else values), shape).transpose(*others, *axes)
    for index in np.ndindex(*stack.shape[: len(others)]):
        label = " ".join(f"{dims[axis]}={at}" for axis, at in zip(others, index, strict=True) if shape[axis] > 1)
        yield label, np.atleast_2d(stack[index])


def tensor_text(tensor: Any, name: str = "") -> str:
    title = f"{name}: {layout_text(tensor)}" if name else layout_text(tensor)
    if not 0 < np.size(tensor) <= MOST_ELEMENTS:
        return f"{title}\n{np.array2string(np.asarray(tensor), WIDTH, threshold=0)}"
    width = max(len(number_text(value)) for value in np.asarray(tensor).flat)
    blocks = ["\n".join(filter(None, (label, *_rows(plane, width)))) for label, plane in planes(tensor)]
    return f"{title}\n{side_by_side(blocks)}"


def _rows(plane: Array, width: int) -> Iterator[str]:
    return ("  ".join(number_text(value).rjust(width) for value in row) for row in plane)


def side_by_side(blocks: Iterable[str]) -> str:
    """Blocks of text in a row, and in further rows where that would be too wide."""
    shelves: list[list[str]] = [[]]
    for block in blocks:
        if shelves[-1] and sum(_width(each) + len(GAP) for each in shelves[-1]) + _width(block) > WIDTH:
            shelves.append([])
        shelves[-1].append(block)
    return "\n\n".join(map(_joined, shelves))


def _width(block: str) -> int:
    return max(map(len, block.splitlines()))


def _joined(blocks: Sequence[str]) -> str:
    lines = zip_longest(*(block.splitlines() for block in blocks), fillvalue="")
    return "\n".join(GAP.join(map(str.ljust, line, map(_width, blocks))).rstrip() for line in lines)
