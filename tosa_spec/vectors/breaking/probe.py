"""The words in which the vectors for a rule are written."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from tosa_spec.declaration import Row
from tosa_spec.pseudocode import DEFAULT_TARGET, Target
from tosa_spec.vectors.building.case import Case
from tosa_spec.vectors.vector import Recipe

LEVEL = DEFAULT_TARGET.level


@dataclass(frozen=True)
class Probe:
    legal: bool
    recipe: Recipe
    label: str = ""
    also: tuple[str, ...] = ()  # ids, or names of the same operator's rules
    target: Target = DEFAULT_TARGET
    row: Row | None = None  # where the recipe is not a Case


Breaker: TypeAlias = Callable[[Case], Iterator[Probe]]

# By a rule's id, or by a name that several operators' rules share. Each is given the operator's plainest use.
BREAKERS: dict[str, Breaker] = {}


def breaks(*rules: str) -> Callable[[Breaker], Breaker]:
    def register(breaker: Breaker) -> Breaker:
        BREAKERS.update(dict.fromkeys(rules, breaker))
        return breaker

    return register


def outside(recipe: Recipe, label: str = "", **fields: Any) -> Probe:
    return Probe(False, recipe, label, **fields)


def inside(recipe: Recipe, label: str = "", **fields: Any) -> Probe:
    return Probe(True, recipe, label, **fields)


def with_one(values: Iterable[int], at: int, value: int) -> tuple[int, ...]:
    changed = list(values)
    changed[at] = value
    return tuple(changed)
