"""The two kinds of implementation that can be tested: a program, and a Python function."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any, TypeAlias

from tosa_spec.graph import Graph, Result
from tosa_spec.numerics import Array
from tosa_spec.pseudocode import Verdict, Violation
from tosa_spec.pseudocode.rules import EXIT_CODES
from tosa_spec.pseudocode.target import ARM_LEVEL_NAMES
from tosa_spec.refusal import Refusal
from tosa_spec.runner.judging import Answer, Trial
from tosa_spec.runner.processes import run_to_the_end, unwinding_on_signals
from tosa_spec.serialization.folder import Folder, read_tensors
from tosa_spec.serialization.npy import read_npy

# Takes a graph and its inputs by name. Gives the outputs, in order or by name, or a verdict, or a Result.
Function: TypeAlias = Callable[[Graph, dict[str, Array]], Any]

EXIT_VERDICTS = {code: verdict for verdict, code in EXIT_CODES.items()}
PLACEHOLDERS = ("desc", "folder", "graph", "out", "level")
DEFAULT_TIMEOUT = 60.0

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # ${name} belongs to a shell that the command starts
_LOG_BYTES, _LOG_LINES = 2000, 3  # at each end
# What the runtimes say that exit with 1 or 2 when they crash, which are also the codes of verdicts.
_CRASH = re.compile(
    rb"""Traceback\ \(most\ recent\ call\ last\): | :\ can't\ open\ file\ ' | ^(Syntax|Indentation)Error:\   # Python
    | ^goroutine\ \d+\ .*\[running | ^Exception\ in\ thread\ " | ^Node\.js\ v\d  # Go, Java and Node.js
    | ERROR:\ \w+Sanitizer: | SUMMARY:\ \w+Sanitizer:  # C and C++
    | :\ \d+:\ (Syntax\ error|cannot\ open) | line\ \d+:\ syntax\ error  # shells
    """,
    re.VERBOSE,
)


class Command:
    """A program that runs one test folder, writes the outputs to {out}, and exits with its verdict.

    The line is split into words once, before any file name is put in, and no shell ever sees it.
    """

    def __init__(self, line: str | Sequence[str | Path], timeout: float = DEFAULT_TIMEOUT) -> None:
        try:
            self.words = shlex.split(line) if isinstance(line, str) else list(map(str, line))
        except ValueError as error:
            raise Refusal(f"the command cannot be split into words: {error}") from None
        self.timeout = timeout
        self.placeholders = {name for word in self.words for name in _PLACEHOLDER.findall(word)}
        if unknown := self.placeholders.difference(PLACEHOLDERS):
            known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
            raise Refusal(f"the command has the unknown placeholder {{{min(unknown)}}}; expected one of {known}")
        if "out" not in self.placeholders or not self.placeholders & {"desc", "folder", "graph"}:
            raise Refusal("the command needs {desc} for the test to run, and {out} for where to write its outputs")
        self.words[0] = os.path.expanduser(self.words[0])
        if not shutil.which(self.words[0]):
            raise Refusal(f"the command's program, {self.words[0]!r}, is not found or cannot be executed")

    def answer(self, trial: Trial, scratch: Path | None = None) -> Answer:
        """The program gets a copy of the test, and a new {out} within `scratch`, where no earlier run's file can be."""
        if trial.folder is None:
            raise Refusal("a command can only run a test that is in a folder")
        temporary = partial(TemporaryDirectory, prefix="tosa-spec-", ignore_cleanup_errors=True)
        with unwinding_on_signals(), temporary(dir=scratch) as out, temporary() as root:
            copy = trial.folder.copy(Path(root))
            verdict, detail = self._run(self._filled(copy, out, ARM_LEVEL_NAMES[trial.target.level.name]))
            if verdict != Verdict.VALID:
                return Answer(verdict, detail=detail.replace(root, ""))
            outputs: dict[str, Array] = {}
            try:
                for name, file in trial.folder.output_files.items():
                    outputs |= read_tensors(trial.graph, {name: Path(out, file)})
            except Refusal as refusal:
                return Answer(verdict, outputs, str(refusal).replace(out, "{out}"))
            variables = {name: read_npy(file) for name, file in copy.variable_files.items() if file.exists()}
            return replace(trial.answer_of(outputs), variables=variables)

    def _filled(self, folder: Folder, out: str, level: str) -> list[str]:
        paths = {"desc": folder.desc_file, "folder": folder.path, "graph": folder.graph_file, "out": Path(out)}
        values = {name: str(path.absolute()) for name, path in paths.items()} | {"level": level}
        return [_PLACEHOLDER.sub(lambda match: values[match[1]], word) for word in self.words]

    def _run(self, words: list[str]) -> tuple[Verdict | None, str]:
        # A pipe would have to be drained, and would be held open by any process that the program leaves behind.
        with TemporaryFile() as log:
            try:
                code = run_to_the_end(words, log, self.timeout)
            except OSError as error:
                return None, f"{words[0]} could not be started: {error.strerror}"
            except subprocess.TimeoutExpired:
                return None, f"still running after {self.timeout:g} s{_excerpt(log)}"
            log.seek(0)
            if code > 0 and any(map(_CRASH.search, iter(partial(log.readline, 2**16), b""))):
                return None, f"crashed with exit code {code}{_excerpt(log)}"
            ending = f"exit code {code}" if code >= 0 else f"killed by signal {-code} ({signal.strsignal(-code)})"
            return EXIT_VERDICTS.get(code), ending + _excerpt(log)


def _excerpt(log: IO[bytes]) -> str:
    """How the program's output begins and ends. The cause of a failure is usually at one end or the other."""
    size = log.seek(0, os.SEEK_END)
    log.seek(0)
    start = log.read(_LOG_BYTES)
    log.seek(max(len(start), size - _LOG_BYTES))
    lines = [line for line in (start + log.read(_LOG_BYTES)).decode(errors="replace").splitlines() if line.strip()]
    if len(lines) > 2 * _LOG_LINES + 1:
        lines[_LOG_LINES:-_LOG_LINES] = ["..."]
    return "".join(f"\n  {line:.300}" for line in lines)


def function_answer(function: Function, trial: Trial) -> Answer:
    """Call a Python implementation. Any exception but Violation counts as a crash."""
    graph, inputs = trial.copies()
    try:
        given = function(graph, inputs)
    except Violation as violation:
        return Answer(violation.verdict, detail=str(violation.finding))
    except (Exception, SystemExit) as error:
        return Answer(None, detail=traceback.format_exception_only(error)[-1].strip())
    names = trial.graph.main.outputs
    if isinstance(given, Result):
        if given.findings:
            return Answer(given.verdict, detail=str(given.findings[0]))
        return replace(trial.answer_of(given.arrays), variables=given.variables)
    if isinstance(given, Mapping) or (isinstance(given, list | tuple) and len(given) == len(names)):
        return trial.answer_of(given)
    if isinstance(given, str) and given in list(Verdict):
        return Answer(Verdict(given))
    return Answer(None, detail=f"returned {type(given).__name__}, not a verdict, a dict or a list of {len(names)}")
