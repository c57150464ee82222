"""ERROR_IF, REQUIRE and LEVEL_CHECK as named rules, and the verdicts that they lead to."""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal

import numpy as np

from tosa_spec.pseudocode.tensors import Value, element, numbered_dims

TERM = "term"  # the dimension along which a sum's terms lie


class Verdict(StrEnum):
    VALID = "valid"
    ERROR = "error"
    UNPREDICTABLE = "unpredictable"

    def __repr__(self) -> str:
        return repr(self.value)


EXIT_CODES = {Verdict.VALID: 0, Verdict.UNPREDICTABLE: 1, Verdict.ERROR: 2}  # as in Arm's reference model


@dataclass(frozen=True)
class Rule:
    """One condition on a graph. A rule that several operators share takes each one's name in its id."""

    kind: Literal["ERROR_IF", "REQUIRE", "LEVEL_CHECK"]
    name: str
    text: str  # one sentence that says what holds in a valid graph
    owner: str = ""  # an operator in lower case, or "graph"
    since: str = "1.0"  # the version of TOSA that added it

    @property
    def id(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def verdict(self) -> Verdict:
        return Verdict.ERROR if self.kind == "ERROR_IF" else Verdict.UNPREDICTABLE

    def of(self, owner: str) -> "Rule":
        return self if self.owner else replace(self, owner=owner)


@dataclass(frozen=True)
class Finding:
    """A broken rule."""

    rule: Rule
    values: Mapping[str, Any] = field(default_factory=dict)
    element: Mapping[str, int] | None = None  # the first offending element, by dimension name
    node: str | None = None  # the name of the operator's first output
    location: str | None = None  # where the node came from, if its file says
    note: str | None = None

    @property
    def verdict(self) -> Verdict:
        return self.rule.verdict

    @property
    def message(self) -> str:
        found = ", ".join(f"{name}={_shown(value)}" for name, value in self.values.items())
        if self.element:
            found += f" at [{', '.join(f'{dim}={index}' for dim, index in self.element.items())}]"
        return " ".join(filter(None, (self.rule.text, found and f"Found {found.strip()}.", self.note)))

    def as_json(self) -> dict[str, Any]:
        optional = {"element": self.element and dict(self.element), "location": self.location}
        always = {"verdict": self.verdict.value, "rule": self.rule.id, "node": self.node, "message": self.message}
        return always | {key: value for key, value in optional.items() if value}

    def __str__(self) -> str:
        place = (f" in {self.node}" if self.node else "") + (f" ({self.location})" if self.location else "")
        return f"{self.verdict}: {self.rule.id}{place}: {self.message}"

    __repr__ = __str__


def _shown(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_shown, value[:16]))}{', ...' if len(value) > 16 else ''}]"
    return str(value)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    """Unpredictable outranks error, wherever each was found."""
    found = {finding.verdict for finding in findings}
    return next((verdict for verdict in (Verdict.UNPREDICTABLE, Verdict.ERROR) if verdict in found), Verdict.VALID)


class Violation(Exception):
    """Raised where there is no result to give. `finding` is the first finding that decides the verdict."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings
        self.verdict = verdict_of(findings)
        self.finding = next(finding for finding in findings if finding.verdict == self.verdict)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class ChecksStopped(Exception):
    """The rest of a check function means nothing, given the error that it has found."""


# While an operator is checked, findings gather here and checking goes on. At any other time the first one raises.
gathered: ContextVar[list[Finding] | None] = ContextVar("gathered", default=None)


def report(finding: Finding) -> None:
    findings = gathered.get()
    if findings is None:
        raise Violation(finding)
    findings.append(finding)


def surely(condition: object) -> bool:
    """False while the condition depends on a dynamic size. It is checked when an input has settled that."""
    try:
        return bool(condition)
    except ChecksStopped:
        return False


def error_if(condition: object, rule: Rule, /, **values: Any) -> None:
    """Where the condition is true, the verdict is an error. `values` go into the message."""
    if surely(condition):
        report(Finding(rule, values))


def require(condition: Value, rule: Rule, /, **values: Value) -> None:
    """The result is unpredictable unless the condition holds for every element. `values` go into the message."""
    if not getattr(condition, "shape", ()):
        if not condition:
            report(Finding(rule, values))
    elif not condition.all():
        dims = getattr(condition, "dims", numbered_dims(condition.ndim))
        position = np.unravel_index(np.asarray(condition).argmin(), condition.shape)  # of the first that is false
        there = {name: _like(condition, value).item(*position) for name, value in values.items()}
        report(Finding(rule, there, {dim: at for dim, at in element(dims, position).items() if dim != TERM}))


def _like(condition: Value, value: Value) -> Value:
    return value.broadcast_like(condition) if hasattr(value, "dims") else np.broadcast_to(value, condition.shape)


def level_check(condition: object, rule: Rule, /, **values: Any) -> None:
    """The result is unpredictable unless the condition, a limit of the level, holds."""
    if not condition:
        report(Finding(rule, values))


def stop_on_error() -> None:
    """End a check function here if it has found an error, since the lines below rely on those above."""
    if any(finding.verdict == Verdict.ERROR for finding in gathered.get() or ()):
        raise ChecksStopped
