"""The edge of each check that needs no data: the last call that passes it, and the first that does not."""

import numpy as np
import pytest

from tests.ops.oracle.formats import DTYPES
from tosa_spec import Builder, Target, Violation, files

ERROR, UNPREDICTABLE = "error", "unpredictable"


def x(b, *shape, type="int8"):
    return b.input(None, type, shape)


def real(b, *shape):
    return x(b, *shape, type="fp32")


def conv(b, size=3, kernel=1, type="int8", bias=1, op="conv2d", **keywords):
    return getattr(b, op)(x(b, 1, size, 1, 2, type=type), x(b, 3, kernel, 1, 2), [0] * bias, **keywords)


def transposed(b, **keywords):
    return conv(b, op="transpose_conv2d", **keywords)


def pool(b, size=3, kernel=1, **keywords):
    return b.max_pool2d(x(b, 1, 1, size, 1), kernel=[1, kernel], **keywords)


def resize(b, size=1, n=1, d=1, offset=0, border=0, mode="BILINEAR", **keywords):
    return b.resize(x(b, 1, 1, size, 1), [1, 1, n, d], [0, offset], [0, border], mode=mode, **keywords)


def rescale(b, type="int8", shape=(2,), multiplier=(1,), shift=None, **keywords):
    return b.rescale(x(b, *shape, type=type), multiplier, shift or [30] * len(multiplier), **keywords)


# The rule, its verdict, a call that takes one value, the values that pass, and those that fail.
EDGES = [
    ("ranks-differ", ERROR, lambda b, v: b.add(real(b, 2), real(b, *v)), [(1,), (2,)], [(), (1, 2)]),
    ("not-broadcastable", ERROR, lambda b, v: b.add(real(b, 4), real(b, v)), [1, 4], [2, 5]),
    ("not-broadcastable", ERROR, lambda b, v: b.select([True] * 2, [1], [1] * v), [1, 2], [3]),
    ("max-rank", UNPREDICTABLE, lambda b, v: b.abs(real(b, *[1] * v)), [0, 6], [7]),
    ("max-rank", UNPREDICTABLE, lambda b, v: b.argmax(real(b, *[1] * v), axis=0), [1, 6], [7]),
    ("max-rank", UNPREDICTABLE, lambda b, v: b.reshape(real(b, 1), [1] * v), [0, 6], [7]),
    ("rank", ERROR, lambda b, v: b.identity(real(b, *[1] * v)), [6], [7]),
    ("rank", ERROR, lambda b, v: b.reduce_sum(real(b, *[1] * v), axis=0), [1, 6], [0, 7]),
    ("rank", ERROR, lambda b, v: b.pad(real(b, *[1] * v), [0, 0] * v), [1], [0]),
    ("rank", ERROR, lambda b, v: b.matmul(real(b, *[1] * v), real(b, 1, 1, 1)), [3], [2, 4]),
    ("dimension-below-one", UNPREDICTABLE, lambda b, v: b.abs(real(b, 2, v)), [1], [0, -2]),
    ("dimension-below-one", UNPREDICTABLE, lambda b, v: b.tile(real(b, 2), [v]), [1], [0]),
    ("tensor-size", UNPREDICTABLE, lambda b, v: b.abs(real(b, v)), [2**29 - 1], [2**29]),
    ("tensor-size", UNPREDICTABLE, lambda b, v: b.identity(x(b, v, type="int4"), name="y"), [2**31 - 1], [2**31]),
    ("max-list-size", UNPREDICTABLE, lambda b, v: b.concat([x(b, 1)] * v, axis=0), [1, 64], [65]),
    ("no-inputs", ERROR, lambda b, v: b.concat([x(b, 1)] * v, axis=0), [1], [0]),
    ("sizes-differ", ERROR, lambda b, v: b.concat([x(b, 1, 2), x(b, 3, v)], axis=0), [2], [1, 3]),
    ("axis-range", ERROR, lambda b, v: b.concat([x(b, 1, 2)], axis=v), [0, 1], [-1, 2]),
    ("axis-range", ERROR, lambda b, v: b.reverse(x(b, 1, 2), axis=v), [0, 1], [-1, 2]),
    ("axis-range", ERROR, lambda b, v: b.argmax(x(b, 1, 2), axis=v), [0, 1], [-1, 2]),
    ("axis-range", ERROR, lambda b, v: b.reduce_max(x(b, 1, 2), axis=v), [0, 1], [-1, 2]),
    ("negative-padding", ERROR, lambda b, v: b.pad(x(b, 3), v), [[0, 0]], [[-1, 0], [2, -1]]),
    ("shape-length", ERROR, lambda b, v: b.pad(x(b, 3), [0] * v), [2], [0, 1, 3]),
    ("one-element", ERROR, lambda b, v: b.pad(x(b, 3), [0, 0], v), [[0]], [[0, 0], [[0]]]),
    ("element-count", ERROR, lambda b, v: b.reshape(x(b, 2, 3), v), [[6], [3, 1, 2]], [[5], [-1], [2, -1], []]),
    ("negative-start", ERROR, lambda b, v: b.slice(x(b, 3), [v], [1]), [0], [-1]),
    ("size-below-one", ERROR, lambda b, v: b.slice(x(b, 3), [0], [v]), [1], [0, -1]),
    ("past-end", ERROR, lambda b, v: b.slice(x(b, 3), [1], [v]), [2], [3]),
    ("not-a-permutation", ERROR, lambda b, v: b.transpose(x(b, 2, 2), perms=v), [[1, 0]], [[0, 0], [0, -1], [0]]),
    ("shared-dimension", ERROR, lambda b, v: b.matmul(x(b, 2, 1, 1), x(b, v, 1, 1)), [2], [1, 3]),
    ("shared-dimension", ERROR, lambda b, v: b.scatter(x(b, 1, 3, 2), [[0]], x(b, 1, 1, v)), [2], [1]),
    ("shared-dimension", ERROR, lambda b, v: b.fft2d(real(b, 1, 2, 2), real(b, 1, 2, v)), [2], [1, 4]),
    ("not-power-of-two", ERROR, lambda b, v: b.rfft2d(real(b, 1, *v)), [(1, 1), (2, 8)], [(3, 1), (1, 6)]),
    ("max-kernel", UNPREDICTABLE, lambda b, v: b.rfft2d(real(b, 1, 1, v)), [8192], [16384]),
    ("bounds-reversed", ERROR, lambda b, v: b.clamp(real(b, 1), min_val=0, max_val=v), [0, -0.0], [-1e-30]),
    ("nan-bound", ERROR, lambda b, v: b.clamp(real(b, 1), min_val=v, max_val=np.inf), [np.inf], [np.nan]),
    ("attribute", ERROR, lambda b, v: b.maximum([1], [1], nan_mode=v), ["IGNORE"], ["UNKNOWN"]),
    ("attribute", ERROR, lambda b, v: conv(b, stride=[1] * v), [2], [1, 3]),
    ("shift-range", UNPREDICTABLE, lambda b, v: b.mul([1], [1], v), [0, 63], [-1, 64]),
    ("shift-needs-int32", UNPREDICTABLE, lambda b, v: b.mul(x(b, 1, type=v), [1], 1), ["int32"], ["int16", "fp32"]),
    ("table-length", UNPREDICTABLE, lambda b, v: b.table(x(b, 1), [0] * v), [256], [255, 257, 513]),
    ("table-length", UNPREDICTABLE, lambda b, v: b.table(x(b, 1, type="int16"), [0] * v), [513], [256, 512, 514]),
    ("input-zero-point", ERROR, lambda b, v: b.negate(real(b, 1), v), [0, -0.0], [1e-40, np.nan]),
    ("output-zero-point", ERROR, lambda b, v: b.negate(x(b, 1, type=v), 0, 1), ["int8"], ["int16", "int32"]),
    ("input-zero-point", ERROR, lambda b, v: conv(b, type=v, input_zp=1), ["int8"], ["int16"]),
    (
        "weight-zero-point",
        ERROR,
        lambda b, v: b.conv2d(x(b, 1, 1, 1, 1), x(b, 1, 1, 1, 1, type="int4"), [0], 1, v),
        [0],
        [1],
    ),
    ("input-zero-point", ERROR, lambda b, v: b.matmul(*[x(b, 1, 1, 1, type=v)] * 2, 0, 1), ["int8"], ["int16"]),
    ("bias-length", ERROR, lambda b, v: conv(b, bias=v), [1, 3], [2, 4]),
    ("bias-length", ERROR, lambda b, v: transposed(b, bias=v), [1, 3], [2]),
    (
        "bias-length",
        ERROR,
        lambda b, v: b.depthwise_conv2d(x(b, 1, 1, 1, 2), x(b, 1, 1, 2, 3), [0] * v),
        [1, 6],
        [2, 3],
    ),
    ("type-row", ERROR, lambda b, v: conv(b, acc_type=v), ["int32"], ["int48", "fp32"]),
    ("inexact-size", ERROR, lambda b, v: conv(b, size=v, kernel=2, stride=[3, 1]), [2, 5], [3, 4]),
    ("stride-below-one", ERROR, lambda b, v: conv(b, stride=[1, v]), [1], [0, -1]),
    ("dilation-below-one", ERROR, lambda b, v: conv(b, dilation=[1, v]), [1], [0]),
    ("negative-padding", ERROR, lambda b, v: conv(b, pad=[0, v, 0, 0]), [0], [-1]),
    ("max-kernel", UNPREDICTABLE, lambda b, v: conv(b, size=9000, kernel=2, dilation=[v, 1]), [4096], [4097]),
    ("max-kernel", UNPREDICTABLE, lambda b, v: transposed(b, kernel=v), [8192], [8193]),
    ("max-kernel", UNPREDICTABLE, lambda b, v: pool(b, size=9000, kernel=v), [8192], [8193]),
    ("max-padding", UNPREDICTABLE, lambda b, v: conv(b, pad=[0, 0, 0, v]), [8192], [8193]),
    ("max-padding", UNPREDICTABLE, lambda b, v: transposed(b, out_pad=[0, 0, 0, v]), [8192], [8193]),
    ("max-stride", UNPREDICTABLE, lambda b, v: conv(b, stride=[1, v]), [8192], [8193]),
    ("crops-whole-kernel", ERROR, lambda b, v: transposed(b, kernel=3, out_pad=[0, v, 0, 0]), [-2], [-3]),
    ("kernel-below-one", ERROR, lambda b, v: pool(b, kernel=v), [1], [0]),
    ("padding-fills-kernel", ERROR, lambda b, v: pool(b, kernel=3, pad=[0, 0, 0, v]), [2], [3]),
    ("image-too-large", ERROR, lambda b, v: resize(b, size=v), [16383], [16384]),
    ("image-too-large", ERROR, lambda b, v: resize(b, size=8192, n=2, border=v), [0], [1]),
    ("scale-below-one", ERROR, lambda b, v: resize(b, n=v[0], d=v[1]), [(1, 1)], [(0, 1), (1, 0), (-1, -1)]),
    ("numerator-too-large", ERROR, lambda b, v: resize(b, n=v, d=100), [2048], [2049]),
    ("shrinks-too-much", ERROR, lambda b, v: resize(b, n=2, d=v), [31], [32]),
    ("offset-range", ERROR, lambda b, v: resize(b, size=40, n=2, offset=v), [-2, 31], [-3, 32]),
    ("border-range", ERROR, lambda b, v: resize(b, size=40, n=2, border=v), [-32, 1], [-33, 2]),
    ("inexact-size", ERROR, lambda b, v: resize(b, size=v, d=2), [3], [4]),
    ("max-scale", UNPREDICTABLE, lambda b, v: resize(b, n=v, d=2), [512, 513], [514]),
    ("type-row", ERROR, lambda b, v: resize(b, out_t=v), ["int32"], ["int8"]),
    ("shift-range", UNPREDICTABLE, lambda b, v: rescale(b, shift=[v]), [2, 62], [1, 63, -128]),
    ("negative-multiplier", UNPREDICTABLE, lambda b, v: rescale(b, multiplier=[v]), [0, 2**31 - 1], [-1]),
    ("channel-count", ERROR, lambda b, v: rescale(b, shape=(2, 3), multiplier=[1] * v, per_channel=True), [3], [1, 2]),
    ("channel-count", ERROR, lambda b, v: rescale(b, multiplier=[1] * v), [1], [2]),
    ("per-channel-rank-0", ERROR, lambda b, v: rescale(b, shape=v, per_channel=True), [(1,)], [()]),
    ("int48-with-scale32", ERROR, lambda b, v: rescale(b, "int48", scale32=v), [False], [True]),
    (
        "double-round-with-scale16",
        ERROR,
        lambda b, v: rescale(b, scale32=False, rounding_mode=v),
        ["SINGLE_ROUND", "INEXACT_ROUND"],
        ["DOUBLE_ROUND"],
    ),
    ("both-unsigned", ERROR, lambda b, v: rescale(b, input_unsigned=True, output_unsigned=v), [False], [True]),
    ("unsigned-too-wide", ERROR, lambda b, v: rescale(b, out_t=v, input_unsigned=True), ["int16"], ["int32"]),
    ("unsigned-too-wide", ERROR, lambda b, v: rescale(b, v, output_unsigned=True), ["int16"], ["int32"]),
    ("input-zero-point", ERROR, lambda b, v: rescale(b, "int16", input_zp=v), [0], [1, -32768]),
    ("input-zero-point", ERROR, lambda b, v: rescale(b, "int16", input_zp=v, input_unsigned=True), [0, 32768], [32767]),
    (
        "output-zero-point",
        ERROR,
        lambda b, v: rescale(b, out_t="int16", output_zp=v, output_unsigned=True),
        [0, 32768],
        [1, 32769],
    ),
]


@pytest.mark.parametrize(("rule", "verdict", "call", "passing", "failing"), EDGES, ids=[edge[0] for edge in EDGES])
def test_edge(rule, verdict, call, passing, failing):
    for value in passing:
        b = Builder()
        outputs = call(b, value)
        graph = b.build(*outputs) if isinstance(outputs, tuple) else b.build(outputs)
        assert files.load(files.dumps(graph, ".tosa")).check().findings == []
    for value in failing:
        with pytest.raises(Violation) as caught:
            call(Builder(), value)
        assert (caught.value.verdict, caught.value.finding.rule.name) == (verdict, rule), value


@pytest.mark.parametrize(
    ("lacking", "call"),
    [
        ({"profiles": "fp"}, lambda b: b.abs([1])),
        ({"profiles": "int"}, lambda b: b.abs([1.0])),
        ({"profiles": "int"}, lambda b: b.variable(name="v", var_shape=[1], type="fp32")),
        ({"without": "variable"}, lambda b: b.variable(name="v", var_shape=[1], type="int8")),
        ({"without": "int16"}, lambda b: b.concat([np.int16([1])], axis=0)),
        ({"without": "bf16"}, lambda b: b.cast(np.ones(1, DTYPES["fp8e5m2"]), out_t="bf16")),
        ({"without": "fp8e5m2"}, lambda b: b.cast(np.ones(1, DTYPES["fp8e5m2"]), out_t="bf16")),
        ({"without": "fft"}, lambda b: b.rfft2d([[[1.0]]])),
        ({"without": "doubleround"}, lambda b: rescale(b, rounding_mode="DOUBLE_ROUND")),
        ({"without": "inexactround"}, lambda b: rescale(b, rounding_mode="INEXACT_ROUND")),
        ({"without": "dynamic"}, lambda b: b.negate(x(b, 1), x(b, 1))),
        ({"without": "dynamic"}, lambda b: b.table(x(b, 1), b.identity(np.zeros(256, np.int8)))),
    ],
)
def test_a_call_needs_its_profile_or_extension(lacking, call):
    call(Builder())
    with pytest.raises(Violation, match=r"\.(unsupported|not-constant)") as caught:
        call(Builder(Target.of(**lacking)))
    assert caught.value.verdict == ERROR


def test_level_none_has_wider_limits():
    b = Builder(Target.of("none"))
    assert b.abs(real(b, *[1] * 32)).shape == (1,) * 32
    assert conv(b, pad=[0, 0, 0, 8193]).shape == (1, 3, 8194, 3)
    assert resize(b, size=2, n=2048).shape == (1, 1, 2049, 1)
    with pytest.raises(Violation, match="max-rank"):
        b.abs(real(b, *[1] * 33))
