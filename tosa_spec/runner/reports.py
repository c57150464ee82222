"""The outcomes of a run of tests: as a summary, as lines of JSON, and as JUnit XML."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tosa_spec.serialization.naming import naming
from tosa_spec.text import spelled_out

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Outcome:
    test: str  # the folder, relative to the path under which it was found
    path: Path
    verdict: str = "refused"  # the implementation's, or "refused" if it gave none, or "skipped"
    failure: str | None = None  # why the test failed
    skipped: str | None = None  # why it was not run
    findings: list[dict[str, Any]] = field(default_factory=list)
    operator: str = "unknown"
    rule: str | None = None  # the one that the test breaks
    seconds: float = 0.0
    internal_fault: bool = False
    was_run: bool = False  # whether it is a valid test of which another implementation gave every output

    @property
    def name(self) -> str:
        return self.path.resolve().name if self.test == "." else self.test

    @property
    def passed(self) -> bool:
        return self.failure is None and self.skipped is None

    def as_json(self) -> dict[str, Any]:
        always = {"test": self.test, "verdict": self.verdict, "passed": self.passed, "findings": self.findings}
        optional = {"failure": self.failure, "skipped": self.skipped}
        return always | {key: value for key, value in optional.items() if value}

    def __repr__(self) -> str:
        if self.failure:
            return f"FAIL {self.name}: {self.failure}"
        return f"SKIP {self.name}: {self.skipped}" if self.skipped else f"PASS {self.name}"


@dataclass(frozen=True)
class Summary:
    outcomes: Sequence[Outcome]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.failure is not None]

    @property
    def passed(self) -> bool:
        """Whether some test was run, and none failed."""
        return any(outcome.passed for outcome in self.outcomes) and not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        """The failures by operator, and within each by the rule that went unnoticed, and then the totals."""
        run = Counter(outcome.operator for outcome in self.outcomes if not outcome.skipped)
        failed: dict[str, Counter[str]] = defaultdict(Counter)
        for outcome in self.failures:
            failed[outcome.operator][outcome.rule or ""] += 1
        lines = []
        for operator, rules in sorted(failed.items()):
            lines.append(f"{operator}: {rules.total()} of {run[operator]} failed")
            lines += [f"  {count:4} {rule}" for rule, count in sorted(rules.items()) if rule]
            if rules[""] and len(rules) > 1:
                lines.append(f"  {rules['']:4} that name no rule")
        total = f"{run.total() - len(self.failures)} of {run.total()} passed" if run else "no test was run"
        if skipped := len(self.outcomes) - run.total():
            total += f"; {skipped}{' more' if run else ''} {'does' if skipped == 1 else 'do'} not apply"
        return "\n".join([*lines, total])

    def json_lines(self) -> bytes:
        return "".join(json.dumps(outcome.as_json()) + "\n" for outcome in self.outcomes).encode()

    def junit_xml(self) -> bytes:
        root = ElementTree.Element("testsuites")
        suite = _element(
            root,
            "testsuite",
            name="tosa-spec",
            tests=len(self.outcomes),
            failures=len(self.failures),
            errors=0,
            skipped=sum(bool(outcome.skipped) for outcome in self.outcomes),
            time=f"{sum(outcome.seconds for outcome in self.outcomes):.3f}",
        )
        for outcome in self.outcomes:
            case = _element(
                suite, "testcase", classname=outcome.operator, name=outcome.name, time=f"{outcome.seconds:.3f}"
            )
            if outcome.failure:
                _element(case, "failure", message=outcome.failure.splitlines()[0]).text = _legal(outcome.failure)
            elif outcome.skipped:
                _element(case, "skipped", message=outcome.skipped)
        ElementTree.indent(root)
        document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
        return document + b"\n"


def remove_report(path: Path) -> None:
    """Remove an earlier run's report, of either kind. Any other file stays until a new report replaces it."""
    if path.is_file():
        with naming(path):
            with path.open("rb") as file:
                start = file.read(200)
            if start.startswith(b'{"test": ') or b'<testsuite name="tosa-spec"' in start:
                path.resolve().unlink()


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {name: _legal(str(value)) for name, value in attributes.items()})


def _legal(text: str) -> str:
    """XML has no way to write most control characters, which a program's log may well hold."""
    return spelled_out(_NOT_XML, text)
