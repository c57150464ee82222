"""A wrong result fails the operator's notebook."""

import os
import shutil
import subprocess
import sys

import pytest

from book import ROOT
from tests.book.notebooks import cells, path_of
from tosa_spec import vectors
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import CheckedCall


def with_one_bit_flipped(tensor):
    spoiled = tensor.copy(data=tensor.data.copy())
    spoiled.data.reshape(-1).view("u1")[:1] ^= 1
    return spoiled


@pytest.mark.parametrize("name", OPERATORS)
def test_one_wrong_bit_fails_the_last_cell(name, monkeypatch):
    compute = CheckedCall.compute

    def spoiled(call, inputs, **context):
        outputs = compute(call, inputs, **context)
        if call.operator.name != name:
            return outputs
        if not call.operator.outputs:  # its result is the variable's value
            values, variable = context["variables"].values, call.attributes["name"]
            values.update({key: with_one_bit_flipped(value) for key, value in values.items() if key == variable})
        return [*map(with_one_bit_flipped, outputs[:1]), *outputs[1:]]

    monkeypatch.setattr(CheckedCall, "compute", spoiled)
    with pytest.raises(AssertionError, match=f"vectors for {name} have changed"):
        exec(cells(path_of(name.lower()), "code")[-1].source, {"vectors": vectors})


def test_nbval_fails_when_add_subtracts(tmp_path):
    shutil.copytree(ROOT / "tosa_spec", tmp_path / "tosa_spec")
    shutil.copy(path_of("add"), tmp_path)

    def nbval():
        command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "add.ipynb"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert nbval().returncode == pytest.ExitCode.OK
    module = tmp_path / "tosa_spec" / "ops" / "binary_arithmetic.py"
    module.write_text(module.read_text().replace("input1 + input2", "input1 - input2"))
    spoiled = nbval()
    assert spoiled.returncode == pytest.ExitCode.TESTS_FAILED
    assert "vectors for ADD have changed" in spoiled.stdout  # and not only because the source that it shows has changed
