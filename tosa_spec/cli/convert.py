"""`tosa-spec convert`."""

from pathlib import Path

import click

from tosa_spec.cli.options import PATH
from tosa_spec.files import load, save


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@click.argument("destination", metavar="OUT", type=PATH)
def command(source: Path, destination: Path) -> None:
    """Read the graph IN, and write it as OUT.

    OUT's extension chooses the format: .tosa, .json or .mlir. IN may also be a .tflite model. The graph is not
    checked, so an ill-formed one can be turned into JSON and read.
    """
    save(load(source), destination)
