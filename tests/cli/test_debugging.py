import json

import numpy as np
import pytest

import tosa_spec as tosa
from tests.debugging.networks import one, quantized
from tests.tflite.models import written
from tests.tflite.test_files import BAD_SPLIT, CONV
from tosa_spec.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tosa.save(quantized(("SINGLE_ROUND", "DOUBLE_ROUND", "SINGLE_ROUND")), "model.tosa")
    tosa.save(quantized(), "wrong.tosa")

    def run(line):
        code = main(line.split())
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_check(cli):
    code, text = cli("check model.tosa")
    assert code == 0 and "Needs PRO-INT, EXT-DOUBLEROUND, and level 8k." in text
    code, report = cli("check model.tosa --without doubleround --json")
    assert (code, report["findings"][0]["node"], report["needs"][1]["node"]) == (2, "scaled1", "scaled1")


def test_from_a_dump_to_a_bug_report(cli):
    assert cli("run wrong.tosa --random-inputs 0 --dump theirs")[0] == 0
    assert cli("diff wrong.tosa theirs")[0] == 0
    code, text = cli("diff model.tosa theirs --explain --cut-out bug")
    assert code == 1 and "First: RESCALE scaled1" in text and "Theirs is" in text
    assert (cli("test bug")[0], cli("verify bug bug/theirs")[0], cli("diff bug bug/theirs")[0]) == (0, 1, 1)
    assert cli("diff model.tosa theirs/y.npy -i theirs/x.npy --json")[1]["first"] == "y"
    assert cli("diff model.tosa wrong.tosa --random-inputs 0 --json")[1]["first"] == "scaled1"


def test_a_dump_never_overwrites_or_escapes(cli, tmp_path):
    tosa.save(quantized(names=("../conv", "/scaled", "relu")), "names.tosa")
    assert cli("run names.tosa --random-inputs 0 --dump a/b")[0] == 0
    assert {file.parent for file in tmp_path.rglob("*.npy")} == {tmp_path / "a/b"}
    assert cli("run names.tosa -i a/b/x.npy --dump a/b")[0] == 0
    assert cli("run names.tosa -i a/b/relu0.npy --dump a/b")[0] == 3


def test_explain(cli, tmp_path):
    cli("run model.tosa --random-inputs 5 --dump ours")
    code, found = cli("explain model.tosa conv1 oh=2,OC=3 --random-inputs 5 --json")
    assert (code, found["value"]) == (0, np.load("ours/conv1.npy")[0, 2, 0, 3])
    short, whole = (cli(f"explain model.tosa conv1 0,2,2,3 -i ours/x.npy {flag}")[1] for flag in ("", "--all"))
    assert "61 more" in short and len(whole.splitlines()) == len(short.splitlines()) + 60
    tosa.save(one("intdiv", np.int32([1, 1]), np.int32([1, 0])), "zero.tosa")
    code, text = cli("explain zero.tosa y")
    assert code == 1 and "y[D0=1] is unpredictable" in text


@pytest.mark.parametrize(
    "line",
    [
        "run model.tosa --shape 1,2",
        "run model.tosa --random-inputs 0 --shape z=1,2",
        "run model.tosa --random-inputs 0 --shape one",
        "explain model.tosa conv1 0,x --random-inputs 0",
        "explain model.tosa conv1",
        "diff model.tosa absent",
        "diff model.tosa wrong.tosa",
    ],
)
def test_mistakes_exit_with_3(cli, line):
    assert cli(line)[0] == 3


def test_tflite_models(cli, tmp_path):
    (tmp_path / "bad.tflite").write_bytes(written(BAD_SPLIT))
    code, report = cli("check bad.tflite --json")
    assert code == 2 and report["findings"][0]["book"].startswith("book/reference/tflite.html#tflite.")
    assert not report["complete"] and "Needs" not in cli("check bad.tflite")[1]
    (tmp_path / "conv.tflite").write_bytes(written(CONV))
    assert cli("run conv.tflite --random-inputs 0 --shape 2,7,6,2 --dump ours")[0] == 0
    assert cli("diff conv.tflite ours")[0] == 0
    found = cli("explain conv.tflite features 1,3,2,2 -i ours/image.npy --json")[1]
    assert found["value"] == np.load("ours/features.npy")[1, 3, 2, 2]
