"""MLIR's names for TOSA's types."""

from dataclasses import dataclass, field

from tosa_spec.numerics import BF16, BOOL, FP8E4M3, FP8E5M2, FP16, FP32, INT4, INT8, INT16, INT32, INT48, SHAPE, Type
from tosa_spec.pseudocode import Shape

# Attributes of a function's inputs and outputs.
TENSOR_NAME = "tosa.tensor_name"
CONSTANT_INPUT = "tosa_spec.constant"  # a CONST whose values are given as an input
UNSIGNED = "tosa_spec.unsigned"  # in place of a type such as ui8, which TOSA 1.0 lacks

NAMES = {
    BOOL: "i1", INT4: "i4", INT8: "i8", INT16: "i16", INT32: "i32", INT48: "i48",
    FP8E4M3: "f8E4M3FN", FP8E5M2: "f8E5M2", FP16: "f16", BF16: "bf16", FP32: "f32", SHAPE: "index",
}  # fmt: skip

# TOSA's integers have no sign of their own, so `si8`, `ui8` and a quantized type's `u8` are all int8.
ELEMENTS = {name: type for type, name in NAMES.items()} | {
    f"{sign}{type.bits}": type for type in NAMES if type.kind == "int" for sign in ("si", "ui", "u")
}


@dataclass(frozen=True, slots=True)
class MlirType:
    text: str = field(compare=False)
    element: Type | None  # None if TOSA 1.0 has no such type
    unsigned: bool = False
    container: str | None = None  # "tensor" or "shape"; None for a lone element
    shape: Shape = ()
