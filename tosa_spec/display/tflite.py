"""The TFLite operators, their constraints and their lowerings, from their declarations."""

from collections.abc import Iterable
from html import escape
from typing import Any

from tosa_spec.declaration.declaration import reached
from tosa_spec.display.markup import Html, Markdown, code, paragraphs, table
from tosa_spec.display.sources import source
from tosa_spec.pseudocode import Rule
from tosa_spec.tflite import LOWERINGS
from tosa_spec.tflite.declaration import Lowering

# What the constraints and the shapes need is not repeated with the lowering.
CHECKING = {each for lowering in LOWERINGS.values() for each in reached(lowering.shape, *lowering.checks)}


def constraints(rules: Iterable[Rule]) -> Html:
    entries = (
        f'<dt id="{x.id}"><a href="#{x.id}"><code>{x.id}</code></a></dt><dd>{escape(x.text)}</dd>' for x in rules
    )
    return Html("\n".join(['<dl class="tosa-rules">', *entries, "</dl>"]))


def helpers(lowering: Lowering) -> list[Any]:
    return [each for each in reached(lowering.function) if callable(each) and each not in CHECKING]


def shared_helpers() -> list[Any]:
    """The functions that more than one lowering calls."""
    called = [each for lowering in LOWERINGS.values() for each in helpers(lowering)]
    return [each for each in dict.fromkeys(called) if called.count(each) > 1]


def operators() -> Markdown:
    shared = shared_helpers()
    index = ", ".join(f'<a href="#{name.lower().replace("_", "-")}">{name}</a>' for name in LOWERINGS)
    return paragraphs(f"<p>{index}</p>", *(_section(lowering, shared) for lowering in LOWERINGS.values()))


def _section(lowering: Lowering, shared: list[Any]) -> str:
    notes = [
        f"Inputs: {', '.join(map(code, lowering.inputs))}.",
        f"{code(lowering.optional)} may be left out." if lowering.optional else "",
        f"Constant: {', '.join(map(code, lowering.constants))}." if lowering.constants else "",
        f"{code(lowering.per_channel)} may have a scale for each channel." if lowering.per_channel else "",
    ]
    return paragraphs(
        f"### {lowering.name}",
        " ".join(filter(None, notes)),
        table(lowering.typed, (row.split() for row in lowering.types)),
        constraints(lowering.rules) if lowering.rules else "",
        source(lowering.function, *(each for each in helpers(lowering) if each not in shared)),
    )
