"""Which elements an elementwise operator's REQUIREs admit, found by calling it."""

from collections.abc import Iterator

import numpy as np

from tosa_spec.declaration.declaration import reached
from tosa_spec.declaration.evaluation import plain
from tosa_spec.numerics import Array, convert
from tosa_spec.pseudocode import Rule, Violation
from tosa_spec.vectors.building.case import Case


def tensor_inputs(case: Case) -> list[str]:
    return [name for name, argument in case.operator.inputs.items() if not argument.constant]


def offences(case: Case, *columns: Array) -> Iterator[tuple[int, Rule]]:
    """Each position at which the columns, one for each input, break a rule."""
    operator = case.operator
    if not (operator.is_elementwise and any(isinstance(each, Rule) for each in reached(operator.function))):
        return
    keywords = {name: x for name, x in case.settings.items() if name in {*operator.inputs, *operator.attributes}}
    keywords |= case.row.types
    arrays = {name: convert(x, case.type_of(name)) for name, x in zip(tensor_inputs(case), columns, strict=True)}
    left = np.arange(len(columns[0]))
    while left.size:
        try:
            with plain(False):
                keywords |= {name: array[left] for name, array in arrays.items()}
                operator(**keywords)
            return
        except Violation as violation:
            (at,) = (violation.finding.element or {}).values()
            yield int(left[at]), violation.finding.rule
            left = np.delete(left, at)
