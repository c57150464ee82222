"""Running test folders, on the specification itself or on another implementation."""

import os
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any

from tosa_spec.declaration import evaluation
from tosa_spec.graph import Limits
from tosa_spec.graph.limits import DEFAULT_LIMITS
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.refusal import Refusal
from tosa_spec.runner.implementations import Command, Function, function_answer
from tosa_spec.runner.judging import Trial
from tosa_spec.runner.reports import Outcome, Summary
from tosa_spec.serialization.folder import OPEN, find_folders
from tosa_spec.serialization.output import prepare, write_files


@dataclass(frozen=True)
class Case:
    name: str  # the folder, relative to the path under which it was found
    path: Path


def find_cases(paths: Iterable[Path], out: Path | None = None, reports: Iterable[Path] = ()) -> list[Case]:
    """Every test folder below each path. The outputs and the reports must have a place, outside all of them."""
    cases: dict[Path, Case] = {}
    for path in paths:
        folders = find_folders(path)
        if not folders:
            raise Refusal(f"{path}: {'no desc.json at or below it' if path.exists() else 'No such file or directory'}")
        for folder in folders:
            name = folder.relative_to(path if path.is_dir() else folder).as_posix()
            cases.setdefault(folder.resolve(), Case(name, folder))
    if len({case.name for case in cases.values()}) < len(cases):
        common = os.path.commonpath(list(cases))
        cases = {real: Case(real.relative_to(common).as_posix(), case.path) for real, case in cases.items()}
    reports = list(reports)
    for path in [*reports, *(out / case.name for case in cases.values() if out)]:
        destination = path.resolve()
        if inside := next((folder for folder in (destination, *destination.parents) if folder in cases), None):
            raise Refusal(f"{path} is in the test folder {inside}, which is never written to")
    prepare(out, reports)
    return list(cases.values())


def shard_of(cases: Sequence[Case], k: int, n: int) -> Sequence[Case]:
    """The k-th of n parts, from 1. Neighbours are alike in cost, so they are dealt out in turn."""
    if not 1 <= k <= n:
        raise Refusal(f"expected a shard K/N with K from 1 to N, found {k}/{n}")
    return cases[k - 1 :: n]


@dataclass(frozen=True)
class Runner:
    """How tests are run. `target` is what the implementation supports; without one, the specification is run."""

    implementation: Command | Function | None = None
    strict: bool = False
    custom: bool = False
    out: Path | None = None
    target: Target = DEFAULT_TARGET
    limits: Limits = DEFAULT_LIMITS
    plain: bool = False  # which is stated, since a worker is not within the caller's `with`

    def outcomes(self, cases: Sequence[Case], jobs: int = 1) -> Iterator[Outcome]:
        """In the order of the cases. A function on one job stays in this process, where it can be debugged."""
        if not cases or (jobs == 1 and self.implementation is not None):
            return map(self.run, cases)
        from tosa_spec.runner.workers import in_parallel

        return in_parallel(self.run, cases, min(jobs, len(cases)), if_killed=_killed)

    def run(self, case: Case) -> Outcome:
        with evaluation.plain(self.plain):
            return self._outcome(case)

    def _outcome(self, case: Case) -> Outcome:
        """Whatever goes wrong fails this test and no other."""
        began, outcome = perf_counter(), Outcome(case.name, case.path)
        try:
            own = self.implementation is None
            trial = Trial.read(case.path, self.target if own else DEFAULT_TARGET, self.limits)
            outcome = replace(outcome, operator=trial.operator, rule=trial.expect.get("rule"))
            if self.implementation is None:
                outcome = self._own(trial, outcome)
            elif reason := self._does_not_apply(trial):
                outcome = replace(outcome, skipped=reason)
            else:
                outcome = self._other(self.implementation, trial, outcome)
        except (Refusal, MemoryError, OSError) as refusal:
            outcome = replace(outcome, failure=str(refusal) or "out of memory")
        except Exception:
            outcome = replace(outcome, failure=f"a fault in tosa-spec:\n{traceback.format_exc()}", internal_fault=True)
        return replace(outcome, seconds=perf_counter() - began)

    def _own(self, trial: Trial, outcome: Outcome) -> Outcome:
        result = trial.result
        if result.verdict == Verdict.VALID:
            self._keep(trial, outcome, dict(result.arrays))
        findings = [finding.as_json() for finding in result.findings]
        return replace(outcome, verdict=result.verdict.value, findings=findings, failure=trial.own_failure())

    def _other(self, implementation: Command | Function, trial: Trial, outcome: Outcome) -> Outcome:
        if isinstance(implementation, Command):
            prepare(self.out)
            answer = implementation.answer(trial, self.out)
        else:
            answer = function_answer(implementation, trial)
        if answer.verdict == Verdict.VALID:
            self._keep(trial, outcome, answer.outputs)
        return replace(outcome, verdict=str(answer.verdict or "refused"), failure=trial.failure(answer, self.strict))

    def _keep(self, trial: Trial, outcome: Outcome, outputs: Mapping[str, Any]) -> None:
        if self.out and trial.folder:
            files = trial.folder.output_files
            write_files(self.out / outcome.test, {files[name]: outputs[name] for name in files if name in outputs})

    def _does_not_apply(self, trial: Trial) -> str | None:
        """A test applies to an implementation if its verdict holds for what that implementation supports."""
        if trial.expect.get("verdict") == OPEN:
            return "the specification gives no one answer"
        if trial.is_custom and not self.custom:
            return "it needs the test vectors' own CUSTOM operator"
        is_told_level = isinstance(self.implementation, Command) and "level" in self.implementation.placeholders
        level = trial.target.level if is_told_level and "level" in trial.expect else self.target.level
        supported = Target(level, self.target.features)
        if supported != trial.target and (verdict := trial.run(supported).verdict) != trial.result.verdict:
            return f"its verdict is {trial.result.verdict}, but {verdict} at the target under test"
        trial.target = supported
        return None


def _killed(case: Case) -> Outcome:
    return Outcome(
        case.name, case.path, failure="the process that ran it crashed or was killed, perhaps for lack of memory"
    )


def run_tests(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    implementation: str | Command | Function | None = None,
    *,
    strict: bool = False,
    custom: bool = False,
    out: str | os.PathLike[str] | None = None,
    target: Target = DEFAULT_TARGET,
    limits: Limits = DEFAULT_LIMITS,
    jobs: int = 1,
    shard: tuple[int, int] = (1, 1),
) -> Summary:
    """Run every test folder below some paths, as `tosa-spec test` does.

    `implementation` is a command line, a Command, or a function of a graph and its inputs by name, which returns
    the outputs, as a list or a dict, or else "error" or "unpredictable".
    """
    if jobs < 1:
        raise Refusal(f"expected at least 1 job, found {jobs}")
    folder = None if out is None else Path(out)
    cases = find_cases(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths), folder)
    tested = Command(implementation) if isinstance(implementation, str) else implementation
    runner = Runner(tested, strict, custom, folder, target, limits, evaluation.is_plain())
    return Summary(list(runner.outcomes(shard_of(cases, *shard), jobs)))
