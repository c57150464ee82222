"""Calling an operator directly."""

import pickle

import ml_dtypes
import numpy as np
import pytest
import xarray as xr

from tosa_spec import Builder, Refusal, Target, Variables, Violation, ops


@pytest.mark.parametrize(
    ("call", "dtype", "values"),
    [
        (lambda: ops.add([1, 2], [3, 4]), "int32", [4, 6]),
        (lambda: ops.add([1, 2], [0.5, 0.5]), "float32", [1.5, 2.5]),
        (lambda: ops.add([0.5], [1]), "float32", [1.5]),
        (lambda: ops.add([1], np.float16([0.5])), "float16", [1.5]),
        (lambda: ops.add(np.arange(2), np.ones(2)), "float32", [1, 2]),
        (lambda: ops.add(1, 2), "int32", 3),
        (lambda: ops.pad([True], [1, 0]), "bool", [False, True]),
        (lambda: ops.pad([1], [1, 0], 2.0), "int32", [2, 1]),
        (lambda: ops.add([1], [2], in_out_t="bf16"), "bfloat16", [3]),
        (lambda: ops.exp([0]), "float32", [1]),
        (lambda: ops.logical_not([True]), "bool", [False]),
        (lambda: ops.mul(np.int8([100]), [100]), "int32", [10000]),
        (lambda: ops.clamp([-5, 5], min_val=0, max_val=3), "int8", [0, 3]),
        (lambda: ops.clamp([-500, 5], min_val=0, max_val=3), "int16", [0, 3]),
        (lambda: ops.clamp([-5, 5], min_val=0, max_val=300), "int16", [0, 5]),
        (lambda: ops.clamp([-5, 5], min_val=0, max_val=0.5), "float32", [0, 0.5]),
        (lambda: ops.matmul([[[1, 2]]], [[[3], [4]]]), "int32", [[[11]]]),
        (lambda: ops.matmul([[[1, 2]]], [[[300], [4]]]), "int64", [[[308]]]),
        (lambda: ops.concat([[1], [2.5]], axis=0), "float32", [1, 2.5]),
        (lambda: ops.concat([[1], np.int8([2])], axis=0), "int8", [1, 2]),
        (lambda: ops.select([True, False], [1, 2], [0.5, 0.5]), "float32", [1, 0.5]),
        (lambda: ops.pad([1], [1, 0]), "int32", [0, 1]),
        (lambda: ops.pad([1], [1, 0], 0.5), "float32", [0.5, 1]),
        (lambda: ops.pad(np.float16([1]), [0, 1], pad_const=-np.inf), "float16", [1, -np.inf]),
        (lambda: ops.cast([1.5, 2.5], out_t=np.int8), "int8", [2, 2]),
        (lambda: ops.abs(np.array([-1], ">i4")), "int32", [1]),
        (lambda: ops.rescale(np.uint8([255]), [1 << 30], [30], 128, input_unsigned=True), "int8", [127]),
    ],
)
def test_plain_numbers_take_the_type_that_suits_the_call(call, dtype, values):
    result = call()
    assert isinstance(result, xr.DataArray)
    assert (result.dtype.name, result.values.tolist()) == (dtype, values)


def test_an_array_of_a_tosa_type_keeps_it():
    for a, b in [(np.int8([1]), np.int8([1])), (np.float16([1]), np.float32([1])), (np.int32([1]), np.float32([1]))]:
        with pytest.raises(Violation, match=r"add\.type-row"):
            ops.add(a, b)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.add(np.int32([1]), [0.5]),
        lambda: ops.mul(np.int8([1]), [128]),
        lambda: ops.negate(np.int8([1]), 200),
        lambda: ops.clamp(np.int8([1]), min_val=0, max_val=255),
        lambda: ops.add(np.float16([1]), [1e6]),
        lambda: ops.add([[1], [1, 2]], [1]),
        lambda: ops.abs(["1"]),
        lambda: ops.abs(None),
        lambda: ops.reduce_sum([1], axis=0.5),
        lambda: ops.cast([1], out_t="int64"),
        lambda: ops.cond_if(True, [], then_graph=print, else_graph=print),
    ],
)
def test_an_argument_that_cannot_be_taken_as_it_is_is_refused(call):
    with pytest.raises(Refusal):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.add([1]), "needs input2"),
        (lambda: ops.add([1], [1], [1]), "at most 2"),
        (lambda: ops.add([1], [1], input1=[1]), "twice"),
        (lambda: ops.reduce_sum([1], axes=0), "no argument 'axes'"),
        (lambda: ops.cast([1]), "needs out_t"),
        (lambda: ops.variable_write([1], name="v"), "needs variables"),
    ],
)
def test_a_malformed_call_is_a_type_error(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_defaults_change_nothing():
    x = np.int8([[[[1], [2]], [[3], [4]]]])
    assert ops.conv2d(x, [[[[1]]]], [0]).values.tolist() == x.tolist()
    assert ops.transpose_conv2d(x, [[[[1]]]], [0]).values.tolist() == x.tolist()
    assert ops.avg_pool2d(x, kernel=[1, 1]).values.tolist() == x.tolist()
    assert ops.resize(x, [1, 1, 1, 1], mode="nearest_neighbor").values.tolist() == x.tolist()
    assert np.isnan(ops.maximum([np.nan], [1.0]).item())


def test_int4_and_int48_results_keep_their_types_in_the_next_call():
    wide = ops.matmul(np.int16([[[3]]]), np.int16([[[4]]]))
    with pytest.raises(Violation, match="int48-with-scale32"):
        ops.rescale(wide, [1 << 30], [30])
    for weight in (ops.const([[[[7]]]], out_t="int4"), np.array([[[[7]]]], ml_dtypes.int4)):
        with pytest.raises(Violation, match="EXT-INT4"):
            ops.conv2d([[[[1]]]], weight, [0], target=Target.of(without="int4"))


def test_a_violation_carries_every_finding_and_survives_pickling():
    with pytest.raises(Violation) as caught:
        ops.max_pool2d(np.int8([[[[1]]]]), kernel=[8193, 1], stride=[0, 1])
    violation = pickle.loads(pickle.dumps(caught.value))
    assert {x.rule.id for x in violation.findings} == {"max_pool2d.max-kernel", "max_pool2d.stride-below-one"}
    assert (violation.verdict, violation.finding.rule.id) == ("unpredictable", "max_pool2d.max-kernel")


def passing_through():
    b = Builder()
    x = b.input("x", "int8", [1, 2, 2, 1])
    made = b.bitwise_not(x)
    return b.build(x, made, made)


PASSIVE = {
    "identity": ops.identity,
    "const": ops.const,
    "reshape": lambda x: ops.reshape(x, [4]),
    "reverse": lambda x: ops.reverse(x, axis=0),
    "slice": lambda x: ops.slice(x, [0] * 4, x.shape),
    "transpose": lambda x: ops.transpose(x, perms=range(4)),
    "tile": lambda x: ops.tile(x, [1] * 4),
    "pad": lambda x: ops.pad(x, [0] * 8),
    "concat": lambda x: ops.concat([x], axis=0),
    "clamp": lambda x: ops.clamp(x, min_val=-128, max_val=127),
    "reduce": lambda x: ops.reduce_max(x, axis=0),
    "pool": lambda x: ops.max_pool2d(x, kernel=[1, 1]),
    "resize": lambda x: ops.resize(x, [1] * 4, mode="NEAREST_NEIGHBOR"),
    "cond_if": lambda x: ops.cond_if(True, [x], then_graph=passing_through(), else_graph=passing_through()),
    "graph": lambda x: list(passing_through().run([x]).outputs.values()),
}


@pytest.mark.parametrize("name", PASSIVE)
def test_a_result_is_the_callers_own(name):
    x = np.int8([[[[1], [2]], [[3], [4]]]])
    results = PASSIVE[name](x)
    arrays = [x, *(result.values for result in (results if isinstance(results, list) else [results]))]
    for at, array in enumerate(arrays):
        assert array.flags.writeable
        assert not any(np.shares_memory(array, other) for other in arrays[:at])


def test_a_variable_does_not_follow_the_array_that_it_came_from():
    variables, x = Variables(), np.int8([1])
    ops.variable(name="v", var_shape=[1], type="int8", initial_value=x, variables=variables)
    for expected in (1, 2):
        x += 1
        read = ops.variable_read(name="v", outputs=[("int8", [1])], variables=variables)
        assert read.item() == expected
        read += 50
        assert ops.variable_read(name="v", outputs=[("int8", [1])], variables=variables).item() == expected
        ops.variable_write(x, name="v", variables=variables)
