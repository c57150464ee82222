"""The README's figure: `python -m book.readme_figure` draws it again."""

from typing import Any

import numpy as np

from book import ROOT
from tosa_spec import ops
from tosa_spec.display import draw
from tosa_spec.display.svg import Figure

PATH = ROOT / "book" / "static" / "conv2d.svg"


def figure() -> Figure:
    image = np.arange(1, 17, dtype=np.int8).reshape(1, 4, 4, 1)
    weight = np.array([[1, 2], [0, -1]], np.int8).reshape(1, 2, 2, 1)
    spacing: dict[str, Any] = {"pad": [1, 1, 1, 1], "stride": [2, 2]}
    output = ops.conv2d(image, weight, bias=[0], **spacing)
    caption = "CONV2D with padding 1 and stride 2. Each window makes the output of its colour."
    return draw.windows(caption, image, output, weight=weight, at=[(0, 0), (1, 1), (1, 2)], **spacing)


if __name__ == "__main__":
    PATH.write_text(figure().svg + "\n", "utf-8")
