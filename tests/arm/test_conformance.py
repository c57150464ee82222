"""The judge of `make conformance` must be able to fail."""

import sys

from tests.arm.conformance.judging import judge
from tests.arm.conformance.suite import parts

# A program that counts one zero too many, and finds no fault in the broken graphs that it cannot run.
FAULTY = """
import json, pathlib, sys
import numpy as np
from tosa_spec.cli import main
main(sys.argv[1:])
out, report = pathlib.Path(sys.argv[4]), pathlib.Path(sys.argv[6])
for file in out.rglob("*.npy"):
    np.save(file, np.load(file) + np.int32(1))
rows = [json.loads(line) | {"verdict": "valid", "findings": []} for line in report.read_text().splitlines()]
report.write_text("\\n".join(map(json.dumps, rows)))
"""


def test_a_wrong_result_and_a_missed_error_fail(arm, tmp_path):
    tests = parts(arm, seed=None)["clz"].tests(arm)
    chosen = [next(test for test in tests if ("ERRORIF" in test.name) == negative) for negative in (False, True)]
    assert judge(arm, chosen) == {}
    faults = judge(arm, chosen, tmp_path, program=(sys.executable, "-c", FAULTY))
    assert faults[chosen[0].name].startswith("result-0: ")
    assert faults[chosen[1].name] == "expected an error, found valid"
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(faults)
