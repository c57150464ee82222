from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
from bs4 import BeautifulSoup

import tosa_spec as tosa
from tosa_spec import ops
from tosa_spec.display import draw
from tosa_spec.display.svg import FILLS


def elements(panel, tag):
    return ElementTree.fromstring(panel.svg).findall(f".//{{*}}{tag}")


def numbers_in(panel, fill):
    """The text at the centre of each cell of a colour."""
    texts = {(float(text.get("x")), float(text.get("y")) - 4.5): text.text for text in elements(panel, "text")}
    cells = [cell for cell in elements(panel, "rect") if cell.get("fill") == fill]
    sides = [[float(cell.get(key)) for key in ("x", "y", "width", "height")] for cell in cells]
    return [texts.get((x + width / 2, y + height / 2)) for x, y, width, height in sides]


def test_a_window_covers_the_elements_that_the_operator_summed():
    image, ones = (2 ** np.arange(12, dtype=np.int16)).reshape(1, 3, 4, 1), np.ones((1, 2, 2, 1), np.int8)
    spacing = {"pad": [1, 0, 2, 0], "stride": [1, 3], "dilation": [1, 2]}
    output = ops.conv2d(image, ones, [0], **spacing)
    for at in np.ndindex(3, 2):
        source, *_, result = draw.windows("", image, output, weight=ones, at=[at], **spacing).panels
        taps = numbers_in(source, FILLS[0])
        assert len(taps) == 4
        assert [str(sum(int(tap or 0) for tap in taps))] == numbers_in(result, FILLS[0])


def test_broadcast_dashes_only_the_copies():
    column, row = [[10], [20]], [[1, 2, 3]]
    first, _, second, _, output = draw.broadcast("", "+", a=column, b=row, output=ops.add(column, row)).panels
    assert [panel.svg.count("dasharray") for panel in (first, second, output)] == [4, 3, 0]
    assert output.alt == "output int32 [2, 3]: 11 12 13 / 21 22 23"


def test_arrows_colour_both_ends_alike():
    values = np.arange(6, dtype=np.int32).reshape(1, 3, 2)
    (panel,) = draw.arrows("", [(2, 0), (0, 1)], values=values, output=ops.gather(values, [[2, 0]])).panels
    assert numbers_in(panel, FILLS[0]) == ["4", "5", "4", "5"]
    assert panel.alt.endswith("2 goes to 0, 0 goes to 1")


def test_samples_fall_where_resize_takes_them():
    ramp = np.float32([0, 1]).reshape(1, 1, 2, 1)
    output = ops.resize(ramp, [1, 1, 4, 1], [0, 1], mode="BILINEAR")
    panel = draw.sampling("", ramp, output, scale=[1, 1, 4, 1], offset=[0, 1]).panels[0]
    left, right, *samples = (float(circle.get("cx")) for circle in elements(panel, "circle"))
    assert [(x - left) / (right - left) for x in samples] == output.values.ravel().tolist()


def test_a_line_breaks_where_it_is_not_finite():
    (panel,) = draw.curve("", range(5), {"y": [1, 2, np.inf, 2, 1]}).panels
    assert "inf" not in "".join(line.get("points") for line in elements(panel, "polyline"))
    assert sum(line.get("stroke-linejoin") == "round" for line in elements(panel, "polyline")) == 2


def test_a_half_ulp_operator_gets_a_band_one_ulp_wide():
    figure = draw.allowed_error("", ops.ceil, np.linspace(1.25, 1.75, 5, dtype=np.float16))
    assert "at most 1 wide" in figure.panels[1].alt


def test_bits():
    (panel,) = draw.bits("", {"half": np.float16(-1.5)}).panels
    assert ["".join(numbers_in(panel, fill)) for fill in FILLS[:3]] == ["1", "01111", "1000000000"]


def test_flow_names_each_sub_graph_by_its_role():
    def branch(name):
        builder = tosa.Builder()
        return builder.build(getattr(builder, name)(builder.input("x", "int32", [2])))

    builder = tosa.Builder()
    inputs = builder.input("flag", "bool", []), [builder.input("x", "int32", [2])]
    graph = builder.build(*builder.cond_if(*inputs, then_graph=branch("abs"), else_graph=branch("clz")))
    assert [panel.alt for panel in draw.flow("", graph).panels] == [
        "main: COND_IF takes flag and x; output takes COND_IF",
        "then_graph: ABS takes x; output takes ABS",
        "else_graph: CLZ takes x; output takes CLZ",
    ]


def test_text_stays_text():
    words = """<b> & "it's" 100% #1"""
    page = BeautifulSoup(draw.grids(words, draw.grid(words, [1]))._repr_html_(), "html.parser")
    assert page.figcaption.text == words and page.img["alt"].startswith(words)
    assert ElementTree.fromstring(unquote(page.img["src"].partition(",")[2])).find("{*}text").text == words
