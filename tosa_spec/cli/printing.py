"""What the commands print, and the codes that they exit with."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import click

from tosa_spec.text import aligned, spelled_out

FAILED = 1
REFUSED = 3
INTERNAL_FAULT = 4

_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def echo(text: object = "", *, err: bool = False, one_line: bool = False) -> None:
    """Print text. Names come from files, so a control character is spelled out rather than sent to the terminal."""
    shown = spelled_out(_CONTROL, str(text))
    click.echo(shown.replace("\n", "\\n") if one_line else shown, err=err)


def echo_lines(lines: Iterable[str]) -> None:
    for line in lines:
        echo(line, one_line=True)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def echo_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    echo_lines(indent + line for line in aligned([[str(cell) for cell in row] for row in rows]))
