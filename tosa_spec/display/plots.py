"""Figures with axes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from math import ceil, floor, log10
from typing import Any

import numpy as np

from tosa_spec import accuracy
from tosa_spec.accuracy.intervals import spacing
from tosa_spec.declaration import Operator
from tosa_spec.display.svg import FILLS, MUTED, RULE, STROKES, Figure, Panel, Point, text_width
from tosa_spec.numerics import Array, as_type

WIDTH, HEIGHT = 360, 230  # as wide as a phone
LEFT, RIGHT, TOP, BOTTOM = 46, 14, 24, 40
LEGEND_LINE = 18
DASHES = ("", "6 3", "2 3")  # so that lines differ by more than colour


def _floats(values: Any) -> Array:
    return np.asarray(values).astype(np.float64).ravel()


def _extent(values: Array, margin: float) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = float(finite.min()), float(finite.max())
    room = (high - low) * margin or 1
    return low - room, high + room


def _ticks(low: float, high: float, whole: bool) -> list[float]:
    unit = 10.0 ** floor(log10((high - low) / 7))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 7)
    step = max(step, 1) if whole else step
    return [at * step for at in range(ceil(low / step), floor(high / step) + 1)]


class Plot(Panel):
    """Axes that span the given values, with a legend below."""

    def __init__(self, x: Array, ys: Sequence[Array], labels: tuple[str, str]) -> None:
        y = np.concatenate(ys)
        self.across, self.up = _extent(x, 0.03), _extent(y, 0.06)
        super().__init__(WIDTH, HEIGHT, f"{labels[1]} against {labels[0]}, from {x.min():.4g} to {x.max():.4g}.")
        self.legend_end = float(WIDTH)
        for tick in _ticks(*self.across, whole=bool((x == np.round(x)).all())):
            self.line([self.at(tick, end) for end in self.up], RULE, stroke_opacity=0.3 if tick else 1)
            self.label(self.at(tick, 0)[0], HEIGHT - BOTTOM + 11, f"{tick:g}")
        for tick in _ticks(*self.up, whole=bool((ys[0] == np.round(ys[0])).all() and np.ptp(ys[0]))):
            self.line([self.at(end, tick) for end in self.across], RULE, stroke_opacity=0.3 if tick else 1)
            self.label(LEFT - 5, self.at(0, tick)[1], f"{tick:g}", "end")
        self.text((LEFT + WIDTH - RIGHT) / 2, HEIGHT - 11, labels[0])
        self.text(4, 9, labels[1], "start")

    def at(self, x: float, y: float) -> Point:
        (left, right), (low, high) = self.across, self.up
        return (
            LEFT + (x - left) / (right - left) * (WIDTH - LEFT - RIGHT),
            TOP + (high - y) / (high - low) * (HEIGHT - TOP - BOTTOM),
        )

    def runs(self, x: Array, y: Array) -> Iterator[list[Point]]:
        """The points of a line, which breaks where it is not finite."""
        for finite, points in groupby(zip(x, y, strict=True), lambda point: np.isfinite(point).all()):
            if finite:
                yield [self.at(*point) for point in points]

    def trace(self, name: str, x: Array, y: Array, stroke: str, **style: object) -> None:
        for points in self.runs(x, y):
            self.line(points, stroke, stroke_linejoin="round", **style)
        self.alt += f" The line for {name} goes from {y[0]:.4g} to {y[-1]:.4g}."
        self.key(name, stroke, **style)

    def key(self, name: str, stroke: str, **style: object) -> None:
        width = text_width(name, 12) + 40
        if self.legend_end + width > WIDTH:
            self.height, self.legend_end = self.height + LEGEND_LINE, LEFT
        x, y = self.legend_end, self.height - LEGEND_LINE / 2
        self.line([(x, y), (x + 22, y)], stroke, **style)
        self.label(x + 27, y, name, "start")
        self.legend_end += width


def staircase(
    caption: str, x: Any, steps: Mapping[str, Any], *, exact: Any = None, labels: tuple[str, str] = ("input", "output")
) -> Figure:
    """Rounded results by name, a step for each of the rising inputs `x`, over the line of the `exact` values."""
    across, named = _floats(x), {name: _floats(y) for name, y in steps.items()}
    plot = Plot(across, [*named.values(), *([] if exact is None else [_floats(exact)])], labels)
    if exact is not None:
        plot.trace("exact", across, _floats(exact), MUTED, stroke_dasharray="3 3")
    edges = np.repeat(np.concatenate([across[:1], (across[1:] + across[:-1]) / 2, across[-1:]]), 2)[1:-1]
    for at, (name, y) in reversed(list(enumerate(named.items()))):
        plot.trace(name, edges, np.repeat(y, 2), STROKES[at], stroke_width=2, stroke_dasharray=DASHES[at % 3])
        for run in plot.runs(across, y) if len(across) <= 48 else ():
            for point in run:
                plot.dot(point, STROKES[at], 2.6)
    return Figure(caption, [plot])


def curve(
    caption: str, x: Any, lines: Mapping[str, Any],
    *, allowed: tuple[Any, Any] | None = None, labels: tuple[str, str] = ("input", "output"),
) -> Figure:  # fmt: skip
    """Lines by name over the rising inputs `x`, and the band between the `allowed` lowest and highest values."""
    across, named = _floats(x), {name: _floats(y) for name, y in lines.items()}
    band = [_floats(edge) for edge in allowed or ()]
    plot = Plot(across, [*named.values(), *band], labels)
    if band:
        low, high = np.where(np.isfinite(band).all(0), band, np.nan)
        for below, above in zip(plot.runs(across, low), plot.runs(across, high), strict=True):
            plot.area(below + above[::-1], FILLS[1])
        plot.alt += f" The allowed band is at most {np.nanmax(high - low):.3g} wide."
        plot.key("allowed", FILLS[1], stroke_width=10)
    for at, (name, y) in enumerate(named.items()):
        plot.trace(name, across, y, STROKES[at], stroke_width=1.5 if at else 2.2, stroke_dasharray=DASHES[at % 3])
    return Figure(caption, [plot])


def allowed_error(caption: str, operator: Operator, x: Any) -> Figure:
    """A unary operator over the rising floats `x`, and how far a result may be from the exact value, beside ours."""
    result, bounds = operator(x), accuracy.allowed_for(operator, x)
    ulp = spacing(bounds.reference, as_type(result.dtype))
    ours, low, high = ((_floats(y) - bounds.reference) / ulp for y in (result, bounds.low, bounds.high))
    error = curve("", x, {"our result": ours}, allowed=(low, high), labels=("input", "error, in ulps of the output"))
    return Figure(caption, [*curve("", x, {operator.name: result}).panels, *error.panels])
