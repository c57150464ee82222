"""A result as lines and tables, which a terminal shows as text and a notebook as HTML."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from math import isfinite
from typing import Any, TypeAlias

import numpy as np

from tosa_spec.book_links import rule_address
from tosa_spec.pseudocode.rules import Finding
from tosa_spec.text import aligned

FIRST_ROWS, LAST_ROWS = 8, 3  # of a long table


@dataclass
class Table:
    """A row of one cell runs across the whole table."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def lines(self) -> Iterator[str]:
        return (f"  {line}" for line in aligned([self.header, *self.rows]))

    def html(self) -> str:
        def row(cells: Sequence[str], tag: str, style: str) -> str:
            span = f' colspan="{len(self.header)}"' if len(cells) == 1 else ""
            start = f'<{tag}{span} style="text-align:left;vertical-align:top;padding:.1em .7em;{style}">'
            return f"<tr>{''.join(f'{start}{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(row(cells, "td", "font-family:monospace;white-space:pre-wrap") for cells in self.rows)
        header = row(self.header, "th", "border-bottom:1px solid #8888")
        table = f'<table style="font-size:.85em;margin:.4em 0;width:auto">{header}{body}</table>'
        return f'<div style="overflow-x:auto">{table}</div>'


Part: TypeAlias = str | Table


class Page(ABC):
    @abstractmethod
    def parts(self, whole: bool) -> Iterable[Part]:
        """The first is the heading. Unless `whole`, long tables are abridged."""

    def lines(self, whole: bool = False) -> list[str]:
        return [line for part in self.parts(whole) for line in ([part] if isinstance(part, str) else part.lines())]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        heading, *rest = self.parts(False)
        html = [f"<p><b>{escape(str(heading))}</b></p>"]
        for part in filter(None, rest):
            line = '<p style="white-space:pre-wrap;margin:.2em 0">{}</p>'
            html.append(line.format(escape(part)) if isinstance(part, str) else part.html())
        # These classes keep MathJax away from a name with dollar signs in it.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html)}</div>'


def abridged(count: int, row: Any, whole: bool) -> list[Sequence[str]]:
    """`row(0)` to `row(count - 1)`, or just the first and last few."""
    if whole or count <= FIRST_ROWS + LAST_ROWS + 1:
        return [row(at) for at in range(count)]
    gap = [f"... {count - FIRST_ROWS - LAST_ROWS:,} more ..."]
    return [*map(row, range(FIRST_ROWS)), gap, *map(row, range(count - LAST_ROWS, count))]


def shown(value: Any) -> str:
    """Ten digits tell any two fp32 values apart, and show which way a float64 will round."""
    if isinstance(value, tuple | list | np.ndarray):
        return f"[{', '.join(map(shown, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def place(element: Mapping[Any, Any]) -> str:
    return f"[{', '.join(f'{dim}={index}' for dim, index in element.items())}]"


def json_value(value: Any) -> Any:
    """JSON has no NaN or infinity, so these are given as text."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, tuple | list):
        return [json_value(each) for each in value]
    exact = value is None or isinstance(value, int) or (isinstance(value, float) and isfinite(value))
    return value if exact else str(value)


def finding_lines(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        yield str(finding)
        yield f"  in the book: {rule_address(finding.rule.id)}"


def finding_json(finding: Finding) -> dict[str, Any]:
    values = {name: json_value(value) for name, value in finding.values.items()}
    return finding.as_json() | {"values": values, "book": rule_address(finding.rule.id)}
