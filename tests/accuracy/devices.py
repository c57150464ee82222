"""Simulated implementations in plain numpy, which share no code with ours, and networks for them or a Builder."""

from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import erf, expit

import tosa_spec as tosa

DTYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16}


@dataclass
class Device:
    """`edge` puts each function at an end of its bound: 1, -1, or "either". `fault` changes each product."""

    type: str
    acc: str
    order: str = "forward"
    edge: object = 0
    flushes: bool = False
    fuses: bool = False
    fault: object = None
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(5))

    def stored(self, x, type=None):
        dtype = DTYPES[type or self.type]
        if type or not self.fuses:
            x = np.asarray(x).astype(dtype)
        x = np.asarray(x, np.float64)
        return np.where(abs(x) < float(ml_dtypes.finfo(dtype).smallest_normal), x * 0, x) if self.flushes else x

    def total(self, terms, acc):
        """Along the last axis."""
        terms = self.stored(terms, acc)
        if self.order == "pairwise":
            while terms.shape[-1] > 1:
                terms = np.concatenate([terms, terms[..., : terms.shape[-1] % 2] * 0], -1)
                terms = self.stored(terms[..., ::2] + terms[..., 1::2], acc)
            return terms[..., 0]
        terms = (
            {"forward": terms, "backward": terms[..., ::-1]}.get(self.order)
            if self.order != "sorted"
            else np.sort(terms)
        )
        return np.add.accumulate(terms.astype(DTYPES[acc]), -1, DTYPES[acc])[..., -1].astype(np.float64)

    def product(self, a, b, acc):
        a, b = self.stored(a), self.stored(b)
        a, b = self.fault(a, b) if self.fault else (a, b)
        return self.stored(self.total(a[..., :, None, :] * b.swapaxes(-1, -2)[..., None, :, :], acc))

    def function(self, exact, epsilons):
        """The last value of the type that is within so many epsilons of the exact one."""
        if not self.edge:
            return self.stored(exact)
        dtype = DTYPES[self.type]
        side = self.random.choice([-1, 1], exact.shape) if self.edge == "either" else self.edge
        end = exact + side * epsilons * float(ml_dtypes.finfo(dtype).eps)
        near = end.astype(dtype)
        inward = np.nextafter(near, np.broadcast_to(-side * np.inf, near.shape).astype(dtype))
        found = np.where((near.astype(np.float64) - end) * side > 0, inward, near).astype(np.float64)
        return self.stored(np.where((found - exact) * side > 0, found, exact))

    @property
    def base(self):
        return 3 if self.type == "fp32" else 1

    def exp(self, x):
        return self.function(np.exp(x), np.exp(x) * (self.base + 2 * abs(x)) * (x != 0))

    def sigmoid(self, x):
        return self.function(expit(x), expit(x) * 2 * (1 + abs(x)) * (x != 0))

    def tanh(self, x):
        return self.function(np.tanh(x), np.maximum(abs(np.tanh(x)) * 4 * (self.base + 2 * abs(x)), 0.5) * (x != 0))

    def ulps(self, exact, count):
        return self.function(exact, count * 2.0 ** (np.frexp(exact)[1] - 1) * (exact != 0))

    def erf(self, x):
        return self.ulps(erf(x), 5)

    def rsqrt(self, x):
        return self.ulps(x**-0.5, 2)

    def reciprocal(self, x):
        return self.ulps(1 / x, 1)

    def add(self, x, y):
        return self.stored(x + self.stored(y))

    def sub(self, x, y):
        return self.stored(x - self.stored(y))

    def mul(self, x, y):
        return self.stored(x * self.stored(y))

    def clamp(self, x, min_val, max_val):
        return x.clip(min_val, max_val)

    def reduce_max(self, x, axis):
        return x.max(axis, keepdims=True)

    def reduce_sum(self, x, axis):
        return self.stored(self.total(x, "fp16" if self.type == "fp16" else "fp32")[..., None])

    def matmul(self, a, b):
        return self.product(a, b, "fp16" if self.type == "fp16" else "fp32")

    def cast(self, x, out_t):
        return self.stored(x)

    def conv2d(self, x, weight, bias, pad, acc_type):
        patches = sliding_window_view(np.pad(x, [(0, 0), pad[:2], pad[2:], (0, 0)]), weight.shape[1:], (1, 2, 3))
        sums = self.product(patches.reshape(*x.shape[:3], -1), weight.reshape(len(weight), -1).T, acc_type)
        return self.add(sums, bias)

    def greater(self, x, y):
        return x > self.stored(y)

    def argmax(self, x, axis):
        return x.argmax(axis).astype(np.int32)

    select, reshape, floor = map(staticmethod, (np.where, np.reshape, np.floor))

    def transpose(self, x, perms):
        return x.transpose(perms)


class Network:
    """Called with a Device, it gives that one's result."""

    def __init__(self, layers, type, acc, seed):
        self.layers, self.type, self.acc, self.seed = layers, type, acc, seed
        shape = (1, 6, 6, 24) if layers in (cnn, classifier, quantized) else (1, 16, 48)
        self.x = np.random.default_rng(seed + 100).normal(size=shape).astype(DTYPES[type])
        builder = tosa.Builder()
        self.graph = builder.build(self._on(builder, builder.input("x", type, shape)))

    def __call__(self, device):
        y = self._on(device, device.stored(self.x))
        return y if y.dtype == np.int32 else y.astype(DTYPES[self.type])

    def _on(self, b, x):
        self.b, self.random = b, np.random.default_rng(self.seed)
        return self.layers(self, b, x)

    def weights(self, *shape, fan=1):
        return (self.random.normal(size=shape) / fan**0.5).astype(DTYPES[self.type])

    def number(self, value, rank=3):
        return np.full((1,) * rank, value, DTYPES[self.type])

    def conv(self, x, kernel=3):
        weight = self.weights(24, kernel, kernel, 24, fan=12 * kernel**2)
        return self.b.conv2d(x, weight, self.weights(24, fan=100), pad=[kernel // 2] * 4, acc_type=self.acc)

    def times(self, x, y):
        product = self.b.matmul(x, y)
        return self.b.cast(product, out_t="bf16") if self.type == "bf16" else product

    def dense(self, x, inputs=48, outputs=48):
        return self.times(x, self.weights(1, inputs, outputs, fan=inputs))

    def relu(self, x):
        return self.b.clamp(x, min_val=0.0, max_val=1024.0)

    def softmax(self, x):
        powers = self.b.exp(self.b.sub(x, self.b.reduce_max(x, axis=2)))
        return self.b.mul(powers, self.b.reciprocal(self.b.reduce_sum(powers, axis=2)))

    def normalized(self, x):
        b = self.b
        x = b.sub(x, b.mul(b.reduce_sum(x, axis=2), self.number(1 / 48)))
        variance = b.mul(b.reduce_sum(b.mul(x, x), axis=2), self.number(1 / 48))
        return b.mul(x, b.rsqrt(b.add(variance, self.number(1e-5))))


def cnn(net, b, x):
    for _ in range(4):
        x = net.relu(net.conv(x))
    return x


def classifier(net, b, x):
    x = b.reshape(net.relu(net.conv(net.relu(net.conv(x)), 1)), [1, 4, 216])
    return net.softmax(net.dense(x, 216, 10))


def transformer(net, b, x):
    for _ in range(2):
        h = net.normalized(x)
        scores = net.times(net.dense(h), b.transpose(net.dense(h), perms=[0, 2, 1]))
        x = b.add(x, net.times(net.softmax(b.mul(scores, net.number(48**-0.5))), net.dense(h)))
        h = net.dense(net.normalized(x), 48, 96)
        gate = b.add(b.erf(b.mul(h, net.number(0.5**0.5))), net.number(1))
        x = b.add(x, net.dense(b.mul(b.mul(h, net.number(0.5)), gate), 96))
    return net.normalized(x)


def recurrent(net, b, x):
    state = net.dense(x)
    for _ in range(3):
        state = b.add(b.mul(b.sigmoid(net.dense(state)), state), b.tanh(net.dense(x)))
    return state


def leaky(net, b, x):
    for _ in range(3):
        x = net.dense(x)
        x = b.select(b.greater(x, net.number(0)), x, b.mul(x, net.number(0.125)))
    return x


def quantized(net, b, x):
    for _ in range(2):
        x = b.mul(b.floor(b.mul(net.conv(x), net.number(16, 4))), net.number(1 / 16, 4))
    return net.conv(x, 1)


def labeller(net, b, x):
    return b.argmax(net.dense(net.relu(net.dense(x))), axis=2)


NETWORKS = cnn, classifier, transformer, recurrent, leaky, quantized, labeller
PRECISIONS = ("fp32", "fp32"), ("fp16", "fp16"), ("fp16", "fp32"), ("bf16", "fp32")

COMPLIANT = {
    "forward": {},
    "backward": {"order": "backward"},
    "pairwise": {"order": "pairwise"},
    "sorted": {"order": "sorted"},
    "flushing": {"flushes": True},
    "fused": {"fuses": True},
    "functions high": {"edge": 1},
    "functions low": {"edge": -1},
    "all at once": {"edge": "either", "order": "sorted", "flushes": True},
}


def coarse_operand(a, b):
    return a, b.astype(ml_dtypes.bfloat16).astype(np.float64)


def lost_terms(a, b):
    """The last eighth, as in a loop that drops its remainder."""
    return a[..., : a.shape[-1] * 7 // 8], b[..., : a.shape[-1] * 7 // 8, :]


def swapped_channels(a, b):
    return a, b[..., [1, 0, *range(2, b.shape[-1])]]


def one_element(y, type):
    y = y.copy()
    y.flat[y.size // 3] += abs(y).max() * (0.01 if type == "fp32" else 1)
    return y


IN_PRODUCTS = lost_terms, swapped_channels
IN_OUTPUT = {
    "zeros": lambda y, type: y * 0,
    "negated": lambda y, type: -y,
    "shifted": lambda y, type: np.roll(y, 1),
    "scaled": lambda y, type: y * (1.001 if type == "fp32" else 1.5),
    "one element": one_element,
}
