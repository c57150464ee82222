"""The range that the engine tracks for an integer holds every value, so no REQUIRE that can fail is dropped."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.comparison import SIZES, thresholds_at
from tests.engine.test_operators import examples
from tosa_spec import Rule, Violation
from tosa_spec.declaration.evaluation import ENGINE, PLAIN
from tosa_spec.numerics import INT4, INT8, INT16, INT32, INT48
from tosa_spec.pseudocode import (
    apply_max,
    apply_min,
    bit_length,
    by_channel,
    clip,
    elementwise,
    lookup,
    require_between,
    truncate,
    where,
)

RULE = Rule("REQUIRE", "bounds", "The value is within its bounds.")
STEPS = [
    "add", "subtract", "multiply", "divide", "negate", "abs", "sign", "left", "right", "power", "and", "or", "xor",
    "invert", "max", "min", "where", "clip", "truncate", "bit_length", "lookup", "require", "constant", "channel",
]  # fmt: skip
TYPES = (INT4, INT8, INT16, INT32, INT48)


def step(name, a, b, c, number, table, channels):
    match name:
        case "add":
            return a + b
        case "subtract":
            return a - b
        case "multiply":
            return a * b
        case "divide":
            return a // (abs(b) + 1) if number % 2 else a // ~abs(b)
        case "negate":
            return -a
        case "abs":
            return abs(a)
        case "sign":
            return np.sign(a)
        case "left":
            return a << (b & 15)
        case "right":
            return a >> (b & 15)
        case "power":
            return 2 ** (a & 31)
        case "and":
            return a & b
        case "or":
            return a | b
        case "xor":
            return a ^ b
        case "invert":
            return ~a
        case "max":
            return apply_max("PROPAGATE")(a, b)
        case "min":
            return apply_min("PROPAGATE")(a, b)
        case "where":
            return where(a < b, c, number if number % 2 else a)
        case "clip":
            return clip(a, number, number + abs(number) // 2 + 9)
        case "truncate":
            return truncate(a, TYPES[number % 5])
        case "bit_length":
            return bit_length(abs(a))
        case "lookup":
            return lookup(table, a & 3)
        case "require":  # which narrows the range, and here never fails
            return require_between(a - (a >> 3 << 3), 0, 7, RULE)
        case "constant":
            return a + number
    return a * channels


@elementwise
def program(x, y, table, channels, steps, low, high):
    values = [x, y]
    for name, *operands, number in steps:
        a, b, c = (values[~at % len(values)] for at in operands)
        result = step(name, a, b, c, number, table, by_channel(channels, x))
        values.append(a if isinstance(result, int) else result)  # the engine may have proved it constant
    return values[-1] if low is None else truncate(require_between(values[-1], low, high, RULE), INT48)


def evaluate(how, operands, *arguments):
    result = how.function(program)(*[how.tensor(*operand) for operand in operands], *arguments)
    return result if arguments[-1] is None else how.output(result, None, INT48, {}).data.tolist()


def outcome(*arguments):
    try:
        return evaluate(*arguments)
    except Violation as violation:
        return str(violation)


def telling(type):
    return np.array([type.minimum, type.minimum + 1, -5, -1, 0, 1, 3, 6, type.maximum - 1, type.maximum], type.dtype)


numbers = st.integers(-9, 9) | st.sampled_from(
    [sign * 2**bit + more for bit in (7, 15, 31) for sign in (1, -1) for more in (-1, 0)]
)


@examples(400)
@given(
    steps=st.lists(st.tuples(st.sampled_from(STEPS), *[st.integers(0, 3)] * 3, numbers), min_size=1, max_size=4),
    types=st.tuples(*[st.sampled_from(TYPES)] * 2),
    entries=st.lists(numbers, min_size=10, max_size=10),
    sizes=st.one_of(*SIZES.values()),
)
def test_a_bound_that_just_excludes_a_value_is_still_checked(steps, types, entries, sizes):
    operands = [
        (("D0", "D1"), telling(types[0])[:, None].repeat(10, 1), types[0]),
        (("D0", "D1"), telling(types[1])[None], types[1]),
        (("TABLE_SIZE",), np.array(entries[:4]), INT48),
        (("NC",), np.array(entries), INT48),
    ]
    values = evaluate(PLAIN, operands, steps, None, None).data
    low, high = values.min(), values.max()
    for bounds, fails in {(low, high): False, (low + 1, high + 1): True, (low - 1, high - 1): True}.items():
        expected = outcome(PLAIN, operands, steps, *bounds)
        with thresholds_at(sizes):
            assert outcome(ENGINE, operands, steps, *bounds) == expected
        assert isinstance(expected, str) == fails
