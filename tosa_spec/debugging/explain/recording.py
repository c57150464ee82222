"""Run an operator's own code on single numbers that note what is done to them, and by which words of the source."""

import ast
import inspect
import linecache
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tosa_spec import pseudocode
from tosa_spec.debugging.presentation import shown
from tosa_spec.engine.rebinding import rebound
from tosa_spec.pseudocode import Rule, Violation

_RECORDED = "<recorded>"  # a key in the globals of the functions whose source is quoted

_ONE_STEP = (pseudocode.bit_length, pseudocode.clip, pseudocode.truncate, pseudocode.where)
_SPELLINGS = {
    "add": "{} + {}", "subtract": "{} - {}", "multiply": "{} * {}", "divide": "{} / {}", "floor_divide": "{} // {}",
    "power": "{} ** {}", "left_shift": "{} << {}", "right_shift": "{} >> {}", "negative": "-{}", "invert": "~{}",
    "bitwise_and": "{} & {}", "bitwise_or": "{} | {}", "bitwise_xor": "{} ^ {}", "equal": "{} == {}",
    "not_equal": "{} != {}", "less": "{} < {}", "less_equal": "{} <= {}", "greater": "{} > {}",
    "greater_equal": "{} >= {}",
}  # fmt: skip


@dataclass(frozen=True)
class Step:
    """An expression, the same with numbers in it, and its value. A call has neither, and its own steps follow it."""

    code: str
    working: str = ""
    value: Any = None
    depth: int = 0


def bare(value: Any) -> Any:
    """A number as operators think of it: an integer of any width, a float64 or a bool."""
    if isinstance(value, Number):
        return value.value
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    return np.bool_(value) if isinstance(value, bool) else np.float64(value) if isinstance(value, float) else value


class Number(NDArrayOperatorsMixin):
    def __init__(self, recorder: "Recorder", value: Any) -> None:
        self.recorder, self.value = recorder, bare(value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *operands: Any, out: Any = None) -> "Number":
        numbers = [bare(operand) for operand in operands]
        unbounded = all(isinstance(x, int) for x in numbers) and any(loop[0] == "O" for loop in ufunc.types)
        result = ufunc(*(np.array(x, object) if unbounded else x for x in numbers))
        return self.recorder.note(spelled(ufunc.__name__, numbers), result)

    def __bool__(self) -> bool:
        return bool(self.value)


class Parameter(Number):
    """A table, or a value for each channel. An entry is read only when it is used: in arithmetic, the channel's."""

    def __init__(self, recorder: "Recorder", entry: Callable[[int], Any], channel: int) -> None:
        self.recorder, self.entry, self.channel = recorder, entry, channel

    @cached_property
    def value(self) -> Any:
        return bare(self.entry(self.channel))


def quoted(function: Any, swap: Callable[[Any], Any]) -> Callable[..., Any]:
    """The same code on other primitives, marked so that a step can quote it."""
    copy = rebound(inspect.unwrap(function), swap)
    copy.__globals__[_RECORDED] = True
    return copy


class Recorder:
    def __init__(self) -> None:
        self.steps: list[Any] = []
        self._depth = 0

    def run(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call a function that is written for one element."""
        return quoted(function, self._swap)(*arguments, **keywords)

    def note(self, working: str, value: Any, code: str | None = None) -> Number:
        self.steps.append(Step(code or source_text(), working, bare(value), self._depth))
        return Number(self, value)

    def call(self, results: list[tuple[str, Any]]) -> None:
        """Note a call that was not followed, with what it gave."""
        self.steps += [Step(source_text()), *(Step(name, "", value, 1) for name, value in results)]

    def require_between(self, value: Any, low: Any, high: Any, rule: Rule, code: str | None = None) -> Any:
        numbers = bare(value), bare(low), bare(high)
        working = "{1} <= {0} <= {2}".format(*numbers)
        self._require(working, partial(pseudocode.require_between, *numbers, rule), code)
        return value

    def _require(self, working: str, check: Callable[[], Any], code: str | None = None) -> None:
        try:
            check()
        except Violation:
            self.note(working, "FAILS", code)
            raise
        self.note(working, "holds", code)

    def _swap(self, function: Any) -> Any:
        if function is pseudocode.require_between:
            return self.require_between
        if function is pseudocode.require:
            return self._condition
        if function is pseudocode.lookup:
            return lambda table, index: self.note(f"table[{bare(index)}]", table.entry(bare(index)))
        if function is pseudocode.by_channel:
            return lambda parameter, input: parameter
        return partial(self._primitive if function in _ONE_STEP else self._enter, function)

    def _condition(self, condition: Any, rule: Rule, /, **named: Any) -> None:
        numbers: Mapping[str, Any] = {name: bare(value) for name, value in named.items()}
        self._require(shown(bare(condition)), partial(pseudocode.require, bare(condition), rule, **numbers))

    def _primitive(self, function: Callable[..., Any], *arguments: Any) -> Number:
        numbers = [bare(argument) for argument in arguments]
        return self.note(spelled(function.__name__, numbers), function(*numbers))

    def _enter(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        start, call = len(self.steps), Step(source_text(), depth=self._depth)
        self._depth += 1
        try:
            return self.run(function, *arguments, **keywords)
        finally:
            self._depth -= 1
            if len(self.steps) == start + 1:  # a helper of one step reads best where it is called
                self.steps[start] = replace(self.steps[start], code=call.code, depth=call.depth)
            elif len(self.steps) > start:
                self.steps.insert(start, call)


def spelled(function: str, numbers: list[Any]) -> str:
    """A call with its numbers, or the same with Python's operator if it has one."""
    texts = [shown(number) for number in numbers]
    if function not in _SPELLINGS:
        return f"{function}({', '.join(texts)})"
    return _SPELLINGS[function].format(*(f"({text})" if text.startswith("-") else text for text in texts))


def source_text() -> str:
    """The expression that the nearest quoted function is evaluating."""
    frame = inspect.currentframe()
    while frame and _RECORDED not in frame.f_globals:
        frame = frame.f_back
    if frame is None:
        return ""
    position = list(frame.f_code.co_positions())[frame.f_lasti // 2]
    return _expressions(frame.f_code.co_filename).get(position, "")


@cache
def _expressions(file: str) -> dict[tuple[int | None, ...], str]:
    """The text of each expression in a file, by position. One that is assigned to a name begins with the name."""
    lines = linecache.getlines(file)
    texts: dict[tuple[int | None, ...], str] = {}

    def add(node: ast.expr, prefix: str = "") -> None:
        text = lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()
        position = node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
        texts.setdefault(position, prefix + (text if node.lineno == node.end_lineno else ast.unparse(node)))

    def assign(target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for pair in zip(target.elts, value.elts, strict=False):
                assign(*pair)
        else:
            add(value, f"{ast.unparse(target).strip('()')} = ")

    for node in ast.walk(ast.parse("".join(lines))):
        if isinstance(node, ast.Assign):
            assign(node.targets[0], node.value)
        elif isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Call):
            add(node)
    return texts
