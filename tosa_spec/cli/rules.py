"""`tosa-spec rules`."""

import click

from tosa_spec import tflite
from tosa_spec.cli.ops import known_names
from tosa_spec.cli.options import json_option
from tosa_spec.cli.printing import echo_json, echo_table
from tosa_spec.graph import GRAPH_RULES
from tosa_spec.ops import OPERATORS


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@json_option
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List every ERROR_IF, REQUIRE and LEVEL_CHECK, or those of the operators named.

    The rules on a graph as a whole go by the name `graph`. Those on every TFLite operator go by `tflite`, and one such
    operator's own by a name like `tflite.split`.
    """
    owners = {"graph": GRAPH_RULES, **{name: operator.rules for name, operator in OPERATORS.items()}}
    owners |= {"tflite": tflite.GENERAL_RULES, **{each.owner: each.rules for each in tflite.LOWERINGS.values()}}
    rules = [rule for name in known_names(names, owners) or owners for rule in owners[name]]
    if as_json:
        echo_json([{key: getattr(rule, key) for key in ("id", "kind", "verdict", "text", "since")} for rule in rules])
    else:
        echo_table((rule.id, rule.kind, rule.text) for rule in rules)
