"""`python -m tests.arm.conformance`, or `make conformance`."""

from math import ceil
from pathlib import Path

import click
from joblib import Parallel, delayed
from tqdm import tqdm

from tests.arm.conformance.judging import judge
from tests.arm.conformance.suite import GeneratorFailed, evenly, parts
from tests.arm.tools import install

BATCH = 50  # tests whose tensors one job has on disk at a time
TESTS_PER_GROUP = 700  # a sample generates one more group of each operator's tests for every so many


def in_threads(function, items, jobs, what):
    results = Parallel(jobs, prefer="threads", return_as="generator")(map(delayed(function), items))
    return tqdm(results, what, len(items), leave=False, disable=None)


def generate(arm, part):
    # Arm's configuration names its ERROR_IF tests by their shapes, which another seed may not produce.
    for attempt, lost in ((part, "ERROR_IF tests"), (part.without_errors(), "other tests")):
        try:
            return attempt.tests(arm)
        except GeneratorFailed as failure:
            if part.seed is None:
                raise click.ClickException(f"Arm's generator failed for {part.operator}: {failure}") from None
            tqdm.write(f"left out the {lost} of {part.operator}, since Arm's generator failed: {failure}")
    return []


@click.command()
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Judge N tests, spread over the operators.")
@click.option("--op", "operators", multiple=True, metavar="NAME", help="Judge this operator only. May be repeated.")
@click.option("--seed", type=int, help="Generate other shapes and data than the official suite has.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Copy failing tests into this folder.")
@click.option("-j", "--jobs", type=int, default=-1, help="Run this many programs at once; one per core by default.")
def main(sample, operators, seed, keep, jobs):
    """Judge tosa-spec with Arm's conformance suite for TOSA 1.0.2. Exits with 0 if every test passes."""
    arm = install()
    available = parts(arm, seed, None if sample is None or operators else ceil(sample / TESTS_PER_GROUP))
    wanted = dict.fromkeys(map(str.lower, operators)) or available
    if unknown := wanted.keys() - available.keys():
        raise click.UsageError(f"Arm's suite has no tests of {', '.join(sorted(unknown))}")

    tests = evenly(list(in_threads(lambda name: generate(arm, available[name]), wanted, jobs, "generating")), sample)
    batches = [tests[start : start + BATCH] for start in range(0, len(tests), BATCH)]
    failed = 0
    for faults in in_threads(lambda batch: judge(arm, batch, keep), batches, jobs, "judging"):
        failed += len(faults)
        for name, fault in faults.items():
            tqdm.write(f"FAIL {name}: {fault}")
    click.echo(f"{len(tests) - failed:,} of {len(tests):,} tests pass")
    raise SystemExit(1 if failed or not tests else 0)


if __name__ == "__main__":
    main(prog_name="python -m tests.arm.conformance")
