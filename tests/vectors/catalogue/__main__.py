"""`python -m tests.vectors.catalogue`: how many of the bugs a suite catches."""

from contextlib import nullcontext
from pathlib import Path

import click
from tqdm import tqdm

from tests.arm.tools import install
from tests.vectors.catalogue import BUGS
from tests.vectors.catalogue.backend import answer
from tests.vectors.catalogue.suites import arm_sample, default_vectors, first_to_catch


@click.command(context_settings={"show_default": True})
@click.option("--arm", "count", type=click.IntRange(1), metavar="N", help="Use Arm's suite: N valid tests an operator.")
@click.option("--largest", default=1_000_000, help="Leave out those of Arm's valid tests that have more elements.")
@click.option("--suite", type=click.Path(exists=True, path_type=Path), help="Where Arm's suite is, if it is generated.")
@click.option("--op", "operators", multiple=True, metavar="NAME", help="Only this operator's bugs. May be repeated.")
def main(count, largest, suite, operators):
    """List the bugs that the default vectors miss, or that a sample of Arm's conformance suite does."""
    bugs = [bug for bug in BUGS if not operators or bug.operator in map(str.upper, operators)]
    missed, tests = [], 0
    for operator in tqdm(sorted({bug.operator for bug in bugs}), leave=False, disable=None):
        sample = count and arm_sample(install(), operator, count, largest, suite)
        with sample or nullcontext(default_vectors(operator)) as trials:
            for name, trial in list(trials.items()):
                correct = answer(trial, None)
                if why := trial.failure(correct, strict=True):
                    tqdm.write(f"left out {name}, which the back end fails with no bug: {why}")
                    del trials[name]
                trial.expected = trial.expected or correct.outputs  # so that an unchanged result need not be judged
            tests += len(trials)
            for bug in [bug for bug in bugs if bug.operator == operator and not first_to_catch(bug, trials)]:
                missed.append(bug)
                tqdm.write(f"missed {bug.name}{' (needs --strict)' * bug.strict}: {bug.text}")
    click.echo(f"{tests:,} tests catch {len(bugs) - len(missed)} of {len(bugs)} bugs")


if __name__ == "__main__":
    main(prog_name="python -m tests.vectors.catalogue")
