"""Find the integer sums that may overflow, where the bound on all their terms does not rule that out."""

from collections.abc import Callable

import numpy as np

from tosa_spec.engine.deadline import check_time
from tosa_spec.engine.dot.contraction import contract_depthwise
from tosa_spec.engine.findings import placed, require_fit
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import Violation
from tosa_spec.pseudocode.sums import PARTIAL_SUM
from tosa_spec.pseudocode.tensors import numbered_dims


def require_products(a: Array, b: Array, acc_t: Type) -> None:
    """Of a stack of matrices."""
    _require(abs(a) @ abs(b), lambda n, row, column: a[n, row] * b[n, :, column], acc_t)


def require_windows(patches: Array, filters: Array, depthwise: bool, acc_t: Type) -> None:
    shape = (*patches.shape[: patches.ndim // 2], filters.shape[-1])
    if depthwise:
        magnitudes = contract_depthwise(abs(patches), abs(filters)).reshape(shape)
        _require(magnitudes, lambda *at: patches[*at[:-1], ..., at[-1]] * filters[..., at[-1]], acc_t)
    else:
        magnitudes = np.tensordot(abs(patches), abs(filters), filters.ndim - 1)
        _require(magnitudes, lambda *at: patches[at[:-1]] * filters[..., at[-1]], acc_t)


def _require(magnitudes: Array, terms_at: Callable[..., Array], acc_t: Type) -> None:
    """`magnitudes` has, for each output, the sum of the magnitudes of its terms."""
    for position in np.argwhere(magnitudes > acc_t.maximum).tolist():
        check_time()
        try:
            require_fit(terms_at(*position).cumsum(dtype=np.int64), acc_t, PARTIAL_SUM)
        except Violation as violation:
            raise placed(violation, numbered_dims(len(position)), position) from None
