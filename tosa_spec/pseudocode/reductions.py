"""Folds: combine the elements along a dimension, or within each window, one after another."""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from tosa_spec.pseudocode.arithmetic import Combine
from tosa_spec.pseudocode.indexing import first
from tosa_spec.pseudocode.rules import TERM
from tosa_spec.pseudocode.tensors import Tensor, exact, named
from tosa_spec.pseudocode.windows import taps


def accumulate(combine: Combine, tensor: Tensor, over: Hashable) -> Tensor:
    """The result so far at each position along a dimension: a, combine(a, b), combine(combine(a, b), c) and so on."""
    terms = exact(tensor).transpose(over, ...)
    so_far = np.concatenate(list(itertools.accumulate(terms.data[:, np.newaxis], combine)))
    return named(terms.dims, so_far).transpose(*tensor.dims)


def reduce(combine: Combine, tensor: Tensor, over: Hashable) -> Tensor:
    """Combine the elements along a dimension, from the first to the last. The dimension stays, with size 1."""
    return accumulate(combine, tensor, over).isel({over: [-1]})


def in_turn(tensor: Tensor, dims: Sequence[Hashable]) -> Tensor:
    """Several dimensions as the one named `term`, in the order of nested loops: the last varies fastest."""
    return tensor.stack({TERM: dims}, create_index=False)


def window_maximum(windows: Tensor, maximum: Combine) -> Tensor:
    """The largest element of each window. An absent tap repeats one that is present, which changes no maximum."""
    terms = in_turn(windows, taps(windows))
    present = terms.coords["present"]
    terms = terms.where(present, terms.isel({TERM: first(present, TERM)}).variable)
    return reduce(maximum, terms, TERM).squeeze(TERM)
