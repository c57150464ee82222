"""A file's faults are found, and saving neither hides nor adds one."""

import json

import numpy as np
import pytest

from tosa_spec import Builder, Refusal, load
from tosa_spec.files import dumps

FORMATS = (".tosa", ".json", ".mlir")


def rules(result):
    return [finding.rule.id for finding in result.findings]


def convolution():
    b = Builder()
    x, zero_point = b.input("x", "int8", (1, 1, 1, 1)), b.const(np.int8([0]), name="zp")
    weights, bias = b.const(np.int8([[[[5]]]]), name="w"), b.const(np.int32([0]), name="bias")
    return b.build(b.conv2d(x, weights, bias, weight_zp=zero_point, name="y"))


def with_bytes(name, data):
    document = json.loads(dumps(convolution(), ".json"))
    next(x for x in document["regions"][0]["blocks"][0]["tensors"] if x["name"] == name)["data"] = data
    return load(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("name", "data", "result"),
    [("w", [7] + [0] * 7, 7), ("zp", [0] * 32, 5), ("zp", [3] * 20, 2), ("zp", [3] * 10 + [0] * 6, 2)],
)
def test_padding_and_repeated_zero_points_are_no_fault(name, data, result):
    assert with_bytes(name, data).run([[[[[1]]]]]).outputs["y"].item() == result


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("w", [7, 7]),
        ("w", [7] + [0] * 15),
        ("bias", [0, 0, 0, 0, 1]),
        ("bias", list(np.float64(1).tobytes())),
        ("zp", [3, 4, 5]),
        ("zp", [3, 0, 3, 0, 0, 0, 0, 0]),
        ("zp", [3] + [0] * 15),
    ],
)
def test_any_other_surplus_is_an_error_and_stays_one(name, data):
    graph = with_bytes(name, data)
    assert rules(graph.check()) == ["const.output-shape"]
    assert {load(dumps(graph, extension)).check().verdict for extension in FORMATS} == {"error"}


@pytest.mark.parametrize(
    ("type", "bound", "verdict"),
    [("fp16", np.float32(-6), "error"), ("int8", np.int32(-300), "error"), ("int8", np.int32(-6), "valid")],
)
def test_a_bound_of_a_wider_type_is_an_error_unless_it_is_the_same_number(type, bound, verdict):
    b = Builder()
    document = json.loads(dumps(b.build(b.clamp(b.input("x", type, (1,)), min_val=-6, max_val=6)), ".json"))
    document["regions"][0]["blocks"][0]["operators"][-1]["attribute"]["min_val"] = list(bound.tobytes())
    assert load(json.dumps(document).encode()).check().verdict == verdict


def without(attribute, call):
    b = Builder()
    graph = b.build(*np.atleast_1d(call(b)))
    del graph.main.nodes[-1].attributes[attribute]
    return graph


@pytest.mark.parametrize("extension", FORMATS)
def test_a_missing_flag_is_an_error(extension):
    graph = without("round", lambda b: b.arithmetic_right_shift([4], [1]))
    assert rules(graph.check()) == rules(load(dumps(graph, extension)).check()) == ["arithmetic_right_shift.attribute"]


@pytest.mark.parametrize("extension", FORMATS)
def test_local_bound_may_be_left_out(extension):
    graph = without("local_bound", lambda b: b.conv2d([[[[2.0]]]], [[[[3.0]]]], [0.0], name="y"))
    assert load(dumps(graph, extension)).run().outputs["y"].item() == 6


@pytest.mark.parametrize("flag", ["scale32", "per_channel", "input_unsigned", "output_unsigned"])
def test_a_table_cannot_lack_one_flag(flag):
    graph = without(flag, lambda b: b.rescale(np.int8([1]), [1 << 30], [30]))
    assert rules(graph.check()) == rules(load(dumps(graph, ".mlir")).check()) == ["rescale.attribute"]
    with pytest.raises(Refusal, match=f"but no {flag}"):
        dumps(graph)


@pytest.mark.parametrize(
    ("extension", "edit"),
    [
        *((extension, lambda g: g.main.nodes[-1].attributes.update(stride=[1, 1])) for extension in FORMATS),
        (".tosa", lambda g: setattr(g.main.tensors["zp"], "data", np.int8([3, 3]))),
        (".json", lambda g: setattr(g.main.tensors["w"], "data", np.int8([5]))),
        (".mlir", lambda g: setattr(g.main.tensors["w"], "data", np.int8([5]))),
    ],
)
def test_a_fault_that_a_file_would_hide_is_refused(extension, edit):
    edit(graph := convolution())
    assert graph.check().verdict == "error"
    with pytest.raises(Refusal):
        dumps(graph, extension)


@pytest.mark.parametrize("extension", FORMATS)
def test_a_shape_that_an_input_supplies_stays_valid(extension):
    b = Builder()
    graph = b.build(b.reshape(b.input("x", "int8", (2,)), b.const_shape(values=[1, 2], name="shape")))
    graph.main.inputs.append("shape")
    assert load(dumps(graph, extension)).run([[1, 2], [1, 2]]).verdict == "valid"


def test_a_declaration_that_comes_too_late_is_not_moved_forward():
    b = Builder()
    output = b.variable_read(name="v", outputs=[("fp32", (1,))])
    b.variable(name="v", var_shape=(1,), type="fp32", initial_value=[0])
    graph = b.build(output)
    assert rules(graph.run()) == rules(load(dumps(graph)).run()) == ["variable_read.undeclared"]
    with pytest.raises(Refusal, match="v can be used undeclared"):
        dumps(graph, ".mlir")
