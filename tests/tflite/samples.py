"""For each operator, a valid use with seeded shapes, options and quantization."""

import numpy as np

from tests.tflite.models import Op, Tensor, constant, noise


class Sampler:
    def __init__(self, type, seed):
        self.type, self.rng = type, np.random.default_rng(seed)
        self.round_scales = seed % 3 == 2  # these make ties, which other scales hardly ever do

    def between(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def shape(self, low=1, high=4):
        rank = self.between(low, high)
        return tuple(self.between(1, 12 if rank < 4 else 5) for _ in range(rank))

    def scale(self, near=0.03, octaves=3):
        exponent = np.log2(near) + self.rng.uniform(-octaves, octaves)
        return 2.0 ** round(exponent) * self.pick(1, 1, 3, 5 / 4) if self.round_scales else 2.0**exponent

    def tensor(self, shape=None, near=0.03, octaves=3, type=None):
        type = type or self.type
        if type.startswith("float"):
            return Tensor(type, shape)
        zero_point = self.pick(0, -128, 127, *(self.between(-128, 127) for _ in range(5))) + 128 * (type == "uint8")
        return Tensor(type, shape, self.scale(near, octaves), zero_point)

    def indices(self, values):
        return constant(values, self.pick("int32", "int64"))

    def axis(self, axis, rank):
        return axis - self.pick(0, rank)

    def activation(self):
        return {"fusedActivationFunction": self.pick("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")}

    def window(self, extent):
        """An image's height and width, and the options."""
        padding = self.pick("SAME", "VALID")
        sizes = [self.between(0, 9) + (span if padding == "VALID" else 1) for span in extent]
        return sizes, {"padding": padding, "strideH": self.between(1, 4), "strideW": self.between(1, 4)}

    def weighted(self, name, input, shape, axis, options):
        input, channels = self.tensor(input), shape[axis]
        weights = constant(noise(self.rng, self.type, shape), self.type, axis=axis)
        bias, output = constant(noise(self.rng, "float32", channels), "float32"), self.tensor()
        if self.type == "int8":
            weights.data = np.maximum(weights.data, -127)
            weights.scale = np.array([self.scale(0.01, 1) for _ in range(self.pick(1, channels))])
            bias = constant(self.rng.integers(-9999, 9999, channels), scale=input.scale * weights.scale)
            output = self.tensor(near=input.scale * 2 * (weights.data.size / channels) ** 0.5, octaves=2)
        if self.between(0, 5) == 0:
            weights.data = None
        operands = [input, weights, bias]
        if name != "CONV_2D":  # for which LiteRT demands a bias
            operands = self.pick(operands, operands, [input, weights])
        return Op(name, operands, [output], options | self.activation())

    def convolution(self):
        kernel, dilation = (self.between(1, 4), self.between(1, 4)), (self.pick(1, 1, 2, 3), self.pick(1, 1, 2))
        sizes, options = self.window([(size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True)])
        options |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
        return (self.between(1, 2), *sizes), kernel, options

    def conv_2d(self):
        (image, kernel, options), groups, depth = self.convolution(), self.pick(1, 1, 1, 2, 3), self.between(1, 5)
        weights = (groups * self.between(1, 5), *kernel, depth)
        return self.weighted("CONV_2D", (*image, groups * depth), weights, 0, options)

    def depthwise_conv_2d(self):
        (image, kernel, options), channels, multiplier = self.convolution(), self.between(1, 5), self.between(1, 3)
        options["depthMultiplier"] = multiplier
        return self.weighted("DEPTHWISE_CONV_2D", (*image, channels), (1, *kernel, channels * multiplier), 3, options)

    def fully_connected(self):
        shape, keep = self.shape(2), self.pick(False, True)
        depth = shape[-1] if keep else shape[-1] * self.pick(1, shape[-2])
        return self.weighted("FULLY_CONNECTED", shape, (self.between(1, 40), depth), 0, {"keepNumDims": keep})

    def average_pool_2d(self, name="AVERAGE_POOL_2D"):
        kernel = self.between(1, 7), self.between(1, 7)
        sizes, options = self.window(kernel)
        input = self.tensor((self.between(1, 2), *sizes, self.between(1, 9)))
        options |= {"filterHeight": kernel[0], "filterWidth": kernel[1]} | self.activation()
        return Op(name, [input], [input.but(shape=None)], options)

    def max_pool_2d(self):
        return self.average_pool_2d("MAX_POOL_2D")

    def add(self, name="ADD"):
        whole = self.pick(self.shape(0, 5), (64, 64))
        shapes = [whole[self.pick(0, 0, self.between(0, len(whole))) :] for _ in range(2)]
        inputs = [self.tensor(tuple(self.pick(size, size, size, 1) for size in shape), octaves=4) for shape in shapes]
        if self.between(0, 3) == 0:
            inputs[1].data = noise(self.rng, self.type, inputs[1].shape)
        scales = [x.scale or 1 for x in inputs]
        output = self.tensor(near=np.prod(scales) * 60 if name == "MUL" else max(scales))
        return Op(name, inputs, [output], self.pick(self.activation(), self.activation(), {}))

    def sub(self):
        return self.add("SUB")

    def mul(self):
        return self.add("MUL")

    def mean(self):
        input = self.tensor(self.shape(1, 5))
        rank = len(input.shape)
        axes = [self.axis(self.between(0, rank - 1), rank) for _ in range(self.between(1, 3))]
        output = self.pick(input.but(shape=None), self.tensor(near=input.scale or 1, octaves=2))
        axes = constant(self.pick(axes, axes, axes[0]))
        return Op("MEAN", [input, axes], [output], self.pick({"keepDims": True}, {"keepDims": False}, {}))

    def softmax(self):
        input = self.tensor((*self.shape(0, 2), self.pick(1, 2, 10, 100, 400)), octaves=7)
        output = Tensor("int8", None, 1 / 256, -128) if self.type == "int8" else self.tensor()
        return Op("SOFTMAX", [input], [output], {"beta": self.pick(1.0, self.scale(1))})

    def logistic(self):
        output = self.tensor()
        return Op("LOGISTIC", [self.tensor((8, 256))], [output.but(scale=output.scale and 1 / 256)])

    def tanh(self):
        return Op("TANH", [self.tensor((8, 256))], [self.tensor(near=1 / 128, octaves=self.pick(0, 2))])

    def relu(self, name="RELU"):
        input = self.tensor(self.pick((8, 256), (8, 256), self.shape(0)))
        return Op(name, [input], [self.pick(input.but(shape=None), self.tensor(), self.tensor())])

    def relu6(self):
        return self.relu("RELU6")

    def moved(self, name, shape, operands, options=None, outputs=1):
        input = self.tensor(shape, type="float32" if self.type == "float32" else self.pick("int8", "int8", "uint8"))
        return Op(name, [input, *operands], [input.but(shape=None) for _ in range(outputs)], options or {})

    def pad(self):
        shape = self.shape(1, 5)
        return self.moved("PAD", shape, [self.indices(self.rng.integers(0, 3, (len(shape), 2)))])

    def reshape(self):
        shape = self.shape(0)
        new = [*self.rng.permutation(shape).tolist(), *self.pick([], [1])]
        if new and self.pick(False, True):
            new[self.between(0, len(new) - 1)] = -1
        by_option = [], {"newShape": new or [0]}
        return self.moved("RESHAPE", shape, *self.pick(([constant(new)], {}), by_option))

    def transpose(self):
        shape = self.shape(1, 6)
        perm = [self.axis(axis, len(shape)) for axis in self.rng.permutation(len(shape))]
        return self.moved("TRANSPOSE", shape, [constant(perm)])

    def concatenation(self):
        shape = self.shape()
        axis = self.between(0, len(shape) - 1)
        op = self.moved("CONCATENATION", shape, [], {"axis": self.axis(axis, len(shape))})
        for _ in range(self.pick(0, 1, 2, 3, 70)):
            op.inputs.append(op.inputs[0].but(shape=(*shape[:axis], self.between(1, 3), *shape[axis + 1 :])))
        return op

    def slice(self):
        shape, type = self.shape(1, 5), self.pick("int32", "int64")
        begin = [self.between(0, size - 1) for size in shape]
        size = [self.pick(-1, self.between(1, whole - first)) for whole, first in zip(shape, begin, strict=True)]
        return self.moved("SLICE", shape, [constant(begin, type), constant(size, type)])

    def along_axis(self, size):
        before, after = self.shape(0, 2), self.shape(0, 1)
        shape = (*before, size, *after)
        axis = self.axis(len(before), len(shape))
        return shape, constant(self.pick(axis, [axis]))

    def split(self):
        count = self.between(1, 4)
        shape, axis = self.along_axis(count * self.between(1, 3))
        op = self.moved("SPLIT", shape, [axis], {"numSplits": count}, count)
        op.inputs.reverse()
        return op

    def split_v(self):
        sizes = [self.between(1, 3) for _ in range(self.between(1, 4))]
        shape, axis = self.along_axis(sum(sizes))
        if self.pick(False, True):
            sizes[self.between(0, len(sizes) - 1)] = -1
        return self.moved("SPLIT_V", shape, [self.indices(sizes), axis], {"numSplits": len(sizes)}, len(sizes))

    def arg_max(self):
        (shape, axis), (type, code) = self.along_axis(self.pick(1, 5, 300)), self.pick(("int32", 2), ("int64", 4))
        return Op("ARG_MAX", [self.tensor(shape), axis], [Tensor(type)], {"outputType": code})

    def quantize(self):
        input = self.tensor((8, 256), type="float32" if self.type == "float32" else self.pick("int8", "uint8"))
        return Op(
            "QUANTIZE", [input], [self.tensor(type="int8" if input.type == "uint8" else self.pick("int8", "uint8"))]
        )

    def dequantize(self):
        input = self.tensor((8, 256), type="float16" if self.type == "float32" else self.pick("int8", "uint8"))
        if input.type == "int8" and self.pick(False, True):
            input = input.but(scale=[self.scale() for _ in range(8)], zero_point=0)
        return Op("DEQUANTIZE", [input], [Tensor("float32")])


def sample(name, type="int8", seed=0):
    return getattr(Sampler(type, seed), name.lower())()
