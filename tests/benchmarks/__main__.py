"""The benchmark: `make benchmark`. It prints Markdown tables, with times in milliseconds."""

import sys
import tempfile
from functools import partial
from math import isnan, nan
from statistics import geometric_mean

import click

from tests.arm.tools import install
from tests.benchmarks import growth, operators
from tests.benchmarks.networks import NETWORKS
from tests.benchmarks.timing import SETTLE, Race, command_seconds, medians, our_command, seconds


def row(*cells):
    shown = [
        cell if isinstance(cell, str) else "-" if isnan(cell) else f"{cell:,.{2 if cell < 10 else 0}f}"
        for cell in cells
    ]
    print("|", " | ".join(shown), "|", flush=True)


def table(*header):
    print()
    row(*header)
    row("---", *["---:"] * (len(header) - 1))


def networks(race, _):
    table("Network", "Arm", "`run`", "ratio", "`load` and `run`", "ratio", "Arm's command", "our command")
    for name, build in NETWORKS.items():
        race.enter(*build())
        arm, cold, warm = medians([race.arm_run, race.load_and_run, race.run], 5, SETTLE)
        race.require_same_result()
        commands = medians([race.arm_command, race.command], 3)
        row(name, 1e3 * arm, 1e3 * warm, arm / warm, 1e3 * cold, arm / cold, *(1e3 * time for time in commands))


def every_operator(size, race, names):
    table("Operator and types", "Arm", "`run`", "ratio", "direct call", "Arm's command", "our command")
    ratios, direct_calls, families = {}, {}, set()
    for call in operators.calls(size, names):
        race.enter(*call.graph())
        (arm,) = medians([race.arm_run], 3)
        warm, direct = medians([race.run, partial(seconds, call.direct)], 5 if size == operators.LARGE else 25)
        # A command's time is mostly start-up, so one type of each family says all that there is.
        family = (
            call.operator.name,
            *[(type.kind, type.storage.startswith(("bf", "float8"))) for type in call.types.values()][:1],
        )
        commands = [nan, nan] if family in families else medians([race.arm_command, race.command], 1)
        families.add(family)
        row(call.label, 1e3 * arm, 1e3 * warm, arm / warm, 1e3 * direct, *(1e3 * time for time in commands))
        direct_calls[call.label] = direct
        if not isnan(arm):
            ratios[call.label] = arm / warm
    worst = ", ".join(f"{label} {ratios[label]:.2f}" for label in sorted(ratios, key=ratios.get)[:5])
    slowest = ", ".join(f"{x} {1e3 * direct_calls[x]:.2f}" for x in sorted(direct_calls, key=direct_calls.get)[-3:])
    print(
        f"\n{len(ratios)} of {len(direct_calls)} compared. Geometric mean ratio {geometric_mean(ratios.values()):.1f};"
    )
    print(f"{sum(ratio < 1 for ratio in ratios.values())} below 1; lowest: {worst}. Slowest direct calls: {slowest}.")


def start_up(race, _):
    table("Command", "time")
    race.enter(*growth.layer("int8", 4, 4))
    timers = {
        "`tosa-spec --help`": partial(our_command, "--help"),
        "`python -c 'import numpy'`": partial(command_seconds, sys.executable, "-c", "import numpy"),
        "`tosa-spec run` on a tiny int8 graph": race.command,
    }
    for name, time in zip(timers, medians(list(timers.values()), 7), strict=True):
        row(name, 1e3 * time)


def growing(*_):
    table("Graph", "tensors, MB", "peak, MB")
    for name, build in growth.HUNGRY.items():
        row(name, *(size / 1e6 for size in growth.memory(*build())))
    table("Ten times the", "before", "after", "ratio")
    for name, build in growth.TENFOLD.items():
        before, after = (growth.first_run(*job) for job in build())
        row(name, 1e3 * before, 1e3 * after, after / before)


PARTS = {
    "networks": networks,
    "large": partial(every_operator, operators.LARGE),
    "small": partial(every_operator, operators.SMALL),
    "start-up": start_up,
    "growth": growing,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--op", "names", multiple=True, help="Time only this operator.")
def main(parts, names):
    with tempfile.TemporaryDirectory() as folder:
        race = Race(install(), folder)
        for part in parts or PARTS:
            print(f"\n## {part}")
            PARTS[part](race, names)


main()
