"""A document as the JSON that `flatc` prints and reads."""

import json
import re
import struct
from typing import Any

from tosa_spec.refusal import Refusal
from tosa_spec.serialization.layout import (
    BYTES,
    GRAPH,
    INTEGERS,
    OPERATOR,
    SHAPE_VALUE,
    SKIPPED,
    TENSOR,
    TEXT,
    VERSION,
    Document,
    Kind,
    Plain,
    Scalar,
    Table,
    Union,
    Vector,
)


def parse(content: bytes) -> Any:
    """Without --strict-json, flatc leaves keys unquoted, and it reads comments and trailing commas: that is JSON5."""
    import pyjson5

    try:
        text = content.decode(json.detect_encoding(content))
        return pyjson5.decode(text)
    except UnicodeDecodeError as error:
        raise Refusal(f"not JSON: {error}") from None
    except pyjson5.Json5Exception as error:
        message = str(error.message)
        cause = re.sub(r"near (\d+)", lambda near: f"on line {len(text[: int(near[1])].splitlines()) or 1}", message)
        raise Refusal(f"not JSON: {cause}") from None


def decode(parsed: Any, root: Table = GRAPH) -> Document:
    if not isinstance(parsed, dict) or "regions" not in parsed:
        raise Refusal("not a TOSA graph: this JSON has no `regions`")
    return _table(root, parsed, "")


def _table(layout: Table, value: Any, path: str, *, closed: bool = True) -> Document:
    if not isinstance(value, dict):
        raise _unexpected(path, "an object", value)
    document = layout.defaults.copy()
    unknown = [name for name in value if name not in layout.fields]
    if unknown and closed:
        raise Refusal(f"{path or 'the graph'}: unknown field {unknown[0]!r}; expected {', '.join(layout.fields)}")
    for name, kind in layout.fields.items():
        if value.get(name) is None or kind is SKIPPED:
            continue
        where = f"{path}.{name}" if path else name
        if isinstance(kind, Union):  # an attribute that TOSA 1.0 lacks has a verdict, so it is kept
            document[name] = _table(kind.table(document[name + "_type"]), value[name], where, closed=False)
        else:
            document[name] = _value(kind, value[name], where)
    return document | dict.fromkeys(unknown, True)


def _value(kind: Scalar | Vector | Table | Plain, value: Any, path: str) -> Any:
    if isinstance(kind, Table):
        return _table(kind, value, path)
    if isinstance(kind, Scalar):
        return _scalar(kind, value, path)
    if isinstance(kind, Vector):
        if not isinstance(value, list):
            raise _unexpected(path, "a list", value)
        return [_value(kind.element, element, f"{path}[{index}]") for index, element in enumerate(value)]
    try:
        if kind is TEXT and isinstance(value, str):
            return value.encode().decode()
        if kind is BYTES and isinstance(value, list):
            return bytes(value)
        if kind is INTEGERS and isinstance(value, list):
            return struct.unpack(f"<{len(value)}i", struct.pack(f"<{len(value)}i", *value))
    except (TypeError, ValueError, struct.error):
        pass
    raise _unexpected(path, kind.name, value)


def _scalar(kind: Scalar, value: Any, path: str) -> int:
    if value in kind.names:
        return kind.names.index(value)
    try:
        (stored,) = struct.unpack(kind.format, struct.pack(kind.format, value))
        if stored == value:
            return stored  # type: ignore[no-any-return]
    except struct.error:
        pass
    if kind.names:
        raise _unexpected(path, f"a name such as {kind.names[1]}", value)
    raise _unexpected(path, "true or false" if kind.format == "?" else "an integer that fits the field", value)


def _unexpected(path: str, expected: str, found: Any) -> Refusal:
    return Refusal(f"{path}: expected {expected}, found {found!r:.60}")


def encode(document: Document) -> bytes:
    return (_text(GRAPH, document, "") + "\n").encode()


def _text(kind: "Kind | None", value: Any, indent: str | None) -> str:
    """Each operator and each tensor takes one line, so that two graphs can be compared with diff."""
    if kind in (OPERATOR, TENSOR, SHAPE_VALUE, VERSION, BYTES):
        indent = None
    inner = None if indent is None else indent + "  "
    if isinstance(kind, Table):
        fields = []
        for name, field in value.items():
            layout = kind.fields.get(name)
            if isinstance(layout, Union):
                layout = layout.table(value[name + "_type"])
            fields.append(f"{json.dumps(name)}: {_text(layout, field, inner)}")
        return _enclosed("{}", fields, indent)
    if isinstance(kind, Vector) and isinstance(kind.element, Table):
        return _enclosed("[]", [_text(kind.element, element, inner) for element in value], indent)
    if isinstance(kind, Scalar) and 0 <= value < len(kind.names):
        value = kind.names[value]
    return json.dumps(list(value) if kind is BYTES else value, ensure_ascii=False)


def _enclosed(brackets: str, items: list[str], indent: str | None) -> str:
    if indent is None or not items:
        return brackets[0] + ", ".join(items) + brackets[1]
    return brackets[0] + ",".join(f"\n{indent}  {item}" for item in items) + f"\n{indent}{brackets[1]}"
