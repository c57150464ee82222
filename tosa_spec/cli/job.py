"""From a command's GRAPH and -i arguments to a graph with its inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from click.core import ParameterSource

from tosa_spec.cli.options import reading_options
from tosa_spec.files import load
from tosa_spec.graph import Graph
from tosa_spec.numerics import Array
from tosa_spec.pseudocode.target import DEFAULT_TARGET, Target
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import Folder, check_names, is_test, read_tensors
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.output import file_names


@dataclass(frozen=True)
class Job:
    graph_file: Path
    graph: Graph
    inputs: dict[str, Array]  # those that were given
    target: Target
    output_files: Mapping[str, str]
    sources: list[Path]  # the files that it was read from
    folder: Folder | None = None


def open_job(
    path: Path, input_files: Sequence[str] = (), target: Target = DEFAULT_TARGET, *, with_data: bool = True
) -> Job:
    """`path` is a graph, a test folder or its desc.json. An input given with -i replaces the folder's."""
    folder = Folder.read(path) if is_test(path) else None
    graph_file = folder.graph_file if folder else path
    graph = load(graph_file, **reading_options())
    with naming(graph_file):
        files = assign(input_files, graph.main.inputs, "input")
    if folder is None:
        outputs = file_names(graph.main.outputs)
        return Job(path, graph, read_tensors(graph, files), target, outputs, [path, *files.values()])
    folder.check_names(graph)
    files = {**folder.input_files, **files} if with_data else {}
    wanted = folder.target(target)
    context = click.get_current_context(silent=True)
    if context and context.get_parameter_source("level") == ParameterSource.COMMANDLINE:
        wanted = Target(target.level, wanted.features)
    sources = [*folder.sources, *files.values()]
    return Job(graph_file, graph, read_tensors(graph, files), wanted, folder.output_files, sources, folder)


def assign(arguments: Sequence[str], names: list[str], what: str) -> dict[str, Path]:
    """Match `[NAME=]FILE` arguments to inputs or outputs. Both a name and a path may hold an equals sign."""
    named: dict[str, Path] = {}
    unnamed = []
    for argument in arguments:
        name = max((name for name in names if argument.startswith(f"{name}=")), key=len, default=None)
        if name in named:
            raise Refusal(f"{what} {name!r} is given twice")
        if name is not None:
            named[name] = Path(argument[len(name) + 1 :]).expanduser()
            continue
        if "=" in argument and not Path(argument).exists():
            check_names([argument.partition("=")[0]], names, what)
        unnamed.append(Path(argument))
    rest = [name for name in names if name not in named]
    if len(unnamed) > len(rest):
        raise Refusal(f"expected {len(names)} {what}s ({', '.join(names)}), found {len(arguments)}")
    return named | dict(zip(rest, unnamed, strict=False))
