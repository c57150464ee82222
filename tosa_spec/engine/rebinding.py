"""Run the same code on other primitives."""

from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

DEFINITIONS = ("tosa_spec.ops.", "tosa_spec.pseudocode.")


def is_elementwise(function: Any) -> bool:
    """`elementwise` is the only decorator that the definitions use."""
    return hasattr(function, "__wrapped__")


def global_names(code: CodeType) -> Iterator[str]:
    """The names that some code may look up, in the functions within it too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from global_names(constant)


def rebound(function: Any, replace: Callable[[Any], Any]) -> Callable[..., Any]:
    """The same code, in which each definition that it names, or function of its own module, is replaced."""
    names = dict(function.__globals__)
    for name in names.keys() & global_names(function.__code__):
        value = names[name]
        if isinstance(value, FunctionType) and value.__module__.startswith((*DEFINITIONS, function.__module__)):
            names[name] = replace(value)
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
