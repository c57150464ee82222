"""Run tests through `tosa-spec test`, and let Arm's verifier judge its outputs."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.arm.conformance.suite import copies_with_inputs

OURS = (sys.executable, "-m", "tosa_spec")


def judge(arm, sources, keep=None, program=OURS):
    """What is wrong with the answer to each test that fails, by name. Those tests are copied into `keep`."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        tests = copies_with_inputs(arm, sources, work / "tests")
        report = work / "report.jsonl"
        command = [*program, "test", work / "tests", "--out", work / "ours", "--report", report]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        lines = report.read_text().splitlines() if report.exists() else []
        answers = {answer["test"]: answer for answer in map(json.loads, lines)}
        faults = {}
        for test in tests:
            if test.name not in answers:
                faults[test.name] = f"no answer, and exit code {done.returncode}: {done.stderr[-300:]}"
            elif fault := _fault(arm, test, answers[test.name], work / "ours" / test.name):
                faults[test.name] = fault
        for failed in faults if keep else ():
            shutil.copytree(work / "tests" / failed, keep / failed, dirs_exist_ok=True)
            if (work / "ours" / failed).exists():
                shutil.copytree(work / "ours" / failed, keep / failed / "ours", dirs_exist_ok=True)
        return faults


def _fault(arm, test, answer, ours):
    desc = json.loads((test / "desc.json").read_text())
    if desc["expected_failure"]:
        # Some of these also pass a limit of the level. That outranks the error, which is still among the findings.
        has_error = any(finding["verdict"] == "error" for finding in answer["findings"])
        return None if has_error else f"expected an error, found {answer['verdict']}"
    if answer["verdict"] != "valid":
        return f"expected valid, found {answer['verdict']}: {answer['findings'][:1]}"
    precise = test / "precise"
    if code := arm.run_model(test, precise, "--tosa_level=EIGHTK", "--precise_mode=1").returncode:
        return f"Arm's model gave no reference, and exit code {code}"
    with_bounds = desc["test_requirements"].get("bounds_file_required")
    for name, file in zip(desc["ofm_name"], desc["ofm_file"], strict=True):
        done = arm.verify(test, name, ours / file, precise / file, with_bounds)
        if done.returncode:
            return f"{name}: {' '.join((done.stdout + done.stderr).split())[:300]}"
    return None
