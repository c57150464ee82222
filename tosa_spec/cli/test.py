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
from tosa_spec.runner.implementations import DEFAULT_TIMEOUT, Command
from tosa_spec.runner.reports import Summary
from tosa_spec.runner.runner import Runner, find_cases, shard_of
from tosa_spec.serialization.output import write_file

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

    In --command, {desc} is the test's desc.json, {folder} its folder and {graph} its graph; {out} is an empty folder
    for the outputs, and {level} is EIGHTK or NONE. The program exits with 0 for valid, 1 for unpredictable and 2 for
    error. --level, --profile and --without say what it supports, and tests that do not hold there are skipped. Without
    --command, they set the target of the specification's own runs, and no test is skipped.
    """
    if line is None and click.get_current_context().get_parameter_source("timeout") == ParameterSource.COMMANDLINE:
        raise click.UsageError("--timeout limits a --command; the specification's own runs have the --max- options")
    if report and junit and report.resolve() == junit.resolve():
        raise click.UsageError("--report and --junit name the same file")
    runner = Runner(None if line is None else Command(line, timeout), strict, custom, out, target, limits, plain)
    cases = shard_of(find_cases(paths, out, filter(None, (report, junit))), *shard)
    outcomes = []
    tqdm.monitor_interval = 0  # its thread would be running while the workers are forked
    for outcome in tqdm(runner.outcomes(cases, jobs), total=len(cases), unit="test", leave=False, disable=None):
        outcomes.append(outcome)
        if not outcome.passed:
            with tqdm.external_write_mode():
                echo(outcome)
    summary = Summary(outcomes)
    if report:
        write_file(report, summary.json_lines())
    if junit:
        write_file(junit, summary.junit_xml())
    echo(summary)
    if any(outcome.internal_fault for outcome in outcomes):
        return INTERNAL_FAULT
    return 0 if summary.passed else FAILED
