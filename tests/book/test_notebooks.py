"""What nbval cannot see: a notebook that is missing, incomplete, or has outputs that it would not compare."""

import re

import pytest
from nbformat.v4 import new_code_cell, new_output

import tosa_spec
from book import ROOT, readme_figure
from tests.book.notebooks import ALL, cells, path_of
from tosa_spec.book_links import OPERATOR_PAGES
from tosa_spec.ops import OPERATORS

HEADINGS = ["Arguments", "Source", "Example", "Rules", "Accuracy and traps", "Specification"]
GENERATED = ["arguments", "types", "source", "rules", "accuracy", "specification"]
COMPARED = {"text/plain", "text/markdown", "text/html", "image/svg+xml"}


def unchecked(cell):
    """Why nbval would pass this cell whatever it did, if it would."""
    if cell.execution_count is None:
        return "its outputs were cleared"
    if re.search("NBVAL_|PYTEST_VALIDATE", cell.source) or set(cell.metadata.get("tags", ())) - {"remove-input"}:
        return "it is marked"
    if any(output.output_type == "error" or output.get("name") == "stderr" for output in cell.outputs):
        return "it ends in an error or a warning"
    if any(output.get("data", {}).keys() - COMPARED for output in cell.outputs):
        return "an output is of a type that is never compared"
    return None


@pytest.mark.parametrize(
    "cell",
    [
        new_code_cell("1"),
        new_code_cell("# NBVAL_IGNORE_OUTPUT\n1", execution_count=1),
        new_code_cell("1", execution_count=1, metadata={"tags": ["nbval-skip"]}),
        new_code_cell("1", execution_count=1, outputs=[new_output("display_data", {"image/png": ""})]),
        new_code_cell("1", execution_count=1, outputs=[new_output("error", ename="E", evalue="", traceback=[])]),
    ],
)
def test_each_way_past_nbval_is_noticed(cell):
    assert unchecked(cell)


@pytest.mark.parametrize("path", ALL, ids=lambda path: path.stem)
def test_every_output_is_checked(path):
    assert {cell.source: why for cell in cells(path, "code") if (why := unchecked(cell))} == {}


def test_there_is_a_notebook_for_each_operator_and_no_stray_one():
    assert {path for path in ALL if path.parent.name != "guides"} == set(map(path_of, OPERATOR_PAGES))


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operators_notebook_has_its_parts_in_order(name):
    owner = name.lower()
    prose = "\n".join(cell.source for cell in cells(path_of(owner), "markdown"))
    assert re.findall("^##? (.*)", prose, re.MULTILINE) == [name, *HEADINGS]
    code = [cell.source for cell in cells(path_of(owner), "code")]
    calls = [re.match(rf"show\.(\w+)\(\s*ops\.{owner}\s*[,)]", source) for source in code]
    assert [call[1] for call in calls if call] == GENERATED
    assert code[0].startswith("%load_ext tosa_spec.display")
    assert code[-1] == f'vectors.check("{owner}")'


@pytest.mark.parametrize("name", OPERATORS)
def test_every_rule_has_one_anchor(name):
    outputs = [output for cell in cells(path_of(name.lower()), "code") for output in cell.outputs]
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert sorted(re.findall('<dt id="(.*?)"', html)) == sorted(rule.id for rule in OPERATORS[name].rules)


def test_the_readme_figure_is_current():
    assert readme_figure.PATH.read_text("utf-8") == readme_figure.figure().svg + "\n", "python -m book.readme_figure"
    assert readme_figure.PATH.relative_to(ROOT).as_posix() in (ROOT / "README.md").read_text("utf-8")


def test_the_reference_has_every_public_name():
    page = (ROOT / "book" / "reference" / "python.md").read_text("utf-8")
    documented = re.findall(r"^\.\. \w+:: (?:tosa_spec\.)?(\w+)", page, re.MULTILINE)
    assert set(tosa_spec.__all__) - set(documented) == {"ops"}  # which have a page each
