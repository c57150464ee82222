import math

import ml_dtypes
import numpy as np
import pytest

from tosa_spec import Builder, Target, reference_model
from tosa_spec.files import dumps
from tosa_spec.reference_model import GraphStatus


def binary(type, shape, make=lambda builder, x: builder.identity(x)):
    builder = Builder(Target.of("none"))
    return dumps(builder.build(make(builder, builder.input("x", type, shape))))


def doubling():
    return binary("int32", (2,), lambda builder, x: builder.add(x, x))


def test_it_runs_as_executorch_calls_it():
    options = {"verbosity": "MED", "initialize_variable_tensor_from_numpy": True, "debug_mode": None}
    (output,), status = reference_model.run(doubling(), [np.int32([1, 2])], **options)
    assert (status, output.dtype, output.tolist()) == (GraphStatus.TOSA_VALID, np.int32, [2, 4])
    assert output.flags.writeable  # torch.from_numpy warns otherwise


@pytest.mark.parametrize(
    ("values", "status", "rule"),
    [([1, 2**30], GraphStatus.TOSA_UNPREDICTABLE, "add.overflow"), ([[1, 2]], GraphStatus.TOSA_ERROR, "input-shape")],
)
def test_a_broken_rule_gives_a_status_and_is_logged(caplog, tmp_path, values, status, rule):
    assert reference_model.run(doubling(), [np.int32(values)]) == ([], status)
    assert rule in caplog.text
    reference_model.run(doubling(), [np.int32(values)], debug_filename=str(tmp_path / "log"))
    assert rule in (tmp_path / "log").read_text()


def test_the_level_is_none_unless_given():
    graph = binary("int8", (1, 1, 1, 1), lambda builder, x: builder.max_pool2d(x, kernel=(1, 1), stride=(8193, 1)))
    inputs = [np.zeros((1, 1, 1, 1), np.int8)]
    assert reference_model.run(graph, inputs)[1] == GraphStatus.TOSA_VALID
    assert reference_model.run(graph, inputs, tosa_level="EIGHTK")[1] == GraphStatus.TOSA_UNPREDICTABLE


@pytest.mark.parametrize(
    ("type", "dtype"),
    [("bf16", ml_dtypes.bfloat16), ("fp8e4m3", ml_dtypes.float8_e4m3fn), ("fp8e5m2", ml_dtypes.float8_e5m2)],
)
def test_narrow_floats_travel_as_bits(type, dtype):
    values = np.array([1.5, -2], dtype)
    size = values.itemsize
    graph = binary(type, (2,), lambda builder, x: builder.reverse(x, axis=0))
    for given in (values, values.view(f"u{size}"), values.view(f"V{size}"), values.astype(np.float32)):
        (output,), _ = reference_model.run(graph, [given])
        assert (output.dtype, output.tobytes()) == (np.dtype(f"V{size}"), values[::-1].tobytes())


@pytest.mark.parametrize(
    "given", [np.float32([1, 2]), np.int64([1, 2]), np.int32([1, 0, 2])[::2], np.array([1, 2], ">i4")]
)
def test_another_type_is_converted_by_value(given):
    assert reference_model.run(doubling(), [given])[0][0].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("type", "given"),
    [
        ("int32", np.float32([1.5])),
        ("int8", np.uint8([200])),
        ("fp32", np.float64([0.1])),
        ("fp16", np.uint16([1])),
        ("bf16", np.int16([1])),
        ("bf16", np.float32([1.001])),
    ],
)
def test_an_array_is_never_reinterpreted(type, given):
    with pytest.raises(ValueError, match=f"input x: expected {type}, found {given.dtype}"):
        reference_model.run(binary(type, (1,)), [given])


def test_unsigned_values_reach_a_rescale_that_reads_them_so():
    def rescaled(builder, x):
        return builder.rescale(builder.reverse(x, axis=0), [2**30], [30], 0, 0, input_unsigned=True, out_t="int16")

    assert reference_model.run(binary("int8", (2,), rescaled), [np.uint8([200, 1])])[0][0].tolist() == [1, 200]


@pytest.mark.parametrize(
    ("graph", "inputs", "options", "message"),
    [
        (b"junk", [], {}, "not a graph"),
        (doubling(), [], {}, "expected a list of 1 inputs"),
        (doubling(), np.int32([[1, 2]]), {}, "a bare array"),
        (doubling(), [np.int32([1, 2])], {"tosa_level": "8K"}, "EIGHTK or NONE"),
    ],
    ids=["graph", "count", "bare", "level"],
)
def test_bad_arguments_raise_value_error(graph, inputs, options, message):
    with pytest.raises(ValueError, match=message):
        reference_model.run(graph, inputs, **options)


def test_precise_mode_rounds_nothing_even_in_a_branch():
    def twice(builder, x):
        branch = Builder()
        graph = branch.build(branch.exp(branch.input("x", "fp16", (1,))))
        return builder.exp(builder.cond_if(np.array(True), [x], then_graph=graph, else_graph=graph)[0])

    (output,), _ = reference_model.run(binary("fp16", (1,), twice), [np.float16([1])], precise_mode=1)
    assert output.tolist() == [pytest.approx(math.exp(math.e), rel=1e-14)]


@pytest.mark.parametrize(
    ("operator", "bound"), [("exp", 6), ("sigmoid", 8), ("tanh", 24), ("sin", 3), ("cos", 4), ("log", 5)]
)
def test_bounds_hold_the_part_of_the_formula_that_depends_on_the_input(operator, bound):
    graph = binary("fp32", (1,), lambda builder, x: getattr(builder, operator)(x))
    (output,), _ = reference_model.run(graph, [np.float32([3])], precise_mode=1, bounds_mode=True)
    assert output.tolist() == [pytest.approx(bound)]
