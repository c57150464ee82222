"""The requirement on dot products. The error that is allowed grows with the magnitudes of the terms, not of the sum."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, sqrt
from typing import Any

import numpy as np

from tosa_spec.accuracy.data_sets import kernel_size, which_data_set
from tosa_spec.accuracy.intervals import Allowed, Floats, epsilon, ulp
from tosa_spec.accuracy.noise import Noise
from tosa_spec.accuracy.requirements import Requirement, Terms, output_layout, output_type
from tosa_spec.accuracy.sum_noise import sum_noise, sum_terms
from tosa_spec.declaration import CheckedCall
from tosa_spec.numerics import Array, Type, widen


def error_unit(bound: Floats, ksb: int, type: Type) -> Floats:
    """Half an ulp of `bound`, the sum of the terms' magnitudes. Infinite if that sum could overflow."""
    overflow = type.normal_max + ulp(type.normal_max, type) / 2
    fits = bound * (1 + ksb * epsilon(type)) < overflow
    return np.where(fits, np.maximum(bound * epsilon(type) / 2, type.normal_min), np.inf)


def dot_product_interval(ref: Floats, bound: Floats, ksb: int, type: Type) -> Allowed:
    """Two units for each of `ksb` roundings, which is enough for any order and any rounding mode."""
    error = np.where(bound == 0, 0, 2 * ksb * error_unit(bound, ksb, type))
    unlimited = np.isinf(error) & ~np.isnan(ref)
    low, high = np.where(unlimited, -np.inf, ref - error), np.where(unlimited, np.inf, ref + error)
    return Allowed(ref, low, high, nan=np.isnan(ref) | unlimited)


def variance_limit(ksb: int) -> float:
    return 4 * 0.4 * ksb


def bias_limit(ksb: int, count: int) -> float:
    return sqrt(10 * variance_limit(ksb) * count)


class DotProduct(Requirement):
    worst_case = True

    def describe(self, *rows: Mapping[str, Type]) -> str:
        return (
            "Each result meets the dot-product bound: about one ulp of the sum of the terms' magnitudes for each term."
            " On the data sets of Appendix A, the variance and the bias of the errors are limited too."
        )

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        return dot_product_interval, error_unit, DotProduct.ksb, type(self).bounds

    def ksb(self, call: CheckedCall, inputs: Sequence[Array]) -> int:
        """The roundings allowed for: fewer if the accumulator is wider than the output, one more for a bias."""
        out_t = output_type(call.types)
        extra_bits = call.types.get("acc_t", out_t).normal_frac - out_t.normal_frac
        has_bias = "bias" in call.operator.inputs and bool(widen(inputs[2]).any())
        return ceil(kernel_size(call) / sqrt(2**extra_bits)) + has_bias

    def bounds(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Array]:
        """The operator's own result for the magnitudes of its operands."""
        magnitudes = operand_magnitudes(call, inputs)
        (bound,) = (output.data for output in call.reference(magnitudes))
        if "weight" in call.operator.inputs:
            # Padding may be multiplied or skipped, so a filter that holds an infinity may give NaN anywhere.
            dims = call.operator.inputs["weight"].dims or ()
            taps = tuple(axis for axis, dim in enumerate(dims) if dim in ("KD", "KH", "KW", "IC"))
            bound += 0 * magnitudes[1].max(taps).ravel()
        return [bound]

    def terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        pairs = zip(super().terms(call, inputs), self.bounds(call, inputs), strict=True)
        return [terms | {"bound": bound, "ksb": self.ksb(call, inputs)} for terms, bound in pairs]

    def allowed(self, ref: Floats, bound: Floats, ksb: int, type: Type) -> Allowed:
        return dot_product_interval(ref, bound, ksb, type)

    def is_final(self, call: CheckedCall, inputs: Sequence[Array]) -> bool:
        return which_data_set(call, inputs) is not None

    def noise_terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        bound = self._own_magnitudes(call, inputs)
        return [sum_terms(call, inputs, ref.data, bound) for ref in call.reference(inputs)]

    def _own_magnitudes(self, call: CheckedCall, inputs: Sequence[Array]) -> Array:
        """The sum of the magnitudes of each output's own terms."""
        magnitudes: Array = call.reference([x if x.min() >= 0 else abs(x) for x in map(widen, inputs)])[0].data
        return magnitudes

    def noise(self, **terms: Any) -> Noise:
        return sum_noise(terms)

    def overall(self, call: CheckedCall, inputs: Sequence[Array], terms: Terms, output: Array) -> dict[str, str]:
        total = squares = 0.0
        for block, part in self.in_blocks(terms, output.shape):
            errors = (widen(output[block]) - part["ref"]) / error_unit(part["bound"], part["ksb"], part["type"])
            total, squares = total + np.nansum(errors), squares + np.nansum(errors**2)
        excess = squares / output.size / variance_limit(terms["ksb"])
        bias = abs(total) / bias_limit(terms["ksb"], output.size)
        S = which_data_set(call, inputs) if max(excess, bias) > 1 else None
        if S is not None and excess > 1:
            return {"reason": f"on data set {S} the errors' variance is {excess:.3g} times the limit"}
        if S in (3, 4, 5) and bias > 1:
            return {"reason": f"on data set {S} the errors are biased: their sum is {bias:.3g} times the limit"}
        if excess > 1:
            # Other data can make the errors of a correct implementation all lean one way.
            return {"note": f"But the errors' variance is {excess:.3g} times what Appendix A's data sets would allow."}
        return {}


def operand_magnitudes(call: CheckedCall, inputs: Sequence[Array]) -> list[Array]:
    """Without `local_bound`, every input element counts as the largest, which admits Winograd and FFT methods."""
    floor = call.inputs[0].type.normal_min
    arguments = call.operator.inputs.values()
    magnitudes = [
        np.maximum(abs(widen(values)), floor) if argument.kind == "tensor" else values
        for argument, values in zip(arguments, inputs, strict=True)
    ]
    if not call.known.get("local_bound", True):
        magnitudes[0].fill(magnitudes[0].max())
    return magnitudes


class FourierTransform(DotProduct):
    def bounds(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Array]:
        """Each output is a dot product with cosines and sines, and its bound is one with their magnitudes."""
        floor = call.inputs[0].type.normal_min
        parts = [np.maximum(abs(part.astype(np.float64)), floor) for part in inputs]
        H, W = inputs[0].shape[1:]
        oy, ox = np.ogrid[:H, : output_layout(call).shape[-1]]
        periods = np.maximum(H // np.gcd(oy, H), W // np.gcd(ox, W))  # how many different angles each output has
        if call.known["local_bound"]:
            sums = [_weighted_sums(part, ox.size) for part in parts]
            total = sum(part.sum((1, 2), keepdims=True) for part in parts)
        else:
            total = np.max([part.max() for part in parts]) * H * W
            sums = [total * _mean_magnitudes(periods)] * len(parts)
        # The reference has an error too, which matters where the terms' coefficients are all 0. This much covers it.
        noise = total / (H * W) * 2.0**-26
        real, imag = sums[0][0] + noise, sums[0][1] + noise
        if len(parts) == 2:
            return [real + sums[1][1], imag + sums[1][0]]
        # RFFT2D leaves out the terms whose sine is 0, so where all are, its reference is exact.
        return [real, np.where(periods <= 2, total * floor, imag)]

    def _own_magnitudes(self, call: CheckedCall, inputs: Sequence[Array]) -> Array:
        return np.asarray(sum(abs(x).sum((1, 2), np.float64, keepdims=True, where=np.isfinite(x)) for x in inputs))


def _magnitudes(period: int) -> Floats:
    """|cos| and |sin| of the multiples of a turn's fraction."""
    angles = 2 * np.pi * np.arange(period) / period
    return np.abs(np.array([np.cos(angles), np.sin(angles)]))


def _mean_magnitudes(periods: Array) -> Array:
    distinct, index = np.unique(periods, return_inverse=True)
    return np.stack([_magnitudes(period).mean(1) for period in distinct], 1)[:, index.reshape(periods.shape)]


def _weighted_sums(values: Array, width: int) -> Array:
    """For each output, the sums of value * |cos| and of value * |sin| of the transform's angles.

    |cos| is itself a sum of cosines of multiples of the angle, so each sum is a mixture of the transform's outputs.
    """
    _, H, W = values.shape
    period = max(H, W)
    series = np.fft.rfft(_magnitudes(period)).real / period
    series[:, 1 : (period + 1) // 2] *= 2  # each of these stands for its mirror image too
    spectrum = np.fft.fft2(values).real
    sums = np.zeros((2, len(values), H, width))
    for multiple in range(0, series.shape[1], 2):  # |cos| and |sin| repeat every half turn
        outputs = spectrum.take(multiple * np.arange(H) % H, 1).take(multiple * np.arange(width) % W, 2)
        sums += series[:, multiple, None, None, None] * outputs
    return sums.clip(0)


DOT_PRODUCT = DotProduct()
FOURIER_DOT_PRODUCT = FourierTransform()
