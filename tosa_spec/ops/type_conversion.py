"""CAST."""

import numpy as np

from tosa_spec.accuracy import CAST_ROUNDING
from tosa_spec.declaration import operator, rows, tensor
from tosa_spec.numerics import BOOL, Type
from tosa_spec.ops.families import shape_of_input
from tosa_spec.pseudocode import Rule, Value, elementwise, is_nan, require, saturate, truncate

NAN_TO_INTEGER = Rule("REQUIRE", "nan-to-integer", "A float that is cast to an integer is not NaN.")

CASTS = rows("""
    in_t     out_t    needs
    bool     int8     PRO-INT
    bool     int16    PRO-INT
    bool     int32    PRO-INT
    int8     bool     PRO-INT
    int8     int16    PRO-INT
    int8     int32    PRO-INT
    int8     fp16     PRO-FP
    int8     bf16     EXT-BF16
    int8     fp32     PRO-FP
    int16    bool     PRO-INT
    int16    int8     PRO-INT
    int16    int32    PRO-INT
    int16    fp16     PRO-FP
    int16    bf16     EXT-BF16
    int16    fp32     PRO-FP
    int32    bool     PRO-INT
    int32    int8     PRO-INT
    int32    int16    PRO-INT
    int32    fp16     PRO-FP
    int32    bf16     EXT-BF16
    int32    fp32     PRO-FP
    fp8e4m3  fp16     EXT-FP8E4M3
    fp8e4m3  bf16     EXT-FP8E4M3+EXT-BF16
    fp8e4m3  fp32     EXT-FP8E4M3
    fp8e5m2  fp16     EXT-FP8E5M2
    fp8e5m2  bf16     EXT-FP8E5M2+EXT-BF16
    fp8e5m2  fp32     EXT-FP8E5M2
    fp16     int8     PRO-FP
    fp16     int16    PRO-FP
    fp16     int32    PRO-FP
    fp16     fp8e4m3  EXT-FP8E4M3
    fp16     fp8e5m2  EXT-FP8E5M2
    fp16     fp32     PRO-FP
    bf16     int8     EXT-BF16
    bf16     int16    EXT-BF16
    bf16     int32    EXT-BF16
    bf16     fp8e4m3  EXT-BF16+EXT-FP8E4M3
    bf16     fp8e5m2  EXT-BF16+EXT-FP8E5M2
    bf16     fp32     EXT-BF16
    fp32     int8     PRO-FP
    fp32     int16    PRO-FP
    fp32     int32    PRO-FP
    fp32     fp8e4m3  EXT-FP8E4M3
    fp32     fp8e5m2  EXT-FP8E5M2
    fp32     fp16     PRO-FP
    fp32     bf16     EXT-BF16
""")


@operator(
    section="2.13.1",
    inputs={"input": tensor("in_t")},
    outputs={"output": tensor("out_t")},
    types=CASTS,
    stated=("out_t",),
    shape=shape_of_input,
    rank_limited=("input", "output"),
    accuracy=CAST_ROUNDING,
)
@elementwise
def cast(input: Value, *, in_t: Type, out_t: Type) -> Value:
    """Convert each element to another type."""
    if out_t is BOOL:
        return input != 0
    if out_t.is_float:
        return input  # storing it rounds to nearest, as it does every float result
    if in_t.is_float:
        require(~is_nan(input), NAN_TO_INTEGER, input=input)
        return saturate(np.rint(input), out_t)  # halves go to the even neighbour
    return truncate(input, out_t)
