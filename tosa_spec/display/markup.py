"""Markdown and HTML that a notebook displays."""

from collections.abc import Iterable


class Markdown(str):
    def _repr_markdown_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<Markdown>"


class Html(str):
    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<HTML>"


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> Markdown:
    """A table whose cells are Markdown."""
    titles = list(header)
    lines: list[Iterable[object]] = [titles, [":--"] * len(titles), *rows]
    cells = ([str(cell).replace("|", r"\|").replace("\n", " ") for cell in line] for line in lines)
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in cells))


def paragraphs(*texts: str) -> Markdown:
    return Markdown("\n\n".join(filter(None, texts)))


def code(text: object) -> str:
    return f"`{text}`"
