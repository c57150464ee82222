"""One test, and whether an implementation's answer to it is one that the specification allows."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tosa_spec.compliance.results import with_results
from tosa_spec.compliance.verification import verify
from tosa_spec.files import load
from tosa_spec.graph import Graph, Limits, Result
from tosa_spec.graph.graph import by_name
from tosa_spec.graph.limits import DEFAULT_LIMITS
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.numerics import Array
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.refusal import Refusal
from tosa_spec.runner import custom_operator  # noqa: F401  (which registers it)
from tosa_spec.serialization.folder import OPEN, Folder


@dataclass(frozen=True)
class Answer:
    """What an implementation made of a test."""

    verdict: Verdict | None  # None if it gave none: it crashed, hung or refused
    outputs: Mapping[str, Array] = field(default_factory=dict)  # those that could be read, in their tensors' types
    detail: str = ""  # what it said, or what happened to it
    variables: Mapping[str, Array] = field(default_factory=dict)  # their final values, where it tells them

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
        trial = cls(graph, inputs, folder.target(target), folder.expect, expected, folder.desc, limits, folder)
        if folder.expect.get("verdict") != OPEN and (unjudged := trial._unjudged(folder)):
            raise Refusal(f"{folder.path}: {unjudged}")
        return trial

    def _unjudged(self, folder: Folder) -> str | None:
        """What a pass would leave without a comparison."""
        if self.verdict != Verdict.VALID:
            return f"its verdict is {self.verdict}, so its expected results mean nothing" if self.expected else None
        if self.desc.get("expected_failure"):
            return "its verdict is valid, and yet desc.json has expected_failure"
        if keys := self.expect.keys() & {"rule", "nodes"}:
            return f"its verdict is valid, so there is no finding for {min(keys)!r} in expect.json"
        if unseen := [name for name in self.graph.main.outputs if name not in folder.output_files]:
            return f"ofm_name leaves out the output {unseen[0]!r}, which could then be anything"
        if "kind" in self.expect and (
            lost := [x for name, x in folder.expected_files.items() if name not in self.expected]
        ):
            return f"a vector has a result for every output, and {lost[0].name} is missing"
        return None if folder.output_files else "the graph has no outputs, so there is nothing to compare"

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
        return self.graph.rehearse(self.inputs, target, self.limits)

    def copies(self) -> tuple[Graph, dict[str, Array]]:
        """The graph and its inputs for an implementation, which may do as it likes with them."""
        return deepcopy(self.graph), {name: data.copy() for name, data in self.inputs.items()}

    def answer_of(self, outputs: Mapping[str, Any] | Sequence[Any]) -> Answer:
        """A valid answer, with its outputs up to the first that is not a tensor of its type."""
        main, arrays = self.graph.main, {}
        try:
            outputs = by_name(main.outputs, outputs, "outputs")
            for name in [name for name in main.outputs if name in outputs and name in main.tensors]:
                arrays[name] = self.graph.typed(name, outputs[name])
        except Refusal as refusal:
            return Answer(Verdict.VALID, arrays, str(refusal))
        return Answer(Verdict.VALID, arrays)

    def was_run(self, answer: Answer) -> bool:
        """Whether the answer shows a working implementation, right or wrong: every output of a valid test."""
        return self.verdict == Verdict.VALID and answer.outputs.keys() == set(self.graph.main.outputs)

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
        if missing := [name for name in self.graph.main.outputs if name not in answer.outputs]:
            return f"no output named {missing[0]}" + (f": {answer.detail}" if answer.detail else "")
        try:
            return self._not_allowed(answer.outputs, answer.variables) or self._wrongly_expected(answer.outputs)
        except Refusal:
            # The specification cannot run this, as with another's CUSTOM operator, so only the folder can tell.
            if self.expected.keys() == answer.outputs.keys() and self._as_expected(answer.outputs):
                return None
            raise

    def own_failure(self) -> str | None:
        """Why the specification's own answer fails the test. It must also name the test's rule and nodes."""
        findings = self.result.findings
        answer = findings[0] if findings else Verdict.VALID
        if "verdict" not in self.expect and self.verdict == Verdict.ERROR:
            if all(finding.verdict != Verdict.ERROR for finding in findings):
                return self._expected_but(answer)
        elif self.result.verdict != self.verdict:
            return self._expected_but(answer)
        if "rule" in self.expect and all(finding.rule.id != self.expect["rule"] for finding in findings):
            return self._expected_but(answer)
        if unnamed := set(self.expect.get("nodes", ())) - {finding.node for finding in findings}:
            return f"expected a finding at {min(unnamed)}, found {answer}"
        return None if findings else self._wrongly_expected(self.answer_of(self.result.arrays).outputs)

    def _expected_but(self, found: object) -> str:
        rule = f" ({self.expect['rule']})" if "rule" in self.expect else ""
        return f"expected {self.verdict}{rule}, found {found}"

    def _as_expected(self, outputs: Mapping[str, Array]) -> bool:
        return all(_identical(outputs[name], expected) for name, expected in self.expected.items())

    def _wrongly_expected(self, right: Mapping[str, Array]) -> str | None:
        """Results that differ can both be right, if the folder's is among those that the specification allows."""
        failure = None if self._as_expected(right) else self._not_allowed({**right, **self.expected}, {})
        return failure and f"the test expects a result that the specification does not allow: {failure}"

    def _not_allowed(self, outputs: Mapping[str, Array], variables: Mapping[str, Array]) -> str | None:
        graph, results = self.graph, [outputs[name] for name in self.graph.main.outputs]
        if told := [name for name in variables if name in self.result.variables]:
            graph, results = with_results(graph, graph.main.outputs, told), results + [variables[x] for x in told]
        verification = verify(graph, self.inputs, results, target=self.target, limits=self.limits)
        if findings := verification.result.findings:
            return f"the test expects valid, but the specification gives {findings[0]}"
        if verification.complies:
            return None
        wrong = [f"{name}: {each}" for name, each in verification.judgements.items() if not each.complies]
        more = f" (and {len(wrong) - 1} more of its outputs)" if len(wrong) > 1 else ""
        return wrong[0] + more if wrong else str(verification)


def _identical(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()


def _entry(value: Any, *keys: str) -> Any:
    """An entry deep in a desc.json, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
