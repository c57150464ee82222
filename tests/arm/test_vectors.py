"""Arm's schema, runner and model on the default vectors."""

import re
import subprocess
from fnmatch import fnmatch

import pytest

from tosa_spec import vectors

# Where Arm's model departs from the specification, as book/differences/arm-model.md explains.
WRONG_ON_VALID = """
    cast/int32-bf16-values  cond_if/max-list-size-inside  graph/out-of-order
"""
MISSED_ERRORS = """
    */max-nesting  negate/*put-zero-point-*-fp32  *conv?d/one-element-input-zp  mul/one-element-shift
    rescale/one-element-*  rescale/rank-*  table/rank-table  table/output-shape  const*/output-shape  const*/type-row
    gather/type-row-in-out-t-bool  scatter/type-row-in-out-t-bool  cast/type-row-out-t-fp32  variable*/type-row
    graph/boundary-type  graph/input-shape  reshape/not-constant-*  resize/not-constant-*  slice/not-constant-*
    tile/not-constant-*
"""
CRASHES_ON_ERRORS = """
    graph/cycle  graph/no-producer  graph/two-producers  */attribute-*-graph  const*/attribute-values
    transpose/attribute-perms  resize/attribute-mode  identity/type-row-output-differs  scatter/type-row-inputs-differ
    while_loop/type-row  */attribute-axis  arithmetic_right_shift/attribute-round  fft2d/attribute-inverse
"""
NOT_CALLED_UNPREDICTABLE = """
    */max-rank  */dimension-below-one  */tensor-size  */bias-overflow  *?d/partial-sum-overflow
    matmul/partial-sum-overflow  cast/nan-to-integer  mul/shift-needs-int32-*  mul/shift-range-low  table/table-length-*
    intdiv/division-by-zero  scatter/index-range-low  variable/initial-value  variable/declared-twice
    variable_*/undeclared  variable_read/never-written
"""
KNOWN = (WRONG_ON_VALID + MISSED_ERRORS + CRASHES_ON_ERRORS + NOT_CALLED_UNPREDICTABLE).split()


def is_known(name):
    return any(fnmatch(name, pattern) for pattern in KNOWN)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    for vector in vectors.generate():
        vector.write(folder / vector.name)
    return folder


@pytest.fixture
def without_debugger(monkeypatch):
    """The model starts gdb, if it can find it, on every failure."""
    monkeypatch.setenv("PATH", "")


def test_every_description_is_valid_under_arms_schema(arm, folder):
    program = """
import json, pathlib, sys
from tosa_tools.schemavalidation.schemavalidation import TestDescSchemaValidator
validator, files = TestDescSchemaValidator(), list(pathlib.Path(sys.argv[1]).glob("*/*/desc.json"))
for text in {file.read_text() for file in files}:
    validator.validate_config(json.loads(text))
print(len(files))
"""
    ran = subprocess.run([arm.python, "-c", program, folder], capture_output=True, text=True)
    assert ran.stdout == f"{len(vectors.generate())}\n", ran.stderr


def test_arms_model_fails_on_the_known_differences_and_no_others(arm, folder, without_debugger):
    command = (
        f"'{arm.program('tosa_reference_model')}' --test_desc {{desc}} --output_dir {{out}} --tosa_level {{level}}"
    )
    failed = [outcome.test for outcome in vectors.run_tests(folder, command, strict=True).failures]
    assert [name for name in failed if not is_known(name)] == []
    assert [pattern for pattern in KNOWN if not any(fnmatch(name, pattern) for name in failed)] == []


def test_arms_runner_passes_each_mode_of_comparison_and_skips_what_it_cannot_judge(arm, tmp_path, without_debugger):
    chosen = vectors.generate(
        ["add", "cond_if", "custom", "exp", "matmul", "pow", "reduce_product", "resize", "rfft2d", "variable_read"],
        types=["fp32", "int32"],
        kinds=["values", "dot-product"],
    )
    chosen += vectors.generate("add", kinds="error") + vectors.generate("rescale", extensions="inexactround")[:2]
    for vector in chosen:
        vector.write(tmp_path / vector.name)
    programs = ("--ref-model-path", arm.program("tosa_reference_model"), "--verify-path", arm.program("tosa_verify"))
    files = ("--flatc-path", arm.program("flatc"), "--schema-path", arm.schema)
    ran = arm.call("tosa_verif_run_tests", "-r", "-t", tmp_path, *programs, *files, "--no-color", cwd=tmp_path)
    totals = next(line for line in ran.stdout.splitlines() if "Totals" in line and "refmodel_sut_run" in line)
    counts = {kind: int(count) for count, kind in re.findall(r"(\d+) (\w+)", totals) if int(count)}
    valid = sum(vector.verdict == "valid" for vector in chosen)
    # It skips custom/values and add/unsupported.
    assert counts == {"expected_pass": valid - 1, "expected_failure": len(chosen) - valid - 1, "skipped": 2}
