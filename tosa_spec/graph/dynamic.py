"""The -1 that a shape operand may hold downstream of a dynamic input."""

from collections.abc import Sequence

import numpy as np

from tosa_spec.declaration import Operand, Operator
from tosa_spec.numerics import SHAPE
from tosa_spec.pseudocode import Layout


def with_sizes_filled(operator: Operator, operands: Sequence[Operand]) -> Sequence[Operand]:
    """The operands, with each -1 in the last replaced by the size that the operator says it stands for."""
    if operator.open_sizes is None or len(operands) != len(operator.inputs):
        return operands
    input, *lists = operands
    values = [tuple(x.data.tolist()) for x in lists if x.type is SHAPE and x.data is not None and x.data.ndim == 1]
    if len(values) != len(lists) or -1 not in values[-1]:
        return operands
    if (rest := operator.open_sizes(Layout(input.type, input.shape), *values)) is None:
        return operands
    sizes = [other if size == -1 else size for size, other in zip(values[-1], rest, strict=True)]
    return [*operands[:-1], Operand(SHAPE, (len(sizes),), np.array(sizes, object), lists[-1].constant)]
