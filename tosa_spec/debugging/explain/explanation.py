"""Why one element has its value: what it reads, and each step from there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from tosa_spec.debugging.explain.recording import Step, bare
from tosa_spec.debugging.presentation import (
    Page,
    Part,
    Table,
    abridged,
    finding_json,
    finding_lines,
    json_value,
    place,
    shown,
)
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import Finding
from tosa_spec.text import counted


@dataclass
class Read:
    """Some elements of one input. `positions` has a row for each, and a column for each dimension."""

    argument: str
    tensor: str
    dims: tuple[str, ...]
    positions: Array
    values: Array

    def row(self) -> tuple[str, ...]:
        spans = {dim: _span(np.unique(column)) for dim, column in zip(self.dims, self.positions.T, strict=True)}
        values = shown(bare(self.values[0])) if len(self.values) == 1 else counted(len(self.values), "element")
        return self.argument, place(spans) if len(self.values) else "", values, self.tensor

    def as_json(self) -> dict[str, Any]:
        arrays = {"positions": self.positions.tolist(), "values": json_value(self.values)}
        return {"argument": self.argument, "tensor": self.tensor, "dims": list(self.dims), **arrays}


def _span(indices: Array) -> str:
    steps = np.unique(np.diff(indices))
    if len(indices) < 3 or len(steps) > 1:
        return "|".join(map(str, indices))
    return f"{indices[0]}..{indices[-1]}" + (f" by {steps[0]}" if steps[0] > 1 else "")


@dataclass
class Terms:
    """The terms of a sum or another reduction, in order. The last column is the result so far."""

    title: str
    columns: list[tuple[str, Array]]

    def table(self, whole: bool) -> Table:
        rows = abridged(len(self.columns[0][1]), lambda at: [shown(x[at]) for _, x in self.columns], whole)
        return Table([name for name, _ in self.columns], rows)


@dataclass(repr=False)
class Explanation(Page):
    tensor: str
    operator: str  # or "input", for one of the graph's inputs
    type: Type
    element: Mapping[str, int]
    value: Any = None  # what the steps lead to; None if one of them breaks a REQUIRE
    reads: list[Read] = field(default_factory=list)
    steps: list[Step | Terms] = field(default_factory=list)
    attributes: Mapping[str, Any] = field(default_factory=dict)
    location: str | None = None
    findings: Sequence[Finding] = ()
    notes: list[str] = field(default_factory=list)

    def parts(self, whole: bool) -> Iterator[Part]:
        value = "is unpredictable" if self.value is None else f"= {shown(self.value)}"
        yield f"{self.tensor}{place(self.element)} {value}"
        made_by = [self.operator + (f" ({self.location})" if self.location else ""), str(self.type)]
        yield ", ".join([*made_by, *(f"{name}={shown(value)}" for name, value in self.attributes.items())])
        if self.reads:
            yield from ("", Table(("reads", "at", "value", "from"), [read.row() for read in self.reads]))
        for _, group in groupby(self.steps, type):
            steps = list(group)
            for terms in [step for step in steps if isinstance(step, Terms)]:
                yield from ("", terms.title, terms.table(whole))
            if rows := [_step_row(step) for step in steps if isinstance(step, Step)]:
                yield from ("", Table(("step", "value", "working"), rows))
        if closing := [*finding_lines(self.findings), *self.notes]:
            yield from ("", *closing)

    def as_json(self) -> dict[str, Any]:
        return {
            "tensor": self.tensor,
            "operator": self.operator,
            "location": self.location,
            "type": self.type.name,
            "element": dict(self.element),
            "value": json_value(self.value),
            "attributes": {name: json_value(value) for name, value in self.attributes.items()},
            "reads": [read.as_json() for read in self.reads],
            "steps": [_step_json(step) for step in self.steps],
            "findings": [finding_json(finding) for finding in self.findings],
            "notes": self.notes,
        }


def _step_row(step: Step) -> tuple[str, ...]:
    code = "  " * step.depth + step.code
    return (code,) if step.value is None else (code, shown(step.value), step.working)


def _step_json(step: Step | Terms) -> dict[str, Any]:
    if isinstance(step, Terms):
        return {"title": step.title, "columns": [{"name": name, "values": json_value(x)} for name, x in step.columns]}
    return {"code": step.code, "working": step.working, "value": json_value(step.value), "depth": step.depth}
