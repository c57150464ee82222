"""The syntax of types, attributes and locations."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tosa_spec.graph.shape_inference import UNRANKED
from tosa_spec.numerics import SHAPE
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.mlir.cursor import STRING, Cursor
from tosa_spec.serialization.mlir.types import ELEMENTS, MlirType

_TENSOR = re.compile(r"tensor\s*<\s*(\*\s*x|(?:(?:[0-9]{1,18}|\?)\s*x\s*)*)")
_PLAIN_TYPE = re.compile(r"tensor<[\w?*]*>")
_PLAIN_SIGNATURE = re.compile(r"\([^()\n]*\) -> (?:tensor<[\w?*]*>|!tosa\.shape<[0-9]+>)")
_PLAIN_LIST = re.compile(r"(?:array<i[0-9]+:|\[)[-0-9, ]*[>\]]")
_SHAPE = re.compile(r"!tosa\.shape\s*<\s*([0-9]{1,9})\s*>")
_QUANTIZED = re.compile(r"!quant\W+uniform\s*<\s*(\w+)")
_DENSE = re.compile(rf"dense\s*<\s*({STRING}|(?:[^>/\"]++|//.*+)*+)\s*>")
_CHOICE = re.compile(r"(?:#tosa\.\w+\s*<|#tosa<\w+\s|<)\s*(\w+)\s*>")
_SOURCE = re.compile(rf"({STRING})(:[0-9]+(?::[0-9]+)?)?|#[\w$.-]+")
_SOURCES_KEPT = 3


class Number(NamedTuple):
    text: str
    type: MlirType | None = None


class Signature(NamedTuple):
    inputs: list[MlirType]
    outputs: list[MlirType]


@dataclass(frozen=True, slots=True)
class Elements:
    """A constant that has not been decoded: a `dense` literal, or the name of a `dense_resource`."""

    text: str
    is_resource: bool
    type: MlirType
    start: int


class Entry(NamedTuple):
    """An attribute's value is a bool, bytes (a string), str (a word), list, dict, or one of the classes above."""

    value: Any
    start: int
    inherent: bool = False  # written where only the operator's own attributes may be


class ValueParser(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._aliases: dict[str, tuple[int, int]] = {}
        self._resolved: dict[str, Any] = {}
        self._sources: dict[str, list[str]] = {}

    def define_alias(self) -> None:
        """Only an alias that is used gets parsed, so the others may be of any dialect."""
        if self.token in self._aliases:
            self.refuse(f"{self.token} is defined twice")
        name = self.take()
        self.expect("=")
        start = self.start
        self.skip_value()
        self._aliases[name] = start, self.previous_end

    def _alias(self, parse: Callable[[], Any]) -> Any:
        start, name = self.start, self.token
        if name not in self._aliases or self._aliases[name][1] > start:
            self.refuse(f"{name} is not defined")
        if name not in self._resolved:
            self.jump(self._aliases[name][0])
            self._resolved[name] = parse()
        self.jump(start + len(name))
        return self._resolved[name]

    def _at_alias(self, sigil: str) -> bool:
        after = self.start + len(self.token)
        return self.token.startswith(sigil) and "." not in self.token and not self.text.startswith("<", after)

    def type(self) -> MlirType:
        return self.remembered(_PLAIN_TYPE, self._type)

    def _type(self) -> MlirType:
        start = self.start
        if self._at_alias("!"):
            aliased: MlirType = self._alias(self.type)
            return aliased
        if found := self.match(_SHAPE):
            return MlirType(found[0], SHAPE, container="shape", shape=(int(found[1]),))
        if found := self.match(_TENSOR):
            sizes = found[1].replace("?", "-1").split("x")[:-1]
            element = self.type()
            if self.accept(","):
                self.skip_value()  # an encoding
            self.expect(">")
            shape = UNRANKED if "*" in found[1] else tuple(map(int, sizes))
            element = replace(element, element=None) if element.container else element
            return replace(element, text=self.text[start : self.previous_end], container="tensor", shape=shape)
        if not (self.token[:1].isalpha() or self.token[:1] == "!"):
            self.unexpected("a type")
        name = self.take()
        if self.token == "<":
            self.skip_group()
        name = quantized[1] if (quantized := _QUANTIZED.match(self.text, start)) else name
        return MlirType(self.text[start : self.previous_end], ELEMENTS.get(name), name.startswith("u"))

    def types(self) -> list[MlirType]:
        """One type, or any number in brackets."""
        return [self.type() for _ in self.items("(")] if self.token == "(" else [self.type()]

    def signature(self) -> Signature:
        return self.remembered(_PLAIN_SIGNATURE, self._signature)

    def _signature(self) -> Signature:
        inputs = [self.type() for _ in self.items("(")]
        self.expect("->")
        return Signature(inputs, self.types())

    def dictionary(self, wanted: Container[str] = (), *, inherent: bool = False) -> dict[str, Entry]:
        """The entries of a dictionary, if one is next. Those that are not wanted have the value None."""
        entries: dict[str, Entry] = {}
        for _ in self.items("{") if self.token == "{" else ():
            start, name, value = self.start, self.name(), None
            if name in entries:
                self.refuse(f"{name} is given twice", start)
            if name in wanted and self.accept("="):
                value = self.value()
            elif self.accept("="):
                self.skip_value()
            entries[name] = Entry(value, start, inherent)
        return entries

    def value(self) -> Any:
        token = self.token
        if token in ("true", "false"):
            return self.take() == "true"
        if token in ("[", "array"):
            return self.remembered(_PLAIN_LIST, self._list)
        if token in ("dense", "dense_resource"):
            return self.elements()
        if token == "-" or token[:1].isdigit():
            text = "-" * self.accept("-") + self.take()
            return Number(text, self.type() if self.accept(":") else None)
        if token.startswith('"'):
            return self.string()
        if token.startswith("@"):
            return self.name("@")
        if token == "{":
            return self.dictionary(("tosa.tensor_name",))
        if token == "(":
            return self.signature()
        if token in ELEMENTS or token.startswith("!"):
            return self.type()
        if found := self.match(_CHOICE):
            return found[1]
        if self._at_alias("#"):
            return self._alias(self.value)
        if not token[:1].isalpha() or token in ("sparse", "opaque"):
            self.unexpected("a number, list, name, type, or dense constant")
        return self.take()

    def _list(self) -> list[Any]:
        if not self.accept("array"):
            return [self.value() for _ in self.items("[")]
        self.expect("<")
        self.type()
        values: list[Any] = []
        while self.accept("," if values else ":"):
            values.append(self.value())
        self.expect(">")
        return values

    def elements(self) -> Elements:
        start = self.start
        if is_resource := self.accept("dense_resource"):
            self.expect("<")
            text = self.name()
            self.expect(">")
        elif found := self.match(_DENSE):
            text, start = found[1], found.start(1)
        else:
            self.refuse("this constant is not closed, or holds neither numbers nor one hexadecimal string")
        self.expect(":")
        return Elements(text, is_resource, self.type(), start)

    def location(self) -> str:
        """The text of a trailing `loc(...)`, whose aliases may be defined further on."""
        start = self.start
        if not self.accept("loc"):
            return ""
        if self.token != "(":
            self.unexpected("'('")
        self.skip_group()
        return self.text[start : self.previous_end]

    def sources(self, location: str) -> list[str]:
        """The first few names and places in a location."""
        found: list[str] = []
        for part in _SOURCE.finditer(location):
            if part[1]:
                found.append(self._unquoted(part[1]) + (part[2] or ""))
            elif part[0] in self._aliases:
                if part[0] not in self._sources:
                    self._sources[part[0]] = []
                    self._sources[part[0]] = self.sources(self.text[slice(*self._aliases[part[0]])])
                found += self._sources[part[0]]
        return list(dict.fromkeys(filter(None, found)))[:_SOURCES_KEPT]

    @staticmethod
    def _unquoted(string: str) -> str:
        try:
            return Cursor(string).name() if "\\" in string else string[1:-1]
        except Refusal:
            return string[1:-1]  # a location is only ever shown
