"""Running test folders and judging the results."""

import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tosa_spec.files import load
from tosa_spec.graph import Graph, Limits, Result
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode.rules import Verdict
from tosa_spec.pseudocode.target import DEFAULT_TARGET, Target
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import Folder, find_folders
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.output import write_files


@dataclass(frozen=True)
class Case:
    name: str  # the folder, relative to the path under which it was found
    path: Path


@dataclass(frozen=True)
class Outcome:
    test: str
    verdict: str  # a verdict, or "refused"
    failure: str | None = None  # why the test did not pass
    findings: list[dict[str, Any]] = field(default_factory=list)
    internal_fault: bool = False

    @property
    def passed(self) -> bool:
        return self.failure is None

    def as_json(self) -> dict[str, Any]:
        line = {"test": self.test, "verdict": self.verdict, "passed": self.passed, "findings": self.findings}
        return line if self.passed else line | {"failure": self.failure}


def find_cases(paths: Iterable[Path], out: Path | None = None) -> list[Case]:
    """Every test folder below each path. With `out`, each must have a place there that is in no test folder."""
    cases: dict[Path, Case] = {}
    for path in paths:
        folders = find_folders(path)
        if not folders:
            raise Refusal(f"{path}: {'no desc.json at or below it' if path.exists() else 'No such file or directory'}")
        for folder in folders:
            name = folder.relative_to(path if path.is_dir() else folder).as_posix()
            cases.setdefault(folder.resolve(), Case(name, folder))
    if out is not None:
        for name, count in Counter(case.name for case in cases.values()).items():
            if count > 1:
                raise Refusal(f"{count} tests would write to {out / name}; name a folder that holds them all")
            destination = (out / name).resolve()
            if inside := next((folder for folder in (destination, *destination.parents) if folder in cases), None):
                raise Refusal(f"{out / name} is in the test folder {inside}, which is never written to")
    return list(cases.values())


def run_cases(
    cases: Sequence[Case],
    out: Path | None = None,
    target: Target = DEFAULT_TARGET,
    limits: Limits | None = None,
    jobs: int = 1,
) -> Iterator[Outcome]:
    run = partial(run_case, out=out, target=target, limits=limits or Limits())
    if min(jobs, len(cases)) <= 1:
        return map(run, cases)
    from tosa_spec.vectors.workers import in_parallel

    return in_parallel(run, cases, min(jobs, len(cases)))


def run_case(case: Case, out: Path | None, target: Target, limits: Limits) -> Outcome:
    """Whatever goes wrong fails this test and no other."""
    try:
        folder = Folder.read(case.path)
        graph = load(folder.graph_file)
        inputs = folder.read_inputs(graph)
        with naming(folder.graph_file):
            result = graph.run(inputs, target=folder.target(target), limits=limits)
        if out is not None and result.verdict == Verdict.VALID:
            write_files(
                out / case.name, {file: result.outputs[name].values for name, file in folder.output_files.items()}
            )
        failure = _wrong_verdict(folder, result) or _wrong_output(folder, graph, result)
        return Outcome(case.name, result.verdict.value, failure, [finding.as_json() for finding in result.findings])
    except (Refusal, MemoryError) as refusal:
        return Outcome(case.name, "refused", str(refusal) or "out of memory")
    except Exception:
        return Outcome(case.name, "refused", f"a fault in tosa-spec:\n{traceback.format_exc()}", internal_fault=True)


def _wrong_verdict(folder: Folder, result: Result) -> str | None:
    expect: Mapping[str, Any] = folder.expect
    found = f"found {result.findings[0]}" if result.findings else f"found {result.verdict}"
    if "verdict" not in expect and folder.desc.get("expected_failure"):
        # Such a test may pass a level's limit too, which outranks the error that it was made for.
        if all(finding.verdict != Verdict.ERROR for finding in result.findings):
            return f"expected an error, {found}"
    elif result.verdict != (verdict := expect.get("verdict", Verdict.VALID)):
        return f"expected {verdict}, {found}"
    if result.findings and "rule" in expect and all(finding.rule.id != expect["rule"] for finding in result.findings):
        return f"expected {expect['rule']}, {found}"
    return None


def _wrong_output(folder: Folder, graph: Graph, result: Result) -> str | None:
    if result.verdict != Verdict.VALID:
        return None
    for name, expected in folder.read_expected(graph).items():
        if difference := _difference(result.outputs[name].values, expected):
            return f"{name}: {difference}"
    return None


def _difference(found: Array, expected: Array) -> str | None:
    if found.shape != expected.shape:
        return f"expected shape {list(expected.shape)}, found {list(found.shape)}"
    found, expected = widen(found), widen(expected)
    differs = (found != expected) & ((found == found) | (expected == expected))  # any NaN matches any other
    if not differs.any():
        return None
    index = tuple(np.argwhere(differs)[0].tolist())
    return (
        f"{differs.sum()} of {differs.size} differ; at {list(index)} expected {expected[index]}, found {found[index]}"
    )
