"""The requirements that bound each element's error by a formula.

`ref` is the operator's result in float64, `x` and `y` are its inputs, and `type` is that of its output.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import pi, sqrt
from typing import Any

import numpy as np

from tosa_spec.accuracy.intervals import Allowed, Floats, epsilon, fixed, rounding_error, ulp, within
from tosa_spec.accuracy.noise import Noise, typical
from tosa_spec.accuracy.requirements import Requirement, Terms, by_type, with_table
from tosa_spec.declaration import CheckedCall
from tosa_spec.declaration.declaration import parameters
from tosa_spec.numerics import FP32, Array, Type, widen

TABLE_TEXT = " The results for zeros and infinities are exact, signs included."


@dataclass(frozen=True)
class Ulps(Requirement):
    """Within so many units in the last place. With `table`, zeros and infinities give fixed results."""

    count: float
    table: bool = False

    @property
    def exact(self) -> bool:
        return not self.count

    def describe(self, *rows: Mapping[str, Type]) -> str:
        if self.exact:
            return "The result is exact, even in the sign of a zero."
        return f"The error is at most {self.count:g} ulp." + TABLE_TEXT * self.table

    def allowed(self, ref: Floats, x: Floats, type: Type) -> Allowed:
        allowed = within(ref, self.count * ulp(ref, type), type)
        return with_table(x, allowed) if self.table else allowed

    def noise(self, ref: Floats, type: Type) -> Noise:
        if self.count <= 0.5:
            return Noise(rounding_error(ref, type))
        return approximation(relative(ref, self.count, type))


@dataclass(frozen=True)
class ErrorBound(Requirement):
    """Within the error that a function gives. `formula` says the same in TeX."""

    error: Callable[..., Floats]
    formula: str
    table: bool = False
    note: str = ""

    def describe(self, *rows: Mapping[str, Type]) -> str:
        meanings = {
            "|r|": "$r$ is the float64 result",
            r"\epsilon": r"$\epsilon$ is " + by_type(rows, lambda type: f"$2^{{-{type.normal_frac}}}$"),
            "(b ": f"$b$ is {by_type(rows, base_error)}",
        }
        where = [meaning for symbol, meaning in meanings.items() if symbol in self.formula]
        clauses = "; ".join(filter(None, [self.note, *where]))
        return f"The error is at most ${self.formula}$, where {clauses}." + TABLE_TEXT * self.table

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        return (self.error,)

    @property
    def wanted(self) -> Sequence[str]:
        return list({"ref", "type", *parameters(self.error), *["x"] * self.table})

    def allowed(self, **terms: Any) -> Allowed:
        allowed = within(terms["ref"], self._error(terms), terms["type"])
        return with_table(terms["x"], allowed) if self.table else allowed

    def noise_terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        return [{name: terms[name] for name in self.wanted} for terms in self.terms(call, inputs)]

    def noise(self, **terms: Any) -> Noise:
        return approximation(self._error(terms))

    def _error(self, terms: Terms) -> Floats:
        return self.error(**{name: terms[name] for name in parameters(self.error)})


def approximation(bound: Floats) -> Noise:
    """A function's approximation may use all of its bound, on one side or on either."""
    return Noise(bound / 2, drift=bound)


def relative(magnitude: Floats, factor: Floats, type: Type, at_least: Floats = 0) -> Floats:
    """So many epsilons of a magnitude, which counts as normal, and at least so many epsilons of 1."""
    return epsilon(type) * np.maximum(factor * np.maximum(abs(magnitude), type.normal_min), at_least)


def base_error(type: Type) -> int:
    """The error of an exponential near 0, in epsilons."""
    return 3 if type is FP32 else 1


def exp_error(ref: Floats, x: Floats, type: Type) -> Floats:
    return relative(ref, base_error(type) + 2 * abs(x), type)


def log_error(ref: Floats, type: Type) -> Floats:
    return relative(ref, 5, type, at_least=0.5)


def sigmoid_error(ref: Floats, x: Floats, type: Type) -> Floats:
    return relative(ref, 2 * (1 + abs(x)), type)


def tanh_error(ref: Floats, x: Floats, type: Type) -> Floats:
    """Enough to compute it from exp(x) and exp(-x), whose difference cancels near 0."""
    return relative(ref, 4 * (base_error(type) + 2 * abs(x)), type, at_least=0.5)


def cos_error(x: Floats, type: Type) -> Floats:
    return sqrt(epsilon(type)) * (1 + abs(x))


def sin_error(x: Floats, type: Type) -> Floats:
    return np.maximum(sqrt(epsilon(type)) * 2 * abs(x), pi * type.normal_min)


def pow_error(ref: Floats, x: Floats, y: Floats, type: Type) -> Floats:
    """Enough to compute it as exp(y * log(x))."""
    exponent = y * np.log(x)
    exponent_error = relative(exponent, 5.5, type, at_least=0.55 * abs(y))
    return ref * np.expm1(exponent_error) + exp_error(ref, exponent + exponent_error, type)


def product_error(ref: Floats, n: int, type: Type) -> Floats:
    """Half an ulp for each of n factors, compounded."""
    return np.maximum(abs(ref), type.normal_min) * (np.power(1 + epsilon(type) / 2, n) - 1)


def resize_error(largest: float, type: Type) -> Floats:
    """The same for every element: a share of the input's largest magnitude."""
    return np.maximum(relative(largest, 20, type), 0.006 * largest)


def largest_magnitude(values: Array) -> float:
    """NaN if any value is."""
    wide = widen(values)
    return float(np.maximum(wide.max(), -wide.min()))


class PowBound(ErrorBound):
    def terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        # Flushing a subnormal can make 0 ** 0 of a valid pair, and the operator would stop there.
        x, y = inputs
        undefined = (widen(x) == 0) & (widen(y) <= 0)
        (terms,) = super().terms(call, [np.where(undefined, 1, widen(x)) if undefined.any() else x, y])
        return [terms | {"x": x}]

    def allowed(self, **terms: Any) -> Allowed:
        x, y = terms["x"], terms["y"]
        # The formula has no finite value for a base of 0, so it allows anything unless the result is fixed.
        return fixed(np.where(x == 0, y > 0, y == 0), super().allowed(**terms), signed=False)


class TanhBound(ErrorBound):
    def noise(self, **terms: Any) -> Noise:
        """The bound goes on growing where the result is 1 in every type. GELU's cube would make that excuse much."""
        return super().noise(**terms | {"x": np.minimum(abs(terms["x"]), 16)})


class ProductBound(ErrorBound):
    worst_case = True

    def terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        return [terms | {"n": inputs[0].shape[call.attributes["axis"]]} for terms in super().terms(call, inputs)]

    def noise(self, **terms: Any) -> Noise:
        return Noise(relative(terms["ref"], sqrt(terms["n"]) / 3, terms["type"]))


class ResizeBound(ErrorBound):
    worst_case = True

    def terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        return [terms | {"largest": largest_magnitude(inputs[0])} for terms in super().terms(call, inputs)]

    def noise_terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        """A sample's place is rounded too, which costs more the further it is from the origin."""
        (terms,) = Requirement.noise_terms(self, call, inputs)
        magnitude = call.reference([abs(widen(inputs[0])), *inputs[1:]])[0].data
        least = 2 * epsilon(terms["type"])
        share = np.clip(max(inputs[0].shape[1:3]) * epsilon(terms["type"]) / 2, least, max(least, 0.003))
        return [terms | {"magnitude": np.maximum(magnitude, typical(magnitude)), "share": float(share)}]

    def noise(self, **terms: Any) -> Noise:
        return Noise(terms["share"] * np.maximum(terms["magnitude"], terms["type"].normal_min))


EXP_BOUND = ErrorBound(exp_error, r"(b + 2|x|)\,|r|\,\epsilon", table=True)
LOG_BOUND = ErrorBound(log_error, r"\max(5|r|, 0.5)\,\epsilon", table=True)
SIGMOID_BOUND = ErrorBound(sigmoid_error, r"2(1 + |x|)\,|r|\,\epsilon", table=True)
TANH_BOUND = TanhBound(tanh_error, r"\max(4(b + 2|x|)\,|r|, 0.5)\,\epsilon", table=True)
COS_BOUND = ErrorBound(cos_error, r"(1 + |x|)\sqrt{\epsilon}", table=True)
SIN_BOUND = ErrorBound(sin_error, r"2|x|\sqrt{\epsilon}", table=True)
POW_BOUND = PowBound(
    pow_error,
    r"|r|\,(e^d - 1 + (b + 2|y \ln x + d|)\,\epsilon)",
    note=r"$d = \max(5.5|y \ln x|, 0.55|y|)\,\epsilon$",
)
PRODUCT_BOUND = ProductBound(product_error, r"((1 + \epsilon/2)^n - 1)\,|r|", note="$n$ is the number of factors")
RESIZE_BOUND = ResizeBound(
    resize_error, r"\max(20\,\epsilon, 0.006)\,m", note="$m$ is the largest magnitude in the input"
)
