"""Strategies for calls that are large and odd enough to reach each of the engine's paths."""

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from tosa_spec.numerics import BOOL, convert

seeds = st.integers(0, 2**32)


def sizes(count, largest):
    return st.tuples(*[st.integers(1, largest)] * count)


@st.composite
def tensors(draw, type, shape):
    """Values that are small, of any size, or all near one limit. Floats may have some that are not finite, or 0."""
    random, style = np.random.default_rng(draw(seeds)), draw(st.sampled_from(["any", "small", "odd", "high", "low"]))
    if type.is_float:
        values = random.uniform(-4, 4, shape)
        odd = random.choice([np.inf, -np.inf, np.nan, 0.0, -0.0, 0.0], shape)
        share = {"odd": 1.5 / values.size, "high": 0.4, "low": 0.05}.get(style, 0)
        return convert(
            np.where(random.random(shape) < share, odd, values.round() if style == "small" else values), type
        )
    low, high = type.minimum, type.maximum
    low, high = {"small": (max(low, -3), min(high, 3)), "high": (high - 1, high), "low": (low, low + 1)}.get(
        style, (low, high)
    )
    values = random.integers(low, high, shape, endpoint=True)
    if style == "odd" and type is not BOOL:
        values >>= random.integers(0, type.bits, shape)
    return np.asarray(values).astype(type.dtype)


def zero_points(type):
    return st.sampled_from([0, -128, 127, 5]) if type.name == "int8" else st.just(0)


@st.composite
def slides(draw, kind, largest):
    """An input's size, the kernel's, the padding before and after, the stride and the dilation."""
    size, kernel = draw(st.integers(1, largest)), draw(st.integers(1, largest if kind == "pool" else 4))
    stride, dilation = (
        draw(st.sampled_from([1, 1, 2, 3, 7])),
        draw(st.sampled_from([1, 1, 2, 5])) if kind == "conv" else 1,
    )
    pads = st.integers(*{"pool": (0, kernel - 1), "conv": (0, 5), "transposed": (1 - kernel, 3)}[kind])
    before, after = draw(pads), draw(pads)
    if kind == "transposed":
        size = min(size, 3)
        assume((size - 1) * stride + kernel + before + after > 0)
    else:
        travel = size + before + after - (kernel - 1) * dilation - 1
        size += -travel if travel < 0 else -travel % stride
    return size, kernel, before, after, stride, dilation


def geometry(lines):
    size, kernel, before, after, stride, dilation = zip(*lines, strict=True)
    return size, kernel, sum(zip(before, after, strict=True), ()), stride, dilation


@st.composite
def convolutions(draw, name, types):
    kind, rank = "transposed" if name == "TRANSPOSE_CONV2D" else "conv", 3 if name == "CONV3D" else 2
    size, kernel, pad, stride, dilation = geometry([draw(slides(kind, 7 if rank == 2 else 2)) for _ in range(rank)])
    N, IC, M = draw(st.integers(1, 2)), *draw(sizes(2, 4))
    weight, OC = ((*kernel, IC, M), IC * M) if name == "DEPTHWISE_CONV2D" else ((M, *kernel, IC), M)
    inputs = [
        draw(tensors(types["in_t"], (N, *size, IC))),
        draw(tensors(types["weight_t"], weight)),
        draw(tensors(types["out_t"], (draw(st.sampled_from([OC, 1])),))),
        draw(zero_points(types["in_t"])),
        draw(zero_points(types["weight_t"])),
    ]
    return inputs, {"stride": stride} | (
        {"out_pad": pad} if kind == "transposed" else {"pad": pad, "dilation": dilation}
    )


@st.composite
def pools(draw, name, types):
    size, kernel, pad, stride, _ = geometry([draw(slides("pool", 9)) for _ in range(2)])
    type, (N, C) = types["in_out_t"], draw(sizes(2, 3))
    inputs, keywords = [draw(tensors(type, (N, *size, C)))], {"kernel": kernel, "pad": pad, "stride": stride}
    if name == "AVG_POOL2D":
        return [*inputs, draw(zero_points(type)), draw(zero_points(type))], keywords
    return inputs, keywords | {"nan_mode": draw(nan_modes)}


@st.composite
def matrices(draw, name, types):
    """Sums of over a thousand products pass 2**24, from where float32 rounds."""
    type, (N, H, W), C = types["in_t"], draw(sizes(3, 4)), draw(st.integers(1, 9) | st.integers(250, 1200))
    tensor_pair = [draw(tensors(type, shape)) for shape in ((N, H, C), (N, C, W))]
    return [*tensor_pair, draw(zero_points(type)), draw(zero_points(type))], {}


@st.composite
def transforms(draw, name, types):
    shape = draw(st.integers(1, 3)), *(2 ** draw(st.integers(0, 3)) for _ in range(2))
    parts = [draw(tensors(types["in_out_t"], shape)) for _ in range(1 + (name == "FFT2D"))]
    return parts, {"inverse": draw(st.booleans())} if name == "FFT2D" else {}


nan_modes = st.sampled_from(["PROPAGATE", "IGNORE"])
shapes = st.lists(st.integers(1, 7), min_size=1, max_size=3).map(tuple)


@st.composite
def folds(draw, name, types):
    shape = draw(shapes)
    keywords = {"axis": draw(st.integers(0, len(shape) - 1))}
    keywords |= {"nan_mode": draw(nan_modes)} if name.endswith(("MAX", "MIN")) else {}
    return [draw(tensors(next(iter(types.values())), shape))], keywords


@st.composite
def rescales(draw, name, types):
    shape, random = draw(shapes), np.random.default_rng(draw(seeds))
    scale32, per_channel = types["in_t"].bits <= 32 and draw(st.booleans()), draw(st.booleans())
    count, lowest = shape[-1] if per_channel else 1, draw(st.sampled_from([2, 28, 32, 50]))
    inputs = [
        draw(tensors(types["in_t"], shape)),
        random.integers(0, 2 ** (31 if scale32 else 15), count),
        random.integers(lowest, lowest + 12, count, endpoint=True),
        draw(zero_points(types["in_t"])),
        draw(zero_points(types["out_t"])),
    ]
    mode = draw(st.sampled_from(["SINGLE_ROUND", "DOUBLE_ROUND"][: 1 + scale32]))
    return inputs, {"scale32": scale32, "per_channel": per_channel, "rounding_mode": mode}


@st.composite
def transposes(draw, name, types):
    shape = draw(sizes(draw(st.integers(2, 4)), 6))
    return [draw(tensors(types["in_out_t"], shape))], {"perms": draw(st.permutations(range(len(shape))))}


@st.composite
def pairs(draw, name, types):
    """For an operator with several REQUIREs, which different blocks may break."""
    shape = draw(shapes)
    stretched = tuple(draw(st.sampled_from([size, size, 1])) for size in shape)
    return [draw(tensors(types["in_out_t"], each)) for each in draw(st.permutations([shape, stretched]))], {}


STRATEGIES = {
    **dict.fromkeys(["CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "TRANSPOSE_CONV2D"], convolutions),
    **dict.fromkeys(["AVG_POOL2D", "MAX_POOL2D"], pools),
    **dict.fromkeys(["FFT2D", "RFFT2D"], transforms),
    **dict.fromkeys(["ARGMAX", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PRODUCT", "REDUCE_SUM", "REDUCE_ALL"], folds),
    **dict.fromkeys(["INTDIV", "POW", "SUB"], pairs),
    "MATMUL": matrices,
    "RESCALE": rescales,
    "TRANSPOSE": transposes,
}
