import numpy as np
import pytest

from tests.serialization.mlir.texts import DYNAMIC, constant, outputs, read
from tosa_spec import Refusal, load, with_input_shapes
from tosa_spec.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dynamic.mlir").write_text(DYNAMIC)
    functions = (constant(f"dense<{n}>", "tensor<i8>").replace("main", name) for name, n in (("f", 1), ("g", 2)))
    (tmp_path / "two.mlir").write_text("".join(functions))


def test_the_choice_of_function(capsys):
    assert main(["run", "two.mlir"]) == 3
    assert "--function" in capsys.readouterr().err
    assert main(["check", "two.mlir", "--function", "f"]) == 0
    assert main(["run", "two.mlir", "--function", "g", "--out", "out"]) == 0
    assert np.load("out/TosaOutput_0.npy") == 2
    assert main(["convert", "two.mlir", "g.tosa", "--function", "g"]) == 0
    assert outputs(load("g.tosa")) == [2]
    assert main(["run", "g.tosa", "--function", "g"]) == 3
    assert "no choice of function" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "batch", "note"),
    [
        (["out.tosa"], 1, "input TosaInput_0 is fixed at [1, 2, 3]; see --shape\n"),
        (["out.tosa", "--shape", "4x2x3"], 4, ""),
        (["out.mlir", "--shape", "TosaInput_0=5,2,3"], 5, ""),
        (["out.tosa", "--keep-dynamic"], -1, ""),
        (["out.mlir"], -1, ""),
    ],
)
def test_convert_and_a_dynamic_batch(capsys, arguments, batch, note):
    assert main(["convert", "dynamic.mlir", *arguments]) == 0
    assert capsys.readouterr().err == note
    graph = load(arguments[0])
    assert graph.main.tensors["TosaOutput_0"].shape == (batch, 6)
    assert [x.data.tolist() for x in graph.main.tensors.values() if x.data is not None] == [[batch, 6]]
    assert outputs(graph, np.ones((abs(batch), 2, 3), np.int32)) == [[[2] * 6] * abs(batch)]


def test_a_dynamic_tosa_file_is_converted_as_it_is():
    assert main(["convert", "dynamic.mlir", "a.tosa", "--keep-dynamic"]) == main(["convert", "a.tosa", "a.json"]) == 0
    assert load("a.json").main.tensors["TosaInput_0"].shape == (-1, 2, 3)


def test_a_batch_that_cannot_be_one_stays_dynamic(tmp_path, capsys):
    (tmp_path / "pairs.mlir").write_text(DYNAMIC.replace("6", "12"))
    assert main(["convert", "pairs.mlir", "out.tosa"]) == 0
    assert "stays dynamic" in capsys.readouterr().err
    assert outputs(load("out.tosa"), np.ones((2, 2, 3), np.int32)) == [[[2] * 12]]


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"x": (1, 2, 3)}, "unknown input 'x'"),
        ({"TosaInput_0": (1, 3, 3)}, r"is \[\?, 2, 3\], and cannot be \[1, 3, 3\]"),
        ({"TosaInput_0": (0, 2, 3)}, "cannot be"),
        ({"TosaInput_0": (3, 2, 3)}, r"reshape.element-count .*line 3"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(shapes, cause):
    with pytest.raises(Refusal, match=cause):
        with_input_shapes(read(DYNAMIC.replace("6", "12")), shapes)
