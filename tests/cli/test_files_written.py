"""The files that commands leave are this run's, hold the right numbers, and cost the user nothing."""

from pathlib import Path

import numpy as np
import pytest

import tosa_spec as tosa
from tests.graph.support import graph_of
from tosa_spec import cli
from tosa_spec.cli import model
from tosa_spec.serialization.folder import write_folder

FUNCTION = """func.func @NAME(%x: tensor<2xi32>) -> tensor<2xi32> {
  %0 = tosa.abs %x : (tensor<2xi32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
"""
UNSIGNED = """func.func @main(%x: tensor<2xuiN>) -> (tensor<2xuiN> {tosa.tensor_name = "y"}) {
  %inner = tosa.identity %x : (tensor<2xuiN>) -> tensor<2xuiN>
  %y = tosa.identity %inner : (tensor<2xuiN>) -> tensor<2xuiN>
  return %y : tensor<2xuiN>
}
"""


def command(line, program=cli):
    return program.main(line.split())


def listed(folder):
    return sorted(file.name for file in Path(folder).iterdir())


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = graph_of(lambda b, x: b.add(b.abs(x, name="A"), x, name="a"), x=(1,))
    tosa.save(graph, "g.tosa")
    write_folder("t", graph, {"x": np.int32([1])})
    for name, values in {"good": [1], "large": [2**30], "long": [1, 2], "half": [0.5]}.items():
        np.save(name, values)


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_an_unsigned_output_comes_back_unsigned(capsys, bits):
    Path("u.mlir").write_text(UNSIGNED.replace("N", str(bits)))
    np.save("x", x := np.array([2**bits - 2, 1], np.uint16 if bits == 16 else np.uint8))
    expected = [2**bits - 2, 1]
    assert command("run u.mlir -i x.npy") == 0
    assert f"uint{bits}[2]  [{expected[0]}," in capsys.readouterr().out
    assert command("run u.mlir -i x.npy --out out --dump dump") == command("convert u.mlir v.mlir") == 0
    result = tosa.load("v.mlir").run([x])
    trace = tosa.trace(tosa.load("u.mlir"), [x])
    for y in (*map(np.load, ["out/y.npy", "dump/y.npy", "dump/inner.npy"]), result.outputs["y"].data, trace["y"].data):
        assert (y.dtype, y.tolist()) == (x.dtype, expected)
    assert result.arrays["y"].tolist() == [-2, 1]
    assert tosa.verify(tosa.load("u.mlir"), [x], result.outputs).complies
    wrong = tosa.verify(tosa.load("u.mlir"), [expected], [[expected[0] - 1, 1]])
    assert f"found {expected[0] - 1}, expected {expected[0]} " in str(wrong)
    assert command("diff u.mlir dump") == command("run u.mlir -i out/y.npy") == 0


def test_a_test_folder_keeps_arms_form():
    Path("u.mlir").write_text(UNSIGNED.replace("N", "8"))
    write_folder("u", tosa.load("u.mlir"), {"TosaInput_0": np.int8([-2, 1])}, desc={"tosa_file": "u.mlir"})
    Path("u.mlir").replace("u/u.mlir")
    assert command("run u --out out") == command("--test_desc u/desc.json", model) == 0
    assert np.load("out/output_0.npy").tolist() == np.load("u/output_0.npy").tolist() == [-2, 1]


@pytest.mark.parametrize(
    ("arguments", "code", "dumped"),
    [
        ("-i large.npy", 1, ["A.npy", "x.npy"]),
        ("-i long.npy", 2, ["x.npy"]),
        ("-i half.npy", 3, ["x.npy"]),  # which may be the user's own
        ("-i good.npy --max-memory 0", 3, ["x.npy"]),
        ("-i absent.npy", 3, ["x.npy"]),
        ("", 3, ["x.npy"]),
    ],
)
@pytest.mark.parametrize("graph", ["g.tosa", "t"])
def test_no_earlier_result_outlasts_a_run_that_is_not_valid(graph, arguments, code, dumped):
    assert command(f"run {graph} -i good.npy --out out --dump dump") == 0
    np.save("out/other", 0), np.save("dump/other", 0), Path("t/input_0.npy").unlink()
    assert command(f"run {graph} {arguments} --out out --dump dump") == code
    assert (listed("out"), listed("dump")) == (["other.npy"], sorted(["other.npy", *dumped]))


@pytest.mark.parametrize("arguments", ["-i out/a.npy", "-i x=out/a.npy", "-i typo=out/a.npy", "-i link.npy"])
def test_an_input_under_an_outputs_name_stays(arguments):
    Path("out").mkdir(), np.save("out/a", [2**30]), Path("link.npy").symlink_to("out/a.npy")
    assert command(f"run g.tosa {arguments} --out out") in (1, 3)
    assert np.load("out/a.npy").tolist() == [2**30]


def test_a_saved_trace_leaves_no_turn_of_a_longer_loop():
    cond, body = graph_of(lambda b, x: b.greater(x, 0), x=()), graph_of(lambda b, x: b.sub(x, 1, name="less"), x=())
    graph = graph_of(lambda b, x: b.while_loop([x], cond_graph=cond, body_graph=body), x=())
    for folder, passes in (("dump", 12), ("dump", 1), ("fresh", 1)):
        tosa.trace(graph, [passes]).save(folder)
    assert listed("dump") == listed("fresh")


@pytest.mark.parametrize("flags", ["--ifm_file ../large.npy", "--ifm_file absent.npy", "--tosa_file absent.tosa"])
def test_the_drop_in_leaves_no_earlier_output(flags):
    before = listed("t")
    assert command("--test_desc t/desc.json", model) == 0
    assert command(f"--test_desc t/desc.json {flags}", model) in (1, 3)
    assert listed("t") == before


def test_a_mistake_in_the_drop_ins_arguments_costs_no_file():
    np.save("t/state", [1])
    for flags in ("--variable_name typo --variable_file state.npy", "--ifm_file output_0.npy --ofm_file input_0.npy"):
        assert command(f"--test_desc t/desc.json {flags}", model) == 3
    assert {"state.npy", "input_0.npy"} <= set(listed("t"))


def test_a_log_does_not_replace_the_graph():
    assert command("--test_desc t/desc.json -o t/test.tosa", model) == 3
    assert Path("t/test.tosa").read_bytes() == Path("g.tosa").read_bytes()


@pytest.mark.parametrize("destination", ["m.mlir", "link.mlir", "link.tosa"])
@pytest.mark.parametrize("more", [FUNCTION.replace("NAME", "decoder"), "// a remark\n", '{-# a: {b: {c: "d"}} #-}'])
def test_convert_does_not_overwrite_its_source_with_less(more, destination):
    Path("m.mlir").write_text(text := FUNCTION.replace("NAME", "main") + more)
    Path("link.mlir").symlink_to("m.mlir"), Path("link.tosa").symlink_to("m.mlir")
    assert command("convert m.mlir other.mlir") == command("convert m.mlir other.mlir") == 0
    assert command(f"convert m.mlir {destination}") == 3
    assert Path("m.mlir").read_text() == text


def test_a_file_that_holds_only_the_graph_is_converted_in_place():
    tosa.save(graph_of(lambda b, x: b.abs(x), x=(-1,)), "g.tosa")
    assert command("convert g.tosa g.tosa --shape 3") == 0
    assert tosa.load("g.tosa").main.tensors["x"].shape == (3,)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_save_does_not_replace_several_functions_with_one(encoding):
    Path("m.mlir").write_text(FUNCTION.replace("NAME", "main") + FUNCTION.replace("NAME", "decoder"), encoding)
    with pytest.raises(tosa.Refusal, match="2 functions"):
        tosa.save(tosa.Graph(tosa.load("m.mlir").blocks), "m.mlir")
    assert "decoder" in Path("m.mlir").read_text(encoding)
