"""Small jobs on text that several layers share."""

import re
from collections.abc import Container, Iterator, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The lines of a table. A row of one cell runs across all the columns."""
    widths = [max(map(len, column)) for column in zip(*(row for row in rows if len(row) > 1), strict=True)]
    return ("  ".join(map(str.ljust, row, widths or [0])).rstrip() for row in rows)


def spelled_out(characters: re.Pattern[str], text: str) -> str:
    """The text with each of these characters written as Python's escape for it."""
    return characters.sub(lambda match: ascii(match[0])[1:-1], text)


def free_name(name: str, *taken: Container[str], suffix: str = "'") -> str:
    """The name, with the suffix added as often as it takes to be in none of `taken`."""
    while any(name in names for names in taken):
        name += suffix
    return name


def figure(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"
