"""The real source of operators and primitives."""

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator
from textwrap import dedent
from types import FunctionType
from typing import Any

from tosa_spec import pseudocode
from tosa_spec.declaration import Operator
from tosa_spec.declaration.declaration import reached
from tosa_spec.display.markup import Markdown, paragraphs
from tosa_spec.engine.rebinding import is_elementwise

SHORT_CHECKS = 16  # lines; longer checks start folded
CHECK_WORDS = ("error_if", "level_check", "stop_on_error")  # on nearly every page, and so not explained on each

PRIMITIVES: dict[str, Any] = {
    name: value
    for name in pseudocode.__all__
    if isinstance(value := getattr(pseudocode, name), FunctionType) or value is pseudocode.Slide
}


def source(*subjects: Any) -> Markdown:
    """The source of functions or classes. An operator comes with its helpers, its checks and its primitives."""
    plain = [subject for subject in subjects if not isinstance(subject, Operator)]
    operators = [_operator_source(subject) for subject in subjects if isinstance(subject, Operator)]
    return paragraphs(*operators, _fenced(plain))


def source_text(subject: Any) -> str:
    """As it stands in its file, less an operator's declaration, which the tables show."""
    text = dedent(inspect.getsource(subject))
    definition = ast.parse(text).body[0]
    assert isinstance(definition, ast.FunctionDef | ast.ClassDef)
    kept = [decorator for decorator in definition.decorator_list if not isinstance(decorator, ast.Call)]
    first = min(node.lineno for node in (definition, *kept))
    return "\n".join(line.removesuffix("  # fmt: skip") for line in text.splitlines()[first - 1 :])


def summary(subject: Any) -> str:
    return " ".join((inspect.getdoc(subject) or "").split("\n\n")[0].split())


def with_helpers(*functions: Callable[..., Any]) -> list[Any]:
    """Each function, followed by what it reaches within tosa_spec.ops."""
    found = [each for function in functions for each in (function, *reached(function))]
    helpers = [each for each in found if callable(each) and each.__module__.startswith("tosa_spec.ops.")]
    classes = [value for each in helpers for value in _named_by(each) if _is_helper_class(value)]
    return list(dict.fromkeys(helpers + classes))


def _is_helper_class(value: Any) -> bool:
    return isinstance(value, type) and value.__module__.startswith("tosa_spec.ops.")


def names_in(subject: Any) -> Iterator[str]:
    """The global names that a function's source mentions."""
    if isinstance(function := inspect.unwrap(subject), FunctionType):
        names = [node for node in ast.walk(ast.parse(source_text(subject))) if isinstance(node, ast.Name)]
        local = {node.id for node in names if isinstance(node.ctx, ast.Store)} | set(function.__code__.co_varnames)
        in_order = sorted(names, key=lambda node: (node.lineno, node.col_offset))
        yield from (node.id for node in in_order if node.id in function.__globals__.keys() - local)


def _named_by(function: Any) -> list[Any]:
    return [inspect.unwrap(function).__globals__[name] for name in names_in(function)]


def primitives_called(functions: Iterable[Any]) -> list[str]:
    named = [value for function in functions for value in _named_by(function) if isinstance(value, FunctionType)]
    return list(dict.fromkeys(value.__name__ for value in named if PRIMITIVES.get(value.__name__) is value))


def primitives_reached(operator: Operator) -> list[str]:
    """All on which an operator's result rests, with those that are applied to it and not called by it."""
    functions = [operator.function, *reached(operator.function)]
    if any(is_elementwise(each) for each in functions):
        functions += [pseudocode.elementwise, *reached(pseudocode.elementwise)]
    if pseudocode.slides in functions:
        functions.append(pseudocode.Slide)
    if operator.accuracy and any(type.is_float for row in operator.rows for type in row.types.values()):
        functions += [pseudocode.stored, pseudocode.round_to_float]
    return [name for name, primitive in PRIMITIVES.items() if primitive in functions]


def _fenced(subjects: Iterable[Any]) -> str:
    text = "\n\n\n".join(map(source_text, subjects))
    return text and f"```python\n{text}\n```"


def _operator_source(operator: Operator) -> Markdown:
    arithmetic = with_helpers(operator.function)
    checks = [each for each in with_helpers(*operator.functions[:-1]) if each not in arithmetic]
    called = [name for name in primitives_called(arithmetic) if name not in CHECK_WORDS]
    glossary = "\n".join(f"- `{name}()`: {summary(PRIMITIVES[name])}".rstrip(": ") for name in called)
    deeper = ", ".join(f"`{name}()`" for name in primitives_reached(operator) if name not in (*called, *CHECK_WORDS))
    listing = _fenced(checks)
    opening = "<details open>" if listing.count("\n") <= SHORT_CHECKS else "<details>"
    title = "<summary>The output's shape and the checks, which run first and need no data</summary>"
    folded = listing and paragraphs(opening + title, listing, "</details>")
    return paragraphs(_fenced(arithmetic), glossary, deeper and f"Beneath these are {deeper}.", folded)
