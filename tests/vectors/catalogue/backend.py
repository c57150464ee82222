"""The back end: it runs a graph with its own kernels, and with at most one bug switched on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np

from tosa_spec import Variables, Verdict
from tosa_spec.graph.execution import Run
from tosa_spec.numerics import convert
from tosa_spec.pseudocode.rules import verdict_of
from tosa_spec.runner.implementations import function_answer


@dataclass(frozen=True)
class Bug:
    operator: str
    switch: str
    text: str
    overlooks: Callable | None = None  # of a finding: whether the back end's checks miss it
    rejects: Callable | None = None  # of a legal use: whether its checks take it for an error
    strict: bool = False  # a missed REQUIRE or LEVEL_CHECK, which is a bug only in a reference model

    @property
    def name(self):
        return f"{self.operator.lower()}.{self.switch}"


BUGS = []
KERNELS = {}


def kernel(operator, **bugs):
    """The function takes `op` and the inputs, as int64, float64 or bool. `op.bug` is the switch that is on, if any.

    `op` also has the attributes, the type variables, and the output's `out` type and `shape`.
    """

    def register(function):
        KERNELS[operator] = function
        BUGS.extend(Bug(operator, switch, text) for switch, text in bugs.items())
        return function

    return register


def wrap(values, bits):
    return ((values + (1 << bits - 1)) & ((1 << bits) - 1)) - (1 << bits - 1)


def saturate(values, type):
    return np.clip(values, type.minimum, type.maximum)


def single(values):
    """Rounded to float32."""
    return np.asarray(values).astype(np.float32).astype(np.float64)


def chopped(values, fraction_bits):
    """Rounded toward zero, to so many fraction bits."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.trunc(np.ldexp(fraction, fraction_bits + 1)), exponent - fraction_bits - 1)


def _widened(array):
    return array if array.dtype == bool else array.astype(np.int64 if array.dtype.kind == "i" else np.float64)


class _Rejected(Exception):
    pass


class _Run(Run):
    bug = None

    def compute(self, call, inputs, **context):
        name = call.operator.name
        bug = self.bug if self.bug and self.bug.operator == name else None
        first = call.outputs[0] if call.outputs else SimpleNamespace(type=None, shape=None)
        known = {"out": first.type, "shape": first.shape, "bug": bug and bug.switch}
        op = SimpleNamespace(**{**call.known, **call.attributes, **call.types, **context, **known})
        with np.errstate(all="ignore"):
            operands = list(map(_widened, inputs))
            if bug and bug.rejects and bug.rejects(op, *operands):
                raise _Rejected
            if name not in KERNELS:
                return super().compute(call, inputs, **context)
            results = KERNELS[name](op, *(inputs if name == "WHILE_LOOP" else operands))
        results = results if isinstance(results, list) else [results]
        return [convert(np.asarray(x), output.type) for x, output in zip(results, call.outputs, strict=True)]


def _answer(trial, bug, graph, inputs):
    if findings := trial.result.findings:
        noticed = [finding for finding in findings if not (bug and bug.overlooks and bug.overlooks(finding))]
        return verdict_of(noticed)  # with nothing noticed it goes on, and its outputs no longer matter
    run = _Run(trial.limits, Variables())
    run.bug = bug
    plan = graph.plan(trial.target, trial.limits, {name: data.shape for name, data in inputs.items()})
    try:
        outputs, findings = run.block(plan, inputs)
    except _Rejected:
        return Verdict.ERROR
    return verdict_of(findings) if findings else outputs


def answer(trial, bug):
    return function_answer(partial(_answer, trial, bug), trial)


def failure(trial, bug):
    """Why the test runner fails the back end on this test, or None. Without a bug it is held to --strict."""
    return trial.failure(answer(trial, bug), strict=bug is None or bug.strict)
