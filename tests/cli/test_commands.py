import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.serialization.samples import addition, padded_clamp, plain
from tosa_spec import Graph, Refusal, load, save
from tosa_spec.cli import COMMANDS, main
from tosa_spec.ops import OPERATORS
from tosa_spec.serialization.folder import write_folder
from tosa_spec.vectors import run_tests


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(addition(), "add.tosa")
    for name, values in {"one": [1, 2], "ten": [10, 20], "most": [0, 2**31 - 1], "long": [1, 2, 3]}.items():
        np.save(name, values)


@pytest.fixture
def tosa_spec(capsys):
    def call(line):
        code = main(line.split())
        return code, *capsys.readouterr()

    return call


@pytest.mark.parametrize("inputs", ["-i one.npy -i ten.npy", "-i b=ten.npy -i a=one.npy", "-i ten.npy -i a=one.npy"])
def test_run_writes_outputs(tosa_spec, inputs):
    assert tosa_spec(f"run add.tosa {inputs} --out out") == (0, "sum  int32[2]  out/sum.npy\nvalid\n", "")
    assert np.load("out/sum.npy").tolist() == [11, 22]


def test_run_shows_outputs_that_it_does_not_write(tosa_spec):
    assert "[11, 22]" in tosa_spec("run add.tosa -i one.npy -i ten.npy")[1]


@pytest.mark.parametrize("test", ["t", "t/desc.json"])
def test_run_takes_a_test_folder(tosa_spec, test):
    write_folder("t", addition(), {"a": np.int32([1, 1]), "b": np.int32([2, 2])})
    assert tosa_spec(f"run {test} -i b=ten.npy --out out")[0] == 0
    assert np.load("out/output_0.npy").tolist() == [11, 21]


@pytest.mark.parametrize(
    ("arguments", "code", "verdict"),
    [("-i most.npy", 1, "unpredictable"), ("-i long.npy", 2, "error")],
)
def test_the_exit_code_is_the_verdict(tosa_spec, tmp_path, arguments, code, verdict):
    found, out, _ = tosa_spec(f"run add.tosa -i one.npy {arguments} --out out")
    assert (found, out.splitlines()[-1]) == (code, verdict)
    assert out.startswith(f"{verdict}: ")
    assert not (tmp_path / "out").exists()


def test_the_target_decides_the_verdict(tosa_spec):
    save(padded_clamp(), "pad.tosa")
    assert [tosa_spec(f"run pad.tosa -i long.npy --profile {profile}")[0] for profile in ("int", "fp")] == [0, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.tosa", "absent.tosa: No such file"),
        ("run one.npy", "one.npy: not a graph"),
        ("run .", "desc.json: No such file"),
        ("run add.tosa -i one.npy", "add.tosa: "),
        ("run add.tosa -i one.npy -i absent.npy", "absent.npy: No such file"),
        ("run add.tosa -i c=one.npy", "unknown input 'c'; expected one of 'a', 'b'"),
        ("run add.tosa -i a=one.npy -i a=ten.npy", "given twice"),
        ("run add.tosa -i one.npy -i one.npy -i one.npy", "expected 2 inputs"),
        ("run add.tosa -i one.npy -i ten.npy --without everything", "unknown name 'everything'"),
        ("run add.tosa -i one.npy -i ten.npy --max-memory 0", "memory"),
        ("convert add.tosa add.onnx", "add.onnx: cannot write"),
    ],
)
def test_a_refusal_is_one_line(tosa_spec, line, message):
    code, out, err = tosa_spec(line)
    assert (code, out, err.count("\n")) == (3, "", 1)
    assert message in err


@pytest.mark.parametrize("line", ["", "walk", "run", "run add.tosa --level 9k", "run add.tosa --fast", "ops nothing"])
def test_a_usage_mistake_is_not_a_verdict(tosa_spec, line):
    code, _, err = tosa_spec(line)
    assert (code, "Usage:" in err) == (3, True)


def test_an_internal_fault_is_not_a_verdict(tosa_spec, monkeypatch):
    monkeypatch.setattr(Graph, "run", lambda *_, **__: 1 / 0)
    code, _, err = tosa_spec("run add.tosa -i one.npy -i ten.npy")
    assert (code, "ZeroDivisionError" in err) == (4, True)


def test_an_output_does_not_replace_an_input(tosa_spec):
    save(addition(total="one"), "add.tosa")
    assert tosa_spec("run add.tosa -i one.npy -i ten.npy --out .")[0] == 3
    assert np.load("one.npy").tolist() == [1, 2]


def test_a_name_is_neither_a_path_nor_a_terminal_command(tosa_spec, tmp_path):
    save(addition(total="../\x1b[2J"), "add.tosa")
    code, out, _ = tosa_spec("run add.tosa -i one.npy -i ten.npy --out out")
    assert (code, out.split()[0]) == (0, "../\\x1b[2J")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["..%2F%1B%5B2J.npy"]


def test_convert(tosa_spec):
    assert tosa_spec("convert add.tosa add.json") == tosa_spec("convert add.json again.tosa") == (0, "", "")
    assert plain(load("again.tosa")) == plain(addition())


def test_ops(tosa_spec):
    operators = json.loads(tosa_spec("ops --json")[1])
    assert {each["name"]: len(each["rows"]) for each in operators} == {k: len(x.rows) for k, x in OPERATORS.items()}
    assert (operators[2]["name"], operators[2]["since"], operators[2]["accuracy"]["since"]) == ("CONV2D", "1.0", "1.0")
    assert [line.split()[0] for line in tosa_spec("ops")[1].splitlines()] == list(OPERATORS)
    assert "[N, IH, IW, IC]" in tosa_spec("ops conv2d")[1]


def test_rules(tosa_spec):
    ids = [rule["id"] for rule in json.loads(tosa_spec("rules --json")[1])]
    assert len(ids) == len(set(ids))
    of_pad = [line.split()[0] for line in tosa_spec("rules PAD")[1].splitlines()]
    assert "pad.negative-padding" in of_pad
    assert of_pad == [id for id in ids if id.startswith("pad.")]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(tosa_spec, name):
    code, out, _ = tosa_spec(f"{name} --help")
    assert (code, out.split()[:3]) == (0, ["Usage:", "tosa-spec", name])


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--help", {"numpy"}),
        ("run pad.tosa -i long.npy --out out", {"xarray", "ml_dtypes", "scipy", "joblib", "xdsl", "tflite"}),
    ],
)
def test_slow_imports_wait_until_they_are_needed(line, unneeded):
    save(padded_clamp(), "pad.tosa")
    script = "import sys, tosa_spec.cli; assert not tosa_spec.cli.main(); print(*sys.modules, file=sys.stderr)"
    answer = subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True, text=True, check=True)
    assert not unneeded & set(answer.stderr.split())


def write_addition(folder, b=(2, 2), expect=None):
    write_folder(folder, addition(), {"a": np.int32([1, 1]), "b": np.int32(b)}, expect=expect)


def reported(lines):
    return [json.loads(line)["test"] for line in lines.splitlines()]


def test_tests_of_one_name_are_told_apart(tosa_spec):
    write_addition("all/x/t")
    write_addition("all/y/t", b=[5, 5])
    for paths in ("all/x all/y", "all/x/t all/y/t"):
        assert tosa_spec(f"test {paths} --out out --report r")[0] == 0
        assert reported(Path("r").read_text()) == ["x/t", "y/t"]
        assert [np.load(f"out/{name}/t/output_0.npy")[0] for name in "xy"] == [3, 6]


def test_linked_tests_are_each_run_once(tosa_spec):
    write_addition("all/real")
    write_addition("elsewhere/t")
    for link, folder in {"again": "real", "linked": "../elsewhere", "loop": "."}.items():
        os.symlink(folder, f"all/{link}")
    assert tosa_spec("test all --report r")[0] == 0
    assert reported(Path("r").read_text()) == ["linked/t", "real"]


def test_a_report_may_go_to_a_pipe(tosa_spec):
    write_addition("all/t")
    reading, writing = os.pipe()
    assert tosa_spec(f"test all --report /dev/fd/{writing} --junit /dev/null")[0] == 0
    os.close(writing)
    with open(reading) as pipe:
        assert reported(pipe.read()) == ["t"]


@pytest.mark.parametrize(
    "mistake", ["--out one.npy/o", "--report one.npy/r", "--report r --junit ./r", "--max-memory nan"]
)
def test_a_mistake_costs_no_run(tosa_spec, mistake):
    write_addition("t", expect={"verdict": "error"})
    assert tosa_spec(f"test t {mistake}")[:2] == (3, "")


def test_an_open_verdict_is_neither_passed_nor_failed(tosa_spec):
    write_addition("t", b=[0, 2**31 - 1], expect={"verdict": "open"})
    assert tosa_spec("test t")[:2] == (1, "no test was run; 1 does not apply\n")
    assert run_tests("t").outcomes[0].verdict == "unpredictable"
    assert "skipped" in run_tests("t", lambda graph, inputs: "error").outcomes[0].as_json()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_description_may_have_any_name(tosa_spec, encoding):
    write_addition("t")
    Path("t/other.json").write_text(Path("t/desc.json").read_text().replace('":', '" :'), encoding)
    assert "[3, 3]" in tosa_spec("run t/other.json")[1]


def test_a_graphs_text_is_not_echoed_as_a_path():
    with pytest.raises(Refusal, match=r"^expected a path, found lines of text"):
        load("module {\n}\n")
