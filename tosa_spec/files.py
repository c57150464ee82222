"""Load and save a graph in any format."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from tosa_spec.refusal import Refusal
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.output import write_file

if TYPE_CHECKING:
    from tosa_spec.graph import Graph


@dataclass(frozen=True)
class Format:
    """A file format. Its functions are given as `module:name`, and imported when first needed."""

    extension: str
    start: bytes  # a regular expression that matches how such a file begins
    read: str  # (content: bytes, **options) -> Graph
    write: str | None = None  # (graph) -> bytes
    needs: str | None = None  # an optional package, which the extra of the extension's name installs

    def function(self, name: str) -> Callable[..., Any]:
        if self.needs and not find_spec(self.needs):
            extra = f"tosa-spec[{self.extension[1:]}]"
            raise Refusal(f"{self.extension} files need the package {self.needs}: pip install '{extra}'")
        function: Callable[..., Any] = resolve_name(name)
        return function


_TOSA = "tosa_spec.serialization.tosa"
_MLIR = "tosa_spec.serialization.mlir"
_MLIR_START = rb'ML\xefR|(?:\xef\xbb\xbf|\s|//[^\r\n]*+)*+(?:module\b|"?(?:builtin|func|tosa)\.|[#!][\w$-]+\s*=)'

# A file is of the first format whose start it matches, or else of the one that its extension names.
FORMATS = (
    Format(".mlir", _MLIR_START, read=f"{_MLIR}.reader:read", write=f"{_MLIR}.writer:write", needs="xdsl"),
    Format(".tosa", rb".{4}TOSA", read=f"{_TOSA}:read_binary", write=f"{_TOSA}:write_binary"),
    Format(".tflite", rb".{4}TFL3", read="tosa_spec.tflite.reader:read", needs="tflite"),
    Format(
        ".json", rb"[\xef\xbb\xbf\xff\xfe\0\s]*\{[\0\s]*[\"\w]", read=f"{_TOSA}:read_json", write=f"{_TOSA}:write_json"
    ),
)


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview, **options: Any) -> "Graph":
    """Read a graph from a path, or from the contents of a file. `options` go to the format's reader."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _read(bytes(source), "", options)
    if isinstance(source, str) and "\n" in source.strip() and not os.path.exists(source):
        raise Refusal("expected a path, found lines of text; give a file's contents as bytes, with text.encode()")
    with naming(source):
        return _read(Path(source).read_bytes(), Path(source).suffix, options)


def _read(content: bytes, extension: str, options: dict[str, Any]) -> "Graph":
    if not content:
        raise Refusal("the file is empty")
    matching = (format for format in FORMATS if re.match(format.start, content, re.DOTALL))
    format = next(matching, None) or _by_extension(extension)
    if format is None:
        raise Refusal(f"not a graph in a known format ({', '.join(format.extension for format in FORMATS)})")
    read = format.function(format.read)
    if unknown := options.keys() - signature(read).parameters.keys():
        raise Refusal(f"a {format.extension} file has no choice of {min(unknown)}")
    graph: Graph = read(content, **options)
    return graph


def _by_extension(extension: str) -> Format | None:
    return next((format for format in FORMATS if format.extension == extension.lower()), None)


def dumps(graph: "Graph", extension: str = ".tosa") -> bytes:
    """The contents of a graph's file."""
    format = _by_extension(extension)
    if format is None or format.write is None:
        expected = ", ".join(format.extension for format in FORMATS if format.write)
        raise Refusal(f"cannot write a graph as {extension or 'a file with no extension'}; expected one of {expected}")
    if findings := getattr(graph, "unlowered", ()):
        raise Refusal("; ".join(["the model breaks constraints, so there is no graph to write", *map(str, findings)]))
    content: bytes = format.function(format.write)(graph)
    return content


def save(graph: "Graph", path: str | os.PathLike[str]) -> None:
    """Write a graph in the format that the path's extension names."""
    with naming(path):
        content = dumps(graph, Path(path).suffix)
    write_file(Path(path), content)
