"""One test, and whether an implementation's answer to it is one that the specification allows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tosa_spec.compliance.verification import verify
from tosa_spec.files import load
from tosa_spec.graph import Graph, Limits, Result
from tosa_spec.graph.limits import DEFAULT_LIMITS
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.numerics import Array
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.runner import custom_operator  # noqa: F401  (which registers it)
from tosa_spec.serialization.folder import OPEN, Folder


@dataclass(frozen=True)
class Answer:
    """What an implementation made of a test."""

    verdict: Verdict | None  # None if it gave none: it crashed, hung or refused
    outputs: Mapping[str, Array] = field(default_factory=dict)  # those that could be read, in their tensors' types
    detail: str = ""  # what it said, or what happened to it

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.verdict or "no verdict", self.detail)))


@dataclass
class Trial:
    """A graph, its inputs and what is expected of them. `expect` and `desc` are as in expect.json and desc.json."""

    graph: Graph
    inputs: Mapping[str, Array]
    target: Target = DEFAULT_TARGET
    expect: Mapping[str, Any] = field(default_factory=dict)
    expected: Mapping[str, Array] = field(default_factory=dict)
    desc: Mapping[str, Any] = field(default_factory=dict)
    limits: Limits = DEFAULT_LIMITS
    folder: Folder | None = None

    @classmethod
    def read(cls, path: Path | str, target: Target = DEFAULT_TARGET, limits: Limits = DEFAULT_LIMITS) -> "Trial":
        folder = Folder.read(path)
        graph = load(folder.graph_file)
        inputs, expected = folder.read_inputs(graph), folder.read_expected(graph)
        return cls(graph, inputs, folder.target(target), folder.expect, expected, folder.desc, limits, folder)

    @property
    def verdict(self) -> Verdict:
        if self.expect.get("verdict") == OPEN:
            return self.result.verdict
        return Verdict(self.expect.get("verdict", "error" if self.desc.get("expected_failure") else "valid"))

    @property
    def operator(self) -> str:
        """What the test is a test of."""
        if stated := self.expect.get("operator") or _entry(self.desc, "test_details", "operator"):
            return str(stated)
        used = {node.op for node in self.graph.main.nodes}
        used = used.difference(CONSTANTS) or used
        return used.pop() if len(used) == 1 else "graph"

    @property
    def is_custom(self) -> bool:
        """Whether it uses the CUSTOM operator that the test vectors define."""
        return isinstance(self.desc.get("tag"), list) and "custom" in self.desc["tag"]

    @cached_property
    def result(self) -> Result:
        """The specification's own answer."""
        return self.run(self.target)

    def run(self, target: Target) -> Result:
        return self.fresh_graph().run(self.inputs, target, self.limits)

    def fresh_graph(self) -> Graph:
        """The graph, without the values that a run leaves in its variables."""
        self.graph.variables.clear()
        return self.graph

    def failure(self, answer: Answer, strict: bool = False) -> str | None:
        """Why another implementation's answer fails the test, or None if it passes."""
        allowed = {self.verdict}
        if "verdict" not in self.expect and self.verdict == Verdict.ERROR and answer.verdict != Verdict.ERROR:
            # Some of Arm's tests for an error also pass a level's limit, which outranks it.
            allowed |= {self.result.verdict} & {Verdict.UNPREDICTABLE}
        if Verdict.UNPREDICTABLE in allowed and not strict:
            return None
        if answer.verdict not in allowed:
            return self._expected_but(answer)
        if answer.verdict != Verdict.VALID:
            return None
        if missing := [name for name in self._output_names if name not in answer.outputs]:
            return f"no output {missing[0]!r}" + (f": {answer.detail}" if answer.detail else "")
        outputs = {name: answer.outputs[name] for name in self._output_names}
        if outputs.keys() == self.expected.keys() and self._as_expected(outputs):
            return None
        if failure := self._not_allowed(outputs):
            return failure
        return None if self._as_expected(outputs) else self._wrongly_expected()

    def own_failure(self) -> str | None:
        """Why the specification's own answer fails the test. It must also name the rule that the test names."""
        findings = self.result.findings
        answer = findings[0] if findings else Verdict.VALID
        if "verdict" not in self.expect and self.verdict == Verdict.ERROR:
            if all(finding.verdict != Verdict.ERROR for finding in findings):
                return self._expected_but(answer)
        elif self.result.verdict != self.verdict:
            return self._expected_but(answer)
        if findings:
            named = "rule" not in self.expect or any(finding.rule.id == self.expect["rule"] for finding in findings)
            return None if named else self._expected_but(answer)
        return None if self._as_expected(self._own_outputs) else self._wrongly_expected()

    def _expected_but(self, found: object) -> str:
        rule = f" ({self.expect['rule']})" if "rule" in self.expect else ""
        return f"expected {self.verdict}{rule}, found {found}"

    @property
    def _output_names(self) -> list[str]:
        return list(self.folder.output_files if self.folder else self.graph.main.outputs)

    @property
    def _own_outputs(self) -> dict[str, Array]:
        return dict(self.result.arrays)

    def _as_expected(self, outputs: Mapping[str, Array]) -> bool:
        return all(_identical(outputs[name], expected) for name, expected in self.expected.items())

    def _wrongly_expected(self) -> str | None:
        """Results that differ can both be right, if the folder's is among those that the specification allows."""
        failure = self._not_allowed(self.expected)
        return failure and f"the test expects a result that the specification does not allow: {failure}"

    def _not_allowed(self, outputs: Mapping[str, Array]) -> str | None:
        verification = verify(self.fresh_graph(), self.inputs, outputs, target=self.target, limits=self.limits)
        if findings := verification.result.findings:
            return f"the test expects valid, but the specification gives {findings[0]}"
        wrong = [f"{name}: {each}" for name, each in verification.judgements.items() if not each.complies]
        more = f" (and {len(wrong) - 1} more of its outputs)" if len(wrong) > 1 else ""
        return wrong[0] + more if wrong else None


def _identical(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()


def _entry(value: Any, *keys: str) -> Any:
    """An entry deep in a desc.json, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
