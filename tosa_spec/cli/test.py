"""`tosa-spec test`."""

import re
from pathlib import Path

import click
from click.core import ParameterSource
from tqdm import tqdm

from tosa_spec.cli.options import FOLDER, PATH, Amount, limit_options, plain_option, target_options
from tosa_spec.cli.printing import FAILED, INTERNAL_FAULT, echo
from tosa_spec.graph import Limits
from tosa_spec.pseudocode.target import Target
from tosa_spec.runner.cases import find_cases, shard_of
from tosa_spec.runner.implementations import DEFAULT_TIMEOUT, Command
from tosa_spec.runner.reports import Outcome, remove_report
from tosa_spec.runner.runner import Runner
from tosa_spec.serialization.output import write_file
from tosa_spec.vectors.testing import controls

_FILE = click.Path(path_type=Path, dir_okay=False)


def _shard(context: click.Context, parameter: click.Parameter, value: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", value)):
        raise click.BadParameter(f"expected K/N, such as 2/8, found {value!r}")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.option("--command", "line", metavar="LINE", help="Test this program, as in 'my-runner {desc} {out}'.")
@click.option("--strict", is_flag=True, help="Demand the verdict unpredictable too, as of a reference model.")
@click.option("--custom", is_flag=True, help="Also give the program the vectors that need their own CUSTOM operator.")
@click.option(
    "--timeout",
    type=Amount(0, 10**6, min_open=True),
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    help="Stop the program after this long on one test.",
)
@click.option("-o", "--out", type=FOLDER, metavar="DIR", help="Write each test's outputs to DIR/<test>/.")
@click.option("--report", type=_FILE, help="Write a line of JSON for each test.")
@click.option("--junit", type=_FILE, help="Write JUnit XML.")
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", default=1, help="Run this many tests at once.")
@click.option("--shard", metavar="K/N", default="1/1", callback=_shard, help="Run the K-th of N parts of the tests.")
@plain_option
@target_options
@limit_options
def command(
    paths: tuple[Path, ...], line: str | None, strict: bool, custom: bool, timeout: float, out: Path | None,
    report: Path | None, junit: Path | None, jobs: int, shard: tuple[int, int], plain: bool, target: Target,
    limits: Limits,
) -> int:  # fmt: skip
    """Run every test folder below each PATH, on the specification or on another program, and judge the results.

    In --command, {folder} is a copy of the test's folder, {desc} its desc.json and {graph} its graph; {out} is an empty
    folder for the outputs, and {level} is EIGHTK or NONE. The program exits with 0 for valid, 1 for unpredictable and 2
    for error, and passes nothing unless it can run a valid test. --level, --profile and --without say what it supports,
    and tests that do not hold there are skipped. Without --command, they set the target of the specification's own
    runs. A run of no test at all fails.
    """
    reports = [file for file in (report, junit) if file]
    for file in reports:
        remove_report(file)
    if line is None and click.get_current_context().get_parameter_source("timeout") == ParameterSource.COMMANDLINE:
        raise click.UsageError("--timeout limits a --command; the specification's own runs have the --max- options")
    if report and junit and report.resolve() == junit.resolve():
        raise click.UsageError("--report and --junit name the same file")
    tested = None if line is None else Command(line, timeout)
    cases = find_cases(paths, out, reports)
    tqdm.monitor_interval = 0  # its thread would be running while the workers are forked
    with tqdm(total=len(shard_of(cases, *shard)), unit="test", leave=False, disable=None) as progress:

        def seen(outcome: Outcome) -> None:
            progress.update(progress.n < progress.total)
            if outcome.failure:
                with tqdm.external_write_mode():
                    echo(outcome)

        summary = Runner(tested, controls, strict, custom, out, target, limits, plain).summary(cases, shard, jobs, seen)
    if report:
        write_file(report, summary.json_lines())
    if junit:
        write_file(junit, summary.junit_xml())
    echo(summary)
    if any(outcome.internal_fault for outcome in summary.outcomes):
        return INTERNAL_FAULT
    return 0 if summary.passed else FAILED
