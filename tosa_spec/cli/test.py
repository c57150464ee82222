"""`tosa-spec test`."""

import json
from pathlib import Path

import click

from tosa_spec.cli.options import FOLDER, PATH, limit_options, target_options
from tosa_spec.cli.printing import FAILED, INTERNAL_FAULT, echo
from tosa_spec.graph import Limits
from tosa_spec.pseudocode.target import Target
from tosa_spec.serialization.output import write_file
from tosa_spec.vectors.runner import find_cases, run_cases


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--out", type=FOLDER, metavar="DIR", help="Write each test's outputs to DIR/<test>/.")
@click.option("--report", type=click.Path(path_type=Path, dir_okay=False), help="Write a line of JSON for each test.")
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", default=1, help="Run this many tests at once.")
@target_options
@limit_options
def command(
    paths: tuple[Path, ...], out: Path | None, report: Path | None, jobs: int, target: Target, limits: Limits
) -> int:
    """Run every test folder below each PATH, and compare with what it expects."""
    outcomes = []
    for outcome in run_cases(find_cases(paths, out), out, target, limits, jobs):
        outcomes.append(outcome)
        if not outcome.passed:
            echo(f"FAIL {outcome.test}: {outcome.failure}")
    if report:
        write_file(report, "".join(json.dumps(outcome.as_json()) + "\n" for outcome in outcomes).encode())
    passed = sum(outcome.passed for outcome in outcomes)
    echo(f"{passed} of {len(outcomes)} passed")
    if any(outcome.internal_fault for outcome in outcomes):
        return INTERNAL_FAULT
    return FAILED if passed < len(outcomes) else 0
