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
