"""What the operators mean: rules, and primitives on named dimensions. Each primitive's body is its definition."""

from tosa_spec.pseudocode.arithmetic import (
    OVERFLOW,
    apply_max,
    apply_min,
    apply_scale_16,
    apply_scale_32,
    bit_length,
    clip,
    fit,
    is_nan,
    less_zero_point,
    lookup,
    reciprocal_scale,
    require_between,
    rounding_shift,
    saturate,
    truncate,
    where,
    zero_extend,
)
from tosa_spec.pseudocode.broadcasting import by_channel, elementwise, stretched
from tosa_spec.pseudocode.fourier import dft, rotated
from tosa_spec.pseudocode.indexing import (
    BACKWARD,
    along,
    filled,
    first,
    index,
    is_first,
    joined,
    pick,
    read_rows,
    repeated,
    reshaped,
    span,
    write_rows,
)
from tosa_spec.pseudocode.layouts import Layout, check_size, same_layouts
from tosa_spec.pseudocode.reductions import accumulate, in_turn, reduce, window_maximum
from tosa_spec.pseudocode.rounding import round_to_float, stored
from tosa_spec.pseudocode.rules import Finding, Rule, Verdict, Violation, error_if, level_check, require, stop_on_error
from tosa_spec.pseudocode.state import SubGraph, Variables
from tosa_spec.pseudocode.sums import add_bias, dot, total, window_count, window_total
from tosa_spec.pseudocode.target import DEFAULT_TARGET, Level, Target
from tosa_spec.pseudocode.tensors import Shape, Tensor, Value, exact, numbered
from tosa_spec.pseudocode.windows import (
    Slide,
    by_output_channel,
    read_or_absent,
    slides,
    taps,
    transposed_windows,
    windows,
)

__all__ = [
    "BACKWARD", "DEFAULT_TARGET", "OVERFLOW", "Finding", "Layout", "Level", "Rule", "Shape", "Slide", "SubGraph",
    "Target", "Tensor", "Value", "Variables", "Verdict", "Violation", "accumulate", "add_bias", "along", "apply_max",
    "apply_min", "apply_scale_16", "apply_scale_32", "bit_length", "by_channel", "by_output_channel", "check_size",
    "clip", "dft", "dot", "elementwise", "error_if", "exact", "filled", "first", "fit", "in_turn", "index", "is_first",
    "is_nan", "joined", "less_zero_point", "level_check", "lookup", "numbered", "pick", "read_or_absent", "read_rows",
    "reciprocal_scale", "reduce", "repeated", "require", "require_between", "reshaped", "rotated", "round_to_float",
    "rounding_shift", "same_layouts", "saturate", "slides", "span", "stop_on_error", "stored", "stretched", "taps",
    "total", "transposed_windows", "truncate", "where", "window_count", "window_maximum", "window_total", "windows",
    "write_rows", "zero_extend",
]  # fmt: skip
