"""Other implementations that the specification allows, simulated in float64."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from tosa_spec import accuracy
from tosa_spec.accuracy.intervals import ulp
from tosa_spec.accuracy.judgement import without_subnormals
from tosa_spec.accuracy.noise import Noise
from tosa_spec.accuracy.requirements import BLOCK, in_blocks, output_layout
from tosa_spec.compliance.survey import decides, rounds
from tosa_spec.declaration import CheckedCall, Trait
from tosa_spec.graph.execution import Run
from tosa_spec.numerics import Array, Type, convert
from tosa_spec.pseudocode import Shape

# Gives the results of an operator that rounds, with some errors in them.
Errors: TypeAlias = Callable[[CheckedCall, Sequence[Array]], list[Array]]

LOUDER = 2  # the simulated noise is exaggerated so much, to reach past a clamp or a tie that real noise could


class Extremes(Enum):
    """What an implementation does with values that are very small or very large."""

    WIDE = auto()  # keeps them in a wider type
    KEPT = auto()  # rounds them to subnormals and infinities
    FLUSHED = auto()  # and flushes the subnormals
    OTHER_ZEROS = auto()  # keeps them, and gives the other zero in the operators that compare to choose


@dataclass
class Simulation(Run):
    """Rounds nothing but for `errors`. Each result that can jump is kept in `decisions`, or taken from `imposed`."""

    extremes: Extremes = Extremes.WIDE
    errors: Errors | None = None
    decisions: list[Array] = field(default_factory=list)
    imposed: Sequence[Array] = ()

    def compute(self, call: CheckedCall, inputs: Sequence[Array], **context: Any) -> list[Array]:
        if self.extremes is Extremes.FLUSHED:
            inputs = without_subnormals(call, inputs)
        if decides(call):
            turn = len(self.decisions)
            self.decisions += self.imposed[turn : turn + 1] or self._results(call, inputs, context)
            return self.decisions[-1:]
        outputs = self._results(call, inputs, context)
        if self.extremes is Extremes.OTHER_ZEROS and "nan_mode" in call.known:
            return [np.where(x == 0, -x, x) for x in outputs]
        if self.extremes is not Extremes.WIDE and rounds(call):
            return [_in_range(x, layout.type) for x, layout in zip(outputs, call.outputs or (), strict=True)]
        return outputs

    def _results(self, call: CheckedCall, inputs: Sequence[Array], context: dict[str, Any]) -> list[Array]:
        if call.operator.has(Trait.USER_DEFINED):
            inputs = [convert(values, operand.type) for values, operand in zip(inputs, call.inputs, strict=True)]
        if self.errors and rounds(call):
            return self.errors(call, inputs)
        if rounds(call) or call.operator.has(Trait.OPAQUE) or any(values.dtype == np.float64 for values in inputs):
            return [output.data for output in call.reference(inputs, **context)]
        return super().compute(call, inputs, **context)


def _in_range(values: Array, type: Type) -> Array:
    extreme = (abs(values) < type.normal_min) | (abs(values) > type.normal_max)
    return np.where(extreme, convert(values, type).astype(np.float64), values) if extreme.any() else values


def worst_cases(roundings: int) -> Iterator[Errors]:
    """Every combination of lowest and highest for so many operators, and then errors from all over their intervals."""

    def corner(pattern: int) -> Errors:
        turn = count()
        return _leaning(lambda shape: 1 if pattern >> next(turn) % roundings & 1 else -1)

    yield from map(corner, range(2**roundings))
    random = np.random.default_rng(0)
    while True:
        yield _leaning(lambda shape: random.uniform(-1.2, 1.2, shape).clip(-1, 1))


def _leaning(lean: Callable[[Shape], Any]) -> Errors:
    """`lean` is -1 for the lowest value that a rule allows, 0 for the reference, and 1 for the highest."""

    def errors(call: CheckedCall, inputs: Sequence[Array]) -> list[Array]:
        (allowed,), output = accuracy.allowed(call, inputs), output_layout(call)
        ref, share = allowed.reference, lean(output.shape)
        values = ref + abs(share) * (np.where(share < 0, allowed.low, allowed.high) - ref)
        if not output.type.is_float:
            return [convert(np.clip(np.rint(values), allowed.low, allowed.high).astype(np.int64), output.type)]
        # Where a rule leaves no choice but the reference, no rounding gives anything else.
        only = convert(ref, output.type) == ref
        only &= (allowed.high - allowed.low) <= ulp(ref, output.type)
        return [np.where(only | np.isnan(values), ref, values)]

    return errors


def noises(spare_exact: bool) -> Iterator[Errors]:
    """Each operator's rounding noise. It drifts toward zero, or upward, or as each operator pleases, in turn.

    With `spare_exact`, an elementwise result that needs no rounding gets none, so that a count stays a count.
    """
    return (_Noisy(turn, spare_exact) for turn in count())


class _Noisy:
    def __init__(self, turn: int, spare_exact: bool) -> None:
        self.random, self.turn, self.spare_exact = np.random.default_rng(turn), turn, spare_exact
        self.draws = self.random.uniform(-1, 1, 4 * BLOCK) * 3**0.5 * LOUDER  # fresh ones would cost more than the run

    def __call__(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Array]:
        sign = self.random.choice([-1, 1]) if self.turn % 3 == 2 else (-1) ** (self.turn + 1)
        if not output_layout(call).type.is_float:
            return _leaning(lambda shape: (sign / 2 + self.random.uniform(-1.5, 1.5, shape)).clip(-1, 1))(call, inputs)
        rule, results = accuracy.requirement_of(call), []
        # Equal elements have equal errors, so some runs make one draw for a whole tensor.
        draws = self.draws if self.turn % 4 < 3 else np.full_like(self.draws, self.random.choice(self.draws))
        for terms in rule.noise_terms(call, inputs):
            ref = terms["ref"]
            result = np.array(ref, copy=any(np.may_share_memory(ref, x) for x in inputs))
            keeps_sign = rule.worst_case and ref.min() >= 0  # as a sum of squares, whose root may come next
            for block, part in in_blocks(terms, ref.shape):
                error = self._error(part["ref"], rule.noise(**part), draws, sign)
                if self.spare_exact and not rule.worst_case:
                    error *= convert(part["ref"], part["type"]) != part["ref"]
                result[block] += error if np.isfinite(error.sum()) else np.nan_to_num(error, posinf=0, neginf=0)
            results.append(np.abs(result, out=result) if keeps_sign else result)
        return results

    def _error(self, ref: Array, noise: Noise, draws: Array, sign: int) -> Array:
        start = self.random.integers(3 * BLOCK)
        error: Array = noise.random * draws[start : start + ref.size].reshape(ref.shape)
        if noise.drift is not None:
            error += sign * LOUDER * (noise.drift if self.turn % 3 == 1 else np.copysign(noise.drift, ref))
        return error
