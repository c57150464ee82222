import ml_dtypes
import numpy as np
import pytest

from tests.serialization.samples import TENSOR_TYPES, values_of
from tosa_spec import Refusal
from tosa_spec.numerics import BF16, FP8E4M3, FP16, FP32, INT4, INT8, INT32
from tosa_spec.serialization.npy import read_npy, write_npy

MATRIX = np.array([[1, -2, 3], [400, 5, -6]], np.int32)
DESCRIPTIONS = {"int4": "|i1", "int48": "<i8", "bf16": "<V2", "fp8e4m3": "<V1", "fp8e5m2": "|u1"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.npy"


@pytest.mark.parametrize("type", TENSOR_TYPES, ids=str)
@pytest.mark.parametrize("save", [write_npy, np.save])
@pytest.mark.parametrize("part", [..., (0, ...), slice(0), slice(None, None, -2)], ids=str)
def test_each_type_comes_back(path, type, save, part):
    values = values_of(type)[part]
    save(path, values)
    found = read_npy(path, type)
    assert (found.dtype, found.shape, found.tobytes()) == (type.dtype, values.shape, values.tobytes())


@pytest.mark.parametrize("type", TENSOR_TYPES, ids=str)
def test_each_type_is_described_as_in_arms_files(path, type):
    write_npy(path, values_of(type))
    assert f"'descr': '{DESCRIPTIONS.get(type.name, type.dtype.str)}'".encode() in path.read_bytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<i4", ">i4", "<i8", ">i2", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_however_it_was_saved(path, version, dtype, order):
    with path.open("wb") as file:
        np.lib.format.write_array(file, MATRIX.astype(dtype, order=order), version)
    found = read_npy(path, INT32)
    assert found.tobytes(order="A") == MATRIX.tobytes()


def test_int4_from_ml_dtypes(path):
    np.save(path, np.array([-7, 0, 7], ml_dtypes.int4))
    assert read_npy(path, INT4).tolist() == [-7, 0, 7]


@pytest.mark.parametrize(
    ("values", "type", "message"),
    [
        (MATRIX, INT8, "expected int8, found int32 with 400"),
        (np.array([0.1]), FP32, "expected fp32, found float64 with 0.1"),
        (np.array([0x3F80], np.uint16), BF16, "numbers or bit patterns"),
        (np.array([0x3C00], np.uint16), FP16, "numbers or bit patterns"),
        (np.array([0x40], np.uint8), FP8E4M3, "numbers or bit patterns"),
        (np.array([1], ml_dtypes.bfloat16), FP16, "expected fp16, found .V2"),
        (np.array(["1"]), INT8, "expected int8, found <U1"),
        (np.array([{}]), INT8, "pickled"),
    ],
)
def test_another_type_is_refused(path, values, type, message):
    np.save(path, values)
    with pytest.raises(Refusal, match=f"x.npy: .*{message}"):
        read_npy(path, type)


def test_a_file_that_is_missing_or_cut_short_is_refused(path):
    with pytest.raises(Refusal, match=r"x\.npy: No such file"):
        read_npy(path)
    np.save(path, MATRIX)
    content = path.read_bytes()
    for damaged in (
        *(content[:end] for end in range(len(content))),
        content.replace(b"(2, 3), }" + b" " * 12, b"(99999999999, 999), }"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(Refusal, match=r"x\.npy: (not an \.npy file|damaged or cut short)"):
            read_npy(path)
