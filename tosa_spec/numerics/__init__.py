"""Number formats as data; rounding and conversion."""

from tosa_spec.numerics.conversion import (
    BIT_PATTERNS,
    Array,
    as_signed,
    as_unsigned,
    convert,
    convert_into,
    exactly,
    from_bit_patterns,
    is_narrow_float,
    widen,
)
from tosa_spec.numerics.types import (
    BF16,
    BOOL,
    FP8E4M3,
    FP8E5M2,
    FP16,
    FP32,
    FP64,
    INT4,
    INT8,
    INT16,
    INT32,
    INT48,
    SHAPE,
    TYPES,
    Type,
    as_type,
    foreign_type,
    type_of,
)

__all__ = [
    "BF16", "BIT_PATTERNS", "BOOL", "FP8E4M3", "FP8E5M2", "FP16", "FP32", "FP64", "INT4", "INT8", "INT16", "INT32",
    "INT48", "SHAPE", "TYPES", "Array", "Type", "as_signed", "as_type", "as_unsigned", "convert", "convert_into",
    "exactly", "foreign_type", "from_bit_patterns", "is_narrow_float", "type_of", "widen",
]  # fmt: skip
