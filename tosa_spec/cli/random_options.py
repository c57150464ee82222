"""The options with which a command makes up the inputs that it was not given."""

import re
from typing import TypeAlias

import click

from tosa_spec.cli.job import Job
from tosa_spec.cli.options import Command
from tosa_spec.graph import Limits
from tosa_spec.numerics import Array

Shapes: TypeAlias = dict[str | None, list[int]]  # None for the only input that is made up


def _shapes(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Shapes:
    shapes: Shapes = {}
    for value in values:
        if not (match := re.fullmatch(r"(?:(.*)=)?(\d{1,18}(?:[,x]\d{1,18})*)", value, re.DOTALL)):
            raise click.BadParameter(f"expected [NAME=]SIZES, such as image=4,224,224,3, found {value!r}")
        shapes[match[1]] = [int(size) for size in re.split("[,x]", match[2])]
    return shapes


def random_options(command: Command) -> Command:
    """Gives the command `seed` and `shapes`."""
    seed = click.option(
        "--random-inputs", "seed", type=click.IntRange(min=0), metavar="SEED", help="Make up the inputs not given."
    )
    shapes = click.option(
        "--shape",
        "shapes",
        multiple=True,
        metavar="[NAME=]SIZES",
        callback=_shapes,
        help="The shape of a random input that has dynamic sizes, as in x=4,32,32,3.",
    )
    return seed(shapes(command))


def all_inputs(job: Job, seed: int | None, shapes: Shapes, limits: Limits) -> dict[str, Array]:
    missing = [name for name in job.graph.main.inputs if name not in job.inputs]
    if seed is None:
        if shapes:
            raise click.UsageError("--shape is for --random-inputs; an input from a file has its own shape")
        return job.inputs
    if None in shapes and len(missing) != 1:
        raise click.UsageError(f"--shape needs an input's name, since {len(missing)} are to be made up")
    named = {missing[0] if name is None else name: shape for name, shape in shapes.items()}
    if given := named.keys() & job.inputs.keys():
        raise click.UsageError(f"--shape is for a random input, and {min(given)} comes from a file")
    from tosa_spec.debugging.random_inputs import random_inputs  # which needs xarray

    return random_inputs(job.graph, seed, job.inputs, named, job.target, limits)
