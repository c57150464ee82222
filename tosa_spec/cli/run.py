"""`tosa-spec run`."""

import os
from contextlib import suppress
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
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import Folder, is_test
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.output import remove_files, write_files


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
    Files that an earlier run left under these names are removed first.
    """
    try:
        job = open_job(graph, input_files, target)
    except Refusal:
        with suppress(Refusal):
            _clear_after_refusal(graph, input_files, out, dump)
        raise
    _clear(job, out, dump, job.sources)
    with evaluation.plain(plain):
        result = _run(job, seed, shapes, dump, limits)
    echo_lines(finding_lines(result.findings))
    if result.verdict == Verdict.VALID:
        files, tensors = job.output_files, job.graph.main.tensors
        outputs = {name: result.numbers(name) for name in files}
        if out:
            written = result.arrays if job.folder else outputs  # Arm's test folders hold no unsigned arrays
            write_files(out, {file: written[name] for name, file in files.items()}, keep=job.sources)
        echo_table(
            (
                name,
                f"{'u' * (values.dtype.kind == 'u')}{tensors[name].type}{list(values.shape)}",
                out / files[name] if out else _glimpse(values),
            )
            for name, values in outputs.items()
        )
    echo(result.verdict)
    return EXIT_CODES[result.verdict]


def _clear(job: Job, out: Path | None, dump: Path | None, keep: list[Path]) -> None:
    if out:
        remove_files(out, job.output_files.values(), keep)
    if dump:
        from tosa_spec.debugging.tracing import dump_files  # which needs xarray

        remove_files(dump, dump_files(job.graph, dump), keep)


def _clear_after_refusal(path: Path, input_files: tuple[str, ...], out: Path | None, dump: Path | None) -> None:
    """Clear what can still be named. The arguments may not match the inputs, so every reading of them is spared."""
    starts = [(text, at) for text in input_files for at in range(len(text)) if at == 0 or text[at - 1] == "="]
    given = [Path(os.path.expanduser(text[at:])) for text, at in starts]
    if out and is_test(path):
        folder = Folder.described(path)
        remove_files(out, folder.output_files.values(), [*folder.sources, *given])
    if out or dump:
        job = open_job(path, with_data=False)
        _clear(job, out, dump, [*job.sources, *given])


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
