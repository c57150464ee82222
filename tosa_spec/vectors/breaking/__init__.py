"""For each rule, the vectors that break it and those that only just keep it."""

from collections.abc import Iterator
from functools import partial

from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import Rule
from tosa_spec.vectors.breaking import arguments, arithmetic, kernels, layout, programs
from tosa_spec.vectors.breaking.probe import BREAKERS
from tosa_spec.vectors.breaking.reasons import NO_VECTOR, reason
from tosa_spec.vectors.building.case import Case, plainest
from tosa_spec.vectors.vector import Vector

__all__ = ["arguments", "arithmetic", "kernels", "layout", "programs", "reason", "rule_vectors"]


def rule_vectors(rule: Rule) -> Iterator[Vector]:
    """A recipe for the rule's id comes before a reason to have none, and that before a recipe for its name."""
    general = BREAKERS.get(rule.name, partial(arithmetic.searched, rule))
    breaker = BREAKERS.get(rule.id) or (None if reason(rule, NO_VECTOR) else general)
    base = plainest(OPERATORS.get(rule.owner.upper(), OPERATORS["IDENTITY"]))
    for probe in breaker(base) if breaker else ():
        name = "-".join(filter(None, (rule.name, "inside" * probe.legal, probe.label)))
        yield Vector(
            f"{rule.owner}/{name.lower().replace('_', '-')}",
            "boundary" if probe.legal else rule.verdict.value,
            f"{'Only just keeps' if probe.legal else 'Breaks'} the rule: {rule.text}",
            probe.recipe,
            probe.recipe.row if isinstance(probe.recipe, Case) else probe.row,
            rule,
            tuple(other if "." in other else f"{rule.owner}.{other}" for other in probe.also),
            probe.target,
        )
