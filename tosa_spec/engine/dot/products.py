"""Dot products through BLAS.

Integer products are summed in floating point. That is exact, in any order, as long as the sum of their magnitudes is a
whole number that the float type holds. The same bound proves that no partial sum overflows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import blocks
from tosa_spec.engine.deadline import Pace
from tosa_spec.engine.dot.convolution import Convolution
from tosa_spec.engine.dot.overflow import require_products
from tosa_spec.engine.dot.tiles import Centred, Windows
from tosa_spec.engine.dot.weights import Weights
from tosa_spec.engine.findings import position_of, within
from tosa_spec.engine.tensors import Deferred, Memo, Tensor
from tosa_spec.numerics import Type, convert_into
from tosa_spec.pseudocode import Violation


def dot(left: Windows | Centred, right: Centred, over: Sequence[str], acc_t: Type) -> Deferred:
    if isinstance(left, Windows):
        return Convolution(left, right, tuple(over), acc_t)
    (inner,) = over
    return MatrixProduct(left, right, inner, acc_t)


def add_bias(acc: Convolution, bias: Tensor, out_t: Type) -> Convolution:
    return Convolution(acc.windows, acc.filters, acc.over, acc.acc_t, bias.data, out_t)


def by_output_channel(windows: Windows, filters: Centred) -> tuple[Windows, Centred]:
    """A Convolution that does not sum over the channels pairs them so by itself."""
    return windows, filters


@dataclass(slots=True)
class MatrixProduct(Deferred):
    """A stack of them. The first dimension is the stack's."""

    left: Centred
    right: Centred
    inner: str
    acc_t: Type

    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        left, right = self.left, self.right
        dims = tuple([dim for dim in dict.fromkeys(left.tensor.dims + right.tensor.dims) if dim != self.inner])
        stack, row, column = dims
        a = left.tensor.transpose(stack, row, self.inner).data
        b = right.tensor.transpose(stack, self.inner, column).data
        output = np.empty((*a.shape[:2], b.shape[-1]), type.dtype)
        batches, terms, columns = b.shape
        pace, violations = Pace(output.size), []
        for batch, part in blocks((batches, columns), thresholds.WEIGHTS_AT_ONCE // terms):
            weights = Weights(right, b[batch, :, part], left.magnitude, self.acc_t, a.shape[1])
            width = max(terms, part.stop - part.start) * (batch.stop - batch.start)
            for (rows,) in blocks(a.shape[1:2], weights.rows_at_once(width)):
                values = left.read(a[batch, rows], weights.dtype)
                if weights.may_overflow:
                    try:
                        with within(dims, (batch, rows, part)):
                            require_products(values, weights.values, self.acc_t)
                    except Violation as violation:  # a later block may hold an earlier element
                        violations.append(violation)
                sums = weights.product(values)
                convert_into(output[batch, rows, part], sums, type)
                pace.advance(sums.size)
        if violations:
            raise min(violations, key=position_of)
        return Tensor(dims, output, type)
