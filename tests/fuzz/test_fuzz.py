"""A quick part of `make fuzz`, and what it has found."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tosa_spec as tosa
from tests.debugging.networks import one
from tests.fuzz.trials import outcome
from tosa_spec.debugging import random_inputs
from tosa_spec.graph import Block, Graph, TensorInfo
from tosa_spec.numerics import INT8
from tosa_spec.numerics.types import foreign_type


def fuzz(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_each_ends_in_a_verdict_or_a_refusal():
    done = fuzz("-m", "tests.fuzz", "--files", "1500", "--graphs", "400", "-j", "1")
    assert done.returncode == 0, done.stderr
    files, graphs = (set(re.findall(r"\d ([a-z ]+)", line)) for line in done.stdout.splitlines())
    assert {"valid", "error", "unpredictable", "refused by load"} <= files
    assert {"valid", "error", "unpredictable", "refused at the limit on memory"} <= graphs


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.parametrize(
    ("fault", "reported"),
    [
        ("[][0]", "IndexError"),
        ("__import__('warnings').warn('careful')", "UserWarning"),
        ("any(False for _ in iter(int, 1))", "Hang"),
        ("bytearray(4 << 30)", "MemoryError"),
    ],
)
def test_a_planted_fault_is_reported(fault, reported):
    lines = ["from tests.fuzz import trials", "trials.TIME_CAP = 0.5", f"trials.outcome = lambda *_: {fault}"]
    done = fuzz("-c", "; ".join([*lines, "print(*trials.attempt(trials.Trial('graph', 0, 0))[:2])"]))
    assert done.stdout.startswith(f"FAULT {reported} at")


def test_indices_are_shuffled_at_any_rank():
    assert sorted(random_inputs._draw(np.random.default_rng(0), INT8, (1,) * 32 + (2,), None).ravel()) == [0, 1]


def test_an_empty_multiplier():
    empty = np.zeros(0, np.int32), np.zeros(0, np.int8)
    graph = one("rescale", np.int8([1]), *empty, out_t="int8", outputs=[("int8", [1])])
    assert outcome(graph, {}, tosa.Target()) == "unpredictable"


@pytest.mark.parametrize("info", [TensorInfo(foreign_type("string"), (2,)), TensorInfo(INT8, (1,) * 70)], ids=str)
def test_an_input_that_no_array_can_be(info):
    graph = Graph({"main": Block({"x": info}, [], ["x"], ["x"])})
    with pytest.raises((tosa.Violation, tosa.Refusal)):
        tosa.random_inputs(graph)
