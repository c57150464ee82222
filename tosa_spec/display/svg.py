"""Figures: a caption and a row of small SVG panels, which wraps on a narrow screen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from math import atan2, cos, sin
from urllib.parse import quote

Point = tuple[float, float]

# Each panel is drawn on white, so it can be read anywhere. The book's dark theme inverts it.
INK, MUTED, RULE, PAPER, PLAIN = "#1f2933", "#5f6b7a", "#aab4c0", "#ffffff", "#f6f8fa"
STROKES = ("#1565c0", "#c2570c", "#15803d", "#8636c9", "#c2255c", "#0b7285")
FILLS = ("#cfe4fb", "#fde0c2", "#cdefd6", "#e9d9f9", "#fbd5e3", "#c8eef3")
FONT = "system-ui,Helvetica,Arial,sans-serif"
GAP = 10


def text_width(text: str, size: float = 13) -> float:
    """A generous estimate, since the reader's font is unknown."""
    return 0.62 * size * len(text)


def _element(tag: str, content: str = "", /, **attributes: object) -> str:
    def shown(value: object) -> str:
        return f"{round(value, 1) + 0:g}" if isinstance(value, float) else escape(str(value))

    listed = "".join(f" {key.replace('_', '-')}='{shown(value)}'" for key, value in attributes.items() if value != "")
    return f"<{tag}{listed}>{content}</{tag}>" if content else f"<{tag}{listed}/>"


def _path(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


@dataclass
class Panel:
    """One drawing. `alt` says in words what it shows."""

    width: float
    height: float
    alt: str
    elements: list[str] = field(default_factory=list)

    def add(self, tag: str, content: str = "", /, **attributes: object) -> None:
        self.elements.append(_element(tag, content, **attributes))

    def text(self, x: float, y: float, text: str, anchor: str = "", **style: object) -> None:
        """Text whose middle is at height y, centred on x unless the anchor is "start" or "end"."""
        if text:
            self.add("text", escape(text), x=x, y=y + 4.5, text_anchor=anchor, **style)

    def label(self, x: float, y: float, text: str, anchor: str = "") -> None:
        self.text(x, y, text, anchor, fill=MUTED, font_size=11.5)

    def line(self, points: Iterable[Point], stroke: str = RULE, **style: object) -> None:
        self.add("polyline", points=_path(points), fill="none", stroke=stroke, **style)

    def area(self, points: Iterable[Point], fill: str) -> None:
        self.add("polygon", points=_path(points), fill=fill)

    def dot(self, at: Point, fill: str, radius: float = 3) -> None:
        self.add("circle", cx=at[0], cy=at[1], r=radius, fill=fill)

    def arrow(self, points: Sequence[Point], stroke: str = MUTED) -> None:
        (x0, y0), (x, y) = points[-2:]
        angle = atan2(y - y0, x - x0)
        self.line([*points[:-1], (x - 4 * cos(angle), y - 4 * sin(angle))], stroke, stroke_width=1.4)
        self.area([(x, y), *((x - 8 * cos(angle + a), y - 8 * sin(angle + a)) for a in (0.42, -0.42))], stroke)

    def place(self, other: "Panel", x: float, y: float) -> None:
        self.add("g", "".join(other.elements), transform=f"translate({_path([(x, y)])})")

    @property
    def svg(self) -> str:
        paper = _element("rect", width="100%", height="100%", fill=PAPER)
        return _element(
            "svg",
            _element("title", escape(self.alt)) + paper + "".join(self.elements),
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {self.width:.0f} {self.height:.0f}",
            width=round(self.width),
            height=round(self.height),
            font_family=FONT,
            font_size=13,
            text_anchor="middle",
            fill=INK,
        )


def symbol(text: str) -> Panel:
    """A sign or a word that stands between two grids, level with their cells and not their titles."""
    size = 18 if len(text) == 1 else 13
    panel = Panel(text_width(text, size) + 10, 60, text)
    panel.text(panel.width / 2, 48, text, font_size=size, fill=MUTED)
    return panel


def in_a_row(panels: Sequence[Panel], alt: str, margin: float = 0) -> Panel:
    width, height = sum(panel.width + GAP for panel in panels) - GAP, max(panel.height for panel in panels)
    row, x = Panel(width + 2 * margin, height + 2 * margin, alt), margin
    for panel in panels:
        row.place(panel, x, margin + (height - panel.height) / 2)
        x += panel.width + GAP
    return row


@dataclass(repr=False)
class Figure:
    caption: str
    panels: Sequence[Panel]

    @property
    def svg(self) -> str:
        """All the panels as one file."""
        return in_a_row(self.panels, self.caption, margin=16).svg

    def _repr_html_(self) -> str:
        caption = f"<figcaption>{escape(self.caption)}</figcaption>"
        return "\n".join(['<figure class="tosa-figure"><div>', *map(_image, self.panels), f"</div>{caption}</figure>"])

    def __repr__(self) -> str:
        return f"<Figure: {self.caption}>"


def _image(panel: Panel) -> str:
    """An image outlasts the sanitizing of a notebook that is not yet trusted. Inline SVG does not."""
    data = quote(panel.svg, safe=" '/=:,()")
    return f'<img style="vertical-align: middle" alt="{escape(panel.alt)}" src="data:image/svg+xml,{data}">'
