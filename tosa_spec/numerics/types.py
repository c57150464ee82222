"""TOSA's number formats, as data."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Literal

import numpy as np

from tosa_spec.refusal import Refusal


@dataclass(frozen=True, eq=False, repr=False)
class Type:
    """An element type. There is one object for each, so compare them with `is`."""

    name: str
    kind: Literal["bool", "int", "float", "shape", "foreign"]
    bits: int
    storage: str  # the numpy dtype that holds one element
    normal_frac: int = 0  # fraction bits
    normal_min: float = 0.0
    normal_max: float = 0.0
    has_infinity: bool = False

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        # Most graphs never need ml_dtypes, so it is imported only here.
        library = np if hasattr(np, self.storage) else import_module("ml_dtypes")
        dtype: np.dtype[Any] = np.dtype(getattr(library, self.storage))
        return dtype

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def minimum(self) -> int:
        """The lowest value of an integer type."""
        return 0 if self.kind == "bool" else -(1 << (self.bits - 1))

    @property
    def maximum(self) -> int:
        """The highest value of an integer type."""
        return 1 if self.kind == "bool" else (1 << (self.bits - 1)) - 1

    @property
    def maximum_unsigned(self) -> int:
        return (1 << self.bits) - 1

    @property
    def bytes(self) -> int:
        """What one element counts for in a tensor's size."""
        return (self.bits + 7) // 8

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.name,)


BOOL = Type("bool", "bool", 8, "bool")
INT4 = Type("int4", "int", 4, "int8")
INT8 = Type("int8", "int", 8, "int8")
INT16 = Type("int16", "int", 16, "int16")
INT32 = Type("int32", "int", 32, "int32")
INT48 = Type("int48", "int", 48, "int64")
FP8E4M3 = Type("fp8e4m3", "float", 8, "float8_e4m3fn", 3, 2.0**-6, 448.0)
FP8E5M2 = Type("fp8e5m2", "float", 8, "float8_e5m2", 2, 2.0**-14, 57344.0, has_infinity=True)
FP16 = Type("fp16", "float", 16, "float16", 10, 2.0**-14, 65504.0, has_infinity=True)
BF16 = Type("bf16", "float", 16, "bfloat16", 7, 2.0**-126, 2.0**128 - 2.0**120, has_infinity=True)
FP32 = Type("fp32", "float", 32, "float32", 23, 2.0**-126, 2.0**128 - 2.0**104, has_infinity=True)
SHAPE = Type("shape", "shape", 64, "int64")

# No tensor has this type. Float results are computed in it, and accuracy is measured against it.
FP64 = Type("fp64", "float", 64, "float64", 52, 2.0**-1022, float(np.finfo(np.float64).max), has_infinity=True)

TYPES = {type.name: type for type in (BOOL, INT4, INT8, INT16, INT32, INT48, FP8E4M3, FP8E5M2, FP16, BF16, FP32, SHAPE)}

_BY_DTYPE_NAME = {type.storage: type for type in TYPES.values() if type.name not in ("int4", "int48", "shape")}
_BY_DTYPE_NAME["int4"] = INT4
_FOREIGN: dict[str, Type] = {}


def foreign_type(name: str) -> Type:
    """A type that a file names and TOSA 1.0 lacks. It matches no type row, so using it is an error."""
    return _FOREIGN.setdefault(name, Type(name, "foreign", 8, "uint8"))


def _restore(name: str) -> Type:
    return FP64 if name == "fp64" else TYPES.get(name) or foreign_type(name)


def type_of(dtype: np.dtype[Any]) -> Type | None:
    """The type that a numpy dtype stands for. int64 and float64, which numpy gives any number, stand for none."""
    return _BY_DTYPE_NAME.get(dtype.type.__name__)


def as_type(type: Any) -> Type:
    """Accept a Type, its name, or a numpy dtype."""
    if isinstance(type, Type):
        return type
    name = type.lower() if isinstance(type, str) else np.dtype(type).name
    if found := TYPES.get(name) or _BY_DTYPE_NAME.get(name):
        return found
    raise Refusal(f"{name!r} is not a TOSA type; expected one of {', '.join(TYPES)}")
