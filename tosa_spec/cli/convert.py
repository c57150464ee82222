"""`tosa-spec convert`."""

import re
from contextlib import suppress
from pathlib import Path

import click

from tosa_spec.cli.options import PATH, function_option, reading_options
from tosa_spec.cli.printing import echo
from tosa_spec.files import dumps, load, save
from tosa_spec.graph import Graph
from tosa_spec.graph.shape_inference import dynamic_inputs, with_input_shapes
from tosa_spec.pseudocode import Shape
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.naming import naming

_FLATBUFFER = (".tosa", ".json")


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@click.argument("destination", metavar="OUT", type=PATH)
@function_option
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="[NAME=]1x8x8x3",
    help="The shape of a dynamic input. Those without a name are taken in the graph's order.",
)
@click.option("--keep-dynamic", is_flag=True, help="Do not fix a dynamic batch at 1.")
def command(source: Path, destination: Path, shapes: tuple[str, ...], keep_dynamic: bool) -> None:
    """Read the graph IN, and write it as OUT.

    OUT's extension chooses the format: .tosa, .json or .mlir. IN may also be a .tflite model. The graph is not
    checked, so an ill-formed one can be turned into JSON and read. OUT may be IN only if reading and writing it
    gives the same bytes, so that nothing can be lost.

    TOSA 1.0 has only fixed shapes. So when a graph is brought into .tosa or .json from another format, a dynamic
    first dimension of an input becomes 1, unless --shape or --keep-dynamic is given.
    """
    graph = load(source, **reading_options())
    if destination.is_file() and destination.samefile(source):
        _require_no_loss(graph, destination)
    imported = source.suffix.lower() not in _FLATBUFFER and destination.suffix.lower() in _FLATBUFFER
    notes = []
    if (varying := getattr(graph, "varying", ())) and keep_dynamic:
        raise Refusal(f"{source}: a TFLite model is lowered for fixed shapes; give that of {varying[0]} with --shape")
    if shapes:
        with naming(source):
            graph = with_input_shapes(graph, _assigned(shapes, list(dynamic_inputs(graph.main) or graph.main.inputs)))
    elif imported and not keep_dynamic:
        batches = {name: (1, *shape[1:]) for name, shape in dynamic_inputs(graph.main).items() if -1 not in shape[1:]}
        try:
            graph = with_input_shapes(graph, batches) if batches else graph
            notes = [f"input {name} is fixed at {list(shape)}; see --shape" for name, shape in batches.items()]
        except Refusal as refusal:
            notes = [f"the batch cannot be 1: {refusal}"]
    if not shapes:
        notes += [f"input {name} is fixed at {list(graph.main.tensors[name].shape)}; see --shape" for name in varying]
    if imported and not keep_dynamic:
        notes += [
            f"input {name} stays dynamic, which Arm's model cannot run; see --shape"
            for name in dynamic_inputs(graph.main)
        ]
    if destination.suffix.lower() in _FLATBUFFER:
        unsigned = [name for name in graph.main.outputs if name in graph.declared_unsigned]
        notes += [f"output {name} becomes the signed integer with the same bits" for name in unsigned]
    save(graph, destination)
    for note in notes:
        echo(note, err=True, one_line=True)


def _require_no_loss(graph: Graph, file: Path) -> None:
    with suppress(Refusal):
        if dumps(graph, file.suffix) == file.read_bytes():
            return
    raise Refusal(f"{file}: this is the file being read, and whatever it holds besides the graph would be lost")


def _assigned(arguments: tuple[str, ...], names: list[str]) -> dict[str, Shape]:
    named, unnamed = {}, []
    for argument in arguments:
        name, has_name, sizes = argument.rpartition("=")
        if not re.fullmatch(r"[0-9]{1,18}([x,][0-9]{1,18})*", sizes):
            raise Refusal(f"--shape: expected sizes such as 1x8x8x3, found {sizes!r}")
        if has_name and name in named:
            raise Refusal(f"--shape: input {name!r} is given twice")
        shape = tuple(map(int, re.split("[x,]", sizes)))
        if has_name:
            named[name] = shape
        else:
            unnamed.append(shape)
    rest = [name for name in names if name not in named]
    if len(unnamed) > len(rest):
        raise Refusal(f"--shape: expected at most {len(names)} shapes ({', '.join(names)}), found {len(arguments)}")
    return named | dict(zip(rest, unnamed, strict=False))
