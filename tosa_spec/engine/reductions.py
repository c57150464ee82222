"""Combine the elements along a dimension, a block at a time."""

from collections.abc import Hashable
from math import prod
from typing import Any

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import blocks
from tosa_spec.engine.elementwise.symbols import SKIP_NAN, quiet
from tosa_spec.engine.findings import require_fit, within
from tosa_spec.engine.tensors import Deferred, Tensor, stored
from tosa_spec.numerics import BOOL, Array, Type, widen
from tosa_spec.pseudocode.sums import PARTIAL_SUM


def reduce(combine: np.ufunc, tensor: Tensor, over: Hashable) -> Tensor:
    data, axis = tensor.data, tensor.dims.index(over)
    wide = combine in (np.add, np.multiply)
    dtype = data.dtype if not wide else np.dtype(np.int64 if data.dtype.kind == "i" else np.float64)
    output = np.empty((*data.shape[:axis], 1, *data.shape[axis + 1 :]), dtype)
    for block in blocks(data.shape, thresholds.FOLD_BLOCK):
        part = output[(*block[:axis], slice(None), *block[axis + 1 :])]
        folded = fold(combine, widen(data[block]), axis, dtype if wide else None)
        part[...] = combine(widen(part), folded) if block[axis].start else folded
    return Tensor(tensor.dims, output)


def total(tensor: Tensor, over: Hashable, acc_t: Type) -> Tensor:
    data, axis = tensor.data, tensor.dims.index(over)
    if not acc_t.is_float and data.shape[axis] * max(-int(data.min()), int(data.max())) > acc_t.maximum:
        _require_running_totals(tensor, axis, acc_t)
    sums = reduce(np.add, tensor, over)
    return Tensor(sums.dims, 0 + sums.data)


def _require_running_totals(tensor: Tensor, axis: int, acc_t: Type) -> None:
    """Blocks come in the order of the elements, so each starts from the totals that the one before it reached."""
    data = tensor.data
    reached = np.zeros((*data.shape[:axis], 1, *data.shape[axis + 1 :]), np.int64)
    for block in blocks(data.shape, thresholds.FOLD_BLOCK):
        start = reached[(*block[:axis], slice(None), *block[axis + 1 :])]
        totals = start + data[block].cumsum(axis, dtype=np.int64)
        with within(tensor.dims, block):
            require_fit(totals, acc_t, PARTIAL_SUM)
        start[...] = totals.take([-1], axis)


def first(condition: Tensor | Deferred, along: Hashable) -> Tensor:
    condition = stored(condition, BOOL)
    positions = condition.data.argmax(condition.dims.index(along))
    return Tensor(tuple([dim for dim in condition.dims if dim != along]), np.asarray(positions))


def fold(combine: np.ufunc, data: Array, axis: int, dtype: Any) -> Array:
    terms = data.shape[axis]
    data = quiet(data) if combine in SKIP_NAN and data.dtype.kind == "f" else data
    if terms > thresholds.LONG_FOLD and 1 < prod(data.shape[axis + 1 :]) < 16:
        # numpy would combine a few elements at a time, so lay each one's terms side by side.
        data = np.moveaxis(np.moveaxis(data, axis, -1).copy(), -1, axis)
    if terms > thresholds.SHORT_FOLD or data.size < thresholds.SLICE * terms:
        folded: Array = combine.reduce(data, axis, dtype, keepdims=True)
        return folded
    # numpy is slow to start each of many short reductions, and quick to combine a few long slices.
    first_term, *others = (data[(slice(None),) * axis + (slice(at, at + 1),)] for at in range(terms))
    folded = first_term.astype(dtype or data.dtype)
    for term in others:
        combine(folded, term, out=folded, dtype=folded.dtype)
    return folded
