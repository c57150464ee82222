"""The engine means what the definitions do, for every operator. `ENGINE_EXAMPLES=20` tries twenty times as many."""

import os
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tosa_spec as tosa
from tests.engine.calls import STRATEGIES, seeds
from tests.engine.comparison import SHRUNK, SIZES, hold, identical, thresholds_at
from tests.ops.oracle import ORACLES
from tests.ops.oracle.cases import Draw
from tosa_spec.engine import thresholds
from tosa_spec.numerics import INT8, INT16, Type
from tosa_spec.ops import OPERATORS

either_size = pytest.mark.parametrize("size", SIZES)


def examples(count):
    return settings(
        max_examples=count * int(os.environ.get("ENGINE_EXAMPLES", 1)), suppress_health_check=list(HealthCheck)
    )


def test_every_threshold_is_shrunk():
    assert set(SHRUNK) == {name for name in vars(thresholds) if name.isupper()}


@either_size
@pytest.mark.parametrize("name", ORACLES)
@examples(20)
@given(data=st.data())
def test_on_the_oracles_cases(name, size, data):
    row = data.draw(st.sampled_from(OPERATORS[name].rows))
    types = SimpleNamespace(**{variable: type.name for variable, type in row.types.items()})
    case = ORACLES[name](name, Draw(data.draw(seeds), wild=data.draw(st.booleans())), types)
    hold(OPERATORS[name], case.inputs, case.keywords, data.draw(SIZES[size]))


@either_size
@pytest.mark.parametrize("name", STRATEGIES)
@examples(60)
@given(data=st.data())
def test_on_larger_and_odder_tensors(name, size, data):
    types = data.draw(st.sampled_from(OPERATORS[name].rows)).types
    inputs, keywords = data.draw(STRATEGIES[name](name, types))
    hold(OPERATORS[name], inputs, keywords | types, data.draw(SIZES[size]))


@either_size
@pytest.mark.parametrize("name", ["CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "TRANSPOSE_CONV2D", "AVG_POOL2D", "MATMUL"])
@examples(40)
@given(data=st.data())
def test_on_sums_that_overflow_a_narrow_accumulator(name, size, data):
    """int32 takes over 33,000 terms to overflow, and the operators' bodies take any type."""
    operator = OPERATORS[name]
    types = operator.rows[0].types
    inputs, keywords = data.draw(STRATEGIES[name](name, types))
    narrow = data.draw(st.sampled_from([INT8 if name == "AVG_POOL2D" else Type("int18", "int", 18, "int32"), INT16]))
    if "bias" in operator.inputs:
        inputs[2] >>= 34 - narrow.bits
    hold(operator, inputs, keywords | types, data.draw(SIZES[size]), acc_t=narrow, out_t=narrow)


@either_size
@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - ORACLES.keys()))
@examples(3)
@given(data=st.data())
def test_on_graphs_for_the_operators_that_need_one(name, size, data):
    for vector in tosa.vectors.generate(name, seed=data.draw(seeds)):
        with tosa.plain():
            expected = vector.run()
        with thresholds_at(data.draw(SIZES[size])):
            found = vector.run()
        assert str(found) == str(expected)
        assert all(identical(found.outputs[name].data, output.data) for name, output in expected.outputs.items())
