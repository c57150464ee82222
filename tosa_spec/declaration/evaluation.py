"""The two ways to evaluate an operator's body: by the engine, or by the definitions alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from tosa_spec.engine import tensors
from tosa_spec.engine.primitives import quickened
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import stored
from tosa_spec.pseudocode.tensors import Dims, named


class Evaluator(NamedTuple):
    function: Callable[[Any], Callable[..., Any]]  # what to call in place of one of an operator's functions
    tensor: Callable[[Dims, Array, Type | None], Any]  # what to give it for an operand
    output: Callable[[Any, Dims | None, Type, tensors.Memo], Any]  # what an output holds, given a result


def _plain_output(result: Any, dims: Dims | None, type: Type, memo: tensors.Memo) -> Any:
    result = result.transpose(*dims) if dims else result
    return named(getattr(result, "dims", ()), stored(result, type), type)


PLAIN = Evaluator(lambda function: function, named, _plain_output)
ENGINE = Evaluator(quickened, tensors.Tensor, lambda result, dims, type, memo: tensors.stored(result, type, memo))

evaluator = ContextVar("evaluator", default=ENGINE)


def is_plain() -> bool:
    return evaluator.get() is PLAIN


@contextmanager
def plain(enabled: bool = True) -> Iterator[None]:
    """Within `with tosa.plain():`, operators are evaluated by their definitions alone, in xarray.

    The verdicts and findings are the same, and so are the results, but for float64's own rounding. It is far
    slower. `plain(False)` goes back to the engine.
    """
    token = evaluator.set(PLAIN if enabled else ENGINE)
    try:
        yield
    finally:
        evaluator.reset(token)
