"""The -1 that a shape operand may hold downstream of a dynamic input."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tosa_spec.numerics import SHAPE
from tosa_spec.pseudocode import Operand


def with_sizes_filled(op: str, operands: Sequence[Operand]) -> Sequence[Operand]:
    """RESHAPE's one -1 is whatever size keeps the elements, and SLICE's is the rest of its dimension."""
    if op not in ("RESHAPE", "SLICE") or len(operands) < 2:
        return operands
    input, *lists = operands
    values = [x.data.tolist() for x in lists if x.type is SHAPE and x.data is not None and x.data.ndim == 1]
    if len(values) != len(lists) or -1 not in values[-1]:
        return operands
    sizes = values[-1]
    if op == "RESHAPE" and sizes.count(-1) == 1 and prod(sizes) < 0:
        rest = [prod(input.shape) // -prod(sizes)] * len(sizes)
    elif op == "SLICE" and len(input.shape) == len(values[0]) == len(sizes):
        rest = [size - start for size, start in zip(input.shape, values[0], strict=True)]
    else:
        return operands
    sizes = [other if size == -1 else size for size, other in zip(sizes, rest, strict=True)]
    return [*operands[:-1], Operand(SHAPE, (len(sizes),), np.array(sizes, object), lists[-1].constant)]
