"""For each constraint, a model that keeps it and one, changed from that, which breaks it and no other."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tosa_spec as tosa
from tests.tflite.models import Op, Tensor, assert_matches_litert, constant, inputs_for, packed, tree, written
from tests.tflite.samples import sample
from tosa_spec.tflite import LOWERINGS, RULES


def int8(*shape, scale=0.5, **fields):
    return Tensor("int8", shape, scale, **fields)


def weights(*shape, scale=0.01, **fields):
    return constant(np.ones(shape), "int8", scale=scale, **fields)


def out(scale=0.5, **fields):
    return Tensor("int8", None, scale, **fields)


STEP = {"padding": "VALID", "strideH": 1, "strideW": 1}
BIAS = constant([1, 2, 3, 4], scale=0.005)
VALID = {
    op.name.lower(): op
    for op in [
        Op("CONV_2D", [int8(1, 3, 3, 4), weights(4, 3, 3, 4), BIAS], [out()], STEP),
        Op("DEPTHWISE_CONV_2D", [int8(1, 3, 3, 4), weights(1, 3, 3, 4), BIAS], [out()], STEP),
        Op("FULLY_CONNECTED", [int8(4, 2), weights(4, 4), BIAS], [out()]),
        *(
            Op(name, [int8(1, 3, 3, 4)], [out()], STEP | {"filterHeight": 3, "filterWidth": 3})
            for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D")
        ),
        *(Op(name, [int8(2, 3), int8(3)], [out()]) for name in ("ADD", "SUB", "MUL")),
        Op("MEAN", [int8(2, 3), constant([-2, 1])], [out()]),
        Op("ARG_MAX", [int8(2, 3), constant(-2)], [Tensor("int32")], {"outputType": 2}),
        Op("SOFTMAX", [int8(2, 3)], [out(1 / 256, zero_point=-128)], {"beta": 1.0}),
        Op("LOGISTIC", [int8(2, 3)], [out(1 / 256)]),
        Op("PAD", [int8(2, 3), constant([[0, 1], [2, 0]])], [out()]),
        Op("RESHAPE", [int8(2, 3), constant([3, -1])], [out()]),
        Op("TRANSPOSE", [int8(2, 3), constant([1, 0])], [out()]),
        Op("CONCATENATION", [int8(2, 3), int8(1, 3)], [out()], {"axis": -2}),
        Op("SLICE", [int8(2, 3), constant([1, 1]), constant([-1, 2])], [out()]),
        Op("SPLIT", [constant(-2), int8(2, 3)], [out(), out()], {"numSplits": 2}),
        Op("SPLIT_V", [int8(2, 3), constant([-1, 2]), constant(1)], [out(), out()], {"numSplits": 2}),
    ]
}
CONVOLUTIONS = "conv_2d depthwise_conv_2d"
WINDOWS = f"{CONVOLUTIONS} average_pool_2d max_pool_2d"
FLOAT = Tensor("float32", (4, 2))

# A rule's name, the operators, the operands that change, and the options that do.
BREAKS = [
    ("operand-count", "conv_2d add", {1: None}, {}),
    ("types", "conv_2d add logistic pad", {0: Tensor("int16", (1, 3, 3, 4), 0.5)}, {}),
    ("types", "concatenation", {1: Tensor("float32", (1, 3))}, {}),
    ("two-values", "add", {2: constant(np.ones((2, 3)), "int8", scale=0.5)}, {}),
    ("not-constant", "mean arg_max pad reshape transpose slice split_v", {1: Tensor("int32", (2,))}, {}),
    ("not-constant", "split", {0: Tensor("int32", ())}, {}),
    ("index-type", "transpose", {1: constant([1, 0], "float32")}, {}),
    ("size-below-one", "add", {0: int8(0, 3)}, {}),
    ("size-below-one", "split_v", {1: constant([0, 3])}, {}),
    ("too-large", "add", {0: int8(1, 1, 1, 1, 1, 2, 3)}, {}),
    ("too-large", "pad", {1: constant([[0, 2**62], [0, 2**62]], "int64")}, {}),
    ("output-shape", "add pad reshape transpose concatenation", {2: int8(3, 4)}, {}),
    ("not-quantized", "add", {1: int8(3, scale=None)}, {}),
    *(("scale", "add", {2: out(scale)}, {}) for scale in (0, -1, 1e-40, np.inf, np.nan)),
    ("zero-point", "add", {2: out(zero_point=128)}, {}),
    ("per-channel", "add", {1: int8(3, scale=[1, 2, 3])}, {}),
    ("channel-count", "conv_2d", {1: weights(4, 3, 3, 4, scale=[1, 2, 3])}, {}),
    ("channel-count", "conv_2d", {1: weights(4, 3, 3, 4, scale=[1, 2, 3, 4], axis=4)}, {}),
    ("channel-zero-point", "conv_2d", {1: weights(4, 3, 3, 4, scale=[1, 2, 3, 4], zero_point=[0, 0, 1, 0])}, {}),
    ("activation", f"{WINDOWS} fully_connected add sub mul", {}, {"fusedActivationFunction": "TANH"}),
    ("activation", "concatenation", {}, {"fusedActivationFunction": "RELU"}),
    ("input-rank", WINDOWS, {0: int8(3, 3, 4)}, {}),
    ("padding", WINDOWS, {}, {"padding": 2}),
    ("stride", WINDOWS, {}, {"strideW": 0}),
    ("stride", WINDOWS, {}, {"strideH": 8193}),
    ("kernel", CONVOLUTIONS, {}, {"dilationHFactor": 2731}),
    ("kernel", "average_pool_2d max_pool_2d", {}, {"filterWidth": 0}),
    ("kernel-exceeds-input", WINDOWS, {0: int8(1, 3, 2, 4)}, {}),
    ("dilation", CONVOLUTIONS, {}, {"dilationWFactor": 0}),
    ("weights-rank", f"{CONVOLUTIONS} fully_connected", {1: weights(4, 4, 4)}, {}),
    ("weights-zero-point", CONVOLUTIONS, {1: weights(1, 3, 3, 4, zero_point=1)}, {}),
    (
        "weights-zero-point",
        "fully_connected",
        {0: FLOAT, 1: weights(4, 4, zero_point=1), 2: None, 3: Tensor("float32")},
        {},
    ),
    ("bias-length", f"{CONVOLUTIONS} fully_connected", {2: constant([1, 2, 3])}, {}),
    ("channel-axis", "conv_2d", {1: weights(4, 3, 3, 4, scale=[1, 2, 3, 4], axis=3)}, {}),
    ("channel-axis", "depthwise_conv_2d", {1: weights(1, 3, 3, 4, scale=[1, 2, 3], axis=1)}, {}),
    ("channel-axis", "fully_connected", {1: weights(4, 4, scale=[1, 2, 3, 4], axis=1)}, {}),
    ("group-depth", "conv_2d", {0: int8(1, 3, 3, 2)}, {}),
    ("group-filters", "conv_2d", {0: int8(1, 3, 3, 12)}, {}),
    ("weights-batch", "depthwise_conv_2d", {1: weights(2, 3, 3, 4)}, {}),
    ("depth-multiplier", "depthwise_conv_2d", {0: int8(1, 3, 3, 3)}, {}),
    ("weights-format", "fully_connected", {}, {"weightsFormat": 1}),
    ("row-length", "fully_connected", {0: int8(3, 2)}, {}),
    ("last-size", "fully_connected", {}, {"keepNumDims": True}),
    ("rank-0", "fully_connected softmax pad transpose slice", {0: int8()}, {}),
    ("count", "average_pool_2d", {}, {"padding": "SAME", "filterHeight": 2048, "filterWidth": 2048}),
    ("count", "mean", {0: int8(2048, 2048)}, {}),
    ("quantization-differs", "average_pool_2d max_pool_2d", {1: out(0.25)}, {}),
    ("quantization-differs", "pad reshape transpose concatenation", {2: out(zero_point=1)}, {}),
    ("quantization-differs", "slice split split_v", {3: out(None)}, {}),
    ("broadcast", "add sub mul", {1: int8(2)}, {}),
    *(("axis-range", "mean arg_max", {1: constant(axis)}, {}) for axis in (-3, 2)),
    *(("axis-range", "split", {0: constant(axis)}, {}) for axis in (-3, 2)),
    ("axis-range", "split_v", {2: constant(2)}, {}),
    ("axis-range", "concatenation", {}, {"axis": -3}),
    ("one-axis", "arg_max", {1: constant([0, 1])}, {}),
    ("one-axis", "split", {0: constant([])}, {}),
    ("one-axis", "split_v", {2: constant([1, 1])}, {}),
    *(("beta", "softmax", {}, {"beta": beta}) for beta in (-1, 0, 2**-25, np.inf, np.nan)),
    ("output-quantization", "softmax", {1: out(1 / 256)}, {}),
    ("output-quantization", "softmax", {1: out(1 / 255, zero_point=-128)}, {}),
    ("output-scale", "logistic", {1: out(1 / 255)}, {}),
    ("paddings-shape", "pad", {1: constant([0, 1, 2, 0])}, {}),
    ("negative-padding", "pad", {1: constant([[0, 1], [-1, 0]])}, {}),
    ("inferred-sizes", "reshape split_v", {1: constant([-1, -1])}, {}),
    ("inferred-sizes", "reshape split_v", {1: constant([-2, -3])}, {}),
    *(("element-count", "reshape", {1: constant(shape)}, {}) for shape in ([4, -1], [0, -1], [5])),
    *(("not-a-permutation", "transpose", {1: constant(perm)}, {}) for perm in ([0, 0], [0, 2], [-3, 0], [0])),
    ("ranks-differ", "concatenation", {1: int8(3)}, {}),
    ("sizes-differ", "concatenation", {1: int8(1, 2)}, {}),
    ("bounds-length", "slice", {2: constant([1])}, {}),
    *(("outside-input", "slice", {1: constant(begin)}, {}) for begin in ([-1, 0], [2, 0], [0, 2])),
    ("split-count", "split split_v", {}, {"numSplits": 0}),
    ("uneven", "split", {0: constant(1)}, {}),
    ("sizes-count", "split_v", {1: constant([1, 1, 1])}, {}),
    *(("sizes-total", "split_v", {1: constant(sizes)}, {}) for sizes in ([1, 1], [-1, 4])),
]


def without_its_input(graph):
    graph.inputs = graph.inputs[:1]


def sparse(graph):
    graph.tensors[0].sparsity = schema.SparsityParametersT()


def with_a_string_input(graph):
    graph.tensors.append(schema.TensorT(shape=[1], type=schema.TensorType.STRING))
    graph.inputs.append(3)


EDITS = {"no-value": without_its_input, "encoded": sparse, "end-type": with_a_string_input}
IDS = {rule.id for rule in RULES}


def rule_id(name, operator):
    return f"tflite.{name}" if f"tflite.{name}" in IDS else f"tflite.{operator}.{name}"


CASES = [
    pytest.param(rule_id(name, each), VALID[each].but(operands, **options), id=rule_id(name, each))
    for name, operators, operands, options in BREAKS
    for each in operators.split()
]


def broken(content):
    return {finding.rule.id for finding in tosa.load(content).check().findings}


@pytest.mark.parametrize("name", VALID)
def test_passes(name):
    assert_matches_litert(VALID[name])


@pytest.mark.parametrize(("id", "op"), CASES)
def test_fails(id, op):
    assert broken(written(op)) == {id}


@pytest.mark.parametrize("name", EDITS)
def test_fails_once_edited(name):
    model = tree(VALID["add"])
    EDITS[name](model.subgraphs[0])
    assert broken(packed(model)) == {f"tflite.{name}"}


def test_every_constraint_has_a_model_that_fails():
    assert len(IDS) == len(RULES)
    assert {case.id for case in CASES} | {f"tflite.{name}" for name in EDITS} == IDS


def test_every_operator_at_fault_is_reported_with_its_values():
    first, second = int8(1, 3, name="first"), int8(4, 3, name="second")
    ops = [
        VALID["split"].but({0: constant(5), 2: first}),
        Op("RELU", [first], [middle := out()]),
        Op("PAD", [middle, constant([[4, -1], [0, 0]])], [second]),
    ]
    graph = tosa.load(written(*ops))
    assert [str(finding) for finding in graph.check().findings] == [
        "error: tflite.split.axis-range in first (operator 0, SPLIT): An axis lies in [-rank, rank). "
        "Found axis=5, rank=2.",
        "error: tflite.pad.negative-padding in second (operator 2, PAD): Padding is not negative. "
        "Found paddings=[4, -1, 0, 0].",
    ]
    for result in (graph.run(inputs_for(*ops)), graph.run()):
        assert (result.findings, result.outputs) == (graph.check().findings, {})


@pytest.mark.parametrize("name", LOWERINGS)
def test_a_model_that_keeps_the_constraints_lowers_to_a_valid_graph(name):
    """Whatever is done to an operator's operands, any finding is a constraint, and none is TOSA's."""
    rng = np.random.default_rng(0)
    strangers = [
        None,
        int8(),
        int8(1),
        int8(2, 1, 1, 2),
        FLOAT,
        constant([]),
        constant(0),
        constant([1, -1]),
        weights(1),
    ]
    for seed in range(60):
        op = sample(name, ("int8", "float32")[seed % 4 == 0], seed)
        operands = [*op.inputs, *op.outputs]
        at = rng.integers(len(operands))
        if seed % 2 and operands[at].scale is not None:
            other = operands[at].but(scale=rng.choice([2e-38, 1e-20, 1e20, 3e38]))
        else:
            other = strangers[rng.integers(at >= len(op.inputs), len(strangers))]
        assert broken(written(op.but({at: other}))) <= IDS
