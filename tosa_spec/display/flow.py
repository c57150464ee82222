"""A graph as boxes and arrows."""

from collections import defaultdict
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import NamedTuple

from tosa_spec.display.svg import FILLS, GAP, MUTED, PLAIN, RULE, STROKES, Figure, Panel, text_width
from tosa_spec.graph import Block, Graph
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.pseudocode import Layout

BOX, LEVEL, TOP = 38, 60, 26
LANE = 12  # the width that an arrow takes in a level that it only passes


class Box(NamedTuple):
    title: str
    note: str
    tint: int | None
    sources: tuple[str, ...]

    @property
    def width(self) -> float:
        return max(text_width(self.title), text_width(self.note, 11)) + 14 if self.title else LANE


def flow(caption: str, graph: Graph) -> Figure:
    """A small graph from its inputs down to its outputs, and a panel for each sub-graph. Constants are left out."""
    nodes = [node for block in graph.blocks.values() for node in block.nodes]
    roles = {value: key for node in nodes for key, value in node.attributes.items() if key.endswith("_graph")}
    panels = [_panel(roles.get(name, name), _boxes(block)) for name, block in graph.blocks.items()]
    return Figure(caption, [replace(panel, height=max(each.height for each in panels)) for panel in panels])


def _boxes(block: Block) -> dict[str, Box]:
    def layouts(*names: str) -> str:
        return ", ".join(str(Layout(block.tensors[name].type, block.tensors[name].shape)) for name in names)

    drawn = {
        f"node {at}": node
        for at, node in enumerate(block.nodes)
        if node.op not in CONSTANTS or node.name in block.outputs
    }
    makers = {name: f"input {name}" for name in block.inputs}
    makers |= {name: key for key, node in drawn.items() for name in node.outputs}
    boxes = {f"input {name}": Box(name, layouts(name), None, ()) for name in block.inputs}
    for key, node in drawn.items():
        sources = tuple(dict.fromkeys(makers[name] for name in node.inputs if name in makers))
        runs_graphs = any(name.endswith("_graph") for name in node.attributes)
        boxes[key] = Box(node.op, str(node.attributes.get("name") or layouts(*node.outputs)), int(runs_graphs), sources)
    for at, name in enumerate(block.outputs):
        boxes[f"output {at}"] = Box(
            f"output {at}" if block.outputs[1:] else "output", layouts(name), None, (makers[name],)
        )
    return boxes


def _levels(boxes: dict[str, Box]) -> list[dict[str, Box]]:
    """Each box goes below its sources. An arrow that passes a level gets an empty box there, to keep its way clear."""
    depths: dict[str, int] = {}
    for key in TopologicalSorter({key: box.sources for key, box in boxes.items()}).static_order():
        depths[key] = max((depths[source] + 1 for source in boxes[key].sources), default=0)
    depths |= {key: max(depths.values()) for key in boxes if key.startswith("output")}
    levels: dict[int, dict[str, Box]] = defaultdict(dict)
    for key, box in boxes.items():
        nearest = []
        for source in box.sources:
            above = source
            for depth in range(depths[source] + 1, depths[key]):
                levels[depth][f"{source} at {depth}"] = Box("", "", None, (above,))
                above = f"{source} at {depth}"
            nearest.append(above)
        levels[depths[key]][key] = box._replace(sources=tuple(nearest))
    return [levels[depth] for depth in sorted(levels)]


def _panel(title: str, boxes: dict[str, Box]) -> Panel:
    levels = _levels(boxes)
    widths = [sum(box.width + GAP for box in level.values()) for level in levels]
    spoken = "; ".join(
        f"{box.title} takes {' and '.join(boxes[key].title for key in box.sources) or 'nothing'}"
        for key, box in boxes.items()
        if not key.startswith("input")
    )
    panel = Panel(max(*widths, text_width(title)) + GAP, TOP + len(levels) * LEVEL - 18, f"{title}: {spoken}")
    panel.text(panel.width / 2, 9, title, font_weight=600)
    centres: dict[str, float] = {}
    lanes = {key for level in levels for key, box in level.items() if not box.title}
    for depth, (level, width) in enumerate(zip(levels, widths, strict=True)):
        left, y = (panel.width - width + GAP) / 2, TOP + depth * LEVEL
        pull = {key: sum(map(centres.__getitem__, box.sources)) / (len(box.sources) or 1) for key, box in level.items()}
        for key in sorted(level, key=pull.__getitem__):
            box = level[key]
            x = centres[key] = left + box.width / 2
            for at, source in enumerate(sorted(box.sources, key=centres.__getitem__)):
                ends = [(centres[source], y - LEVEL + BOX), (x + 16 * (at - (len(box.sources) - 1) / 2), y)]
                if key in lanes:
                    panel.line([*ends, (x, y + BOX)], MUTED, stroke_width=1.4)
                else:
                    panel.arrow(ends)
            if key not in lanes:
                fill, stroke, round = (PLAIN, RULE, 16) if box.tint is None else (FILLS[box.tint], STROKES[box.tint], 4)
                panel.add("rect", x=left, y=y, width=box.width, height=BOX, rx=round, fill=fill, stroke=stroke)
                panel.text(x, y + 12, box.title)
                panel.label(x, y + 27, box.note)
            left += box.width + GAP
    return panel
