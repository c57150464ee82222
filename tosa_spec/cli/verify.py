"""`tosa-spec verify`."""

from pathlib import Path

import click

from tosa_spec.cli.job import Job, assign, open_job
from tosa_spec.cli.options import PATH, input_option, json_option, limit_options, target_options
from tosa_spec.cli.printing import FAILED, echo, echo_json
from tosa_spec.compliance.verification import verify
from tosa_spec.graph import Limits
from tosa_spec.pseudocode.rules import Verdict
from tosa_spec.pseudocode.target import Target
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import read_tensors
from tosa_spec.serialization.naming import naming


@click.command()
@click.argument("graph", type=PATH)
@click.argument("outputs", metavar="OUTPUTS...", nargs=-1, required=True)
@input_option
@json_option
@target_options
@limit_options
def command(
    graph: Path, outputs: tuple[str, ...], input_files: tuple[str, ...], as_json: bool, target: Target, limits: Limits
) -> int:
    """Say whether another implementation's outputs of GRAPH meet the accuracy requirements.

    GRAPH is a graph's file, a test folder or its desc.json. OUTPUTS is a folder that holds them under the names that
    `run` would write, or a [NAME=]FILE.npy for each. The exit code is 0 if they comply, and 1 if not.
    """
    job = open_job(graph, input_files, target)
    files = _files(job, outputs)
    present = {name: file for name, file in files.items() if file.exists()}
    theirs = read_tensors(job.graph, present)
    missing = [name for name in files if name not in present]
    with naming(job.graph_file):
        excused = not missing or job.graph.run(job.inputs, job.target, limits).verdict == Verdict.UNPREDICTABLE
    if not excused:
        raise Refusal(f"{files[missing[0]]}: no such file, for the output {missing[0]!r}")
    with naming(job.graph_file):
        verification = verify(job.graph, job.inputs, theirs, job.target, limits)
    if as_json:
        echo_json(verification.as_json())
    else:
        for line in verification.lines():
            echo(line, one_line=True)
    return 0 if verification.complies else FAILED


def _files(job: Job, outputs: tuple[str, ...]) -> dict[str, Path]:
    if len(outputs) == 1 and Path(outputs[0]).is_dir():
        files = {name: Path(outputs[0], file) for name, file in job.output_files.items()}
    else:
        files = assign(outputs, list(dict.fromkeys(job.graph.main.outputs)), "output")
    if missing := [name for name in job.output_files or job.graph.main.outputs if name not in files]:
        raise Refusal(f"expected a file for every output, and found none for {', '.join(map(repr, missing))}")
    return files
