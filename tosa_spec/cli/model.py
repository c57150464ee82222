"""`tosa-spec-model`, which takes the flags of Arm's `tosa_reference_model`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from tosa_spec.cli import execute
from tosa_spec.cli.options import FOLDER, PATH, Command, limit_options
from tosa_spec.cli.printing import echo
from tosa_spec.files import load
from tosa_spec.graph import Graph, Limits
from tosa_spec.graph.structure import declarations
from tosa_spec.pseudocode.rules import EXIT_CODES, Finding, Verdict, verdict_of
from tosa_spec.reference_model.evaluation import Evaluation, dumped, evaluate, target_at
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import DESC, Folder, check_names, named_files
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.npy import read_npy
from tosa_spec.serialization.output import remove_files, write_file, write_files


def _switch(*names: str, default: bool = False, help: str) -> Callable[[Command], Command]:
    return click.option(*names, type=click.BOOL, metavar="0|1", default=str(int(default)), is_flag=False, help=help)


def _list(name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="A,B,...", help=help)


def _without_effect(*names: str, **options: Any) -> Callable[[Command], Command]:
    return click.option(*names, expose_value=False, help="Accepted, and has no effect.", **options)


@click.command("tosa-spec-model", context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option("--test_desc", type=PATH, help="The test's desc.json. The options below override its entries.")
@click.option("--flatbuffer_dir", type=FOLDER, help="Where the graph, inputs and variables are; by default, beside it.")
@click.option("--output_dir", type=FOLDER, help="Where the outputs go; by default, beside it.")
@click.option("--tosa_file", metavar="FILE", help="The graph.")
@_list("--ifm_name", "The inputs' names.")
@_list("--ifm_file", "Their .npy files.")
@_list("--ofm_name", "The outputs' names.")
@_list("--ofm_file", "The .npy files to write them to.")
@_list("--variable_name", "The variables' names.")
@_list("--variable_file", "The .npy files that a valid run leaves their values in.")
@_switch("--initialize_variable_tensor_from_numpy", "resume", help="Start from the values in those files.")
@click.option("--tosa_level", metavar="NONE|EIGHTK", default="EIGHTK", help="The level.")
@_switch("-p", "--precise_mode", help="Write the float64 results, and any bounds files, that a verifier needs.")
@_switch("--validate_only", help="Check the graph, and read no inputs.")
@_switch("--eval", "evaluated", default=True, help="With 0, the same as --validate_only 1.")
@_switch("--output_tensors", default=True, help="With 0, write no files.")
@_switch("--dump_intermediates", help="Print every node's outputs.")
@click.option("-o", "--logfile", type=PATH, help="Write the findings here, and not to standard error.")
@_without_effect("--operator_fbs")
@_without_effect("--fp_format")
@_without_effect("--terminate_early", is_flag=False, flag_value="1")
@_without_effect("-l", "--loglevel")
@_without_effect("-d", "--debugmask")
@click.version_option(None, "-v", "--version", package_name="tosa-spec")
@limit_options
def command(
    test_desc: Path | None, flatbuffer_dir: Path | None, output_dir: Path | None, tosa_level: str, resume: bool,
    precise_mode: bool, validate_only: bool, evaluated: bool, output_tensors: bool, dump_intermediates: bool,
    logfile: Path | None, limits: Limits, **entries: str | None,
) -> int:  # fmt: skip
    """Run a test as Arm's tosa_reference_model does. Exits with 0 for valid, 1 for unpredictable and 2 for error."""
    given = {key: text if key == "tosa_file" else text.split(",") for key, text in entries.items() if text}
    if test_desc or "tosa_file" not in given:
        test = Folder.read(test_desc or Path(DESC), given, flatbuffer_dir)
    else:
        test = Folder.of(Path(DESC), given, flatbuffer_dir)
    home, variables = flatbuffer_dir or test.path, named_files(test.desc, "variable")
    requirements = test.desc.get("test_requirements")
    bounds = precise_mode and isinstance(requirements, dict) and bool(requirements.get("bounds_file_required"))
    # The folder that each variable's file must lie in. On the command line, it is the user's own choice.
    places = {
        name: ((home / file).parent, Path(file).name) if "variable_file" in given else (home, file)
        for name, file in variables.items()
    }
    sources = [*test.sources, *(home / file for file in variables.values() if resume)]
    if logfile:
        remove_files(logfile.parent, [logfile.name], sources)
    files = [*test.output_files.values(), *(_bounds_file(file) for file in test.output_files.values() if bounds)]
    if output_tensors and evaluated and not validate_only and "ofm_file" not in given:
        remove_files(output_dir or test.path, files, sources)

    graph, target = load(test.graph_file), target_at(tosa_level)
    if validate_only or not evaluated:
        with naming(test.graph_file):
            return _report(graph.check(target, limits).findings, test, logfile, sources)

    _start_variables(graph, {name: home / file for name, file in variables.items()}, resume)
    inputs, dump = test.read_inputs(graph), (lambda computed: echo(dumped(computed))) if dump_intermediates else None
    if output_tensors:  # only now, since a mistake in the arguments must not cost a variable's state or a mistyped file
        remove_files(output_dir or test.path, files, sources)
        for place, file in places.values():
            remove_files(place, [file], sources)
    with naming(test.graph_file):
        evaluation = evaluate(graph, inputs, target, limits, precise=precise_mode, bounds=bounds, dump=dump)
    if output_tensors and not evaluation.findings:
        _write_outputs(output_dir or test.path, test, evaluation)
        for place in {place for place, _ in places.values()}:
            kept = {file: name for name, (at, file) in places.items() if at == place and name in graph.variables}
            write_files(place, {file: graph.variables[name] for file, name in kept.items()}, keep=test.sources)
    return _report(evaluation.findings, test, logfile, sources)


def _start_variables(graph: Graph, files: Mapping[str, Path], resume: bool) -> None:
    types = {name: declared.get("type") for name, declared in declarations(graph.blocks).items()}
    check_names(files, list(types), "variable")
    if resume and types and not files:
        raise Refusal(f"the variables ({', '.join(types)}) are to start from files, but no variable_file is given")
    if resume:
        graph.variables.update({name: read_npy(file, types[name]) for name, file in files.items()})


def _bounds_file(file: str) -> str:
    return str(Path(file).parent / f"bounds_{Path(file).name}")


def _write_outputs(folder: Path, test: Folder, evaluation: Evaluation) -> None:
    files = {}
    for name, file in test.output_files.items():
        files[file] = evaluation.outputs[name]
        if evaluation.bounds:
            files[_bounds_file(file)] = evaluation.bounds[name]
    # In Arm's tests of CONST, one tensor is both the input and the output, under one file name.
    same = {folder / file for name, file in test.output_files.items() if test.input_files.get(name) == folder / file}
    write_files(folder, files, keep=set(test.sources) - same)


def _report(findings: Sequence[Finding], test: Folder, logfile: Path | None, sources: list[Path]) -> int:
    if logfile:
        write_file(logfile, "".join(f"{finding}\n" for finding in findings).encode(), keep=sources)
    for finding in () if logfile else findings:
        echo(finding, err=True, one_line=True)
    # An unpredictable graph may be given any answer, and Arm's runner wants the error that its test was made for.
    if test.desc.get("expected_failure") and any(finding.verdict == Verdict.ERROR for finding in findings):
        return EXIT_CODES[Verdict.ERROR]
    return EXIT_CODES[verdict_of(findings)]


def main(args: Sequence[str] | None = None) -> int:
    return execute(command, args, "tosa-spec-model")
