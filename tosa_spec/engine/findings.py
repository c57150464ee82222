"""The engine only notices that a REQUIRE may fail. The definition decides, and words the finding."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tosa_spec import pseudocode
from tosa_spec.engine.integers import extremes
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import Rule, Value, Violation
from tosa_spec.pseudocode.tensors import Dims, element


def position_of(violation: Violation) -> tuple[int, ...]:
    return tuple((violation.finding.element or {}).values())


def placed(violation: Violation, dims: Dims, position: Sequence[int]) -> Violation:
    return Violation(replace(violation.finding, element=element(dims, position) or None))


@contextmanager
def within(dims: Dims, block: Sequence[slice]) -> Iterator[None]:
    """Move a finding from its place in a block to its place in the whole tensor."""
    try:
        yield
    except Violation as violation:
        steps = zip(block, position_of(violation), strict=True)
        raise placed(violation, dims, [part.start + at * (part.step or 1) for part, at in steps]) from None


def require_within(values: Value, low: Value, high: Value, rule: Rule) -> None:
    """The definition's own body, on machine integers, which compare exactly."""
    inspect.unwrap(pseudocode.require_between)(values, low, high, rule)


def require_fit(values: Array, type: Type, rule: Rule) -> None:
    low, high = extremes(values)
    if low < type.minimum or high > type.maximum:
        require_within(values, type.minimum, type.maximum, rule)
