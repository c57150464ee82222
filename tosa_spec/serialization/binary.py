"""A document as a flatbuffer."""

import struct
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tosa_spec.refusal import Refusal
from tosa_spec.serialization.layout import (
    BOOLEAN,
    BYTES,
    GRAPH,
    IDENTIFIER,
    INTEGERS,
    SKIPPED,
    TEXT,
    Document,
    Kind,
    Plain,
    Scalar,
    Table,
    Union,
    Vector,
)

if TYPE_CHECKING:
    import flatbuffers

# Many offsets may point at one object, so a small file can describe a huge graph. Decoding is charged for as it goes.
BUDGET_PER_BYTE = 16
ELEMENT_COST = 64
_TOO_MUCH = "damaged: it describes far more than a file of its size can hold"

_uint32 = struct.Struct("<I").unpack_from
_int32 = struct.Struct("<i").unpack_from

# The fields that a table has, each with its offset and its reader.
Plan: TypeAlias = list[tuple[str, int, Any]]


def decode(content: bytes, root: Table = GRAPH) -> Document:
    if content[4:8] != IDENTIFIER:
        raise Refusal(
            "not a .tosa file: it does not begin with the identifier TOSA" if content else "the file is empty"
        )
    decoder = _Decoder(content)
    try:
        return decoder.table(root, {}, 0)
    except struct.error:
        raise Refusal("damaged or cut short: an offset points outside the file") from None
    except UnicodeDecodeError:
        raise Refusal("damaged: a name is not UTF-8") from None
    finally:
        decoder.readers.clear()  # they refer back to it, and the cycle would keep the whole file in memory


class _Decoder:
    """Each reader takes the position of an offset, and returns what that points at.

    The runtime's own Table class checks no lengths and takes ten times as long, which is more than a small network
    takes to run.
    """

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.view = memoryview(content)
        self.size = len(content)
        self.budget = BUDGET_PER_BYTE * self.size + 2**20
        self.readers: dict[Kind, Callable[[int], Any]] = {TEXT: self.text, BYTES: self.data, INTEGERS: self.integers}

    def reader(self, kind: Kind) -> Callable[[int], Any]:
        if kind not in self.readers:
            if isinstance(kind, Vector):
                self.readers[kind] = partial(self.vector, self.reader(kind.element))
            elif isinstance(kind, Table):
                self.readers[kind] = partial(self.table, kind, {})
        return self.readers[kind]

    def table(self, layout: Table, plans: dict[int, tuple[Plan, Plan, Plan]], at: int) -> Document:
        content = self.content
        at += _uint32(content, at)[0]
        vtable = at - _int32(content, at)[0]
        if vtable not in plans:
            plans[vtable] = self.plan(layout, vtable)
        scalars, objects, unions = plans[vtable]
        document = layout.defaults.copy()
        for name, offset, unpack in scalars:
            document[name] = unpack(content, at + offset)[0]
        for name, offset, read in objects:
            document[name] = read(at + offset)
        for name, offset, union in unions:
            document[name] = self.reader(union.table(document[name + "_type"]))(at + offset)
        return document

    def plan(self, layout: Table, vtable: int) -> tuple[Plan, Plan, Plan]:
        """Sort out the fields that a vtable lists. Tables share vtables, so this is seldom needed."""
        slots = struct.unpack_from("<H", self.content, vtable)[0] // 2 - 2 if vtable >= 0 else -1
        if not 0 <= slots <= len(layout.fields) + 16:
            raise Refusal("damaged: a table's list of fields is not where it should be")
        self.budget -= 8 * slots
        if self.budget < 0:
            raise Refusal(_TOO_MUCH)
        offsets = struct.unpack_from(f"<{slots}H", self.content, vtable + 4)
        unknown = [(f"field_{slot}", BOOLEAN) for slot in range(len(layout.fields), slots)]
        scalars: Plan = []
        objects: Plan = []
        unions: Plan = []
        for (name, kind), offset in zip([*layout.fields.items(), *unknown], offsets, strict=False):
            if not offset or kind is SKIPPED:
                continue
            if isinstance(kind, Scalar):
                scalars.append((name, offset, struct.Struct("<" + kind.format).unpack_from))
            elif isinstance(kind, Union):
                unions.append((name, offset, kind))
            else:
                objects.append((name, offset, self.reader(kind)))
        return scalars, objects, unions

    def span(self, at: int, width: int, cost: int) -> tuple[int, int]:
        """Where a vector's elements begin and end."""
        at += _uint32(self.content, at)[0]
        (length,) = _uint32(self.content, at)
        end = at + 4 + length * width
        if end > self.size:
            raise struct.error
        self.budget -= length * cost
        if self.budget < 0:
            raise Refusal(_TOO_MUCH)
        return at + 4, end

    def text(self, at: int) -> str:
        start, end = self.span(at, 1, 1)
        return self.content[start:end].decode()

    def data(self, at: int) -> memoryview:
        start, end = self.span(at, 1, 1)
        return self.view[start:end]

    def integers(self, at: int) -> tuple[int, ...]:
        start, end = self.span(at, 4, ELEMENT_COST // 4)
        return struct.unpack_from(f"<{(end - start) // 4}i", self.content, start)

    def vector(self, read: Callable[[int], Any], at: int) -> list[Any]:
        start, end = self.span(at, 4, ELEMENT_COST)
        return list(map(read, range(start, end, 4)))


def encode(document: Document) -> bytes:
    import flatbuffers

    builder = flatbuffers.Builder()
    try:
        builder.Finish(_add_table(builder, GRAPH, document), file_identifier=IDENTIFIER)
    except flatbuffers.builder.BuilderSizeError:
        raise Refusal("the graph needs more than the 2 GiB that a flatbuffer can hold") from None
    return bytes(builder.Output())


_SCALAR_NAMES = {"?": "Bool", "B": "Uint8", "i": "Int32", "I": "Uint32", "Q": "Uint64"}


def _add_table(builder: "flatbuffers.Builder", layout: Table, document: Document) -> int:
    kinds = {**layout.fields, **{name: BOOLEAN for name in document if name not in layout.fields}}
    slots = []
    for slot, (name, kind) in enumerate(kinds.items()):
        if name not in document:
            continue
        if isinstance(kind, Scalar):
            slots.append((f"Prepend{_SCALAR_NAMES[kind.format]}Slot", slot, document[name], kind.default))
        else:
            chosen = kind.table(document[name + "_type"]) if isinstance(kind, Union) else kind
            slots.append(("PrependUOffsetTRelativeSlot", slot, _add(builder, chosen, document[name]), 0))
    builder.StartObject(len(kinds))
    for prepend, *arguments in slots:
        getattr(builder, prepend)(*arguments)
    return int(builder.EndObject())


def _add(builder: "flatbuffers.Builder", kind: Table | Vector | Plain, value: Any) -> int:
    if isinstance(kind, Table):
        return _add_table(builder, kind, value)
    if isinstance(kind, Vector):
        elements = [_add(builder, kind.element, element) for element in value]
        builder.StartVector(4, len(elements), 4)
        for element in reversed(elements):
            builder.PrependUOffsetTRelative(element)
        return int(builder.EndVector())
    if kind is TEXT:
        return int(builder.CreateSharedString(value) if len(value) < 64 else builder.CreateString(value))
    if kind is INTEGERS:
        return int(builder.CreateNumpyVector(np.array(value, "<i4")))
    builder.Prep(8, len(value))  # so that elements of any type can be used in place
    return int(builder.CreateByteVector(value))
