"""Checks that operators of several groups make."""

from tosa_spec.numerics import INT8, Type
from tosa_spec.pseudocode import Layout, Rule, error_if, stop_on_error

AXIS_RANGE = Rule("ERROR_IF", "axis-range", "The axis is one of the input's, counted from 0.")
INPUT_ZERO_POINT = Rule("ERROR_IF", "input-zero-point", "The input's zero point is 0 unless the input is int8.")
WEIGHT_ZERO_POINT = Rule("ERROR_IF", "weight-zero-point", "The weight's zero point is 0 unless the weight is int8.")
OUTPUT_ZERO_POINT = Rule("ERROR_IF", "output-zero-point", "The output's zero point is 0 unless the output is int8.")


def check_axis(input: Layout, axis: int) -> None:
    error_if(not 0 <= axis < input.rank, AXIS_RANGE, axis=axis, rank=input.rank)
    stop_on_error()


def check_zero_point(zero_point: float, type: Type, rule: Rule) -> None:
    """Only int8 has zero points. Those of other types are given all the same, and must be 0."""
    error_if(type is not INT8 and zero_point != 0, rule, zero_point=zero_point, type=type)
