"""Run notebooks and store their outputs: `python -m book.refresh [FILE...]`."""

import os
import subprocess
import sys
from pathlib import Path

import click
import jupytext
import nbformat
from joblib import Parallel, delayed
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from book import ROOT
from tosa_spec.book_links import OPERATOR_PAGES
from tosa_spec.serialization.output import write_file

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def destination(path: Path) -> Path:
    if path.suffix == ".ipynb":
        return path
    return ROOT / f"{OPERATOR_PAGES.get(path.stem, f'notebooks/guides/{path.stem}')}.ipynb"


def tidied(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """With its imports sorted, those that it does not use removed, and its code formatted."""
    for action in (["check", "--fix-only"], ["format"]):
        command = [sys.executable, "-m", "ruff", *action, "--stdin-filename", "notebooks/page.ipynb"]
        ruff = subprocess.run(command, input=nbformat.writes(notebook).encode(), capture_output=True, cwd=ROOT)
        if ruff.returncode == 0:  # if not, running the notebook shows what is wrong
            notebook = nbformat.reads(ruff.stdout.decode(), 4)
    return notebook


def refresh(path: Path) -> tuple[bool, str]:
    """Whether the notebook ran, and what to tell. One that fails is left as it was."""
    target, is_draft = destination(path), path.suffix != ".ipynb"
    notebook = tidied(jupytext.read(path, fmt="md") if is_draft else nbformat.read(path, 4))
    notebook.metadata = nbformat.from_dict(METADATA)
    target.parent.mkdir(exist_ok=True)
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True, extra_arguments=["--log-level=ERROR"])
    try:
        client.execute(cwd=target.parent, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    except CellExecutionError as error:
        return False, f"{path}: {error}"
    notebook.metadata = METADATA  # running it adds the version of Python
    for at, cell in enumerate(notebook.cells):
        cell.id = f"cell-{at}"
        cell.metadata = {key: value for key, value in cell.metadata.items() if key == "tags"}
    write_file(target, f"{nbformat.writes(notebook)}\n".encode())
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())] if is_draft else []
    texts = [output.get("text") or output.data["text/plain"] for output in outputs]
    return True, "\n".join([*(text.rstrip() for text in texts if not text.startswith("<")), os.path.relpath(target)])


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-j", "--jobs", default=-1, help="Notebooks to run at once. The default is one for each core.")
def main(files: tuple[Path, ...], jobs: int) -> None:
    """Refresh FILES, or every notebook.

    A draft NAME.md, in which each python fence is a cell, becomes the notebook of the operator or guide of that name.
    """
    paths = files or sorted(ROOT.glob("notebooks/*/*.ipynb"))
    failures = 0
    for ran, text in Parallel(jobs, prefer="threads", return_as="generator")(map(delayed(refresh), paths)):
        click.echo(text, err=not ran)
        failures += not ran
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
