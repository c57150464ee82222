"""Give damaged .tosa files and random graphs to load, check and run, and count the outcomes.

Each must end in a verdict or a refusal. Any other exception, a warning, a hang or a dead process is a fault.
"""

import sys
from collections import Counter, defaultdict

import click
from tqdm import tqdm

from tests.fuzz.files import originals
from tests.fuzz.trials import FAULT, Trial, attempt_all
from tosa_spec.runner.workers import in_parallel

BATCH = 100


def killed(trials):
    return [(trial, FAULT, "the process died in this batch", "") for trial in trials]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--files", default=100_000, help="How many damaged files.")
@click.option("--graphs", default=20_000, help="How many random graphs.")
@click.option("--seed", default=0)
@click.option("--only", multiple=True, metavar="KIND:SEED:NUMBER", help="Repeat a trial that was reported.")
@click.option("-j", "--jobs", default=2)
def main(files, graphs, seed, only, jobs):
    trials = [Trial(kind, int(seed), int(number)) for kind, seed, number in (each.split(":") for each in only)]
    trials = trials or [
        Trial(kind, seed, n) for kind, count in (("file", files), ("graph", graphs)) for n in range(count)
    ]
    if trials[0].kind == "file":
        originals()  # made once, where workers are forked
    batches = [trials[at : at + BATCH] for at in range(0, len(trials), BATCH)]
    counts, faults = defaultdict(Counter), defaultdict(list)
    for answers in tqdm(in_parallel(attempt_all, batches, jobs, killed), total=len(batches), disable=None):
        for trial, outcome, place, details in answers:
            counts[trial.kind][outcome] += 1
            if outcome == FAULT:
                if place not in faults:
                    click.echo(f"{trial}\n{details}", err=True)
                faults[place].append(str(trial))
    for kind, outcomes in counts.items():
        click.echo(f"{outcomes.total():,} {kind}s: " + ", ".join(f"{n:,} {name}" for name, n in outcomes.most_common()))
    for place, found in faults.items():
        click.echo(f"{len(found):,} times {place}, as in {' '.join(found[:3])}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
