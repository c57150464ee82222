"""Networks in the shapes of well-known ones, with seeded random weights."""

from math import frexp, sqrt

import numpy as np

import tosa_spec as tosa


class Layers:
    """Adds layers in int8, int16 or fp32, quantized as a converter would: per channel, with zero points for int8."""

    def __init__(self, type):
        self.type, self.builder, self.random, self.inputs = type, tosa.Builder(), np.random.default_rng(0), []
        self.zero_point = -3 if type == "int8" else 0

    def input(self, *shape):
        self.inputs.append(self.numbers(shape, self.type))
        return self.builder.input("input", self.type, shape)

    def numbers(self, shape, type):
        if type == "fp32":
            return self.random.uniform(-1, 1, shape).astype(np.float32)
        return self.random.integers(-np.iinfo(type).max, np.iinfo(type).max, shape, type)

    def rescale(self, x, scales, out_t, input_zp=0, output_zp=0):
        bits = 15 if x.type.name == "int48" else 31
        pairs = [frexp(scale) for scale in scales]
        multiplier, shift = [int(m * 2**bits) for m, _ in pairs], [bits - e for _, e in pairs]
        modes = {"scale32": bits == 31, "per_channel": len(scales) > 1}
        return self.builder.rescale(x, multiplier, shift, input_zp, output_zp, out_t=out_t, **modes)

    def conv(self, x, channels, kernel=1, stride=1, dilation=1, depthwise=False, relu=True):
        inputs = x.shape[-1]
        shape = (kernel, kernel, inputs, channels // inputs) if depthwise else (channels, kernel, kernel, inputs)
        gain = 2.2 / sqrt(kernel * kernel * (1 if depthwise else inputs))
        reach = (kernel - 1) * dilation
        pad = [amount for size in x.shape[1:3] for amount in _same_padding(size, reach, stride)]
        attributes = {"pad": pad, "stride": (stride, stride), "dilation": (dilation, dilation)}
        operator = self.builder.depthwise_conv2d if depthwise else self.builder.conv2d
        if self.type == "fp32":
            x = operator(x, self.numbers(shape, "fp32") * gain, self.numbers(channels, "fp32") / 10, **attributes)
            return self.builder.clamp(x, min_val=0, max_val=6) if relu else x
        bias = self.random.integers(-999, 999, channels)
        x = operator(x, self.numbers(shape, "int8"), bias, self.zero_point, **attributes)
        x = self.rescale(x, self.random.uniform(0.8, 1.2, channels) * gain / 128, self.type, 0, self.zero_point)
        return self.builder.clamp(x, min_val=self.zero_point, max_val=x.type.maximum) if relu else x

    def add(self, x, y):
        if self.type == "fp32":
            return self.builder.add(x, y)
        wide = [self.rescale(each, [scale], "int32", self.zero_point) for each, scale in ((x, 900), (y, 700))]
        return self.rescale(self.builder.add(*wide), [1 / 1100], self.type, 0, self.zero_point)

    def classify(self, x):
        x = self.builder.avg_pool2d(x, self.zero_point, self.zero_point, kernel=x.shape[1:3])
        return self.done(self.conv(x, 1000, relu=False))

    def done(self, x):
        return self.builder.build(x), self.inputs


def _same_padding(size, reach, stride):
    total = (-(-size // stride) - 1) * stride + reach + 1 - size
    return total // 2, total - total // 2


def mobilenet_v2(type, batch=1, side=224, channels=lambda count: count):
    net = Layers(type)
    x = net.conv(net.input(batch, side, side, 3), channels(32), 3, 2)
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, width, repeats, stride in stages:
        for at in range(repeats):
            y = net.conv(x, expansion * x.shape[-1]) if expansion > 1 else x
            y = net.conv(y, y.shape[-1], 3, 1 if at else stride, depthwise=True)
            y = net.conv(y, channels(width), relu=False)
            x = net.add(x, y) if at else y
    return net.classify(net.conv(x, channels(1280)))


def resnet_18(type):
    net = Layers(type)
    x = net.conv(net.input(1, 224, 224, 3), 64, 7, 2)
    x = net.builder.max_pool2d(x, kernel=(3, 3), stride=(2, 2), pad=(0, 1, 0, 1))
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // x.shape[-1]
        y = net.conv(net.conv(x, width, 3, stride), width, 3, relu=False)
        x = net.add(net.conv(x, width, 2, 2, relu=False) if stride > 1 else x, y)
    return net.classify(x)


def dilated(type):
    net = Layers(type)
    x = net.input(1, 65, 65, 48)
    for dilation in (1, 2, 4, 8, 16, 32):
        x = net.conv(x, 48, 3, dilation=dilation)
    return net.done(x)


def depth_multipliers(type):
    net = Layers(type)
    x = net.input(1, 120, 90, 1)
    for multiplier in (24, 32, 16):
        x = net.conv(net.conv(x, x.shape[-1] * multiplier, 5, depthwise=True), 5)
    return net.done(x)


def transformer(tokens=256, width=384, heads=6, blocks=2):
    net = Layers("fp32")
    b = net.builder

    def dense(x, size):
        return b.matmul(x, net.numbers((1, x.shape[-1], size), "fp32") / sqrt(x.shape[-1]))

    def split(x, perms):
        return b.transpose(b.reshape(dense(x, width), (tokens, heads, width // heads)), perms=perms)

    def normalised(x):
        centred = b.sub(x, b.mul(b.reduce_sum(x, axis=2), [[[1 / width]]]))
        return b.mul(centred, b.rsqrt(b.mul(b.reduce_sum(b.mul(centred, centred), axis=2), [[[1 / width]]])))

    x = net.input(1, tokens, width)
    for _ in range(blocks):
        scores = b.matmul(split(x, (1, 0, 2)), split(x, (1, 2, 0)))
        weights = b.exp(b.sub(scores, b.reduce_max(scores, axis=2)))
        weights = b.mul(weights, b.reciprocal(b.reduce_sum(weights, axis=2)))
        mixed = b.reshape(b.transpose(b.matmul(weights, split(x, (1, 0, 2))), perms=(1, 0, 2)), x.shape)
        x = normalised(b.add(x, dense(mixed, width)))
        hidden = dense(x, 4 * width)
        x = normalised(b.add(x, dense(b.mul(hidden, b.sigmoid(hidden)), width)))
    return net.done(x)


def keyword_spotter(type):
    net = Layers(type)
    x = net.conv(net.input(1, 49, 10, 1), 64, 5, 2)
    for _ in range(4):
        x = net.conv(net.conv(x, 64, 3, depthwise=True), 64)
    return net.classify(x)


NETWORKS = {
    "MobileNetV2 int8": lambda: mobilenet_v2("int8"),
    "MobileNetV2 fp32": lambda: mobilenet_v2("fp32"),
    "ResNet-18 int8": lambda: resnet_18("int8"),
    "ResNet-18 fp32": lambda: resnet_18("fp32"),
    "MobileNetV2 int16": lambda: mobilenet_v2("int16"),
    "MobileNetV2 int8, batch 8": lambda: mobilenet_v2("int8", batch=8),
    "MobileNetV2 int8, odd sizes": lambda: mobilenet_v2("int8", side=211, channels=lambda count: count - 3),
    "Dilations to 32, int8": lambda: dilated("int8"),
    "Depth multipliers to 32, int8": lambda: depth_multipliers("int8"),
    "Two transformer blocks, fp32": transformer,
    "Keyword spotter int8": lambda: keyword_spotter("int8"),
}
