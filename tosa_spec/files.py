"""Load and save a graph in any format."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any

from tosa_spec.graph import Graph
from tosa_spec.pseudocode import Finding, Target
from tosa_spec.refusal import Refusal
from tosa_spec.serialization import tosa
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.output import write_file


@dataclass(frozen=True)
class Format:
    extension: str
    start: bytes  # a regular expression that matches how such a file begins
    read: Callable[..., Graph]  # takes the file's contents, and options
    write: Callable[[Graph], bytes] | None = None
    needs: str | None = None  # an optional package, which the extra of the extension's name installs

    def require_package(self) -> None:
        if self.needs and not find_spec(self.needs):
            extra = f"tosa-spec[{self.extension[1:]}]"
            raise Refusal(f"{self.extension} files need the package {self.needs}: pip install '{extra}'")


def _read_mlir(content: bytes, function: str | None = None) -> Graph:
    from tosa_spec.serialization.mlir.reader import read

    return read(content, function)


def _write_mlir(graph: Graph) -> bytes:
    from tosa_spec.serialization.mlir.writer import write

    return write(graph)


def _read_tflite(content: bytes, shapes: dict[str, Sequence[int]] | None = None) -> Graph:
    from tosa_spec.tflite.reader import read

    return read(content, shapes=shapes)


_MLIR_START = rb'ML\xefR|(?:\xef\xbb\xbf|\s|//[^\r\n]*+)*+(?:module\b|"?(?:builtin|func|tosa)\.|[#!][\w$-]+\s*=)'

_MLIR_FUNCTION = rb'//[^\r\n]*+|(\bfunc\.func\s|"func\.func"\s*\()|"[^"\n]*+"'  # but not in a comment or a string

# A file is of the first format whose start it matches, or else of the one that its extension names.
FORMATS = (
    Format(".mlir", _MLIR_START, read=_read_mlir, write=_write_mlir, needs="xdsl"),
    Format(".tosa", rb".{4}TOSA", read=tosa.read_binary, write=tosa.write_binary),
    Format(".tflite", rb".{4}TFL3", read=_read_tflite, needs="tflite"),
    Format(".json", rb"[\xef\xbb\xbf\xff\xfe\0\s]*\{[\0\s]*[\"\w]", read=tosa.read_json, write=tosa.write_json),
)


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview, **options: Any) -> Graph:
    """Read a graph from a path, or from the contents of a file. `options` go to the format's reader."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _read(bytes(source), "", options)
    if isinstance(source, str) and "\n" in source.strip() and not os.path.exists(source):
        raise Refusal("expected a path, found lines of text; give a file's contents as bytes, with text.encode()")
    with naming(source):
        return _read(Path(source).read_bytes(), Path(source).suffix, options)


def _read(content: bytes, extension: str, options: dict[str, Any]) -> Graph:
    if not content:
        raise Refusal("the file is empty")
    matching = (format for format in FORMATS if re.match(format.start, content, re.DOTALL))
    format = next(matching, None) or _by_extension(extension)
    if format is None:
        raise Refusal(f"not a graph in a known format ({', '.join(format.extension for format in FORMATS)})")
    format.require_package()
    if unknown := options.keys() - signature(format.read).parameters.keys():
        raise Refusal(f"a {format.extension} file has no choice of {min(unknown)}")
    return format.read(content, **options)


def _by_extension(extension: str) -> Format | None:
    return next((format for format in FORMATS if format.extension == extension.lower()), None)


def dumps(graph: Graph, extension: str = ".tosa") -> bytes:
    """The contents of a graph's file."""
    format = _by_extension(extension)
    if format is None or format.write is None:
        expected = ", ".join(format.extension for format in FORMATS if format.write)
        raise Refusal(f"cannot write a graph as {extension or 'a file with no extension'}; expected one of {expected}")
    if findings := getattr(graph, "unlowered", ()):
        raise Refusal("; ".join(["the model breaks constraints, so there is no graph to write", *map(str, findings)]))
    format.require_package()
    content = format.write(graph)
    if before := _faults(graph):
        try:
            after = _faults(format.read(content))
        except Refusal as refusal:
            raise Refusal(f"a {format.extension} file of this ill-formed graph would be refused: {refusal}") from None
        for kind in sorted(before.keys() ^ after.keys()):
            change = f"lose this {before[kind]}" if kind in before else f"gain this {after[kind]}"
            raise Refusal(f"in a {format.extension} file, the graph would {change}")
    return content


def _faults(graph: Graph) -> dict[tuple[str, bool], Finding]:
    """A finding of each verdict, among all and among those that every run meets. No level's limit hides an error."""
    with suppress(Refusal):
        target = Target.of("none")
        found = {False: graph.check(target).findings, True: graph.plan(target).findings}
        return {(x.verdict, certain): x for certain, findings in found.items() for x in reversed(findings)}
    return {}


def save(graph: Graph, path: str | os.PathLike[str]) -> None:
    """Write a graph in the format that the path's extension names."""
    with naming(path):
        content = dumps(graph, Path(path).suffix)
        if (functions := _function_count(path)) > 1:
            raise Refusal(f"it holds {functions} functions, and one graph would replace them all; choose another file")
    write_file(Path(path), content)


def _function_count(path: str | os.PathLike[str]) -> int:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return 0
    with open(path, "rb") as file:
        if file.peek(8)[4:8] in (b"TOSA", b"TFL3"):
            return 0
        text = file.read().replace(b"\0", b"")  # which UTF-16 has between its ASCII characters
    return sum(1 for found in re.finditer(_MLIR_FUNCTION, text) if found[1])
