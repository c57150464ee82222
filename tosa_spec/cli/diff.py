"""`tosa-spec diff`."""

from contextlib import suppress
from pathlib import Path

import click

from tosa_spec.cli.job import open_job
from tosa_spec.cli.options import (
    FOLDER,
    PATH,
    input_option,
    json_option,
    limit_options,
    reading_options,
    target_options,
)
from tosa_spec.cli.printing import FAILED, echo, echo_json, echo_lines
from tosa_spec.cli.random_options import Shapes, all_inputs, random_options
from tosa_spec.compliance.comparison import Comparison
from tosa_spec.compliance.diffing import diff
from tosa_spec.files import load
from tosa_spec.graph import Limits
from tosa_spec.pseudocode import Target, Violation
from tosa_spec.serialization.naming import naming


@click.command()
@click.argument("graph", type=PATH)
@click.argument("theirs", type=PATH)
@input_option
@random_options
@click.option("--explain", is_flag=True, help="Explain the worst element of the first tensor that diverges.")
@click.option("--cut-out", type=FOLDER, metavar="DIR", help="Write that tensor's node here, as a test folder.")
@click.option("--all", "whole", is_flag=True, help="Abridge no table.")
@json_option
@target_options
@limit_options
def command(
    graph: Path, theirs: Path, input_files: tuple[str, ...], seed: int | None, shapes: Shapes, explain: bool,
    cut_out: Path | None, whole: bool, as_json: bool, target: Target, limits: Limits,
) -> int:  # fmt: skip
    """Find the first node of GRAPH at which another implementation does not comply.

    THEIRS is a folder of <name>.npy files or an .npz file, with all or some of their tensors. Each is judged from their
    own tensors before it. Or THEIRS is a second graph, such as GRAPH after a compiler pass, to run on the same inputs.
    The exit code is 0 only if every output is given, and every tensor is shown to comply.
    """
    job = open_job(graph, input_files, target)
    tensors = theirs.is_dir() or theirs.suffix.lower() in (".npz", ".npy")
    other = theirs if tensors else load(theirs, **(reading_options() if theirs.suffix.lower() == ".mlir" else {}))
    try:
        with naming(job.graph_file):
            inputs = all_inputs(job, seed, shapes, limits)
        comparison = diff(job.graph, other, inputs, job.target, limits, files=job.output_files)
    except Violation as violation:
        comparison = Comparison([], [], violation.findings)
    first = comparison.first
    explanation = None
    if first and explain:
        with suppress(Violation):  # the node was not computed, and the comparison has the finding
            explanation = first.explain()
    if as_json:
        echo_json(comparison.as_json() | ({"explanation": explanation.as_json()} if explanation else {}))
    else:
        echo_lines([*comparison.lines(whole), *(["", *explanation.lines(whole)] if explanation else ())])
    if first and cut_out:
        first.cut_out(cut_out)
        echo(f"Wrote the test folder {cut_out}, with their result in {cut_out / 'theirs'}.", err=True, one_line=True)
    return 0 if comparison.outcome == "complies" else FAILED
