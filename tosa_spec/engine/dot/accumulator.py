"""Dot products over named dimensions: exact for integers, in float64 for floats.

Integer products are summed by BLAS, in floating point. That is exact, in any order, as long as the sum of their
magnitudes is a whole number that the float type holds. The same bound proves that no partial sum overflows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tosa_spec.engine.deadline import Pace
from tosa_spec.engine.dot.convolution import convolve
from tosa_spec.engine.dot.overflow import Sums
from tosa_spec.engine.dot.tiles import Centred, Windows
from tosa_spec.engine.dot.weights import WEIGHTS_AT_ONCE, Weights
from tosa_spec.numerics import Type, convert_into
from tosa_spec.pseudocode.rules import Rule
from tosa_spec.pseudocode.tensors import Deferred, Memo, Tensor, blocks, named

PARTIAL_SUM = Rule("REQUIRE", "partial-sum-overflow", "Every running total of an integer sum fits the accumulator.")
BIAS_OVERFLOW = Rule("REQUIRE", "bias-overflow", "An integer sum plus its bias fits the output type.")


def dot(left: Windows | Centred, right: Centred, over: Sequence[str], acc_t: Type) -> "Accumulator":
    """Multiply elements whose dimensions match by name, and sum over some of those dimensions, the last fastest.

    An absent element adds nothing, even if the one that it would multiply is infinite.
    """
    return Accumulator(left, right, tuple(over), acc_t, PARTIAL_SUM)


def add_bias(acc: "Accumulator", bias: Tensor) -> "Accumulator":
    """Add to each finished sum the bias of its output channel, or the only bias if there is just one."""
    return replace(acc, bias=bias, bias_rule=BIAS_OVERFLOW)


@dataclass(slots=True)
class Accumulator(Deferred):
    left: Windows | Centred
    right: Centred
    over: tuple[str, ...]
    acc_t: Type
    rule: Rule
    bias: Tensor | None = None
    bias_rule: Rule | None = None

    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        if isinstance(self.left, Windows):
            return convolve(self, self.left, type, {} if memo is None else memo)
        return _multiply(self, self.left, type)


def _multiply(acc: Accumulator, left: Centred, type: Type) -> Tensor:
    """A stack of matrix products. The first dimension is the stack's."""
    (inner,) = acc.over
    a, b = (x.tensor for x in (left, acc.right))
    dims = (*(dim for dim in a.dims if dim != inner), b.dims[-1])
    output = np.empty((*a.shape[:2], b.shape[-1]), type.dtype)
    batches, terms, columns = b.shape
    pace = Pace(output.size)
    for batch, part in blocks((batches, columns), WEIGHTS_AT_ONCE // terms):
        weights = Weights(acc.right, b.data[batch, :, part], left.magnitude, acc.acc_t, a.shape[1])
        width = max(terms, part.stop - part.start) * (batch.stop - batch.start)
        for (rows,) in blocks(a.shape[1:2], weights.rows_at_once(width)):
            values = left.read(a.data[batch, rows], weights.dtype)
            if weights.may_overflow:
                for at, (x, w) in enumerate(zip(values, weights.values, strict=True)):
                    block = (slice(batch.start + at, None), rows, part)
                    Sums(dims, block, acc.acc_t, acc.rule).require_products(x[None], w)
            sums = weights.product(values)
            convert_into(output[batch, rows, part], sums, type)
            pace.advance(sums.size)
    return named(dims, output)
