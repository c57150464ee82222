"""Each lowering on its own, against LiteRT's reference kernels."""

import numpy as np
import pytest

import tosa_spec as tosa
from tests.tflite.models import (
    Op,
    Tensor,
    assert_matches_litert,
    assert_same,
    constant,
    inputs_for,
    litert,
    ours,
    written,
)
from tests.tflite.samples import Sampler, sample
from tosa_spec.tflite import LOWERINGS

EVERY_INT8 = np.arange(-128, 128, dtype=np.int8)
WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


@pytest.mark.parametrize(("type", "count"), [("int8", 90), ("float32", 24)])
@pytest.mark.parametrize("name", LOWERINGS)
def test_matches_litert(name, type, count):
    for seed in range(count):
        assert_matches_litert(sample(name, type, seed), seed=seed)


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL"])
def test_every_pair_of_values(name):
    for seed in range(24):
        op = sample(name, seed=seed)
        shapes = (256, 1), (256,)
        op.inputs = [x.but(shape=shape, data=None) for x, shape in zip(op.inputs, shapes, strict=True)]
        assert_matches_litert(op, inputs=[EVERY_INT8.reshape(shape) for shape in shapes])


@pytest.mark.parametrize("name", ["RELU", "RELU6", "QUANTIZE", "MEAN", "MUL", "ADD", "SUB"])
def test_factors_that_float32_would_round(name):
    """Each ratio makes exact halves, which the last bits of the multiplier decide."""
    others = {"MEAN": [constant(1)]} | {x: [constant(1, "int8", scale=1)] for x in ("MUL", "ADD", "SUB")}
    for above in (1, 5, 7, 11, 13):
        for below in (6, 10, 12, 14, 18):
            input, output = Tensor("int8", (256, 1), above / 1024), Tensor("int8", None, below / 1024)
            assert_matches_litert(Op(name, [input, *others.get(name, [])], [output]), inputs=[EVERY_INT8[:, None]])


@pytest.mark.parametrize("activation", ["RELU6", "RELU_N1_TO_1"])
def test_activation_bounds_near_a_half(activation):
    for steps in np.arange(1, 100, 3) + 0.5:
        input = Tensor("int8", (1, 1, 1, 256), (6 if activation == "RELU6" else 1) / steps)
        options = {"strideH": 1, "strideW": 1, "filterHeight": 1, "filterWidth": 1}
        pool = Op("MAX_POOL_2D", [input], [input.but()], options | {"fusedActivationFunction": activation})
        for op in (pool, Op("RELU6", [input], [input.but()])):
            assert_matches_litert(op, inputs=[EVERY_INT8.reshape(input.shape)])


def test_dequantize_is_exact():
    for seed in range(24):
        op = sample("DEQUANTIZE", seed=seed)
        np.testing.assert_array_equal(ours(written(op), inputs_for(op)), litert(written(op), inputs_for(op)))


@pytest.mark.parametrize("type", ["int8", "uint8"])
def test_quantize_around_every_half(type):
    for seed in range(24):
        output = Sampler(type, seed).tensor(octaves=20)
        halves = (np.arange(-260, 260) + 0.5).astype(np.float32) * np.float32(output.scale)
        x = (halves.view(np.int32)[:, None] + np.arange(-3, 4, dtype=np.int32)).view(np.float32)
        assert_matches_litert(Op("QUANTIZE", [Tensor("float32", x.shape)], [output]), inputs=[x])


def test_quantize_saturates_where_litert_overflows():
    content = written(Op("QUANTIZE", [Tensor("float32", (5,))], [Tensor("int8", None, 0.1, 3)]))
    [found] = ours(content, [np.array([np.inf, 3e38, -3e38, -np.inf, np.nan], np.float32)])
    assert found.tolist() == [127, 127, -128, -128, -128]


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("name", WEIGHTED)
def test_around_every_step(name, per_channel):
    """The bias puts each channel at one step of the result, and the input walks across it."""
    mended = 0
    for seed in range(12):
        sampler = Sampler("int8", seed)
        input, output = Tensor("int8", (1, 1, 64, 1), sampler.scale(), 0), sampler.tensor(near=1, octaves=1)
        scales = np.array([sampler.scale(2e-5, 2) for _ in range(255 if per_channel else 1)], np.float32)
        factor = float(np.float32(input.scale)) * scales.astype(float) / float(np.float32(output.scale))
        steps = np.clip((np.arange(-128, 127) - output.zero_point + 0.5) / factor, -2e9, 2e9)
        shape = {"CONV_2D": (255, 1, 1, 1), "DEPTHWISE_CONV_2D": (1, 1, 1, 255), "FULLY_CONNECTED": (255, 1)}[name]
        weights = constant(np.ones(shape), "int8", scale=scales, axis=shape.index(255))
        options = {} if name == "FULLY_CONNECTED" else {"strideH": 1, "strideW": 1}
        op = Op(name, [input, weights, constant(steps, scale=input.scale * scales)], [output], options)
        assert_matches_litert(op, inputs=[EVERY_INT8[96:160].reshape(input.shape)])
        mended += any(node.op == "SELECT" for node in tosa.load(written(op)).main.nodes)
    assert (mended > 3) == (name == "FULLY_CONNECTED")


def test_fully_connected_takes_a_weight_zero_point():
    weights = constant(EVERY_INT8.reshape(32, 8), "int8", scale=0.01, zero_point=-7)
    assert_matches_litert(Op("FULLY_CONNECTED", [Tensor("int8", (9, 8), 0.1, 5), weights], [Tensor("int8", None, 0.3)]))


@pytest.mark.parametrize("name", [*WEIGHTED, "MUL", "MEAN", "RELU", "QUANTIZE"])
@pytest.mark.parametrize("times", [2.0**-9, 2.0**-4, 2.0**12, 2.0**40])
def test_output_scales_far_from_the_data(name, times):
    for seed in range(6):
        op = sample(name, seed=seed)
        op.outputs = [op.outputs[0].but(scale=op.outputs[0].scale * times)]
        assert_matches_litert(op, seed=seed)


def test_a_huge_factor_saturates():
    op = Op("MUL", [Tensor("int8", (256,), 1e30), Tensor("int8", (256,), 1e30)], [Tensor("int8", None, 1e-30, 5)])
    [found] = ours(written(op), [EVERY_INT8, np.full(256, 127, np.int8)])
    assert found.tolist() == [-128] * 128 + [5] + [127] * 127


def test_a_channel_whose_scale_is_zero():
    weights = constant(np.ones((2, 1, 1, 3)), "int8", scale=[0, 0.5])
    operands = [Tensor("int8", (1, 4, 4, 3), 0.1), weights, constant([9, 9], scale=[0, 0.05])]
    assert_matches_litert(Op("CONV_2D", operands, [Tensor("int8", None, 0.2, 7)], {"strideH": 1, "strideW": 1}))


def test_softmax_over_many_equal_values():
    """LiteRT aborts once the exponentials add up to 512."""
    op = Op("SOFTMAX", [Tensor("int8", (4000,), 0.1)], [Tensor("int8", None, 1 / 256, -128)], {"beta": 1.0})
    assert set(ours(written(op), [np.zeros(4000, np.int8)])[0]) == {-128}


@pytest.mark.parametrize("type", ["int8", "float32"])
@pytest.mark.parametrize("name", WEIGHTED)
def test_a_missing_bias_is_zero(name, type):
    for seed in range(8):
        op = sample(name, type, seed)
        input, weights = op.inputs[:2]
        zeros = np.zeros(weights.shape[weights.axis])
        bias = constant(zeros, scale=input.scale * weights.scale) if type == "int8" else constant(zeros, "float32")
        inputs = inputs_for(op)
        expected = litert(written(Op(name, [input, weights, bias], op.outputs, op.options)), inputs)
        for operands in ([input, weights], [input, weights, None]):
            assert_same(ours(written(Op(name, operands, op.outputs, op.options)), inputs), expected)


@pytest.mark.parametrize("name", WEIGHTED)
def test_int8_weights_in_a_float_layer(name):
    """They give what their real values give. LiteRT also rounds the input to 8 bits, which bounds the difference."""
    for seed in range(12):
        op = sample(name, "float32", seed)
        input, (shape, axis) = op.inputs[0], (op.inputs[1].shape, op.inputs[1].axis)
        rng = np.random.default_rng(seed)
        scales = rng.uniform(0.01, 0.02, shape[axis]).astype(np.float32)
        weights = constant(rng.integers(-127, 128, shape), "int8", scale=scales, axis=axis)
        real = np.moveaxis(np.moveaxis(weights.data, axis, -1) * scales, -1, axis)
        inputs = inputs_for(Op(name, [input], []), seed=seed)

        found = ours(hybrid := written(op.but({1: weights})), inputs)
        assert_same(found, litert(written(op.but({1: constant(real, "float32")})), inputs))
        if name == "FULLY_CONNECTED" or input.shape[3] == shape[3]:  # LiteRT has no such kernel for groups
            largest_sum = abs(np.moveaxis(real, axis, 0)).reshape(shape[axis], -1).sum(axis=1)
            assert (abs(found[0] - litert(hybrid, inputs)[0]) <= largest_sum * abs(inputs[0]).max() / 254).all()


def test_int32_tensors_are_moved():
    input = Tensor("int32", (3, 4))
    assert_matches_litert(Op("PAD", [input, constant([[1, 0], [0, 2]])], [Tensor("int32")]))


def test_a_network_with_uint8_and_float_ends():
    sampler = Sampler("int8", 0)
    image, x, y, pooled = sampler.tensor((2, 9, 8, 3), type="uint8"), *(sampler.tensor() for _ in range(3))
    weights = constant(sampler.rng.integers(-127, 128, (3, 3, 3, 3)), "int8", scale=0.001)
    bias, convolved = constant([5, -70, 300], scale=x.scale * 0.001), sampler.tensor(near=x.scale, octaves=0)
    shares = Tensor("int8", None, 1 / 256, -128)
    assert_matches_litert(
        Op("QUANTIZE", [image], [x]),
        Op("CONV_2D", [x, weights, bias], [convolved], {"strideH": 1, "strideW": 1}),
        Op("ADD", [x, convolved], [y]),
        Op("MEAN", [y, constant([1, 2])], [pooled]),
        Op("SOFTMAX", [pooled], [shares], {"beta": 1.0}),
        Op("DEQUANTIZE", [shares], [Tensor("float32")]),
        Op("QUANTIZE", [shares], [Tensor("uint8", None, 1 / 256, 0)]),
    )
