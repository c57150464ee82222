"""Figures in which tensors are grids of numbers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_spec.declaration.binding import own_type
from tosa_spec.display.svg import FILLS, GAP, MUTED, PAPER, PLAIN, RULE, STROKES, Figure, Panel, symbol, text_width
from tosa_spec.display.text import dims_of, layout_text, number_text, plane_axes, planes
from tosa_spec.numerics import Array

CELL = 28
TOP = 38  # room for the title and the shape
EDGE = 2


@dataclass
class Grid(Panel):
    """A panel that knows where the cells of its first matrix are."""

    left: float = 0
    cell: float = CELL


def grid(title: str, tensor: Any, tint: Any = 0, faint: Any = False, note: str | None = None) -> Grid:
    """One tensor, for `grids`. `tint` and `faint` are broadcast to its shape.

    Tint 0 or false is plain, and 1 to 6 are colours. A faint element is dashed. `note` replaces the type and shape.
    """
    note = layout_text(tensor) if note is None else note
    cut = list(planes(tensor))
    texts = [[[number_text(value) for value in row] for row in plane] for _, plane in cut]
    cell = round(max(CELL, *(text_width(text) + 8 for plane in texts for row in plane for text in row)))
    rows, columns = cut[0][1].shape
    step = max(columns * cell, *(text_width(label, 11.5) for label, _ in cut)) + GAP
    body = len(cut) * step - GAP
    width = max(body, text_width(title), text_width(note, 11)) + 2 * EDGE
    spoken = "; then ".join(" / ".join(" ".join(filter(None, row)) for row in plane) for plane in texts)
    panel = Grid(width, TOP + rows * CELL + (20 if cut[1:] else EDGE), f"{title} {note}: {spoken}")
    panel.left, panel.cell = (width - body) / 2, cell
    panel.text(width / 2, 9, title, font_weight=600)
    panel.label(width / 2, 25, note)
    styles = zip(cut, texts, planes(tensor, tint), planes(tensor, faint), strict=True)
    for at, ((label, _), plane, (_, tints), (_, faints)) in enumerate(styles):
        left = panel.left + at * step
        for row, column in np.ndindex(rows, columns):
            x, y = left + column * cell, TOP + row * CELL
            _cell(panel, x, y, cell, plane[row][column], int(tints[row, column]), bool(faints[row, column]))
        panel.label(left + columns * cell / 2, TOP + rows * CELL + 11, label)
    return panel


def _cell(panel: Panel, x: float, y: float, width: float, text: str, tint: int, faint: bool) -> None:
    colour = (tint - 1) % len(FILLS)
    fill, stroke = (FILLS[colour], STROKES[colour]) if tint else (PAPER if faint else PLAIN, RULE)
    dashes = {"stroke_dasharray": "3 2", "fill_opacity": 0.4} if faint else {}
    panel.add("rect", x=x + 1, y=y + 1, width=width - 2, height=CELL - 2, rx=3, fill=fill, stroke=stroke, **dashes)
    panel.text(x + width / 2, y + CELL / 2, text, fill=MUTED if faint else "", font_size=10 if width < 14 else "")


def grids(caption: str, *parts: Panel | str) -> Figure:
    """Grids in a row, with signs or words between them: `grids("...", grid("x", x), "→", grid("y", y))`."""
    return Figure(caption, [symbol(part) if isinstance(part, str) else part for part in parts])


def broadcast(caption: str, sign: str = "", /, **tensors: Any) -> Figure:
    """Inputs by name, and last the output. Each input is stretched to the output's shape, with the copies dashed."""
    *inputs, (output_name, output) = tensors.items()
    parts: list[Panel | str] = []
    for tint, (name, input) in enumerate(inputs, 1):
        copies = np.ones(np.shape(output), bool)
        copies[tuple(map(slice, np.shape(input)))] = False
        stretched = np.broadcast_to(np.asarray(input), copies.shape)
        parts += [sign, grid(name, stretched, tint, copies, layout_text(input))]
    return grids(caption, *filter(None, parts[1:]), "=" if sign else "→", grid(output_name, output))


def _image(tensor: Any, dims: str = "N H W C") -> Array:
    """The first batch and channel of an image, or a matrix as it is."""
    if np.ndim(tensor) == 2:
        return np.asarray(tensor)
    names = dims_of(tensor) if hasattr(tensor, "dims") else dims.split()
    return np.asarray(tensor)[tuple(slice(None) if name[-1] in "HW" else 0 for name in names)]


def windows(
    caption: str, input: Any, output: Any, *, weight: Any = None, kernel: Sequence[int] = (),
    pad: Sequence[int] = (0, 0, 0, 0), stride: Sequence[int] = (1, 1), dilation: Sequence[int] = (1, 1),
    at: Iterable[tuple[int, int]] = ((0, 0),),
) -> Figure:  # fmt: skip
    """The input under the kernel at some output positions, for the first batch, channel and filter.

    Give a convolution's `weight`, or a pool's `kernel`. Tensors are [N, H, W, C] or plain matrices.
    """
    image, result = _image(input), _image(output)
    KH, KW = kernel or _image(weight).shape
    padding = (pad[0], pad[1]), (pad[2], pad[3])
    padded = np.pad(np.vectorize(number_text, otypes=[object])(image), padding, constant_values="")
    under, made = np.zeros(padded.shape, int), np.zeros(result.shape, int)
    for tint, (oy, ox) in enumerate(at, 1):
        taps = oy * stride[0] + dilation[0] * np.arange(KH), ox * stride[1] + dilation[1] * np.arange(KW)
        under[np.ix_(*taps)] = made[oy, ox] = tint
    weights: list[Panel | str] = [] if weight is None else ["•", grid("weight", _image(weight), note="KH by KW")]
    source = grid("input", padded, under, padded == "", "IH by IW" + (", padded" if any(pad) else ""))
    return grids(caption, source, *weights, "→", grid("output", result, made, note="OH by OW"))


def arrows(caption: str, moves: Iterable[tuple[int, int]], /, **tensors: Any) -> Figure:
    """Two tensors by name, with an arrow for each (from, to) pair: of rows in matrices, or of elements in vectors."""
    pairs = [(int(start), int(end)) for start, end in moves]
    colours = {start: at for at, start in enumerate(dict.fromkeys(start for start, _ in pairs))}
    by_rows = all(len(plane_axes(tensor)) == 2 for tensor in tensors.values())
    ends: list[tuple[Grid, tuple[int, ...]]] = []
    for side, (name, tensor) in enumerate(tensors.items()):
        ((_, plane),) = planes(tensor)
        tint = np.zeros(plane.shape if by_rows else (plane.size, 1), int)
        for pair in pairs:
            tint[pair[side]] = colours[pair[0]] + 1
        ends.append((grid(name, plane.reshape(tint.shape), tint, note=layout_text(tensor)), tint.shape))
    (source, (rows, columns)), (target, (target_rows, _)) = ends
    spoken = ", ".join(f"{start} goes to {end}" for start, end in pairs)
    offset = source.width + 70
    panel = Panel(
        offset + target.width + 16, max(source.height, target.height), f"{source.alt}. {target.alt}. {spoken}"
    )
    panel.place(source, 16, 0)
    panel.place(target, offset, 0)
    for count, x in ((rows, source.left + 8), (target_rows, offset + target.width - target.left + 8)):
        for row in range(count):
            panel.label(x, TOP + (row + 0.5) * CELL, str(row))
    for start, end in pairs:
        tail = 18 + source.left + columns * source.cell, TOP + (start + 0.5) * CELL
        head = offset + target.left - 1, TOP + (end + 0.5) * CELL
        panel.arrow([tail, head], STROKES[colours[start] % len(STROKES)])
    return Figure(caption, [panel])


def sampling(caption: str, input: Any, output: Any, *, scale: Sequence[int], offset: Sequence[int] = (0, 0)) -> Figure:
    """Where RESIZE's samples (dots) fall among the input's pixels (squares), beside the output."""
    image, result = _image(input), _image(output)
    ys, xs = ((np.arange(result.shape[i]) * scale[2 * i + 1] + offset[i]) / scale[2 * i] for i in (0, 1))
    top, left = min(ys[0] - 0.1, -0.5), min(xs[0] - 0.1, -0.5)
    height, width = max(ys[-1] + 0.1, len(image) - 0.5) - top, max(xs[-1] + 0.1, image.shape[1] - 0.5) - left
    pixel = min(76, 300 / width)
    places = " and ".join(f"{name} {', '.join(f'{at:.3g}' for at in along)}" for name, along in (("y", ys), ("x", xs)))
    panel = Panel(max(width * pixel + 2 * EDGE, 150), TOP + height * pixel + EDGE, f"The input is sampled at {places}")
    x0, y0 = (panel.width - width * pixel) / 2 - left * pixel, TOP - top * pixel
    panel.text(panel.width / 2, 9, "input", font_weight=600)
    panel.label(panel.width / 2, 25, "a dot for each output")
    for (row, column), value in np.ndenumerate(image):
        x, y = x0 + (column - 0.5) * pixel, y0 + (row - 0.5) * pixel
        panel.add("rect", x=x, y=y, width=pixel, height=pixel, fill=PLAIN, stroke=RULE)
        panel.add("circle", cx=x + pixel / 2, cy=y + pixel / 2, r=6, fill=PAPER, stroke=MUTED)
        panel.text(x + 4, y + 9, number_text(value), "start", font_size=11.5)
    for y, x in ((y, x) for y in ys for x in xs):
        panel.dot((x0 + x * pixel, y0 + y * pixel), STROKES[1])
    return grids(caption, panel, "→", grid("output", result, 2, note="OH by OW"))


def bits(caption: str, numbers: Mapping[str, Any]) -> Figure:
    """The bits of typed numbers, by label. A float's sign, exponent and fraction have a colour each."""
    typed = {label: (np.asarray(number), own_type(number)) for label, number in numbers.items()}
    widest = max(type.bits for _, type in typed.values() if type)
    bit = min(24, 352 // widest)
    labels = {label: f"{label} = {number_text(value.ravel()[0])}" for label, (value, _) in typed.items()}
    panel = Panel(max(widest * bit, *map(text_width, labels.values())) + 2 * EDGE, 52 * len(typed), "")
    for row, (label, (value, type)) in enumerate(typed.items()):
        assert type, f"{label} needs a TOSA type"
        digits = f"{value.view(f'u{value.itemsize}').item() & type.maximum_unsigned:0{type.bits}b}"
        panel.alt += f"{labels[label]} is {digits}. "
        panel.text(EDGE, 52 * row + 10, labels[label], "start")
        for at, digit in enumerate(digits):
            field = 1 + (at > 0) + (at >= type.bits - type.normal_frac) if type.is_float else int(digit)
            _cell(panel, EDGE + (widest - type.bits + at) * bit, 52 * row + 20, bit, digit, field, False)
    return Figure(caption, [panel])
