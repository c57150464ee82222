"""`tosa-spec check`."""

from pathlib import Path

import click

from tosa_spec.cli.job import open_job
from tosa_spec.cli.options import PATH, function_option, json_option, limit_options, target_options
from tosa_spec.cli.printing import echo_json, echo_lines
from tosa_spec.debugging.checking import check
from tosa_spec.graph import Limits
from tosa_spec.pseudocode.rules import EXIT_CODES
from tosa_spec.pseudocode.target import Target
from tosa_spec.serialization.naming import naming


@click.command()
@click.argument("graph", type=PATH)
@function_option
@json_option
@target_options
@limit_options
def command(graph: Path, as_json: bool, target: Target, limits: Limits) -> int:
    """Report every finding in GRAPH that needs no data, and the profiles, extensions and level that it needs.

    GRAPH is a graph's file, a test folder or its desc.json. A REQUIRE on values, such as an overflow, takes a `run`.
    """
    job = open_job(graph, target=target, with_data=False)
    with naming(job.graph_file):
        report = check(job.graph, job.target, limits)
    if as_json:
        echo_json(report.as_json())
    else:
        echo_lines(report.lines())
    return EXIT_CODES[report.verdict]
