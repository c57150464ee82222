"""`tosa-spec run`."""

from pathlib import Path

import click
import numpy as np

from tosa_spec.cli.job import Job, open_job
from tosa_spec.cli.options import FOLDER, PATH, input_option, limit_options, plain_option, target_options
from tosa_spec.cli.printing import echo, echo_lines, echo_table
from tosa_spec.cli.random_options import Shapes, all_inputs, random_options
from tosa_spec.debugging.presentation import finding_lines
from tosa_spec.declaration import evaluation
from tosa_spec.graph import Limits, Result
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode.rules import EXIT_CODES, Verdict, Violation
from tosa_spec.pseudocode.target import Target
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.output import write_files


@click.command()
@click.argument("graph", type=PATH)
@input_option
@click.option("-o", "--out", type=FOLDER, metavar="DIR", help="Write the outputs here. Without it, they are shown.")
@click.option("--dump", type=FOLDER, metavar="DIR", help="Write the inputs and every computed tensor here.")
@plain_option
@random_options
@target_options
@limit_options
def command(
    graph: Path, input_files: tuple[str, ...], out: Path | None, dump: Path | None, seed: int | None, shapes: Shapes,
    plain: bool, target: Target, limits: Limits,
) -> int:  # fmt: skip
    """Run GRAPH, and print its findings and verdict.

    GRAPH is a graph's file, a test folder or its desc.json. Each output of a valid run is written to DIR/<name>.npy,
    or for a test folder to DIR/<ofm_file>. A dump holds whatever could be computed, even if the run is not valid.
    """
    job = open_job(graph, input_files, target)
    with evaluation.plain(plain):
        result = _run(job, seed, shapes, dump, limits)
    echo_lines(finding_lines(result.findings))
    if result.verdict == Verdict.VALID:
        outputs = {name: result.arrays[name] for name in job.output_files}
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


def _run(job: Job, seed: int | None, shapes: Shapes, dump: Path | None, limits: Limits) -> Result:
    with naming(job.graph_file):
        try:
            inputs = all_inputs(job, seed, shapes, limits)
        except Violation as violation:  # the graph's inputs are such that none can be made
            return Result(list(violation.findings))
        if dump is None:
            return job.graph.run(inputs, job.target, limits)
        from tosa_spec.debugging.tracing import Trace  # which needs xarray

        trace = Trace(job.graph, inputs, job.target, limits)
    trace.save(dump, keep=job.sources)
    return trace.result


def _glimpse(values: Array) -> str:
    return np.array2string(widen(values).reshape(-1), max_line_width=1000, threshold=16, edgeitems=4, separator=", ")
