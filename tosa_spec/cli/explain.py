"""`tosa-spec explain`."""

import re
from pathlib import Path

import click

from tosa_spec.cli.job import open_job
from tosa_spec.cli.options import PATH, input_option, json_option, limit_options, target_options
from tosa_spec.cli.printing import FAILED, echo_json, echo_lines
from tosa_spec.cli.random_options import Shapes, all_inputs, random_options
from tosa_spec.debugging.explain.history import Element
from tosa_spec.debugging.presentation import finding_json, finding_lines
from tosa_spec.debugging.tracing import explain
from tosa_spec.graph import Limits
from tosa_spec.pseudocode import Target, Violation
from tosa_spec.serialization.naming import naming


def _element(context: click.Context, parameter: click.Parameter, value: str | None) -> Element | None:
    if value is None:
        return None
    parts = [part.strip() for part in value.strip("[]() ").split(",") if part.strip()]
    if all(re.fullmatch(r"\d{1,18}", part) for part in parts):
        return [int(part) for part in parts]
    if all(re.fullmatch(r"\w+=\d{1,18}", part) for part in parts):
        return {dim.upper(): int(index) for dim, index in (part.split("=") for part in parts)}
    raise click.BadParameter(f"expected positions such as 0,3,4,7 or OH=3,OW=4,OC=7, found {value!r}")


@click.command()
@click.argument("graph", type=PATH)
@click.argument("tensor")
@click.argument("element", required=False, callback=_element)
@input_option
@random_options
@click.option("--all", "whole", is_flag=True, help="Show every term of a long sum.")
@json_option
@target_options
@limit_options
def command(
    graph: Path, tensor: str, element: Element | None, input_files: tuple[str, ...], seed: int | None, shapes: Shapes,
    whole: bool, as_json: bool, target: Target, limits: Limits,
) -> int:  # fmt: skip
    """Show what one ELEMENT of a TENSOR of GRAPH depends on, and each step to its value.

    A node goes by the name of its output. ELEMENT is 0,3,4,7, or OH=3,OW=4,OC=7 with 0 for the other dimensions. It
    defaults to the one that breaks a REQUIRE, or else the first. The exit code is 1 if the element has no value.
    """
    job = open_job(graph, input_files, target)
    try:
        with naming(job.graph_file):
            inputs = all_inputs(job, seed, shapes, limits)
            explanation = explain(job.graph, inputs, tensor, element, job.target, limits)
    except Violation as violation:
        if as_json:
            echo_json({"tensor": tensor, "value": None, "findings": list(map(finding_json, violation.findings))})
        else:
            echo_lines([f"{tensor} is not computed, because of:", *finding_lines(violation.findings)])
        return FAILED
    if as_json:
        echo_json(explanation.as_json())
    else:
        echo_lines(explanation.lines(whole))
    return FAILED if explanation.value is None else 0
