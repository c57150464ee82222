"""`tosa-spec run`."""

from pathlib import Path

import click
import numpy as np

from tosa_spec.cli.job import open_job
from tosa_spec.cli.options import FOLDER, PATH, input_option, limit_options, target_options
from tosa_spec.cli.printing import EXIT_CODES, echo, echo_table
from tosa_spec.graph import Limits
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode.rules import Verdict
from tosa_spec.pseudocode.target import Target
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.output import write_files


@click.command()
@click.argument("graph", type=PATH)
@input_option
@click.option("-o", "--out", type=FOLDER, metavar="DIR", help="Write the outputs here. Without it, they are shown.")
@target_options
@limit_options
def command(graph: Path, input_files: tuple[str, ...], out: Path | None, target: Target, limits: Limits) -> int:
    """Run GRAPH, and print its findings and verdict.

    GRAPH is a graph's file, a test folder or its desc.json. Each output of a valid run is written to DIR/<name>.npy,
    or for a test folder to DIR/<ofm_file>.
    """
    job = open_job(graph, input_files, target)
    with naming(job.graph_file):
        result = job.graph.run(job.inputs, target=job.target, limits=limits)
    for finding in result.findings:
        echo(finding, one_line=True)
    if result.verdict == Verdict.VALID:
        outputs = {name: result.outputs[name].values for name in job.output_files}
        if out:
            write_files(out, {job.output_files[name]: values for name, values in outputs.items()}, keep=job.sources)
        tensors = job.graph.main.tensors
        echo_table(
            (
                name,
                f"{tensors[name].type}{list(values.shape)}",
                out / job.output_files[name] if out else _glimpse(values),
            )
            for name, values in outputs.items()
        )
    echo(result.verdict)
    return EXIT_CODES[result.verdict]


def _glimpse(values: Array) -> str:
    return np.array2string(widen(values).reshape(-1), max_line_width=1000, threshold=16, edgeitems=4, separator=", ")
