"""All that is stated about an operator. Checks, files, test vectors and the book all read it from here."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import CodeType, FunctionType
from typing import Any, Protocol

from tosa_spec.declaration.arguments import Argument, Attribute, Row
from tosa_spec.numerics import Type
from tosa_spec.pseudocode.rules import Rule


class Accuracy(Protocol):
    """How far a result may be from the float64 reference. `tosa_spec.accuracy` has these, and judges by them."""

    def describe(self, *rows: Mapping[str, Type]) -> str: ...


@dataclass(eq=False, repr=False, kw_only=True)
class Declaration:
    """Each function here takes, by name, what it needs of the arguments, the attributes and the type variables.

    `shape` and `checks` run without data. They may also take `level` and `nesting_depth`. They receive a Layout for
    a tensor, or its values if they annotate it as Tensor, and are left out while something that they take is unknown.
    """

    function: Callable[..., Any]
    inputs: Mapping[str, Argument] = field(default_factory=dict)
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    outputs: Mapping[str, Argument] = field(default_factory=dict)
    types: tuple[Row, ...]
    shape: Callable[..., Any] | None = None  # gives the outputs' shape, or a Layout for each of a list of outputs
    checks: tuple[Callable[..., None], ...] = ()
    rank_limited: tuple[str, ...] = ()  # the arguments whose rank has a LEVEL_CHECK
    accuracy: Accuracy | None = None  # None where every result is exact
    stated: tuple[str, ...] = ()  # what a call must state since it cannot be inferred: a type variable, or "outputs"

    @cached_property
    def owner(self) -> str:
        """The name in lower case, as in `tosa_spec.ops` and in rule ids."""
        return self.function.__name__

    @cached_property
    def name(self) -> str:
        return self.owner.upper()

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.types

    @property
    def summary(self) -> str:
        return " ".join(inspect.cleandoc(self.function.__doc__ or "").split("\n\n")[0].split())

    @cached_property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """The operator's own functions: its shape, its checks and then its arithmetic."""
        return tuple(filter(None, (self.shape, *self.checks, self.function)))

    def __repr__(self) -> str:
        return f"<operator {self.name}>"


@cache
def parameters(function: Callable[..., Any]) -> dict[str, Any]:
    """The annotation of each parameter."""
    plain = inspect.unwrap(function)
    names = plain.__code__.co_varnames[: plain.__code__.co_argcount + plain.__code__.co_kwonlyargcount]
    return {name: plain.__annotations__.get(name) for name in names}


def reached(*functions: Callable[..., Any]) -> list[Rule | FunctionType]:
    """The rules and the functions of this package that some functions name, directly or through each other."""
    found: dict[Rule | FunctionType, None] = {}

    def visit(code: CodeType, namespace: Mapping[str, Any]) -> None:
        for value in map(namespace.get, code.co_names):
            if isinstance(value, Rule):
                found[value] = None
            elif isinstance(value, FunctionType) and value.__module__.startswith("tosa_spec.") and value not in found:
                found[value] = None
                enter(value)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                visit(constant, namespace)

    def enter(function: Callable[..., Any]) -> None:
        plain = inspect.unwrap(function)
        visit(plain.__code__, plain.__globals__)

    for function in functions:
        enter(function)
    return list(found)
