"""A requirement in the form that Arm's verifier reads from desc.json."""

from collections.abc import Mapping, Sequence
from math import isfinite, pi
from typing import Any

from tosa_spec.accuracy import error_bounds as bounds
from tosa_spec.accuracy.conversions import CAST_ROUNDING, INEXACT_ROUND
from tosa_spec.accuracy.dot_products import DotProduct, variance_limit
from tosa_spec.accuracy.requirements import Requirement, output_layout, requirement_of
from tosa_spec.declaration import CheckedCall
from tosa_spec.numerics import Array, Type


def compliance(call: CheckedCall, inputs: Sequence[Array], data_set: int | None = None) -> dict[str, Any]:
    """The entry of meta.compliance.tensors for an output. `data_set` is S if the inputs come from Appendix A."""
    output = output_layout(call)
    mode, info = _mode(call, inputs, output.type, data_set)
    entry = {"mode": mode, "data_type": output.type.name.upper(), "shape": list(output.shape)}
    return entry | ({f"{mode.lower()}_info": info} if info else {})


def needs_bounds(entry: Mapping[str, Any]) -> bool:
    """Whether Arm's verifier needs a bounds file from Arm's model."""
    return entry["mode"] in ("DOT_PRODUCT", "ABS_ERROR", "RESCALE_INEXACT", "PRECOMPUTED", "FP_SPECIAL")


def _mode(call: CheckedCall, inputs: Sequence[Array], type: Type, data_set: int | None) -> tuple[str, dict[str, Any]]:
    rule = requirement_of(call)
    if isinstance(rule, DotProduct):
        ksb = rule.ksb(call, inputs)
        limits = {"ksb": ksb, "abs_bound": 2 * ksb, "variance_error_bound": variance_limit(ksb)}
        return "DOT_PRODUCT", {"s": -1 if data_set is None else data_set, **limits}
    if isinstance(rule, bounds.Ulps) and rule.count:
        return "ULP", {"ulp": rule.count}
    if rule is CAST_ROUNDING:
        return "ULP", {"ulp": 0.5, "ulp_lower": 1.0} if call.types["in_t"].is_float else {"ulp": 0.5}
    if rule is INEXACT_ROUND:
        return "RESCALE_INEXACT", {"unsigned_data": call.known["output_unsigned"]}
    if rule is bounds.PRODUCT_BOUND:
        return "REDUCE_PRODUCT", {"n": inputs[0].shape[call.known["axis"]]}
    if rule is bounds.RESIZE_BOUND:
        largest = bounds.largest_magnitude(inputs[0])
        return "MAX_RELATIVE", {
            "max": largest if isfinite(largest) else type.normal_max,
            "scale": 0.006,
            "ulp_bound": 20.0,
        }
    if rule is bounds.POW_BOUND:
        return "PRECOMPUTED", {}
    # Arm's model writes the part of each formula that depends on the input, and these constants complete it.
    of_angle = {"bound_as_magnitude": True, "normal_divisor": 2}
    constants: dict[Requirement, dict[str, Any]] = {
        bounds.EXP_BOUND: {"base_bound": bounds.base_error(type)},
        bounds.LOG_BOUND: {"lower_bound": 0.5},
        bounds.SIGMOID_BOUND: {},
        bounds.TANH_BOUND: {"base_bound": 4 * bounds.base_error(type), "lower_bound": 0.5},
        bounds.COS_BOUND: {"base_bound": 1.0, **of_angle},
        bounds.SIN_BOUND: {"base_bound": 2.0, "max_compare": pi * type.normal_min, **of_angle},
    }
    return ("ABS_ERROR", constants[rule]) if rule in constants else ("EXACT", {})
