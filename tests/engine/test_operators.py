"""The engine means what the definitions do, for every operator. `ENGINE_EXAMPLES=20` tries twenty times as many."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tosa_spec as tosa
from tests.engine.calls import STRATEGIES, seeds, sizes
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
        inputs[2] >>= data.draw(st.sampled_from([32, 34])) - narrow.bits
    hold(operator, inputs, keywords | types, data.draw(SIZES[size]), acc_t=narrow, out_t=narrow)


@pytest.mark.parametrize("name", ["CONV2D", "TRANSPOSE_CONV2D"])
@examples(10)
@given(shrunk=SIZES["shrunk"], late=st.integers(1, 7))
def test_an_overflowing_sum_outranks_an_earlier_bias(name, shrunk, late):
    x, w = np.ones((8, 1, 1, 3), np.int8), np.full((2, 1, 1, 3), 127, np.int8)
    x[late] = 127
    hold(OPERATORS[name], [x, w, [32767]], {}, shrunk, acc_t=INT16, out_t=INT16)


@either_size
@examples(30)
@given(data=st.data(), terms=st.integers(250, 1500), rows=st.sampled_from([1, 3, 256]), seed=seeds)
def test_on_integer_sums_that_float32_would_round(size, data, terms, rows, seed):
    """Products near 255 * 255 pass 2**24 after 258 terms. With many rows, the weights are measured."""
    terms, random = terms if rows < 256 else terms // 2, np.random.default_rng(seed)
    x, w = (random.integers(100, 128, shape, np.int8) for shape in ((rows, terms), (terms, 1)))
    name, *inputs = data.draw(
        st.sampled_from(
            [
                ("MATMUL", x[None], w[None]),
                ("CONV2D", x[None, None], w.T[None, None], [0]),
                ("DEPTHWISE_CONV2D", x[None, ..., None], w[None, ..., None], [0]),
            ]
        )
    )
    hold(OPERATORS[name], [*inputs, -128, -128], {}, data.draw(SIZES[size]))


@either_size
@pytest.mark.parametrize("name", ["CONV2D", "DEPTHWISE_CONV2D", "TRANSPOSE_CONV2D", "MATMUL"])
@examples(30)
@given(data=st.data(), image=sizes(2, 2), kernel=sizes(2, 3), stride=sizes(2, 3), seed=seeds)
def test_where_zero_meets_infinity(name, size, data, image, kernel, stride, seed):
    """With one batch and one channel, where BLAS has short cuts for a factor of 0."""
    random, padded = np.random.default_rng(seed), {"pad": (2, 0, 0, 2)}
    x, w = (random.choice(np.float32([0, 0, 1, np.inf, np.nan]), (1, *shape, 1)) for shape in (image, kernel))
    inputs, keywords = {
        "CONV2D": ([x, w, [0]], padded),
        "DEPTHWISE_CONV2D": ([x, w[0, ..., None], [0]], padded),
        "TRANSPOSE_CONV2D": ([x, w, [0]], {"stride": stride}),
        "MATMUL": ([x.reshape(1, -1, 1), w.reshape(1, 1, -1)], {}),
    }[name]
    hold(OPERATORS[name], inputs, keywords, data.draw(SIZES[size]))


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
