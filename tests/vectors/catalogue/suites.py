"""The two suites that the catalogue measures, as trials by name."""

import json
import os
import random
import tempfile
from contextlib import contextmanager
from functools import cache
from math import prod
from pathlib import Path

from tests.arm.conformance.suite import copies_with_inputs, parts
from tests.vectors.catalogue.backend import failure
from tosa_spec import Target, vectors
from tosa_spec.runner.judging import Trial


def first_to_catch(bug, trials):
    return next((name for name, trial in trials.items() if failure(trial, bug)), None)


@cache
def default_vectors(operator):
    """Those that apply to a back end with every profile and extension."""
    return {
        vector.name: Trial(vector.graph, vector.inputs, expect={"verdict": vector.verdict}, expected=vector.expected)
        for vector in vectors.generate([operator])
        if vector.target == Target()
    }


@cache
def _descriptions(suite):
    return {desc.parent: json.loads(desc.read_text()) for desc in suite.rglob("desc.json")}


@contextmanager
def arm_sample(arm, operator, count, largest, suite=None):
    """All of an operator's tests for errors, and so many of its others, chosen at random from those not too large."""
    found = _descriptions(suite or Path(os.path.commonpath(parts(arm, None)[operator.lower()].tests(arm))))
    tests = sorted(found, key=lambda test: test.name)
    descs = {test: found[test] for test in tests if found[test]["test_details"]["operator"] == operator}
    errors = [test for test, desc in descs.items() if desc["expected_failure"]]
    valid = [test for test, desc in descs.items() if not desc["expected_failure"] and _elements(desc) <= largest]
    chosen = errors + random.Random(0).sample(valid, min(count, len(valid)))
    with tempfile.TemporaryDirectory() as work:
        yield {test.name: Trial.read(test) for test in copies_with_inputs(arm, chosen, work)}


def _elements(desc):
    inputs = [tensor["shape"] for tensor in desc.get("meta", {}).get("data_gen", {}).get("tensors", {}).values()]
    return sum(map(prod, inputs + desc["test_details"].get("output_shapes", [])))
