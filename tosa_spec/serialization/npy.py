"""Tensors in .npy files. numpy has no name for bf16 or fp8, so these are kept as bit patterns, as Arm's tools do."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy_format

from tosa_spec.numerics import BIT_PATTERNS, FP8E5M2, INT4, Array, Type, as_signed, exactly, from_bit_patterns, type_of
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.naming import naming

# numpy saves ml_dtypes' fp8e5m2 under this name, and then cannot load it.
_SAVED_FP8E5M2 = b"'descr': '<f1'"


def read_npy(path: Path | str, type: Type | None = None, *, unsigned: bool = False) -> Array:
    """A file's tensor as `type`, refused if a value would change. Without a type, it is returned as it is stored."""
    with naming(path), open(path, "rb") as file:
        array = _read(file)
    if unsigned and type is not None:
        array = as_signed(array, type)
    return array if type is None else from_stored(array, type, str(path))


@contextmanager
def npz_members(path: Path | str) -> Iterator[dict[str, Callable[[], Array]]]:
    """For each file in an .npz archive, a function that reads it as it is stored."""

    def read(member: str) -> Array:
        with naming(member):
            return _read(io.BufferedReader(io.BytesIO(archive.read(member))))

    with naming(path):
        try:
            with zipfile.ZipFile(path) as archive:
                yield {name: partial(read, name) for name in archive.namelist() if not name.endswith("/")}
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
            raise Refusal(f"not an .npz file, or a damaged one: {error}") from None


def _read(file: io.BufferedReader) -> Array:
    start = file.peek(128)[:128]
    if not start.startswith(npy_format.MAGIC_PREFIX):
        raise Refusal("not an .npy file" + (": this is an archive of them" if start.startswith(b"PK") else ""))
    is_fp8e5m2 = _SAVED_FP8E5M2 in start
    source = io.BytesIO(file.read().replace(b"<f1", b"|u1", 1) if is_fp8e5m2 else file.read())
    try:
        with warnings.catch_warnings(action="ignore"):
            array = npy_format.read_array(source, allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, TokenError, OverflowError, MemoryError, IndexError) as error:
        if "allow_pickle" in str(error):
            raise Refusal("expected numbers, found pickled Python objects, which are never loaded") from None
        raise Refusal(f"damaged or cut short: {str(error).partition(chr(10))[0]:.200}") from None
    array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
    return array.view(FP8E5M2.dtype) if is_fp8e5m2 else array


def from_stored(array: Array, type: Type, what: str) -> Array:
    """An array from a file as `type`, by the conventions of .npy files."""
    array = from_bit_patterns(array, type)
    dtype = array.dtype
    if type.is_float and type.bits < 32 and dtype.kind in "iu" and dtype.itemsize == type.bytes:
        stored = BIT_PATTERNS.get(type, "<f2")
        raise Refusal(
            f"{what}: expected {type}, found {dtype}, which could hold numbers or bit patterns; "
            f"save numbers as float32, and bit patterns as {stored}"
        )
    return exactly(np.asarray(array, dtype.newbyteorder("=")) if not dtype.isnative else array, type, what)


def write_npy(path: Path | str, values: Array) -> None:
    array = np.asarray(values, order="C")
    type = type_of(array.dtype)
    if type is INT4:
        array = array.astype(np.int8)
    # Arm's reader rejects the `|V2` that numpy itself would write.
    descr = (type and BIT_PATTERNS.get(type)) or array.dtype.str
    with open(path, "wb") as file:
        npy_format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": array.shape})
        file.write(array.reshape(-1).view(np.uint8).data)
