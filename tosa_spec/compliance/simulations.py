"""Other implementations that the specification allows, simulated.

The specification bounds each operator's error, and a graph's result is whatever such operators give in sequence, with
intermediate values of the same or a higher precision. These runs show how far the last operator's inputs can move.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from tosa_spec import accuracy
from tosa_spec.accuracy.intervals import Allowed, spacing
from tosa_spec.accuracy.judgement import without_subnormals
from tosa_spec.declaration import CheckedCall, Trait
from tosa_spec.graph.execution import Run
from tosa_spec.numerics import Array, Type, convert
from tosa_spec.pseudocode import Shape

# For each element of the next inexact result: -1 for the lowest value allowed, +1 for the highest, 0 for the reference.
Lean: TypeAlias = Callable[[Shape], Any]

EXHAUSTIVE = 4  # for so many inexact operators, every combination of lowest and highest is tried
RANDOM = 8


def variants(inexact: int) -> Iterator[Callable[..., Run]]:
    """The implementations to try, for a run with so many inexact results."""
    yield from (Flushing, OtherZeros)
    yield from (partial(Leaning, lean=lean) for lean in _leans(inexact))


def _leans(inexact: int) -> Iterator[Lean]:
    """Ways to err: not at all, a whole tensor at a time, and at random."""
    yield lambda shape: 0
    width = min(max(inexact, 1), EXHAUSTIVE)
    for pattern in range(2 ** (width - 1)):
        yield _by_tensor(pattern, width)
        yield _by_tensor(~pattern, width)
    for seed in range(RANDOM):
        yield _by_element(np.random.default_rng(seed))


def _by_tensor(pattern: int, width: int) -> Lean:
    results = count()
    return lambda shape: 1 if pattern >> next(results) % width & 1 else -1


def _by_element(random: np.random.Generator) -> Lean:
    return lambda shape: 2 * random.integers(2, size=shape, dtype=np.int8) - 1


class Flushing(Run):
    """Flushes every subnormal."""

    def compute(self, call: CheckedCall, inputs: Sequence[Array], **context: Any) -> list[Array]:
        inputs = without_subnormals(call, inputs)
        if call.operator.has(Trait.OPAQUE):
            return super().compute(call, inputs, **context)
        return [
            convert(x.data, layout.type) for x, layout in zip(call.reference(inputs), call.outputs or (), strict=True)
        ]


class OtherZeros(Run):
    """Gives the other zero wherever either is allowed, which is in the operators that compare to choose."""

    def compute(self, call: CheckedCall, inputs: Sequence[Array], **context: Any) -> list[Array]:
        outputs = super().compute(call, inputs, **context)
        return [np.where(x == 0, -x, x) for x in outputs] if "nan_mode" in call.known else outputs


@dataclass
class Leaning(Run):
    """Keeps floats in float64, and moves each inexact result to an end of its interval."""

    lean: Lean = lambda shape: 0

    def compute(self, call: CheckedCall, inputs: Sequence[Array], **context: Any) -> list[Array]:
        if call.operator.has(Trait.OPAQUE):
            stored = [convert(values, operand.type) for values, operand in zip(inputs, call.inputs, strict=True)]
            return super().compute(call, stored, **context)
        if accuracy.is_exact(call):
            return [output.data for output in call.reference(inputs)]
        pairs = zip(accuracy.allowed(call, inputs), call.outputs or (), strict=True)
        return [_leaned(allowed, self.lean(layout.shape), layout.type) for allowed, layout in pairs]


def _leaned(allowed: Allowed, lean: Any, type: Type) -> Array:
    ref = allowed.reference
    end = np.where(lean < 0, allowed.low, allowed.high)
    if not type.is_float:
        return convert(np.where(lean == 0, np.floor(ref + 0.5), end).astype(np.int64), type)
    # A value of higher precision complies if it rounds to one that does, so stop short of the next one out.
    step = spacing(end, type)
    last = np.where(lean < 0, np.ceil(end / step), np.floor(end / step)) * step
    slack = 0.499 * spacing(last * (1 - 2.0**-30), type)
    inside = np.clip(end, last - slack, last + slack)
    return np.where((lean == 0) | np.isnan(inside), ref, inside)
