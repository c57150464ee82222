"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from math import isnan
from pathlib import Path
from typing import Any, TypeAlias

import click

from tosa_spec.graph import Limits
from tosa_spec.pseudocode.target import EXTENSIONS, LEVELS, PROFILES, Target

Command: TypeAlias = Callable[..., Any]


class Amount(click.FloatRange):
    """click's own range lets NaN through, which no limit would ever reach."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


PATH = click.Path(path_type=Path, readable=False)  # what is wrong with a file is said when it is read
FOLDER = click.Path(path_type=Path, file_okay=False)

_READING = f"{__name__}.reading"
_GIB = 2**30
_COUNT = click.IntRange(min=0)
_AMOUNT = Amount(min=0, max=10**9)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
plain_option = click.option("--plain", is_flag=True, help="Evaluate by the definitions alone, which is far slower.")
_input_option = click.option(
    "-i",
    "--input",
    "input_files",
    multiple=True,
    metavar="[NAME=]FILE.npy",
    help="An input. Those without a name are taken in the graph's order.",
)
function_option = click.option(
    "--function",
    metavar="NAME",
    expose_value=False,
    callback=lambda context, _, name: context.meta.update({_READING: {} if name is None else {"function": name}}),
    help="The function to take from an .mlir file. Without it, `main` or the only public one.",
)


def input_option(command: Command) -> Command:
    """Gives the command `input_files`, and takes the options that `reading_options()` gives."""
    return _input_option(function_option(command))


def reading_options() -> dict[str, Any]:
    """What the command line says about how to read the graph, as options of `load`."""
    context = click.get_current_context(silent=True)
    return dict(context.meta.get(_READING, {})) if context else {}


def _short(names: Any) -> str:
    return ", ".join(name[4:].lower() for name in names)


def split_names(values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


def target_options(command: Command) -> Command:
    """Gives the command `target`."""

    @click.option("--level", type=click.Choice(list(LEVELS), case_sensitive=False), default="8k", help="The level.")
    @click.option("--profile", multiple=True, metavar="PROFILE", help=f"Allow only this profile: {_short(PROFILES)}.")
    @click.option(
        "--without", multiple=True, metavar="EXTENSION", help=f"Switch an extension off: {_short(EXTENSIONS)}."
    )
    @wraps(command)
    def with_target(*args: Any, level: str, profile: tuple[str, ...], without: tuple[str, ...], **others: Any) -> Any:
        return command(*args, target=Target.of(level, split_names(profile) or PROFILES, split_names(without)), **others)

    return with_target


def limit_options(command: Command) -> Command:
    """Gives the command `limits`."""
    usual = Limits()

    def option(name: str, type: Any, metavar: str, default: float, help: str) -> Callable[[Command], Command]:
        return click.option(name, type=type, metavar=metavar, default=default, help=f"Refuse {help}.")

    @option("--max-memory", _AMOUNT, "GIB", usual.memory / _GIB, "a graph whose tensors need more memory at once")
    @option("--max-depth", _COUNT, "N", usual.depth, "sub-graphs that are nested more deeply")
    @option("--max-iterations", _COUNT, "N", usual.iterations, "a run with more loop passes and branches")
    @option("--max-loop-seconds", _AMOUNT, "SECONDS", usual.loop_seconds, "WHILE_LOOPs that take longer")
    @option(
        "--max-seconds", _AMOUNT, "SECONDS", usual.seconds, "a run that takes longer, or is far from ending by then"
    )
    @wraps(command)
    def with_limits(*args: Any, **others: Any) -> Any:
        given = {limit.name: others.pop(f"max_{limit.name}") for limit in fields(Limits)}
        limits = Limits(**given | {"memory": int(given["memory"] * _GIB)})
        return command(*args, limits=limits, **others)

    return with_limits
