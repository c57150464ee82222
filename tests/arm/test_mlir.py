"""Our MLIR against tosa-opt, tosa-translate and the reference model."""

import numpy as np
import pytest

from tests.serialization.mlir.texts import CONTROL_FLOW, DYNAMIC, PADDED, outputs, read
from tests.serialization.mlir.vectors import one_for_each_row, same_outputs
from tosa_spec import Refusal, load, save
from tosa_spec.cli import main
from tosa_spec.files import dumps
from tosa_spec.ops import OPERATORS
from tosa_spec.serialization.folder import write_folder


@pytest.mark.parametrize("op", OPERATORS)
def test_tosa_opt_accepts_our_text_and_we_read_its_keywords(arm, op):
    vector = one_for_each_row(op)[-1]
    text = arm.printed("tosa-opt", "--mlir-print-debuginfo", input=dumps(vector.graph, ".mlir").decode())
    assert f"tosa.{op.lower()} ".encode() in text
    assert same_outputs(load(text), vector)


# tosa-translate aborts on a variable with no initial value, which is what VARIABLE_WRITE's vectors write to.
@pytest.mark.parametrize("op", [op for op in OPERATORS if op != "VARIABLE_WRITE"])
def test_we_read_what_tosa_translate_prints(arm, tmp_path, op):
    vector = one_for_each_row(op)[0]
    save(vector.graph, tmp_path / "g.tosa")
    arm.printed("tosa-translate", "--deserialize", tmp_path / "g.tosa", "-o", tmp_path / "g.mlir")
    assert same_outputs(load(tmp_path / "g.mlir"), vector)


@pytest.mark.parametrize("op", ["CONST", "CLAMP", "CONV2D"])
def test_we_read_the_hexadecimal_of_every_type(arm, op):
    flags = ("--mlir-print-op-generic", "--mlir-print-elementsattrs-with-hex-if-larger=1")
    for vector in one_for_each_row(op):
        assert same_outputs(load(arm.printed("tosa-opt", *flags, input=dumps(vector.graph, ".mlir").decode())), vector)


@pytest.mark.parametrize(
    ("text", "inputs", "expected"),
    [
        (PADDED, [np.ones((1, 4), np.float32)], [[[7.5, 2.5, -1, 1.25, 4, 7.5]]]),
        (DYNAMIC, [np.arange(6, dtype=np.int32).reshape(1, 2, 3)], [[[0, 2, 4, 6, 8, 10]]]),
        (CONTROL_FLOW, [np.int32([1]), np.int32([8])], [[10], [2]]),
        (CONTROL_FLOW, [np.int32([1]), np.int32([7])], [[7], [1]]),
    ],
    ids=["padded", "dynamic", "else", "then"],
)
def test_the_model_runs_what_convert_writes(arm, tmp_path, text, inputs, expected):
    graph = read(text)
    write_folder(tmp_path, graph, dict(zip(graph.main.inputs, inputs, strict=True)))
    (tmp_path / "g.mlir").write_text(text)
    assert main(["convert", str(tmp_path / "g.mlir"), str(tmp_path / "test.tosa")]) == 0
    done = arm.run_model(tmp_path, tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert [np.load(tmp_path / "out" / f"output_{index}.npy").tolist() for index in range(len(expected))] == expected


def test_the_command_in_the_refusal_of_bytecode_works(arm, tmp_path):
    text = dumps(read(CONTROL_FLOW), ".mlir").decode()
    arm.printed("tosa-opt", "--emit-bytecode", "-o", tmp_path / "FILE", input=text)
    with pytest.raises(Refusal) as refusal:
        load(tmp_path / "FILE")
    arm.printed(*str(refusal.value).rpartition(": ")[2].split(), cwd=tmp_path)
    assert outputs(load(tmp_path / "text.mlir"), [1], [8]) == [[10], [2]]
