"""Find the integer sums that may overflow, where the bound on all their terms does not rule that out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_spec.engine.deadline import check_time
from tosa_spec.engine.findings import placed, require_running_totals
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import Violation
from tosa_spec.pseudocode.tensors import numbered_dims


def require_sums(magnitudes: Array, terms: Callable[..., Array], acc_t: Type) -> None:
    """`magnitudes` has the sum of each output's terms' magnitudes, and `terms` gives those terms for a position."""
    position: Any
    for position in np.argwhere(magnitudes > acc_t.maximum):
        check_time()
        try:
            require_running_totals(terms(*position), acc_t)
        except Violation as violation:
            raise placed(violation, numbered_dims(len(position)), position) from None
