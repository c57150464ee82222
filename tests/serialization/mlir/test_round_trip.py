import re

import pytest

from tests.serialization.mlir.vectors import content, one_for_each_row, same_outputs
from tosa_spec import load
from tosa_spec.files import dumps
from tosa_spec.ops import OPERATORS


@pytest.mark.parametrize("op", OPERATORS)
def test_a_vector_of_each_type_row_survives_the_way_through_text(op):
    for vector in one_for_each_row(op):
        before = load(dumps(vector.graph))
        after = load(dumps(load(dumps(before, ".mlir"))))
        assert content(after) == content(before), vector
        assert same_outputs(after, vector), vector


@pytest.mark.parametrize("op", OPERATORS)
def test_attribute_dictionaries_give_what_the_generic_spelling_does(op):
    generic = dumps(one_for_each_row(op)[0].graph, ".mlir").decode()
    # Variables and control flow have a syntax of their own, which the other spellings share.
    operation = r'"(tosa\.(?!variable|cond_if|while_loop|yield)\w+)"\((.*?)\)(?: <(\{.*\})>)? : \('
    text, count = re.subn(operation, r"\1 \2 \3 : (", re.sub(r"#tosa\.\w+<(\w+)>", r"\1", generic))
    assert count or op.startswith("VARIABLE")
    assert content(load(text.encode())) == content(load(generic.encode()))
