"""`verify` beside Arm's tosa_verify, on results just inside and just outside each kind of bound."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from tests.accuracy.trials import FLOATS, Trial, array, of_data_set, stepped
from tosa_spec import accuracy
from tosa_spec.serialization.folder import write_folder
from tosa_spec.serialization.npy import write_npy


class ArmsJudge:
    def __init__(self, arm, folder, trial, data_set=None, **dot_product_info):
        self.arm, self.folder, self.names = arm, folder, trial.graph.main.outputs
        self.entry = accuracy.compliance(trial.call, trial.operands, data_set)
        self.entry.get("dot_product_info", {}).update(dot_product_info)
        meta = {"compliance": {"version": "1.0", "tensors": dict.fromkeys(self.names, self.entry)}}
        needs = {"profiles_supported": ["tosa-pro-fp"], "bounds_file_required": accuracy.needs_bounds(self.entry)}
        write_folder(folder, trial.graph, trial.inputs, desc={"meta": meta, "test_requirements": needs})
        ran = arm.run_model(folder, folder, "--precise_mode=1")
        assert ran.returncode == 0, ran.stderr

    def accepts(self, values, index=0):
        write_npy(self.folder / "theirs.npy", values)
        files = self.folder / "theirs.npy", self.folder / f"output_{index}.npy"
        done = self.arm.verify(self.folder, self.names[index], *files, accuracy.needs_bounds(self.entry))
        return done.returncode == 0


def uniform(type, low, high, *shape):
    return array(np.random.default_rng(sum(shape)).uniform(low, high, shape), type)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(0).integers(limits.min, limits.max, shape, dtype)


def cases():
    for type in FLOATS:
        x, positive = uniform(type, -4, 4, 24), uniform(type, 0.05, 4, 24)[::-1].copy()
        for op in ("abs", "negate", "ceil", "erf", "reciprocal", "exp", "sigmoid", "tanh", "sin", "cos"):
            yield type, op, (x,), {}
        for op in ("log", "rsqrt"):
            yield type, op, (positive,), {}
        for op in ("add", "mul", "maximum", "pow"):
            yield type, op, (positive, x), {}
        image = uniform(type, -2, 2, 1, 4, 5, 3)
        weight, bias, depthwise = (
            uniform(type, -1, 1, 2, 3, 2, 3),
            uniform(type, 1, 2, 2),
            uniform(type, -1, 1, 3, 2, 3, 2),
        )
        yield type, "reduce_product", (uniform(type, 0.5, 2, 6, 9),), {"axis": 1}
        yield type, "resize", (uniform(type, 1.5, 2, *image.shape), [2, 1, 4, 1]), {"mode": "BILINEAR"}
        yield type, "reduce_sum", (image,), {"axis": 2}
        yield type, "matmul", (uniform(type, -1, 1, 1, 4, 7), uniform(type, -1, 1, 1, 7, 5)), {}
        yield type, "avg_pool2d", (image,), {"kernel": [3, 2], "pad": [1, 0, 1, 1]}
        for local in (False, True):
            yield type, "conv2d", (image, weight, bias), {"pad": [1, 1, 0, 1], "local_bound": local}
        yield type, "depthwise_conv2d", (image, depthwise, bias[:1]), {"acc_type": "fp32"}
        yield type, "transpose_conv2d", (image, weight, bias), {"stride": [2, 1]}
        yield type, "conv3d", (image[None], weight[:, None], bias), {}
        yield type, "cast", (integers(np.int16, 24),), {"out_t": type}
        for narrow in ("fp8e4m3", "fp8e5m2"):
            yield f"{type}-{narrow}", "cast", (x,), {"out_t": narrow}
    for type in ("fp16", "bf16"):
        yield f"fp32-{type}", "cast", (uniform("fp32", -4, 4, 24),), {"out_t": type}
    for type in ("fp8e4m3", "fp8e5m2"):
        yield type, "matmul", (uniform(type, -1, 1, 1, 4, 7), uniform(type, -1, 1, 1, 7, 5)), {}
    real, imag = uniform("fp32", -1, 1, 2, 4, 8), uniform("fp32", -3, 3, 2, 4, 8)[::-1].copy()
    real[0, 0, 0] = abs(imag).max()  # the two differ where the parts' largest magnitudes do
    for local in (False, True):
        yield "fp32", "fft2d", (real, imag), {"local_bound": local}
        yield "fp32", "rfft2d", (real,), {"local_bound": local}
    inexact = {"rounding_mode": "INEXACT_ROUND"}
    yield "int32", "rescale", (integers(np.int32, 24), [1234567891], [32]), {"out_t": "int32", **inexact}
    yield (
        "uint8",
        "rescale",
        (integers(np.int8, 24), [2**30], [31], 0, 128),
        {"out_t": "int8", "output_unsigned": True, **inexact},
    )
    yield "int32", "bitwise_not", (integers(np.int32, 24),), {}


@pytest.mark.parametrize("case", list(cases()), ids=lambda case: f"{case[1]}-{case[0]}")
def test_both_draw_the_line_at_the_same_place(arm, tmp_path, case):
    _, op, operands, attributes = case
    trial = Trial(op, *operands, **attributes)
    arms = ArmsJudge(arm, tmp_path, trial, variance_error_bound=1e30)
    for (index, ours), side in product(enumerate(trial.ours), (-1, 1)):
        inside = trial.edge(side, index)
        assert trial.judge(inside, index).complies and arms.accepts(inside, index)
        for position in (1, ours.size // 2 + 1, ours.size - 2):
            outside = trial.with_one(stepped(inside, side), position, index)
            assert not trial.judge(outside, index).complies and not arms.accepts(outside, index)


def with_errors(trial, units):
    """A result whose errors are so many times the unit of the dot-product check."""
    allowed, ksb = trial.allowed(), accuracy.compliance(trial.call, trial.operands)["dot_product_info"]["ksb"]
    return (allowed.reference + units * (allowed.high - allowed.reference) / (2 * ksb)).astype(np.float32)


@pytest.mark.parametrize("S", range(1, 6))
def test_both_limit_the_variance_and_the_bias_alike(arm, tmp_path, S):
    trial = of_data_set(S, "matmul", uniform("fp32", 0, 1, 1, 32, 250), uniform("fp32", 0, 1, 1, 250, 32))
    arms = ArmsJudge(arm, tmp_path, trial, S)
    deviation, signs = (1.6 * 250) ** 0.5, np.resize([1, -1], (1, 32, 32))
    mean = deviation * (10 / 1024) ** 0.5
    for units, complies in [
        (0.98 * deviation * signs, True),
        (1.02 * deviation * signs, False),
        (0.9 * mean + signs, True),
        (1.1 * mean + signs, S < 3),
    ]:
        result = with_errors(trial, units)
        assert (trial.accepts(result), arms.accepts(result)) == (complies, complies)


def one(op, *values, type="fp16", **attributes):
    return partial(Trial, op, *[array([value], type) for value in values], **attributes)


ZEROS, ONES = np.zeros((1, 2, 2), np.float32), np.ones((1, 2, 2), np.float32)
DIFFERENCES = {
    "a table fixes the sign of zero": (one("negate", 0), 0.0, False),
    "a table fixes the result for zero": (one("exp", 0), 1 + 2**-10, False),
    "a table fixes the result for infinity": (one("tanh", np.inf), np.nan, False),
    "a subnormal input may be flushed": (one("mul", 2**-16, 1024), 0, True),
    "a cast keeps the sign of zero": (one("cast", -(2**-26), type="fp32", out_t="fp16"), 0.0, False),
    "a cast within range does not overflow": (one("cast", 65504, type="fp32", out_t="fp16"), np.inf, False),
    "a cast past the range does not saturate": (one("cast", 65536, type="fp32", out_t="fp16"), 65504, False),
    "variance is limited on the data sets only": (
        partial(Trial, "reduce_sum", array([1] * 8), axis=0),
        8 + 2**-18,
        True,
    ),
    "a complex input has one largest magnitude": (partial(Trial, "fft2d", ZEROS, ONES), 2**-22, True),
}


@pytest.mark.parametrize("why", DIFFERENCES)
def test_where_arms_verifier_departs_from_the_specification(arm, tmp_path, why):
    make, value, complies = DIFFERENCES[why]
    trial = make()
    result = np.full_like(trial.ours[0], value)
    assert (trial.accepts(result), ArmsJudge(arm, tmp_path, trial).accepts(result)) == (complies, not complies)
