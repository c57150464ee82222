"""A wrong result fails the operator's notebook."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from book import ROOT
from tests.book.notebooks import cells, path_of
from tosa_spec import vectors
from tosa_spec.declaration import CheckedCall
from tosa_spec.ops import OPERATORS


def with_one_bit_flipped(data):
    spoiled = data.copy()
    spoiled.reshape(-1).view("u1")[:1] ^= 1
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
        for output in outputs[:1]:
            output.data = with_one_bit_flipped(output.data)
        return outputs

    monkeypatch.setattr(CheckedCall, "compute", spoiled)
    with pytest.raises(AssertionError, match=f"vectors for {name} have changed"):
        exec(cells(path_of(name.lower()), "code")[-1].source, {"vectors": vectors})


@pytest.mark.parametrize(
    ("name", "file", "right", "wrong", "way"),
    [
        ("add", "ops/binary_arithmetic.py", "input1 + input2", "input1 - input2", "the engine"),
        ("conv2d", "pseudocode/windows.py", "+ tap * slide.dilation", "+ tap", "the definitions"),
        ("conv2d", "pseudocode/sums.py", "acc + term", "acc - term", "the definitions"),
        ("conv2d", "engine/dot/convolution.py", "sums += bias", "sums -= bias", "the engine"),
    ],
)
def test_nbval_fails_when_a_line_is_wrong(name, file, right, wrong, way, tmp_path):
    shutil.copytree(ROOT / "tosa_spec", tmp_path / "tosa_spec")
    shutil.copy(path_of(name), tmp_path)
    module = tmp_path / "tosa_spec" / file
    module.write_text(module.read_text().replace(right, wrong))
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", f"{name}.ipynb"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    spoiled = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert spoiled.returncode == pytest.ExitCode.TESTS_FAILED
    # And not only because the source that it shows has changed.
    assert re.search(f"by {way}, .* vectors for {name.upper()} have changed", spoiled.stdout)
