"""Find the integer sum that overflows, where the bound on the terms' magnitudes does not rule that out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_spec.engine.deadline import check_time
from tosa_spec.engine.dot.contraction import contract_depthwise
from tosa_spec.engine.elementwise.values import element
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.rules import Finding, Rule, Violation
from tosa_spec.pseudocode.tensors import Dims


@dataclass(slots=True)
class Sums:
    """A block of an output, whose sums must fit a type."""

    dims: Dims
    block: Sequence[slice]
    type: Type
    rule: Rule

    def require_fit(self, sums: Array) -> None:
        for position in self._outside(sums):
            raise self._violation(position, sums[tuple(position)])

    def require_products(self, values: Array, matrix: Array) -> None:
        """Every running total of a matrix product."""
        for *position, column in self._outside(abs(values) @ abs(matrix)):
            self._require_running_total(values[tuple(position)] * matrix[:, column], (*position, column))

    def require_windows(self, patches: Array, filters: Array, depthwise: bool) -> None:
        """Every running total of a convolution."""
        outputs = patches.shape[: patches.ndim // 2]
        if not depthwise:
            self.require_products(patches.reshape(*outputs, -1), filters.reshape(-1, filters.shape[-1]))
            return
        for *position, channel in self._outside(contract_depthwise(abs(patches), abs(filters)).reshape(*outputs, -1)):
            products = patches[(*position, ..., channel)] * filters[..., channel]
            self._require_running_total(products.ravel(), (*position, channel))

    def _require_running_total(self, terms: Array, position: Sequence[Any]) -> None:
        check_time()
        totals = np.cumsum(terms, dtype=np.int64)
        for (at,) in self._outside(totals):
            raise self._violation(position, totals[at])

    def _outside(self, values: Array) -> Iterator[Any]:
        return iter(np.argwhere((values < self.type.minimum) | (values > self.type.maximum)))

    def _violation(self, position: Sequence[Any], value: Any) -> Violation:
        index = [part.start + at * (part.step or 1) for part, at in zip(self.block, position, strict=True)]
        values = {"value": int(value), "minimum": self.type.minimum, "maximum": self.type.maximum}
        return Violation(Finding(self.rule, values, element(self.dims, index)))
