"""How far a result may be from the float64 reference, and whether another implementation's results comply."""

from tosa_spec.accuracy.conversions import CAST_ROUNDING, INEXACT_ROUND
from tosa_spec.accuracy.data_sets import MIN_DOT_PRODUCTS, data_set
from tosa_spec.accuracy.description import describe
from tosa_spec.accuracy.dot_products import DOT_PRODUCT, FOURIER_DOT_PRODUCT
from tosa_spec.accuracy.error_bounds import (
    COS_BOUND,
    EXP_BOUND,
    LOG_BOUND,
    POW_BOUND,
    PRODUCT_BOUND,
    RESIZE_BOUND,
    SIGMOID_BOUND,
    SIN_BOUND,
    TANH_BOUND,
    Ulps,
)
from tosa_spec.accuracy.intervals import Allowed
from tosa_spec.accuracy.judgement import Judgement, Worst, allowed, allowed_for, judge
from tosa_spec.accuracy.metadata import compliance, needs_bounds
from tosa_spec.accuracy.requirements import Requirement, is_exact, requirement, requirement_of

__all__ = [
    "CAST_ROUNDING", "COS_BOUND", "DOT_PRODUCT", "EXP_BOUND", "FOURIER_DOT_PRODUCT", "INEXACT_ROUND", "LOG_BOUND",
    "MIN_DOT_PRODUCTS", "POW_BOUND", "PRODUCT_BOUND", "RESIZE_BOUND", "SIGMOID_BOUND", "SIN_BOUND", "TANH_BOUND",
    "Allowed", "Judgement", "Requirement", "Ulps", "Worst", "allowed", "allowed_for", "compliance", "data_set",
    "describe", "is_exact", "judge", "needs_bounds", "requirement", "requirement_of",
]  # fmt: skip
