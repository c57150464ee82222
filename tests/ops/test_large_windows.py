"""Convolutions, pools and matrix products that are too large for one block, against numpy taken a tap at a time."""

from itertools import product

import numpy as np
import pytest

from tests.ops.oracle.formats import DTYPES, FLOATS, limits
from tests.ops.oracle.windows import Line, divided, geometry
from tosa_spec import Builder, Violation, ops
from tosa_spec.ops import OPERATORS

OUT_T = {"int8": "int32", "int16": "int48", "fp16": "fp16", "bf16": "bf16", "fp32": "fp32"}


def noise(type, shape, extreme=False, seed=0):
    """Floats are small multiples of 1/16, whose sums are exact in any order. Extreme integers make sums grow."""
    rng = np.random.default_rng([seed, *shape])
    if type in FLOATS:
        return (rng.integers(-127, 128, shape) / 16).astype(DTYPES[type])
    low, high = limits(type)
    return rng.integers(high - 6 if extreme else low, high + 1, shape).astype(DTYPES[type])


def taps(lines):
    """Each tap that meets the input, with an index of the inputs that it meets and one of the outputs there."""
    per_line = []
    for line in lines:
        by_tap = {}
        for output, meetings in enumerate(line.meetings):
            for at, tap in meetings:
                by_tap.setdefault(tap, []).append((at, output))
        per_line.append([(tap, *np.array(pairs).T) for tap, pairs in sorted(by_tap.items())])
    for chosen in product(*per_line):
        tap, inputs, outputs = zip(*chosen, strict=True)
        yield tap, (slice(None), *np.ix_(*inputs)), (slice(None), *np.ix_(*outputs))


def convolved(x, w, bias, lines, depthwise):
    total = np.zeros((len(x), *(len(line.meetings) for line in lines), len(bias)))
    with np.errstate(invalid="ignore"):
        for tap, inputs, outputs in taps(lines):
            terms = x[inputs][..., None] * w[tap] if depthwise else x[inputs] @ w[:, *tap].T
            total[outputs] += terms.reshape(total[outputs].shape)
        return total + bias


def transposed(*arguments):
    return Line(*arguments, transposed=True)


SAME = (1, 1)
# The operator, batch, input channels, output channels or multiplier, and (size, kernel, pad, stride, dilation)s.
CONVOLUTIONS = {
    "many blocks": ("CONV2D", 2, 17, 13, [Line(61, 3, SAME, 1), Line(53, 3, SAME, 1)]),
    "stem": ("CONV2D", 1, 3, 16, [Line(128, 7, (3, 2), 2), Line(96, 7, (3, 2), 2)]),
    "pointwise": ("CONV2D", 3, 40, 70, [Line(37, 1, (0, 0), 1), Line(41, 1, (0, 0), 1)]),
    "strided pointwise": ("CONV2D", 1, 24, 9, [Line(57, 1, (0, 0), 2), Line(55, 1, (1, 1), 2)]),
    "long sums": ("CONV2D", 1, 701, 5, [Line(6, 3, SAME, 1), Line(40, 3, (2, 0), 1)]),
    "fully connected": ("CONV2D", 1, 4099, 33, [Line(1, 1, (0, 0), 1), Line(1, 1, (0, 0), 1)]),
    "dilated": ("CONV2D", 1, 5, 4, [Line(150, 3, (9, 40), 1, 30), Line(70, 2, (0, 3), 2, 50)]),
    "huge pad": ("CONV2D", 1, 3, 2, [Line(3, 2, (8192, 8192), 1), Line(2, 1, (0, 0), 1)]),
    "huge stride": ("CONV2D", 2, 3, 2, [Line(2, 2, (8192, 8192), 8192), Line(8194, 2, (0, 0), 8192)]),
    "huge kernel": ("CONV2D", 1, 2, 2, [Line(3, 8192, (4100, 4200), 1), Line(2, 2, (0, 1), 1)]),
    "only padding": ("CONV2D", 1, 2, 2, [Line(2, 2, (3, 3), 1, 7), Line(1, 1, (1, 1), 2)]),
    "volume": ("CONV3D", 2, 9, 7, [Line(13, 3, SAME, 2), Line(21, 2, (0, 2), 1, 2), Line(30, 3, SAME, 1)]),
    "depthwise": ("DEPTHWISE_CONV2D", 2, 37, 1, [Line(67, 3, SAME, 1), Line(71, 3, SAME, 1)]),
    "depthwise strided": ("DEPTHWISE_CONV2D", 1, 96, 1, [Line(56, 3, (0, 1), 2), Line(57, 5, (2, 2), 2)]),
    "depthwise multiplier": ("DEPTHWISE_CONV2D", 1, 5, 7, [Line(90, 2, (3, 0), 1, 3), Line(77, 3, SAME, 1, 2)]),
    "depthwise long sums": ("DEPTHWISE_CONV2D", 1, 3, 2, [Line(24, 21, (2, 2), 1), Line(25, 23, SAME, 1)]),
    "depthwise huge kernel": ("DEPTHWISE_CONV2D", 1, 2, 2, [Line(2, 1, (0, 0), 1), Line(3, 8192, (8191, 9), 1)]),
    "transposed": ("TRANSPOSE_CONV2D", 2, 19, 11, [transposed(41, 4, (-1, -1), 2), transposed(45, 3, (0, 1), 2)]),
    "gaps": ("TRANSPOSE_CONV2D", 1, 4, 6, [transposed(31, 2, (2, -1), 5), transposed(33, 3, (-2, 4), 4)]),
    "cropped": ("TRANSPOSE_CONV2D", 1, 300, 3, [transposed(9, 7, (-6, -6), 1), transposed(9, 5, (-4, 0), 3)]),
    "footprints": ("TRANSPOSE_CONV2D", 2, 3, 2, [transposed(3, 900, (-899, 5), 700), transposed(2, 3, (0, -2), 1)]),
    "groups of filters": ("CONV2D", 1, 2100, 2050, [Line(2, 1, (0, 0), 1), Line(2, 1, (0, 0), 1)]),
    "huge gaps": ("TRANSPOSE_CONV2D", 1, 2, 2, [transposed(2, 2, (8192, 0), 8192), transposed(2, 1, (0, 0), 1)]),
}


def operands(case, type, extreme=False):
    name, N, IC, M, lines = CONVOLUTIONS[case]
    kernel, depthwise = [line.kernel for line in lines], name == "DEPTHWISE_CONV2D"
    x = noise(type, (N, *(line.size for line in lines), IC), extreme)
    w = noise(type if type in FLOATS else "int8", (*kernel, IC, M) if depthwise else (M, *kernel, IC), extreme, 1)
    bias = noise(type if type in FLOATS else "int16", (IC * M if depthwise else M,)).astype(DTYPES[OUT_T[type]])
    return x, w, bias


def expected_convolution(case, x, w, bias, x_zp=0, w_zp=0):
    name, *_, lines = CONVOLUTIONS[case]
    wide = x.astype(float) - x_zp, w.astype(float) - w_zp, bias.astype(float)
    return convolved(*wide, lines, name == "DEPTHWISE_CONV2D")


def convolve(case, *inputs):
    name, *_, lines = CONVOLUTIONS[case]
    return OPERATORS[name](*inputs, **geometry(name, lines)).values


@pytest.mark.parametrize("case", CONVOLUTIONS)
@pytest.mark.parametrize(
    ("type", "extreme", "x_zp", "w_zp"),
    [("int8", False, 5, 0), ("int8", True, -128, -128), ("int16", True, 0, -3), ("fp32", False, 0, 0)],
)
def test_convolution(case, type, extreme, x_zp, w_zp):
    inputs = *operands(case, type, extreme), x_zp, w_zp
    found = convolve(case, *inputs)
    np.testing.assert_array_equal(found, expected_convolution(case, *inputs).astype(found.dtype), strict=True)


@pytest.mark.parametrize("case", CONVOLUTIONS)
def test_an_infinite_weight_or_input_reaches_only_the_outputs_that_meet_it(case):
    x, w, bias = operands(case, "fp16")
    w.flat[0], w.flat[-1], x.flat[x.size // 2] = np.inf, np.nan, -np.inf
    with np.errstate(over="ignore"):
        expected = expected_convolution(case, x, w, bias).astype(np.float16)
    np.testing.assert_array_equal(convolve(case, x, w, bias), expected)


@pytest.mark.parametrize("case", ["stem", "long sums", "depthwise strided", "transposed"])
@pytest.mark.parametrize("constant", [True, False])
def test_a_second_run_owes_nothing_to_the_first(case, constant):
    name, *_, lines = CONVOLUTIONS[case]
    x, w, bias = operands(case, "int8")
    b = Builder()
    handles = b.input("x", "int8", x.shape), w if constant else b.input("w", "int8", w.shape)
    graph = b.build(b.apply(OPERATORS[name], *handles, bias, -128, 1, name="y", **geometry(name, lines)))
    for x, other, _ in (operands(case, "int8"), operands(case, "int8", extreme=True)):
        found = graph.run([x] if constant else [x, other]).outputs["y"]
        np.testing.assert_array_equal(found, expected_convolution(case, x, w if constant else other, bias, -128, 1))


@pytest.mark.parametrize("case", ["many blocks", "volume", "depthwise multiplier", "transposed", "gaps"])
@pytest.mark.parametrize("type", ["int8", "int16"])
def test_a_bias_overflows_at_the_first_sum_that_leaves_no_room(case, type):
    x, w, bias = operands(case, type)
    bias[:] = 0
    sums, highest = expected_convolution(case, x, w, bias), limits(OUT_T[type])[1]
    bias[:] = highest - int(sums.max())
    assert convolve(case, x, w, bias).max() == highest
    for room in (int(sums.max()) - 1, int(np.quantile(sums, 0.999))):
        bias[:] = highest - room
        with pytest.raises(Violation, match="bias-overflow") as caught:
            convolve(case, x, w, bias)
        assert list(caught.value.finding.element.values()) == np.argwhere(sums > room)[0].tolist()


def as_matmul(x, w):
    return ops.matmul(x[None], w.T[None], -128, 0)


def as_conv2d(x, w):
    return ops.conv2d(x.reshape(len(x), 4, 2, -1), w.reshape(len(w), 4, 2, -1), [0], -128, 0)


def as_conv3d(x, w):
    return ops.conv3d(x.reshape(len(x), 2, 2, 2, -1), w.reshape(len(w), 2, 2, 2, -1), [0], -128, 0)


def as_depthwise(x, w):
    return ops.depthwise_conv2d(x.reshape(len(x), 400, -1, 1), w.T.reshape(400, -1, 1, len(w)), [0], -128, 0)


def as_transposed(x, w):
    x, w = x.reshape(len(x), 4, 2, -1)[:, ::-1, ::-1], w.reshape(len(w), 4, 2, -1)
    return ops.transpose_conv2d(x, w, [0], -128, 0, out_pad=[-3, -3, -1, -1])


@pytest.mark.parametrize("dot", [as_matmul, as_conv2d, as_conv3d, as_depthwise, as_transposed])
@pytest.mark.parametrize("sign", [1, -1])
def test_only_the_running_total_in_index_order_must_fit(dot, sign):
    x, w = np.full((3, 140_000), -127, np.int8), np.ones((2, 140_000), np.int8)
    x[2] = 127
    w[1, ::2], w[1, 1::2] = 127, -127
    np.testing.assert_array_equal(dot(x, w).values.reshape(3, 2), (x.astype(int) + 128) @ w.T.astype(int))
    w[1, :70_000], w[1, 70_000:] = 127 * sign, -127 * sign
    with pytest.raises(Violation, match="partial-sum-overflow") as caught:
        dot(x, w)
    assert [index for index in caught.value.finding.element.values() if index] == [2, 1]


@pytest.mark.parametrize("shape", [(1, 300, 1030, 70), (37, 9, 33, 11), (1, 1, 5000, 900), (2, 3000, 3, 50)])
@pytest.mark.parametrize(
    ("type", "extreme", "zero_point"),
    [("int8", False, 3), ("int8", True, -128), ("int16", True, 0), ("bf16", False, 0)],
)
def test_matmul(shape, type, extreme, zero_point):
    N, H, C, W = shape
    a, b = noise(type, (N, H, C), extreme), noise(type, (N, C, W), extreme)
    found = ops.matmul(a, b, zero_point, zero_point).values
    expected = (a.astype(float) - zero_point) @ (b.astype(float) - zero_point)
    np.testing.assert_array_equal(found, expected.astype(found.dtype))


def test_matmul_overflows_int48():
    a = np.full((1, 1, 2**17), -32768, np.int16)
    assert ops.matmul(a[..., 1:], a[..., 1:].mT).item() == 2**47 - 2**30
    with pytest.raises(Violation, match="partial-sum-overflow"):
        ops.matmul(a, a.mT)


POOLS = {
    "many blocks": (2, 21, [Line(113, 3, SAME, 2), Line(101, 3, (2, 1), 1)]),
    "global": (3, 130, [Line(19, 19, (0, 0), 1), Line(7, 7, (0, 0), 1)]),
    "skipping": (1, 3, [Line(202, 2, (0, 0), 5), Line(8194, 2, (0, 0), 8192)]),
    "wide": (1, 2, [Line(40, 31, (30, 30), 1), Line(70, 18, (3, 1), 2)]),
    "mostly padding": (2, 3, [Line(3, 500, (499, 499), 3), Line(2, 40, (39, 0), 1)]),
}


@pytest.mark.parametrize("case", POOLS)
@pytest.mark.parametrize("type", ["int8", "int16", "fp16", "fp32"])
def test_pools(case, type):
    N, C, lines = POOLS[case]
    x, window = noise(type, (N, lines[0].size, lines[1].size, C)), geometry("POOL", lines)
    shape, wide = (N, len(lines[0].meetings), len(lines[1].meetings), C), x.astype(float)
    total, count, largest = np.zeros(shape), np.zeros(shape, int), np.full(shape, -np.inf)
    for _, inputs, outputs in taps(lines):
        total[outputs] += wide[inputs]
        count[outputs] += 1
        largest[outputs] = np.maximum(largest[outputs], wide[inputs])
    np.testing.assert_array_equal(ops.max_pool2d(x, **window), largest.astype(x.dtype), strict=True)
    input_zp, output_zp = (-7, 100) if type == "int8" else (0, 0)
    found = ops.avg_pool2d(x, input_zp, output_zp, **window).values
    if type in FLOATS:
        np.testing.assert_array_equal(found, (total / count).astype(x.dtype))
        return
    for at in range(0, found.size, found.size // 499 + 1):
        mean = divided(int(total.flat[at] - input_zp * count.flat[at]), int(count.flat[at]))
        assert found.flat[at] == min(mean + output_zp, limits(type)[1])


def test_an_average_needs_every_running_total_to_fit():
    x = np.full((1, 512, 300, 2), 32767, np.int16)
    x[:, 1::2] = -32767
    assert ops.avg_pool2d(x, kernel=[512, 300]).values.ravel().tolist() == [0, 0]
    x[:, :256, :, 1], x[:, 256:, :, 1] = 32767, -32767
    with pytest.raises(Violation, match="partial-sum-overflow") as caught:
        ops.avg_pool2d(x, kernel=[512, 300])
    assert list(caught.value.finding.element.values()) == [0, 0, 0, 1]
