"""A place in MLIR text. xDSL's lexer makes the tokens; what is long or often repeated is taken in one match."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRLexer, StringLiteral

from tosa_spec.refusal import Refusal

T = TypeVar("T")

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
# Each finds the brackets of one kind, and whatever may hold one that does not count.
_NESTING = {
    opening: re.compile(rf"{STRING}|//.*|->| >=|\{opening}|\{closing}") for opening, closing in BRACKETS.items()
}


class _Lexer(MLIRLexer):
    # xDSL's own pattern takes exponential time over a string that is not closed, as in a file that was cut short.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"')


class Cursor:
    """`token` is the text of the next token, which begins at `start`. It is empty at the end of the file."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lexer = _Lexer(Input(text, ""))
        self._remembered: dict[tuple[re.Pattern[str], str], Any] = {}
        self._counted, self._line = 0, 1
        self.jump(0)

    def jump(self, position: int) -> None:
        self._lexer.pos = self.previous_end = position
        try:
            self._span = span = self._lexer.lex().span
        except ParseError as error:
            start = error.span.start
            if self.text.startswith(('"', '@"'), start):
                self.refuse("this string is not closed, or has an unknown escape", start)
            self.refuse(f"unexpected character {self.text[start : start + 1]!r}", start)
        self.start, self.token = span.start, self.text[span.start : span.end]

    def take(self) -> str:
        token = self.token
        self.jump(self._span.end)
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.jump(self._span.end)
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.unexpected(repr(token))

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.start):
            self.jump(found.end())
        return found

    def remembered(self, pattern: re.Pattern[str], parse: Callable[[], T]) -> T:
        """`parse()`, unless `pattern` matches text that it has parsed before."""
        found = pattern.match(self.text, self.start)
        if found and (pattern, found[0]) in self._remembered:
            self.jump(found.end())
            value: T = self._remembered[pattern, found[0]]
            return value
        value = parse()
        if found and found.end() == self.previous_end:
            self._remembered[pattern, found[0]] = value
        return value

    def items(self, opening: str) -> Iterator[None]:
        """Stops at each item of a list in brackets, for the caller to parse."""
        self.expect(opening)
        closing = BRACKETS[opening]
        if self.accept(closing):
            return
        yield
        while self.accept(","):
            yield
        if not self.accept(closing):
            self.unexpected(f"',' or {closing!r}")

    def string(self) -> bytes:
        if not self.token.startswith('"'):
            self.unexpected("a string")
        if "\ufffd" in self.token:
            self.refuse("this string is not UTF-8")
        contents = StringLiteral.from_span(self._span).bytes_contents
        self.take()
        return contents

    def name(self, sigil: str = "") -> str:
        """An identifier after its sigil, bare or in quotes."""
        bare = self.token[len(sigil) :]
        if not self.token.startswith(sigil) or not (bare[:1].isalpha() or bare[:1] in ('"', "_")):
            self.unexpected(f"a {sigil}name")
        if not bare.startswith('"'):
            self.take()
            return bare
        self.jump(self.start + len(sigil))
        return self.string().decode(errors="replace")

    def skip_group(self, start: int | None = None) -> None:
        """Move past the bracket that closes the one at `start`, or else the next token."""
        start = self.start if start is None else start
        opening, depth = self.text[start], 0
        for found in _NESTING[opening].finditer(self.text, start):
            first = self.text[found.start()]
            depth += (first == opening) - (first == BRACKETS[opening])
            if not depth:
                return self.jump(found.end())
        self.refuse(f"this {opening!r} is never closed", start)

    def skip_value(self) -> None:
        """Move past an attribute or a type of any dialect."""
        while True:
            self.accept("-")
            if self.token in ("", ",", "=", *BRACKETS.values()):
                self.unexpected("a value")
            if self.token in BRACKETS:
                self.skip_group()
            else:
                self.take()
            while self.token in ("(", "[", "<"):
                self.skip_group()
            if not (self.accept(":") or self.accept("->")):
                return
            self.accept(":")

    def line(self, position: int) -> int:
        """Quick when asked in the order of the text."""
        if position < self._counted:
            self._line -= self.text.count("\n", position, self._counted)
        else:
            self._line += self.text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    def refuse(self, cause: str, position: int | None = None) -> NoReturn:
        position = min(self.start if position is None else position, len(self.text))
        column = position - self.text.rfind("\n", 0, position)
        raise Refusal(f"line {self.line(position)}, column {column}: {cause}") from None

    def unexpected(self, expected: str) -> NoReturn:
        self.refuse(f"expected {expected}, found {repr(self.token[:40]) if self.token else 'the end of the file'}")
