"""An operator's accuracy requirement in words."""

from collections.abc import Mapping

from tosa_spec.accuracy.intervals import FLUSHABLE
from tosa_spec.accuracy.requirements import EXACT, requirement
from tosa_spec.declaration.declaration import Declaration
from tosa_spec.numerics import Type


def describe(operator: Declaration, types: Mapping[str, Type] | None = None) -> str:
    """Markdown, for all of an operator's type rows or for the types of one."""
    rule = requirement(operator)
    rows = [row.types for row in operator.rows] if types is None else [types]
    bounded = [row for row in rows if rule is not EXACT and rule.applies(row, {})]
    sentences = [rule.describe(*bounded) if bounded else EXACT.describe()]
    if bounded and len(bounded) < len(rows) and not rule.exact:
        sentences.append("Every result that is not a float is exact.")
    flushable = [type.name for type in FLUSHABLE if any(type in row.values() for row in rows)]
    if flushable and types is None:
        listed = " or ".join(filter(None, (", ".join(flushable[:-1]), flushable[-1])))
        sentences.append(f"An implementation can read or write zero in place of a subnormal {listed}.")
    return " ".join(sentences)
