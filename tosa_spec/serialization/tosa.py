"""The .tosa format, in binary and as JSON."""

from tosa_spec.graph import Graph
from tosa_spec.serialization import binary, json_text
from tosa_spec.serialization.layout import HEADER
from tosa_spec.serialization.reader import graph_from, version_of
from tosa_spec.serialization.writer import document_from


def read_binary(content: bytes) -> Graph:
    version_of(binary.decode(content, HEADER))
    return graph_from(binary.decode(content), content)


def write_binary(graph: Graph) -> bytes:
    return binary.encode(document_from(graph))


def read_json(content: bytes) -> Graph:
    parsed = json_text.parse(content)
    version_of(json_text.decode(parsed, HEADER))
    return graph_from(json_text.decode(parsed))


def write_json(graph: Graph) -> bytes:
    return json_text.encode(document_from(graph))
