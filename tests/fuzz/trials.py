"""One numbered trial, under a cap on memory and on processor time."""

import faulthandler
import json
import re
import resource
import signal
import traceback
import warnings
from random import Random
from typing import NamedTuple

import tosa_spec as tosa
from tests.fuzz.files import damaged_file
from tests.fuzz.graphs import random_graph
from tosa_spec.declaration.unknown_sizes import open_dimensions
from tosa_spec.pseudocode.layouts import differ

KINDS = {"file": damaged_file, "graph": random_graph}
LIMITS = tosa.Limits(memory=16 << 20, iterations=200, seconds=1)
MEMORY_CAP = 2 << 30  # bytes of address space
TIME_CAP = 10  # seconds of processor time
FAULT = "FAULT"


class Trial(NamedTuple):
    kind: str
    seed: int
    number: int

    def __str__(self):
        return f"{self.kind}:{self.seed}:{self.number}"


class Hang(BaseException):
    """Not an Exception, so that nothing under test can swallow it."""


def outcome(source, inputs, target):
    """Load, check and run, and print all that they report."""
    try:
        graph = tosa.load(source) if isinstance(source, bytes) else source
    except tosa.Refusal:
        return "refused by load"
    try:
        report = tosa.check(graph, target, LIMITS)
        str(report), json.dumps(report.as_json()), repr(graph)
    except tosa.Refusal:
        pass  # a run may still have a verdict, since it need not enter every sub-graph
    try:
        fitting = {name: data for name, data in inputs.items() if _fits(graph, name, data)}
        result = graph.run(tosa.random_inputs(graph, 0, fitting, target=target, limits=LIMITS), target, LIMITS)
    except tosa.Violation as violation:  # no inputs can be made
        return violation.verdict.value
    except tosa.Refusal as refusal:
        if "MemoryError" in str(refusal):
            raise  # the limit on memory should have been met long before the cap
        limit = re.search("limit on ([a-z]+)", str(refusal))
        return f"refused at the limit on {limit[1]}" if limit else "refused by run"
    repr(result)
    return result.verdict.value


def _fits(graph, name, data):
    info = graph.main.tensors.get(name)
    same = name in graph.main.inputs and info and info.type.dtype == data.dtype and info.type.bits not in (4, 48, 64)
    return same and not differ(open_dimensions(info.shape), data.shape)


def attempt(trial):
    """The outcome and, for a fault, where it was raised and its traceback. This caps the process for good."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    signal.signal(signal.SIGPROF, _hang)
    signal.setitimer(signal.ITIMER_PROF, TIME_CAP)
    try:
        with warnings.catch_warnings(action="error"):
            return outcome(*KINDS[trial.kind](Random(str(trial)))), None, None
    except (Exception, Hang) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "/tosa_spec/" in frame.filename] or frames
        return FAULT, f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}", traceback.format_exc()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def attempt_all(trials):
    # A signal cannot stop a long call into numpy, so a watchdog ends the whole process.
    faulthandler.dump_traceback_later(60 * TIME_CAP, exit=True)
    try:
        return [(trial, *attempt(trial)) for trial in trials]
    finally:
        faulthandler.cancel_dump_traceback_later()


def _hang(*_):
    raise Hang(f"no answer after {TIME_CAP} s")
