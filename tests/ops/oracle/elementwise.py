"""Operators whose output element depends only on the input elements at the same position."""

import math
import operator
from fractions import Fraction
from types import SimpleNamespace

import numpy as np

from tests.ops.oracle.cases import Case, Near, Unpredictable, any_zero, checked, larger, oracle, smaller
from tests.ops.oracle.formats import BITS, FLOATS, clamped, limits, numbers, wrapped


def pointwise(function, tensors, type, others=(), **keywords):
    shape = tuple(max(sizes) for sizes in zip(*(tensor.shape for tensor in tensors), strict=True))
    operands = [numbers(tensor) for tensor in tensors]

    def element(*position):
        return function(*(x[tuple(at % size for at, size in zip(position, x.shape, strict=True))] for x in operands))

    return Case([*tensors, *others], type, shape, element, keywords)


def stretchable(draw, count):
    shape = draw.shape()
    return [tuple(1 if draw.random() < 0.25 else size for size in shape) for _ in range(count)]


def half_up(value, shift):
    return math.floor(Fraction(value, 2**shift) + Fraction(1, 2))


def libm(function, *arguments):
    try:
        value = function(*arguments)
    except OverflowError:
        return math.inf
    except ValueError:
        return math.nan
    return Near(value, abs(value)) if value else value


def whole(function):
    return lambda x, t: math.copysign(function(x), x) if math.isfinite(x) else x


def reciprocal(x):
    return math.copysign(math.inf, x) if x == 0 else 1 / x


def sigmoid(x):
    return math.exp(x) / (1 + math.exp(x)) if x < 0 else 1 / (1 + math.exp(-x))


UNARY = {
    "ABS": lambda x, t: checked(abs(x), t),
    "BITWISE_NOT": lambda x, t: -1 - x,
    "CEIL": whole(math.ceil),
    "CLZ": lambda x, t: (f"{x % 2**32:032b}" + "1").index("1"),
    "COS": lambda x, t: libm(math.cos, x),
    "ERF": lambda x, t: libm(math.erf, x),
    "EXP": lambda x, t: libm(math.exp, x),
    "FLOOR": whole(math.floor),
    "LOG": lambda x, t: -math.inf if x == 0 else libm(math.log, x),
    "LOGICAL_NOT": lambda x, t: not x,
    "RECIPROCAL": lambda x, t: reciprocal(x),
    "RSQRT": lambda x, t: libm(lambda x: reciprocal(math.sqrt(x)), x),
    "SIGMOID": lambda x, t: libm(sigmoid, x),
    "SIN": lambda x, t: libm(math.sin, x),
    "TANH": lambda x, t: libm(math.tanh, x),
}


@oracle(*UNARY)
def unary(name, draw, t):
    return pointwise(lambda x: UNARY[name](x, t.in_out_t), [draw.tensor(t.in_out_t, draw.shape())], t.in_out_t)


def intdiv(a, b):
    if b == 0:
        raise Unpredictable("division-by-zero")
    return math.trunc(Fraction(a, b))


BINARY = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "INTDIV": intdiv,
    "BITWISE_AND": operator.and_,
    "BITWISE_OR": operator.or_,
    "BITWISE_XOR": operator.xor,
}
PREDICATES = {
    "LOGICAL_AND": lambda a, b: a and b,
    "LOGICAL_OR": lambda a, b: a or b,
    "LOGICAL_XOR": operator.ne,
    "EQUAL": operator.eq,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
}


def pair(draw, type):
    return [draw.tensor(type, shape) for shape in stretchable(draw, 2)]


@oracle(*BINARY)
def binary(name, draw, t):
    return pointwise(lambda a, b: checked(BINARY[name](a, b), t.in_out_t), pair(draw, t.in_out_t), t.in_out_t)


@oracle(*PREDICATES)
def predicate(name, draw, t):
    a, b = pair(draw, getattr(t, "in_t", "bool"))
    b.flat[0] = a.flat[0]
    return pointwise(PREDICATES[name], [a, b], "bool")


@oracle("MAXIMUM", "MINIMUM")
def extreme(name, draw, t):
    choose, nan_mode = larger if name == "MAXIMUM" else smaller, draw.nan_mode()
    return pointwise(
        lambda a, b: any_zero(choose(a, b, nan_mode)), pair(draw, t.in_out_t), t.in_out_t, nan_mode=nan_mode
    )


@oracle("POW")
def power(name, draw, t):
    def element(base, exponent):
        if not math.isfinite(base) or not math.isfinite(exponent):
            raise Unpredictable("not-finite")
        if base < 0:
            raise Unpredictable("negative-base")
        if base == 0 and exponent <= 0:
            raise Unpredictable("zero-base")
        return Near(0.0) if base == 0 else libm(math.pow, base, exponent)

    base, exponent = pair(draw, t.in_out_t)
    if not draw.wild or draw.flag():
        np.abs(base, out=base)
    return pointwise(element, [base, exponent], t.in_out_t)


@oracle("ARITHMETIC_RIGHT_SHIFT", "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT")
def shift(name, draw, t):
    type, width = t.in_out_t, BITS[t.in_out_t]
    keywords = {"round": draw.flag()} if name == "ARITHMETIC_RIGHT_SHIFT" else {}

    def element(value, amount):
        if amount not in range(width):
            raise Unpredictable("shift-range")
        if name == "LOGICAL_LEFT_SHIFT":
            return wrapped(value * 2**amount, type)
        if name == "LOGICAL_RIGHT_SHIFT":
            return wrapped(value % 2**width // 2**amount, type)
        return half_up(value, amount) if keywords["round"] else value // 2**amount

    values, amounts = stretchable(draw, 2)
    return pointwise(element, [draw.tensor(type, values), draw.between(0, width - 1, type, amounts)], type, **keywords)


@oracle("MUL")
def mul(name, draw, t):
    shift = draw.choice([0, 1, 31, 62, 63, draw.randint(1, 63)]) if t.in_t == "int32" else 0

    def element(a, b):
        if t.in_t in FLOATS:
            return a * b
        return checked(half_up(a * b, shift), "int32") if shift else wrapped(a * b, "int32")

    return pointwise(element, pair(draw, t.in_t), t.out_t, [shift])


@oracle("SELECT")
def select(name, draw, t):
    tensors = list(map(draw.tensor, ["bool", t.in_out_t, t.in_out_t], stretchable(draw, 3)))
    return pointwise(lambda condition, a, b: a if condition else b, tensors, t.in_out_t)


@oracle("NEGATE")
def negate(name, draw, t):
    type = t.in_out_t
    zero = SimpleNamespace(input=draw.zero_point(type), output=draw.zero_point(type))

    def element(x):
        return -x if type in FLOATS else clamped(checked(zero.input - x, "int32") + zero.output, *limits(type))

    return pointwise(element, [draw.tensor(type, draw.shape())], type, [zero.input, zero.output])


@oracle("CLAMP")
def clamp(name, draw, t):
    bounds = [0 if bound != bound else bound for bound in numbers(draw.tensor(t.in_out_t, (2,)))]
    (low, high), nan_mode = sorted(bounds), draw.nan_mode()

    def element(x):
        return any_zero(clamped(x, low, high) if x == x else low if nan_mode == "IGNORE" else x)

    input = draw.tensor(t.in_out_t, draw.shape())
    return pointwise(element, [input], t.in_out_t, min_val=low, max_val=high, nan_mode=nan_mode)


@oracle("CAST")
def cast(name, draw, t):
    def element(x):
        if t.out_t == "bool":
            return x != 0
        if t.out_t in FLOATS:
            return float(x)
        if t.in_t not in FLOATS:
            return wrapped(int(x), t.out_t)
        if math.isnan(x):
            raise Unpredictable("nan-to-integer")
        return round(clamped(x, *limits(t.out_t)))

    return pointwise(element, [draw.tensor(t.in_t, draw.shape())], t.out_t, out_t=t.out_t)
