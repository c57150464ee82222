"""All that is stated about an operator. Checks, files, test vectors and the book all read it from here."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cache, cached_property
from types import FunctionType
from typing import Any, Protocol

from tosa_spec.declaration.arguments import Argument, Attribute, Row
from tosa_spec.engine.rebinding import global_names, is_elementwise
from tosa_spec.numerics import TYPES, Type
from tosa_spec.pseudocode import Rule, Tensor


class Accuracy(Protocol):
    """How far a result may be from the float64 reference. `tosa_spec.accuracy` has these, and judges by them."""

    def describe(self, *rows: Mapping[str, Type]) -> str: ...


class Trait(Flag):
    """What other layers need to know of an operator, so that they need not name it."""

    NONE = 0
    CONSTANT = auto()  # its output's values are part of the graph
    MOVES_ELEMENTS = auto()  # each output element is an input element, or a constant
    GIVES_INDICES = auto()  # positions along its axis, which the output lacks
    GIVES_WHOLE_NUMBERS = auto()  # so a rounding error before it can make its float result jump
    IGNORES_SIGN = auto()  # it means the same for unsigned numbers, or says itself how to read them
    MATHS_LIBRARY = auto()  # the last bits of its float64 result depend on the machine
    DECLARES_STATE = auto()
    WRITES_STATE = auto()
    READS_STATE = auto()
    BRANCHES = auto()
    LOOPS = auto()
    USER_DEFINED = auto()

    HAS_STATE = DECLARES_STATE | WRITES_STATE | READS_STATE
    RUNS_GRAPHS = BRANCHES | LOOPS
    OPAQUE = HAS_STATE | RUNS_GRAPHS | USER_DEFINED  # its results come from something other than its operands


@dataclass(eq=False, repr=False, kw_only=True)
class Declaration:
    """Each function here takes, by name, what it needs of the arguments, the attributes and the type variables.

    `shape` and `checks` run without data. They may also take `level` and `nesting_depth`. They receive a Layout for
    a tensor, or its values if they annotate it as Tensor, and are left out while something that they take is unknown.
    """

    function: Callable[..., Any]
    section: str  # of the specification, which also gives its group
    since: str = "1.0"  # the version of TOSA that added it
    inputs: Mapping[str, Argument] = field(default_factory=dict)
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    outputs: Mapping[str, Argument] = field(default_factory=dict)
    types: tuple[Row, ...]
    shape: Callable[..., Any] | None = None  # gives the outputs' shape, or a Layout for each of a list of outputs
    checks: tuple[Callable[..., None], ...] = ()
    rank_limited: tuple[str, ...] = ()  # the arguments whose rank has a LEVEL_CHECK
    accuracy: Accuracy | None = None  # None where every result is exact
    stated: tuple[str, ...] = ()  # what a call must state since it cannot be inferred: a type variable, or "outputs"
    traits: Trait = Trait.NONE
    terms: Callable[..., int] | None = None  # how many its definition works through, where not one for each element
    open_sizes: Callable[..., Any] | None = None  # what a -1 in its last operand stands for, after a dynamic input

    def __post_init__(self) -> None:
        if mistakes := list(self._mistakes()):
            raise TypeError(f"{self.name} is wrongly declared: {'; '.join(mistakes)}")

    def _mistakes(self) -> Iterator[str]:
        """A check that takes something unknown is left out, so a misspelt name would go unseen."""
        variables, arguments = self.rows[0].types, {**self.inputs, **self.outputs}
        before = {*self.inputs, *self.attributes, *variables, "level", "nesting_depth"}
        after = {*before, *self.outputs}
        valued = [name for name, argument in self.inputs.items() if argument.constant and argument.dims]
        supplied = {self.shape: before, self.function: after | {"variables"} if self.has(Trait.HAS_STATE) else after}
        for function in filter(None, (*self.functions, self.terms, self.open_sizes)):
            for name, annotation in parameters(function).items():
                if name not in supplied.get(function, after):
                    yield f"nothing supplies {name!r} to {function.__name__}"
                elif function is not self.function and annotation is Tensor and name not in valued:
                    yield f"{function.__name__} runs before {name!r} has values"
        names = [
            *((name, arguments) for name in self.rank_limited),
            *((name, {*variables, "outputs"}) for name in self.stated),
            *((x.type, {*variables, *TYPES}) for x in arguments.values() if isinstance(x.type, str)),
            *((x.unsigned_if, self.attributes) for x in arguments.values() if x.unsigned_if),
            *((x.binds, variables) for x in self.attributes.values() if x.binds),
            *((name, self.attributes) for row in self.rows for name in row.attributes),
        ]
        yield from (f"it has no {name!r}" for name, known in names if name not in known)

    def has(self, traits: Trait) -> bool:
        """Whether it has any of these."""
        return bool(self.traits.value & traits.value)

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

    @cached_property
    def output_dims(self) -> tuple[str, ...] | None:
        """None where they are numbered."""
        return next((argument.dims for argument in self.outputs.values()), None)

    @property
    def is_elementwise(self) -> bool:
        return is_elementwise(self.function)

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

    def enter(function: Callable[..., Any]) -> None:
        plain = inspect.unwrap(function)
        for value in map(plain.__globals__.get, global_names(plain.__code__)):
            if isinstance(value, Rule):
                found[value] = None
            elif isinstance(value, FunctionType) and value.__module__.startswith("tosa_spec.") and value not in found:
                found[value] = None
                enter(value)

    for function in functions:
        enter(function)
    return list(found)
