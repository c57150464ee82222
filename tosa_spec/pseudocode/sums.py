"""Sums and dot products: exact for integers, in float64 for floats."""

from collections.abc import Hashable, Sequence

from tosa_spec.numerics import Type
from tosa_spec.pseudocode.arithmetic import fit
from tosa_spec.pseudocode.broadcasting import elementwise
from tosa_spec.pseudocode.reductions import accumulate, in_turn
from tosa_spec.pseudocode.rules import TERM, Rule
from tosa_spec.pseudocode.tensors import Tensor, Value, exact
from tosa_spec.pseudocode.windows import taps

PARTIAL_SUM = Rule("REQUIRE", "partial-sum-overflow", "Every running total of an integer sum fits the accumulator.")
BIAS_OVERFLOW = Rule("REQUIRE", "bias-overflow", "An integer sum plus its bias fits the output type.")


def total(tensor: Tensor, over: Hashable, acc_t: Type) -> Value:
    """The sum along a dimension, from its first element to its last. Every running total must fit."""

    def sum(acc: Value, term: Value) -> Value:
        return acc + term

    running = accumulate(sum, tensor, over)
    last = fit(running, acc_t, PARTIAL_SUM).isel({over: [-1]})
    return 0 + last  # the sum starts from +0, so it is never -0


def dot(left: Tensor, right: Tensor, over: Sequence[Hashable], acc_t: Type) -> Value:
    """Multiply elements whose dimensions match by name, and sum over some of those dimensions, the last fastest.

    An absent element adds nothing, even if the one that it would multiply is infinite.
    """
    products = exact(left) * exact(right)
    terms = products.where(products.coords.get("present", True), 0)
    return total(in_turn(terms, over), TERM, acc_t).squeeze(TERM)


@elementwise
def add_bias(acc: Value, bias: Value, out_t: Type) -> Value:
    """Add to each finished sum the bias of its output channel. A single bias stretches to them all."""
    return fit(acc + bias, out_t, BIAS_OVERFLOW)


def window_total(windows: Tensor, acc_t: Type) -> Value:
    """The sum of each window, row by row."""
    return total(in_turn(windows, taps(windows)), TERM, acc_t).squeeze(TERM)


def window_count(windows: Tensor) -> Value:
    """How many of each window's taps fall on the input."""
    return windows.coords["present"].sum(taps(windows))
