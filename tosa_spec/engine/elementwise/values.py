"""The primitives on single values, for a symbol. Given plain numbers, most leave the work to their definitions."""

from functools import partial
from typing import Any

import numpy as np

from tosa_spec import pseudocode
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
from tosa_spec.engine.findings import require_within
from tosa_spec.engine.integers import Range, dtype_holding
from tosa_spec.engine.tensors import Tensor
from tosa_spec.numerics import Type
from tosa_spec.pseudocode import Rule, Value
from tosa_spec.pseudocode.tensors import named


def require(condition: Value, rule: Rule, /, **values: Value) -> None:
    if isinstance(condition, Symbol):
        condition.steps.append(Step(partial(_holds, rule, tuple(values)), (condition, *values.values()), None))
    elif not (condition.data.all() if isinstance(condition, Tensor) else condition is True):
        pseudocode.require(_defined(condition), rule, **{name: _defined(value) for name, value in values.items()})


def require_between(value: Value, low: Value, high: Value, rule: Rule) -> Value:
    (lowest, sure_low), (sure_high, highest) = _range(low), _range(high)
    least, most = _range(value.data if isinstance(value, Tensor) else value)
    in_doubt = least < sure_low or most > sure_high
    if not isinstance(value, Symbol):
        if in_doubt:
            require_within(_defined(value), low, high, rule)
        return value
    if in_doubt:
        value.steps.append(Step(partial(_between, rule, sure_low, sure_high), (value, low, high), None))
    return value.within((min(max(least, lowest), highest), max(min(most, highest), lowest)))


def apply_max(nan_mode: str) -> np.ufunc:
    return np.maximum if nan_mode == "PROPAGATE" else np.fmax


def apply_min(nan_mode: str) -> np.ufunc:
    return np.minimum if nan_mode == "PROPAGATE" else np.fmin


def by_channel(values: Value, input: Value) -> Value:
    """A program lines a parameter up with the last dimension."""
    return values


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    if not isinstance(condition, Symbol):
        return if_true if condition else if_false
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
    if not isinstance(value, Symbol):
        return pseudocode.clip(value, low, high)
    range = None
    if value.range is not None:
        range = (int(min(max(value.range[0], low), high)), int(min(max(value.range[1], low), high)))
        if range == value.range:
            return value
        low, high = range
    dtype, operands = in_common_dtype((value, low, high), [value.range, range])
    return value.then(np.ndarray.clip, operands, dtype, range)


def truncate(value: Value, type: Type) -> Value:
    if not isinstance(value, Symbol):
        return pseudocode.truncate(value, type)
    low, high = _range(value)
    if type.minimum <= low and high <= type.maximum:
        return value
    if value.dtype == object or type.bits < 8 * type.dtype.itemsize:  # a machine's cast would not keep just those bits
        return ((value - type.minimum) & type.maximum_unsigned) + type.minimum
    return value.then(copy, (value,), type.dtype, (type.minimum, type.maximum))


def bit_length(value: Value) -> Value:
    if not isinstance(value, Symbol):
        return pseudocode.bit_length(value)
    most = _range(value)[1].bit_length()

    def count(values: Any, out: Any) -> None:
        out[...] = np.frexp(values.astype(np.float64))[1] if most <= 53 else pseudocode.bit_length(values)

    return value.then(count, (value,), dtype_holding(0, most), (0, most))


def lookup(table: Any, index: Value) -> Value:
    if not isinstance(index, Symbol):
        return pseudocode.lookup(table, index)
    range = _range(table)
    entries = table.astype(dtype_holding(*range))
    return index.then(partial(entries.take, mode="clip"), (cast(index, np.dtype(np.intp)),), entries.dtype, range)


def _defined(value: Value) -> Value:
    return named(value.dims, value.data) if isinstance(value, Tensor) else value


def _holds(rule: Rule, names: tuple[str, ...], condition: Any, *values: Any) -> None:
    pseudocode.require(condition, rule, **dict(zip(names, values, strict=True)))


def _between(rule: Rule, sure_low: int, sure_high: int, value: Any, low: Any, high: Any) -> None:
    if np.minimum.reduce(value, None) < sure_low or np.maximum.reduce(value, None) > sure_high:
        require_within(value, low, high, rule)


def _choose(condition: Any, if_true: Any, if_false: Any, out: Any) -> None:
    out[...] = np.where(condition, if_true, if_false)


def _range(value: Value) -> Range:
    range = range_of(simplified(value) if isinstance(value, np.generic) else value)
    if range is None:
        raise TypeError("expected an integer")
    return range
