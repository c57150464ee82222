"""The requirements of CAST and of RESCALE's INEXACT_ROUND."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tosa_spec.accuracy.intervals import FLUSHABLE, Allowed, Floats, epsilon, rounding_error, ulp, within
from tosa_spec.accuracy.noise import Noise
from tosa_spec.accuracy.requirements import Requirement, Terms
from tosa_spec.declaration import CheckedCall
from tosa_spec.numerics import FP32, Array, Type


def float_to_float(ref: Floats, type: Type) -> Allowed:
    """The sign is kept, and the magnitude is rounded to nearest or toward zero."""
    magnitude, unit = abs(ref), ulp(ref, type)
    least, most = np.maximum(magnitude - unit, 0), magnitude + unit / 2
    # Overflow is judged after rounding: to nearest it starts half a step past the largest value, toward zero a step.
    step = ulp(type.normal_max, type)
    least = np.where(magnitude >= type.normal_max + step, np.inf, least)
    most = np.where(magnitude >= type.normal_max + step / 2, np.inf, most)
    return Allowed(
        ref,
        low=np.where(ref < 0, -most, least),
        high=np.where(ref < 0, -least, most),
        nan=np.isnan(ref) | (np.isinf(most) & (not type.has_infinity)),
        zero=(magnitude < type.normal_min) & (type in FLUSHABLE),
        signed=True,
    )


class Cast(Requirement):
    def describe(self, *rows: Mapping[str, Type]) -> str:
        sentences = {
            True: "A float is rounded to nearest or toward zero, keeps its sign, and does not saturate.",
            False: "An integer becomes a float with an error of at most 0.5 ulp.",
        }
        return " ".join(dict.fromkeys(sentences[types["in_t"].is_float] for types in rows))

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        return Cast.allowed, float_to_float

    def terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        return [terms | {"in_t": call.types["in_t"]} for terms in super().terms(call, inputs)]

    def allowed(self, ref: Floats, in_t: Type, type: Type) -> Allowed:
        return float_to_float(ref, type) if in_t.is_float else within(ref, 0.5 * ulp(ref, type), type)

    def noise(self, ref: Floats, type: Type) -> Noise:
        """Rounding toward zero loses half an ulp on average."""
        error = rounding_error(ref, type)
        return Noise(error / 2, drift=error * 0.75)


class InexactRound(Requirement):
    def applies(self, types: Mapping[str, Type], attributes: Mapping[str, Any]) -> bool:
        return attributes.get("rounding_mode") not in ("SINGLE_ROUND", "DOUBLE_ROUND")

    def describe(self, *rows: Mapping[str, Type]) -> str:
        return (
            r"The result is exact, except that with INEXACT_ROUND the error before saturation is at most"
            r" $0.5 + (3|r| + |r + z|)\,2^{-24}$, where $r$ is the scaled input and $z$ the output's zero point."
        )

    def terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        call.reference(inputs)  # for its REQUIREs
        x, multiplier, shift, input_zp, output_zp = inputs
        if call.known["input_unsigned"]:
            x, input_zp = _unsigned(x), _unsigned(input_zp)
        type = call.types["out_t"]
        limits = (0, type.maximum_unsigned) if call.known["output_unsigned"] else (type.minimum, type.maximum)
        scale = np.ldexp(multiplier.astype(np.float64), -shift.astype(np.int32)).squeeze()
        zero_points = {"input_zp": input_zp.item(), "output_zp": self.read(call, output_zp).item()}
        return [{"x": x, "scale": scale, "limits": limits, "type": type, **zero_points}]

    def allowed(self, x: Floats, scale: Floats, input_zp: int, output_zp: int, limits: tuple[int, int]) -> Allowed:
        """Enough to compute it in fp32: three roundings in the product, one in the sum, and one to an integer."""
        scaled = (x - input_zp) * scale
        ref = scaled + output_zp
        error = 0.5 + (3 * abs(scaled) + abs(ref)) * epsilon(FP32) / 2
        return Allowed(*(np.clip(value, *limits) for value in (ref, np.ceil(ref - error), np.floor(ref + error))))

    def read(self, call: CheckedCall, output: Array) -> Array:
        return _unsigned(output) if call.known["output_unsigned"] else output


def _unsigned(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


CAST_ROUNDING = Cast()
INEXACT_ROUND = InexactRound()
