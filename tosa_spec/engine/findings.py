"""The engine only notices that a REQUIRE may fail. The definition decides, on a small part, and words the finding."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tosa_spec.engine.integers import extremes
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import Violation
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


def fits(values: Array, type: Type) -> bool:
    low, high = extremes(values)
    return type.minimum <= low and high <= type.maximum
