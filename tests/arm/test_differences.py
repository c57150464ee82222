"""What the book's pages of differences say of Arm's model and verifier is what they do."""

import platform
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from book.differences import examples
from tests.accuracy.trials import Trial
from tests.arm.test_verify import ArmsJudge
from tosa_spec.numerics import exactly
from tosa_spec.serialization.folder import write_folder
from tosa_spec.serialization.npy import read_npy

PAGES = sorted(Path(examples.__file__).parent.glob("*.md"))
CELL = re.compile(r"^```\{code-cell\} python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def arms_answer(arm, folder, graph, inputs):
    tensors = graph.main.tensors
    arrays = {name: exactly(x, tensors[name].type, name) for name, x in zip(graph.main.inputs, inputs, strict=True)}
    write_folder(folder, graph, arrays)
    code = arm.run_model(folder, folder, "--tosa_level=EIGHTK").returncode
    if code:
        return "crash" if code < 0 else {1: "unpredictable", 2: "error"}[code]
    if not (file := folder / "output_0.npy").exists():
        return "no output"
    type = tensors[graph.main.outputs[0]].type
    return examples.answer("valid", [np.load(file) if type.kind == "foreign" else read_npy(file, type)])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="some answers come from behaviour that C++ leaves undefined")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_arms_tools_answer_as_the_page_says(page, arm, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "examples", examples)
    monkeypatch.setattr(examples, "COMPARED", [])
    monkeypatch.setattr(examples, "JUDGED", [])
    exec("\n".join(CELL.findall(page.read_text("utf-8"))), {})
    stated, found = {}, {}
    for at, (graph, inputs, answer) in enumerate(examples.COMPARED):
        name = f"{at} {graph.main.nodes[-1].op}"
        stated[name], found[name] = str(answer), str(arms_answer(arm, tmp_path / str(at), graph, inputs))
    for at, (operator, inputs, attributes, output, accepted) in enumerate(examples.JUDGED):
        name, verifier = f"{at} {operator}", ArmsJudge(arm, tmp_path / f"j{at}", Trial(operator, *inputs, **attributes))
        stated[name], found[name] = accepted, verifier.accepts(output)
    assert found
    assert {name: (stated[name], found[name]) for name in found if found[name] != stated[name]} == {}
