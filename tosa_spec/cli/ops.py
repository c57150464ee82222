"""`tosa-spec ops`."""

from collections.abc import Iterable
from typing import Any

import click

from tosa_spec.accuracy import describe, requirement
from tosa_spec.cli.options import json_option
from tosa_spec.cli.printing import echo, echo_json, echo_table
from tosa_spec.declaration.arguments import Argument
from tosa_spec.ops import GROUPS, OPERATORS


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@json_option
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List the operators. Given names, show those operators' arguments, type rows and rules."""
    described = [_described(name) for name in known_names(names, OPERATORS) or OPERATORS]
    if as_json:
        echo_json(described)
    elif names:
        for operator in described:
            _echo_in_full(operator)
    else:
        echo_table((operator["name"], operator["summary"]) for operator in described)


def known_names(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """Names in any case, as they are spelled in `known`."""
    spellings = {name.lower(): name for name in known}
    for name in names:
        if name.lower() not in spellings:
            raise click.UsageError(f"{name!r} is not an operator; `tosa-spec ops` lists them")
    return [spellings[name.lower()] for name in names]


def _described(name: str) -> dict[str, Any]:
    operator = OPERATORS[name]
    return {
        "name": name,
        "group": next(group for group, members in GROUPS.items() if operator in members),
        "since": operator.since,
        "summary": " ".join(operator.summary.split()),
        "inputs": [_argument(name, argument) for name, argument in operator.inputs.items()],
        "attributes": [
            {
                "name": name,
                "kind": attribute.kind,
                "length": attribute.length,
                "choices": list(attribute.choices),
                "since": attribute.since,
            }
            for name, attribute in operator.attributes.items()
        ],
        "outputs": [_argument(name, argument) for name, argument in operator.outputs.items()],
        "rows": [
            {
                "types": {variable: type.name for variable, type in row.types.items()},
                "attributes": dict(row.attributes),
                "needs": [sorted(features, reverse=True) for features in row.needs],
                "since": row.since,
            }
            for row in operator.rows
        ],
        "accuracy": {"since": requirement(operator).since, "text": describe(operator)},
        "rules": [rule.id for rule in operator.rules],
    }


def _argument(name: str, argument: Argument) -> dict[str, Any]:
    type = argument.type if isinstance(argument.type, str) else None
    return {"name": name, "kind": argument.kind, "type": type, "dims": argument.dims, "constant": argument.constant}


def _echo_in_full(described: dict[str, Any]) -> None:
    operator = OPERATORS[described["name"]]
    echo(f"{described['name']}: {described['summary']}")
    sections: dict[str, list[tuple[str, ...]]] = {
        "Inputs": list(map(_argument_row, described["inputs"])),
        "Attributes": [
            (name, attribute.kind + (f"[{attribute.length}]" if attribute.length else ""), ", ".join(attribute.choices))
            for name, attribute in operator.attributes.items()
        ],
        "Outputs": list(map(_argument_row, described["outputs"])),
        "Types": [
            (" ".join(f"{name}={value}" for name, value in {**row.types, **row.attributes}.items()), row.needs_text)
            for row in operator.rows
        ],
        "Rules": [(rule.id, rule.kind, rule.text) for rule in operator.rules],
    }
    for title, rows in sections.items():
        if rows:
            echo(f"\n{title}")
            echo_table(rows, indent="  ")
    echo()


def _argument_row(argument: dict[str, Any]) -> tuple[str, ...]:
    dims = f"[{', '.join(argument['dims'])}]" if argument["dims"] else ""
    constant = "compile-time constant" if argument["constant"] else ""
    return argument["name"], argument["kind"], argument["type"] or "", dims, constant
