from .conversions import CAST_ROUNDING, INEXACT_ROUND
from .data_sets import MIN_DOT_PRODUCTS, data_set
from .description import describe
from .dot_products import DOT_PRODUCT, FOURIER_DOT_PRODUCT
from .error_bounds import (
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
from .intervals import Allowed
from .judgement import Judgement, Worst, allowed, allowed_for, judge
from .metadata import compliance, needs_bounds
from .requirements import Requirement, is_exact, requirement, requirement_of

__all__ = [
    "CAST_ROUNDING", "COS_BOUND", "DOT_PRODUCT", "EXP_BOUND", "FOURIER_DOT_PRODUCT", "INEXACT_ROUND", "LOG_BOUND",
    "MIN_DOT_PRODUCTS", "POW_BOUND", "PRODUCT_BOUND", "RESIZE_BOUND", "SIGMOID_BOUND", "SIN_BOUND", "TANH_BOUND",
    "Allowed", "Judgement", "Requirement", "Ulps", "Worst", "allowed", "allowed_for", "compliance", "data_set",
    "describe", "is_exact", "judge", "needs_bounds", "requirement", "requirement_of",
]  # fmt: skip
