"""`tosa-spec-model`."""

import json
from pathlib import Path

import numpy as np
import pytest

from tosa_spec import Builder
from tosa_spec.cli.model import main
from tosa_spec.serialization.folder import write_folder


def model(line):
    return main(line.split())


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    builder = Builder()
    x = builder.input("x", "int32", (2,))
    write_folder("add", builder.build(builder.add(x, x, name="y")), {"x": np.int32([1, 2])})
    write_folder("bad", builder.build(builder.add(x, x, outputs=[("int32", (3,))])), {"x": np.int32([1, 2])})
    np.save("add/large.npy", np.int32([1, 2**30]))

    builder = Builder()
    builder.variable(name="total", var_shape=(1,), type="fp32", initial_value=np.float32([1]))
    total = builder.add(builder.variable_read(name="total"), builder.input("x", "fp32", (1,)))
    builder.variable_write(total, name="total")
    desc = {"variable_name": ["total"], "variable_file": ["total.npy"]}
    write_folder("sum", builder.build(total), {"x": np.float32([10])}, desc=desc)


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("--test_desc add/desc.json --operator_fbs tosa.fbs -d ALL -l LOW --terminate_early", "add/output_0.npy"),
        ("--test_desc=add/desc.json --output_dir=out --precise_mode=1", "out/output_0.npy"),
        ("--test_desc add/desc.json --ofm_name y --ofm_file z.npy", "add/z.npy"),
        ("--flatbuffer_dir add --tosa_file test.tosa --ifm_name x --ifm_file input_0.npy --ofm_name y --ofm_file z.npy",
         "z.npy"),
    ],
)  # fmt: skip
def test_outputs_go_where_arms_model_puts_them(line, written):
    assert model(line) == 0
    assert np.load(written).tolist() == [2, 4]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("--test_desc add/desc.json --ifm_file large.npy", 1, "add.overflow"),
        ("--test_desc bad/desc.json", 2, "add.output-shape"),
        ("--test_desc bad/desc.json --validate_only 1", 2, "add.output-shape"),
        ("--test_desc add/desc.json --ifm_file absent.npy --validate_only 1", 0, ""),
        ("--test_desc add/desc.json --eval 0", 0, ""),
        ("--test_desc add/desc.json --output_tensors 0", 0, ""),
        ("--test_desc add/desc.json --ifm_file absent.npy", 3, "absent.npy"),
        ("--test_desc add/desc.json --ofm_file input_0.npy", 3, "would be overwritten"),
        ("--test_desc add/desc.json --ofm_file ../z.npy", 3, "inside this folder"),
        ("--test_desc add/desc.json --tosa_level 9K", 3, "EIGHTK or NONE"),
        ("--test_desc add/desc.json --variable_name v --variable_file v.npy", 3, "unknown variable 'v'"),
        ("--test_desc sum/desc.json --initialize_variable_tensor_from_numpy 1", 3, "total.npy"),
        ("", 3, "desc.json"),
    ],
)
def test_exit_codes_without_outputs(capsys, line, code, message):
    before = set(Path().rglob("*"))
    assert model(line) == code
    assert message in capsys.readouterr().err
    assert set(Path().rglob("*")) == before


def test_variables_are_kept_in_their_files():
    totals = []
    for resume in (0, 1, 1, 0):
        assert (
            model(f"--test_desc sum/desc.json --output_dir out --initialize_variable_tensor_from_numpy {resume}") == 0
        )
        totals += np.load("sum/total.npy").tolist()
    assert totals == [11, 21, 31, 11]


def test_only_the_command_line_puts_a_variable_outside_the_folder(tmp_path):
    desc = Path("sum/desc.json")
    desc.write_text(json.dumps(json.loads(desc.read_text()) | {"variable_file": [str(tmp_path / "v.npy")]}))
    assert (model("--test_desc sum/desc.json"), Path("v.npy").exists()) == (3, False)
    assert main(["--test_desc", "sum/desc.json", "--variable_file", str(tmp_path / "v.npy")]) == 0
    assert np.load("v.npy").tolist() == [11]


def test_intermediates_are_printed(capsys):
    assert model("--test_desc add/desc.json --dump_intermediates 1") == 0
    assert capsys.readouterr().out == "y = ADD: int32[2]\n[2 4]\n"


def test_precise_mode_writes_the_bounds_of_a_dot_product():
    builder = Builder()
    product = builder.matmul(builder.input("a", "fp16", (1, 1, 2)), np.float16([[[3], [5]]]), out_t="fp32")
    desc = {"test_requirements": {"bounds_file_required": True}}
    write_folder("dot", builder.build(product), {"a": np.float16([[[1, -2]]])}, desc=desc)
    assert model("--test_desc dot/desc.json -p 1") == 0
    result, bounds = np.load("dot/output_0.npy"), np.load("dot/bounds_output_0.npy")
    assert (result.dtype, result.item(), bounds.dtype, bounds.item()) == (np.float64, -7, np.float64, 13)


@pytest.mark.parametrize(("expected_failure", "code"), [(False, 1), (True, 2)])
def test_a_test_for_an_error_gets_it_even_if_a_limit_is_passed_too(expected_failure, code):
    builder = Builder()
    x = builder.input("x", "int8", (1, 1, 1, 1))
    pooled = builder.max_pool2d(x, kernel=(1, 1), stride=(8193, 1), outputs=[("int8", (1, 2, 1, 1))])
    desc = {"expected_failure": expected_failure}
    write_folder("both", builder.build(pooled), {"x": np.zeros((1, 1, 1, 1), np.int8)}, desc=desc)
    assert model("--test_desc both/desc.json") == code


def test_an_input_that_is_the_output_may_keep_its_file():
    builder = Builder()
    graph = builder.build(builder.input("x", "fp16", (1,)))
    write_folder("same", graph, {"x": np.float16([3])}, desc={"ofm_file": ["input_0.npy"]})
    assert model("--test_desc same/desc.json -p 1") == 0
    assert np.load("same/input_0.npy").tobytes() == np.float64([3]).tobytes()
