"""How time and memory grow with the job."""

import numpy as np

import tosa_spec as tosa
from tests.benchmarks.networks import Layers
from tests.benchmarks.timing import peak_bytes, seconds


def layer(type, height, width, channels=16):
    net = Layers(type)
    return net.done(net.conv(net.input(1, height, width, channels), channels, 3))


def wide_kernel(operator, weight, **attributes):
    """A tiny input under the widest kernel and padding of level 8K."""
    builder, x = tosa.Builder(), np.ones((1, 3, 5, 2), np.float32)
    arguments = [] if weight is None else [np.ones(weight, np.float32), [0.0]]
    output = builder.apply(operator, builder.input("x", "fp32", x.shape), *arguments, **attributes)
    return builder.build(output), [x]


def chain(nodes):
    builder = tosa.Builder()
    x = y = builder.input("x", "int32", (4,))
    for _ in range(nodes):
        y = builder.add(y, x)
    return builder.build(y), [np.ones(4, np.int32)]


HUNGRY = {
    "3x3 convolution on a 4K image, int8": lambda: layer("int8", 2160, 3840, 8),
    "3x3 convolution on a 4K image, fp32": lambda: layer("fp32", 2160, 3840, 8),
    "CONV2D, kernel and padding 8192": lambda: wide_kernel(tosa.ops.conv2d, (2, 2, 8192, 2), pad=(0, 0, 8192, 8192)),
    "CONV2D, stride and padding 8192": lambda: wide_kernel(
        tosa.ops.conv2d, (2, 3, 5, 2), pad=(8192,) * 4, stride=(8192, 8192)
    ),
    "TRANSPOSE_CONV2D, kernel and stride 8192": lambda: wide_kernel(
        tosa.ops.transpose_conv2d, (2, 2, 8192, 2), stride=(1, 8192)
    ),
    "AVG_POOL2D, kernel 8192 by 8192": lambda: wide_kernel(
        tosa.ops.avg_pool2d, None, kernel=(8192, 8192), pad=(8191, 0, 8191, 8191)
    ),
}


def memory(graph, inputs):
    """The bytes of the constants and the tensors alive at once, and the most that a first run holds."""
    constants = sum(info.data.nbytes for info in graph.main.tensors.values() if info.data is not None)
    peak = peak_bytes(lambda: graph.run(inputs))
    return constants + graph.plan().peak_bytes, constants + sum(x.nbytes for x in inputs) + peak


def first_run(graph, inputs):
    return min(seconds(tosa.Graph(graph.blocks).run, inputs) for _ in range(3))


TENFOLD = {
    "elements (1.6 to 16 million), int8 layer": lambda: (layer("int8", 100, 1000), layer("int8", 1000, 1000)),
    "nodes (5,000 to 50,000)": lambda: (chain(5000), chain(50_000)),
}
