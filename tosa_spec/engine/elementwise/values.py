"""The operations on single values that Python's operators do not spell.

Each takes a number, an array of numbers, or the symbol that `elementwise` passes in, and means the same for all three.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from tosa_spec.engine.elementwise.ranges import dtype_holding
from tosa_spec.engine.elementwise.symbols import (
    Step,
    Symbol,
    cast,
    copy,
    in_common_dtype,
    is_bool,
    range_of,
    simplified,
)
from tosa_spec.numerics import Type
from tosa_spec.pseudocode.rules import Finding, Rule, report
from tosa_spec.pseudocode.tensors import Tensor, named

# An integer of unlimited width, a float64 or a bool; or an array of them; or a Symbol.
Value: TypeAlias = Any


def require(condition: Value, rule: Rule, /, **values: Value) -> None:
    """The result is unpredictable unless the condition holds for every element. `values` go into the message."""
    if isinstance(condition, Symbol):
        condition.steps.append(Step(partial(_holds, rule, tuple(values)), (condition, *values.values()), None))
    elif isinstance(condition, bool):
        if not condition:
            report(Finding(rule, values))
    elif not np.asarray(condition).all():
        finding, position = first_offence(rule, condition, values)
        dims = condition.dims if isinstance(condition, Tensor) else ()
        report(replace(finding, element=element(dims, position)))


def require_between(value: Value, low: Value, high: Value, rule: Rule) -> Value:
    """The integer `value`, which must lie from `low` to `high` inclusive."""
    if isinstance(value, Symbol):
        (lowest, sure_low), (sure_high, highest) = _range(low), _range(high)
        least, most = _range(value)
        if least < sure_low or most > sure_high:
            value.steps.append(Step(partial(_between, rule, sure_low, sure_high), (value, low, high), None))
        return value.within((min(max(least, lowest), highest), max(min(most, highest), lowest)))
    numbers = value.data if isinstance(value, Tensor) else value
    (least, most), sure_low, sure_high = _range(numbers), _range(low)[1], _range(high)[0]
    if least < sure_low or most > sure_high:
        inside = (low <= numbers) & (numbers <= high)
        inside = named(value.dims, np.asarray(inside)) if isinstance(value, Tensor) else inside
        require(inside, rule, value=numbers, minimum=low, maximum=high)
    return value


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    """One value where the condition holds, and the other where it does not."""
    if not isinstance(condition, Symbol):
        return (
            (if_true if condition else if_false) if np.ndim(condition) == 0 else np.where(condition, if_true, if_false)
        )
    choices = simplified(if_true), simplified(if_false)
    ranges = [range_of(choice) for choice in choices]
    if all(map(is_bool, choices)):
        return (condition & if_true) | (~condition & if_false)
    if None in ranges:
        dtype, choices = in_common_dtype(choices, ranges)
        return condition.then(_choose, (condition, *choices), dtype, None)
    # A branch that the processor cannot predict costs several times this arithmetic.
    difference = simplified(choices[0] - choices[1])
    return choices[1] if range_of(difference) == (0, 0) else condition * difference + choices[1]


def clip(value: Value, low: float, high: float) -> Value:
    """The nearest value from `low` to `high`. A NaN stays a NaN."""
    if not isinstance(value, Symbol):
        return np.clip(value, low, high)
    range = None
    if value.range is not None:
        range = (int(min(max(value.range[0], low), high)), int(min(max(value.range[1], low), high)))
        if range == value.range:
            return value
        low, high = range
    dtype, operands = in_common_dtype((value, low, high), [value.range, range])
    return value.then(np.ndarray.clip, operands, dtype, range)


def truncate(value: Value, type: Type) -> Value:
    """The low bits of an integer, read as a signed number of `type`."""
    if not isinstance(value, Symbol):
        return ((value - type.minimum) & type.maximum_unsigned) + type.minimum
    low, high = _range(value)
    if type.minimum <= low and high <= type.maximum:
        return value
    return value.then(copy, (value,), type.dtype, (type.minimum, type.maximum))


def bit_length(value: Value) -> Value:
    """The number of bits that a non-negative integer below 2**53 needs."""
    if not isinstance(value, Symbol):
        return np.frexp(value)[1].astype(np.int64)
    operand, range = cast(value, np.dtype(np.float64)), (0, _range(value)[1].bit_length())
    return value.then(lambda values, out: copy(np.frexp(values)[1], out), (operand,), np.dtype(np.int8), range)


def lookup(table: Any, index: Value) -> Value:
    """`table[index]`, for an index that is known to be inside the table."""
    if not isinstance(index, Symbol):
        return table[index]
    range = _range(table)
    entries = table.astype(dtype_holding(*range))
    return index.then(partial(entries.take, mode="clip"), (cast(index, np.dtype(np.intp)),), entries.dtype, range)


class Offence(Exception):
    """A REQUIRE failed at `position` within the block being computed."""

    def __init__(self, finding: Finding, position: tuple[int, ...]) -> None:
        self.finding = finding
        self.position = position


def first_offence(rule: Rule, holds: Any, values: Mapping[str, Any]) -> tuple[Finding, tuple[int, ...]]:
    holds = np.asarray(holds)
    position = tuple(map(int, np.unravel_index(holds.argmin(), holds.shape)))
    there = {name: np.broadcast_to(value, holds.shape).item(*position) for name, value in values.items()}
    return Finding(rule, there), position


def element(dims: Sequence[Hashable], position: Sequence[int]) -> dict[str, int]:
    return {str(dim): int(index) for dim, index in zip(dims, position, strict=False)}


def _holds(rule: Rule, names: tuple[str, ...], condition: Any, *values: Any) -> None:
    if not condition.all():
        raise Offence(*first_offence(rule, condition, dict(zip(names, values, strict=True))))


def _between(rule: Rule, sure_low: int, sure_high: int, value: Any, low: Any, high: Any) -> None:
    if np.minimum.reduce(value, None) < sure_low or np.maximum.reduce(value, None) > sure_high:
        _holds(rule, ("value", "minimum", "maximum"), (low <= value) & (value <= high), value, low, high)


def _choose(condition: Any, if_true: Any, if_false: Any, out: Any) -> None:
    out[...] = np.where(condition, if_true, if_false)


def _range(value: Value) -> tuple[int, int]:
    range = range_of(simplified(value) if isinstance(value, np.generic) else value)
    if range is None:
        raise TypeError("expected an integer")
    return range
