import json
import tracemalloc

import numpy as np
import pytest

import tosa_spec as tosa
from tests.benchmarks.operators import calls, numbers
from tests.debugging.networks import counter, one, quantized
from tosa_spec.debugging.explain.explanation import Terms
from tosa_spec.numerics import INT8, INT32, widen
from tosa_spec.ops import OPERATORS

WITHOUT_ARITHMETIC = {"CONST", "CONST_SHAPE", "CUSTOM", "VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE"}


def agrees(explanation, result):
    """Only a float64 sum, taken in another order, may differ; and then it says so."""
    real = widen(result.values)[tuple(explanation.element.values())]
    if explanation.notes:
        assert explanation.type.is_float and any(isinstance(step, Terms) for step in explanation.steps)
        return np.isclose(explanation.value, real, rtol=2.0**-explanation.type.normal_frac, atol=1e-12)
    return np.array_equal(explanation.value, real, equal_nan=True)


def steps(explanation):
    return {step.code: step.value for step in explanation.steps if not isinstance(step, Terms)}


@pytest.mark.parametrize("operator", sorted(OPERATORS.keys() - WITHOUT_ARITHMETIC))
def test_every_operator_and_type_row_explains_its_real_result(operator):
    random = np.random.default_rng(0)
    every_call = list(calls((4, 2), [operator]))
    assert len(every_call) == len(OPERATORS[operator].rows)
    for call in every_call:
        graph, inputs = call.graph()
        trace = tosa.trace(graph, inputs)
        for name, result in graph.run(inputs).outputs.items():
            for element in ({}, [size - 1 for size in result.shape], [random.integers(size) for size in result.shape]):
                explanation = trace.explain(name, element)
                assert agrees(explanation, result), call.label
                assert all(step.code for step in explanation.steps if not isinstance(step, Terms))
                assert explanation.reads and repr(explanation) and explanation._repr_html_()
                json.dumps(explanation.as_json(), allow_nan=False)


@pytest.mark.parametrize("operator", sorted(OPERATORS.keys() - WITHOUT_ARITHMETIC - {"COND_IF", "WHILE_LOOP"}))
def test_an_element_depends_on_nothing_but_what_it_reads(operator):
    graph, inputs = next(calls((4, 2), [operator])).graph()
    for name, result in graph.run(inputs).outputs.items():
        element = tuple(size // 2 for size in result.shape)
        changed = {key: np.ones_like(data) for key, data in zip(graph.main.inputs, inputs, strict=True)}
        given = dict(zip(graph.main.inputs, inputs, strict=True))
        if operator == "SCATTER":
            changed["input2"] = given["input2"].copy()  # equal indices would break a REQUIRE
        for read in tosa.explain(graph, inputs, name, element).reads:
            if read.tensor in given:
                assert np.array_equal(read.values, given[read.tensor][tuple(read.positions.T)])
                changed[read.tensor][tuple(read.positions.T)] = read.values
        assert graph.run(changed).outputs[name].values[element] == result.values[element]


X, BIAS = numbers(INT8, (2, 5, 4, 2)), numbers(INT32, 4)
GEOMETRIES = {
    "dilated": one(
        "conv2d", X, numbers(INT8, (4, 2, 3, 2)), BIAS, 5, -7, pad=(3, 1, 0, 2), stride=(2, 1), dilation=(2, 2)
    ),
    "multiplied": one("depthwise_conv2d", X, numbers(INT8, (3, 2, 2, 2)), BIAS[:1], -128, pad=(1, 1, 1, 0)),
    "gaps": one(
        "transpose_conv2d", X[:1, :3, :2], numbers(INT8, (4, 2, 3, 2)), BIAS, 1, out_pad=(-1, 2, 1, -2), stride=(3, 2)
    ),
    "border": one("avg_pool2d", X, 3, -4, kernel=(3, 2), pad=(2, 1, 1, 0), stride=(1, 1)),
    "argmax": one("argmax", X, axis=1),
    "nearest": one("resize", X[:1], (3, 2, 1, 1), mode="NEAREST_NEIGHBOR"),
    "padding": one("pad", X[0, 0], (1, 0, 2, 1), pad_const=9),
    "joined": one("concat", [X[0, 0], X[1, :1, 0], X[0, 0]], axis=0),
    "kept rows": one("scatter", X[0], np.tile(np.int32([3, 0]), (5, 1)), X[1, :, :2]),
    "broadcast": one("sub", BIAS.reshape(4, 1), BIAS.reshape(1, 4)),
    "unsigned": one("rescale", X[0], [1 << 30], [31], input_zp=-56, input_unsigned=True, out_t="int16"),
    "special": one("reciprocal", np.float32([0, -0.0, np.inf, np.nan, 1e-45])),
    "ignored": one("reduce_max", np.float32([[np.nan, 1], [np.nan, np.nan]]), axis=1, nan_mode="IGNORE"),
    "rank 0": one("rescale", np.int32(77), [1 << 30], [31], out_t="int8"),
}


@pytest.mark.parametrize("name", GEOMETRIES)
def test_every_element_at_edges_and_odd_geometries(name):
    trace = tosa.trace(GEOMETRIES[name])
    result = trace["y"]
    assert all(agrees(trace.explain("y", element), result) for element in np.ndindex(result.shape))


def test_rescale_shows_each_step_in_the_words_of_its_source():
    graph = one("rescale", np.int8([[0, 105]]), [1, 3 << 29], [2, 30], 4, 2, per_channel=True, out_t="int8")
    explanation = tosa.explain(graph, [], "y", (0, 1))
    found = steps(explanation)
    assert found["input - input_zp"] == 101
    assert found["value * multiplier"] == 101 * (3 << 29)
    assert found["scaled + output_zp"] == 154  # 151.5 rounds up
    assert found["saturate(result, out_t)"] == explanation.value == 127
    assert {read.argument: read.positions.tolist() for read in explanation.reads}["multiplier"] == [[1]]


def test_a_convolution_lists_its_products_and_leaves_out_padding():
    x, weight = np.int8([5, 7]).reshape(1, 1, 2, 1), np.int8([100, 2, 3]).reshape(1, 1, 3, 1)
    explanation = tosa.explain(one("conv2d", x, weight, np.int32([1000]), 1, pad=(0, 0, 1, 1)), [], "y")
    (terms,) = [dict(step.columns) for step in explanation.steps if isinstance(step, Terms)]
    assert (terms["product"].tolist(), terms["so far"].tolist(), explanation.value) == ([8, 18], [8, 26], 1026)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes"),
    [
        ("conv2d", [(1, 1000, 1000, 8), (1, 3, 3, 8)], {"bias": [0], "input_zp": -128}),
        ("avg_pool2d", [(1, 1, 1, 1)], {"kernel": (8192, 8192), "pad": (8191, 0, 8191, 0)}),
    ],
)
def test_one_element_costs_less_than_a_large_image_or_kernel(operator, inputs, attributes):
    trace = tosa.trace(one(operator, *[np.ones(shape, np.int8) for shape in inputs], **attributes))
    tosa.explain(GEOMETRIES["dilated"], [], "y")  # so that no import is counted
    tracemalloc.start()
    value, peak = trace.explain("y").value, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == trace["y"].data.flat[0] and peak < 4_000_000


@pytest.mark.parametrize(
    ("graph", "rule", "element"),
    [
        (one("add", np.int32([1, 2**31 - 1]), np.int32([1, 1])), "add.overflow", {"D0": 1}),
        (one("pow", np.float32([1, -2]), np.float32([1, 2])), "pow.negative-base", {"D0": 1}),
        (one("intdiv", np.int32([1, 5]), np.int32([1, 0])), "intdiv.division-by-zero", {"D0": 1}),
        (
            one("reduce_sum", np.int32([[1, 1, 1], [2**31 - 1, 1, -5]]), axis=1),
            "reduce_sum.partial-sum-overflow",
            {"D0": 1, "D1": 0},
        ),
        (
            one("conv2d", np.int8([0, 1]).reshape(1, 1, 2, 1), np.ones((1, 1, 1, 1), np.int8), np.int32([2**31 - 1])),
            "conv2d.bias-overflow",
            {"N": 0, "OH": 0, "OW": 1, "OC": 0},
        ),
    ],
)
def test_by_default_the_element_that_breaks_a_require_is_followed_to_it(graph, rule, element):
    trace = tosa.trace(graph)
    explanation = trace.explain("y")
    assert (explanation.value, explanation.element) == (None, element)
    assert [finding.rule.id for finding in explanation.findings] == [rule]
    assert explanation.steps[-1].value == "FAILS"
    sound = trace.explain("y", {})
    assert sound.value is not None and rule in repr(sound)


def test_loops_variables_and_the_nodes_inside_a_loop():
    graph = counter()
    trace = tosa.trace(graph, [3, [1, 2]])
    loop = trace.explain("loop_1", [1])
    assert (loop.value, steps(loop)["body_graph"]) == (16, "runs 3 times")
    source = loop.steps[-1].working.partition("[")[0]
    assert source.endswith("/twice@2") and trace.explain(source, [1]).value == 16
    first, last = (node.name for node in graph.main.nodes if node.op == "VARIABLE_READ")
    assert trace.explain(first, [1]).value == 20 and "began" in repr(trace.explain(first))
    assert trace.explain(last, [1]).value == 36 and "from new" in repr(trace.explain(last))
    assert tosa.explain(graph, [0, [1, 2]], "loop_1", [1]).steps[-1].working == "x[D0=1]"


def test_constants_inputs_and_custom():
    tosa.register_custom("tests.debugging", "flip")(lambda inputs, _: [inputs[0][::-1]])
    b = tosa.Builder()
    x = b.reshape(b.input("x", "int8", (1, 2)), b.const_shape(values=[2], name="shape"))
    given = [x, b.const(values=np.int8([4, 5]), name="c")]
    outputs = b.custom(given, operator_name="flip", domain_name="tests.debugging", outputs=[("int8", (2,))], name="y")
    trace = tosa.trace(b.build(*outputs), [[[1, 2]]])
    found = [trace.explain(name) for name in ("x", "shape", "c", "y")]
    assert [(x.operator, x.value) for x in found] == [("input", 1), ("CONST_SHAPE", 2), ("CONST", 4), ("CUSTOM", 2)]


@pytest.mark.parametrize(
    ("name", "element", "message"),
    [
        ("conv_1", None, "nearest are 'conv1'"),
        ("conv1", (0, 12, 0, 0), r"no element \[0, 12, 0, 0\].*OH=12"),
        ("conv1", (0, -1, 0, 0), "no element"),
        ("conv1", (0, 0), "no element"),
        ("conv1", {"H": 1}, "unknown dimension 'H'"),
    ],
)
def test_mistakes_are_refused(name, element, message):
    graph = quantized()
    with pytest.raises(tosa.Refusal, match=message):
        tosa.explain(graph, tosa.random_inputs(graph), name, element)


def test_an_input_of_the_wrong_shape_is_never_read():
    trace = tosa.trace(quantized(), [np.zeros((1, 2, 2, 8), np.int8)])
    for name in ("x", "conv0"):
        with pytest.raises(tosa.Violation, match="input-shape"):
            trace.explain(name, (0, 5, 5, 0))


def test_a_node_after_a_fault_gives_the_fault():
    b = tosa.Builder()
    graph = b.build(b.abs(b.intdiv(np.int32([1]), np.int32([0]), name="quotient"), name="y"))
    with pytest.raises(tosa.Violation, match="division-by-zero in quotient"):
        tosa.explain(graph, [], "y")
