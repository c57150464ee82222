"""Running test folders, on the specification itself or on another implementation."""

import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, Protocol

from tosa_spec.declaration import evaluation
from tosa_spec.graph import Graph, Limits
from tosa_spec.graph.limits import DEFAULT_LIMITS
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.refusal import Refusal
from tosa_spec.runner.cases import Case, shard_of
from tosa_spec.runner.implementations import Command, Function, function_answer
from tosa_spec.runner.judging import Trial
from tosa_spec.runner.reports import Outcome, Summary
from tosa_spec.serialization.folder import OPEN, Folder
from tosa_spec.serialization.output import prepare, remove_files, write_files

_NO_ONE_ANSWER = "the specification gives no one answer"


class Control(Protocol):
    """A valid test that is made only to learn whether an implementation can run one."""

    @property
    def name(self) -> str: ...

    def write(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Runner:
    """How tests are run. `target` is what the implementation supports; without one, the specification is run."""

    implementation: Command | Function | None
    controls: Callable[[Graph, Target], Iterable[Control]]  # those that are like a graph
    strict: bool = False
    custom: bool = False
    out: Path | None = None
    target: Target = DEFAULT_TARGET
    limits: Limits = DEFAULT_LIMITS
    plain: bool = False  # which is stated, since a worker is not within the caller's `with`

    def summary(
        self, cases: Sequence[Case], shard: tuple[int, int], jobs: int, seen: Callable[[Outcome], object] = bool
    ) -> Summary:
        """Run one shard. `seen` is told of each outcome as it comes, and again if its pass is taken back."""
        chosen, outcomes = shard_of(cases, *shard), []
        if self.out:
            for case in chosen:
                with suppress(Refusal):  # the test will fail with it
                    folder = Folder.described(case.path)
                    remove_files(self.out / case.name, folder.output_files.values(), folder.sources)
        with closing(self._outcomes(chosen, jobs)) as coming:
            for outcome in coming:
                outcomes.append(outcome)
                seen(outcome)
        passes = [at for at, outcome in enumerate(outcomes) if outcome.passed]
        has_run = self.implementation is None or any(outcome.was_run for outcome in outcomes)
        if passes and not has_run and (doubt := self._doubt(chosen, cases, jobs)):
            for at in passes:
                outcomes[at] = replace(outcomes[at], failure=doubt)
                seen(outcomes[at])
        return Summary(outcomes)

    def _doubt(self, chosen: Sequence[Case], cases: Sequence[Case], jobs: int) -> str | None:
        """Whatever is missing or broken also rejects a test, so that counts only from what can run a valid one."""
        example = ""
        with TemporaryDirectory(prefix="tosa-spec-") as scratch:
            for control in self._controls(chosen, cases, Path(scratch)):
                (outcome,) = replace(self, out=None)._outcomes([control], jobs)
                if outcome.was_run:
                    return None
                example = example or (f"; on {control.name}: {outcome.failure}" if outcome.failure else "")
        return f"its answer does not count, since the implementation runs no valid test{example}"

    def _controls(self, chosen: Sequence[Case], cases: Sequence[Case], scratch: Path) -> Iterator[Case]:
        """Valid tests like this shard's and then like the others', and one of the others' own for each operator."""
        own, tried = set(chosen), set()
        for case in dict.fromkeys([*chosen, *cases]):
            try:
                trial = Trial.read(case.path)
            except (Refusal, MemoryError, OSError):
                continue
            if case not in own and trial.expect.get("verdict") != OPEN and trial.verdict == Verdict.VALID:
                if trial.operator not in tried:
                    yield case
                tried.add(trial.operator)
            for control in self.controls(trial.graph, self.target):
                if control.name not in tried:
                    tried.add(control.name)
                    control.write(scratch / control.name)
                    yield Case.at(control.name, scratch / control.name)

    def _outcomes(self, cases: Sequence[Case], jobs: int) -> Generator[Outcome, None, None]:
        """In the order of the cases. A function on one job stays in this process, where it can be debugged.

        A command is always started by a worker, which ends it even if this process is killed.
        """
        if not cases or (jobs == 1 and callable(self.implementation)):
            return (self.run(case) for case in cases)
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
                outcome = replace(outcome, verdict="skipped", skipped=reason)
            else:
                outcome = self._other(self.implementation, trial, outcome)
            case.check_unchanged()
        except (Refusal, MemoryError, OSError) as refusal:
            outcome = replace(outcome, failure=str(refusal) or "out of memory")
        except Exception:
            outcome = replace(outcome, failure=f"a fault in tosa-spec:\n{traceback.format_exc()}", internal_fault=True)
        return replace(outcome, seconds=perf_counter() - began)

    def _own(self, trial: Trial, outcome: Outcome) -> Outcome:
        result = trial.result
        if result.verdict == Verdict.VALID:
            self._keep(trial, outcome, trial.answer_of(result.arrays).outputs)
        findings = [finding.as_json() for finding in result.findings]
        outcome = replace(outcome, verdict=result.verdict.value, findings=findings, failure=trial.own_failure())
        nothing_compared = trial.expect.get("verdict") == OPEN and not outcome.failure
        return replace(outcome, skipped=_NO_ONE_ANSWER) if nothing_compared else outcome

    def _other(self, implementation: Command | Function, trial: Trial, outcome: Outcome) -> Outcome:
        if isinstance(implementation, Command):
            prepare(self.out)
            answer = implementation.answer(trial, self.out)
        else:
            answer = function_answer(implementation, trial)
        if answer.verdict == Verdict.VALID:
            self._keep(trial, outcome, answer.outputs)
        verdict, failure = str(answer.verdict or "refused"), trial.failure(answer, self.strict)
        return replace(outcome, verdict=verdict, failure=failure, was_run=trial.was_run(answer))

    def _keep(self, trial: Trial, outcome: Outcome, outputs: Mapping[str, Any]) -> None:
        if self.out and trial.folder:
            files = {file: outputs[name] for name, file in trial.folder.output_files.items() if name in outputs}
            write_files(self.out / outcome.test, files, keep=trial.folder.sources)

    def _does_not_apply(self, trial: Trial) -> str | None:
        """A test applies to an implementation if its verdict holds for what that implementation supports."""
        if trial.expect.get("verdict") == OPEN:
            return _NO_ONE_ANSWER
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
