import ast
import inspect

import ml_dtypes
import numpy as np
import pytest

from tosa_spec import ops
from tosa_spec.display import show
from tosa_spec.display.sources import source_text
from tosa_spec.display.text import tensor_text


def test_an_image_is_laid_out_by_channel():
    image = ops.max_pool2d(np.arange(8, dtype=np.int8).reshape(1, 2, 2, 2), kernel=[1, 1], stride=[1, 1])
    assert tensor_text(image).splitlines() == [
        "int8 [N=1, OH=2, OW=2, C=2]",
        "C=0     C=1",
        "0  2    1  3",
        "4  6    5  7",
    ]


@pytest.mark.parametrize(
    ("tensor", "text"),
    [
        (np.float16([65504, -0.0]), "fp16 [2]\n65504.0     -0.0"),
        (np.array([1.0078125], ml_dtypes.bfloat16), "bf16 [1]\n1.0078125"),
        (np.bool_(True), "bool []\ntrue"),
        ([[1], [20]], "[2, 1]\n 1\n20"),
    ],
)
def test_tensors_as_text(tensor, text):
    assert tensor_text(tensor) == text


def test_a_large_tensor_is_summarized():
    assert len(tensor_text(np.zeros((300, 300), np.int8))) < 300


@pytest.mark.parametrize("operator", ops.OPERATORS.values(), ids=ops.OPERATORS)
def test_the_source_shown_is_the_code_that_runs(operator):
    for function in operator.functions:
        shown, real = (ast.parse(text).body[0] for text in (source_text(function), inspect.getsource(function)))
        assert list(map(ast.dump, shown.body)) == list(map(ast.dump, real.body))
        assert source_text(function) in show.source(operator)


def test_source_brings_in_helpers_and_leaves_out_the_declaration():
    text = show.source(ops.add)
    assert "def broadcast(" in text and "`fit()`" in text and "@binary" not in text


def test_source_names_every_definition_down_to_the_rounding():
    text = show.source(ops.conv2d)
    assert all(f"`{name}()`" in text for name in ("dot", "total", "accumulate", "read_or_absent", "round_to_float"))


def test_arguments_and_types():
    assert "|  | `weight` | `weight_t` | [OC, KH, KW, IC] | Filters. |" in show.arguments(ops.conv2d, weight="Filters.")
    assert "| int16 | int48 | int16 | BILINEAR | EXT-INT16 |" in show.types(ops.resize)
    with pytest.raises(TypeError, match="no argument kernel"):
        show.arguments(ops.conv2d, kernel="Not one of its arguments.")


def test_section_numbers():
    assert [each.section for each in (ops.argmax, ops.table, ops.select, ops.rescale, ops.const_shape)] == [
        "2.3.1", "2.5.17", "2.7.1", "2.13.2", "2.18.1",
    ]  # fmt: skip


def test_a_failure_is_printed_and_its_absence_raises(capsys):
    with show.failure():
        ops.pad([1], [-1, 0])
    assert capsys.readouterr().out.startswith("error: pad.negative-padding:")
    with pytest.raises(AssertionError), show.failure():
        ops.pad([1], [1, 0])
