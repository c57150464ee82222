"""The primitives called by themselves, as a reader of the book would, against values worked out by hand."""

from itertools import permutations

import numpy as np
import pytest
import xarray as xr

from tests.ops.oracle.formats import FLOATS, identical
from tosa_spec import Violation
from tosa_spec import pseudocode as p
from tosa_spec.numerics import FP32, INT8, INT16, INT32, TYPES, convert

FORMS = {
    "int": int,
    "numpy scalar": np.int32,
    "array": lambda x: np.int32([x]),
    "tensor": lambda x: xr.DataArray(np.int32([x]), dims="C"),
    "tensor of rank 0": lambda x: xr.DataArray(np.int32(x)),
    "variable": lambda x: xr.Variable("C", np.int32([x])),
}
HIGH = 2**31 - 1
EXACT = {
    "apply_scale_32": (lambda n: p.apply_scale_32(n(100_000), 2**30, 31), 50_000),
    "double rounding": (lambda n: p.apply_scale_32(n(-3), n(2**30), n(32), True), -1),
    "the longest shift": (lambda n: p.apply_scale_32(n(HIGH), n(HIGH), n(62)), 1),
    "apply_scale_16": (lambda n: p.apply_scale_16(n(HIGH), n(2**14), n(15)), 2**30),
    "rounding_shift": (lambda n: p.rounding_shift(n(HIGH), n(1)), 2**30),
    "reciprocal_scale": (lambda n: p.reciprocal_scale(n(6))[0], 1431655766),
    "less_zero_point": (lambda n: p.less_zero_point(n(HIGH), -128), HIGH + 128),
    "zero_extend": (lambda n: p.zero_extend(n(-1), INT32), 2**32 - 1),
    "truncate": (lambda n: p.truncate(n(HIGH - 127), INT8), -128),
    "saturate": (lambda n: p.saturate(n(-HIGH), INT16), -32768),
    "bit_length": (lambda n: p.bit_length(n(HIGH)), 31),
    "where": (lambda n: p.where(n(1) > 0, 2**63, 0) * 4, 2**65),
    "clip": (lambda n: p.clip(n(5), 2**70, 2**71), 2**70),
    "lookup": (lambda n: p.lookup(np.int8([0, 127]), n(1)) * 2, 254),
    "apply_max": (lambda n: p.apply_max("IGNORE")(n(HIGH), n(0)) + 1, 2**31),
    "elementwise": (lambda n: p.elementwise(lambda a, b: a * b * b)(n(HIGH), n(HIGH)), HIGH**3),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", EXACT)
def test_integers_have_no_width(name, form):
    call, expected = EXACT[name]
    assert np.asarray(call(FORMS[form])).item() == expected


@pytest.mark.parametrize("form", FORMS)
def test_a_sum_that_would_wrap_does_not_fit(form):
    with pytest.raises(Violation, match="value=2147483648"):
        p.add_bias(FORMS[form](HIGH), FORMS[form](1), INT32)


def on(dims, values=None):
    """Every size is 2, so only the names tell the dimensions apart."""
    shape = (2,) * len(dims.split())
    values = np.random.default_rng(len(dims)).integers(-128, 128, shape) if values is None else values
    return xr.DataArray(np.int8(values), dims=dims.split())


def convolved(x, w):
    patches = p.windows(p.less_zero_point(x, 3), "HW", (2, 2), (1, 0, 0, 2), (1, 2))
    return p.dot(patches, w, ("KH", "KW", "IC"), INT32)


def depthwise(x, w):
    return p.dot(*p.by_output_channel(p.windows(x, "HW", (2, 2), (1, 0, 0, 0), (1, 1)), w), ("KH", "KW"), INT32)


def pooled(x):
    patches = p.windows(x, "HW", (2, 1), (1, 0, 0, 0), (1, 1))
    return p.window_total(patches, INT32) * p.window_count(patches) + p.window_maximum(patches, p.apply_max("IGNORE"))


INDICES = on("N W", [[1, 0], [0, 1]])
BY_NAME = {
    "convolution": (convolved, on("N IH IW IC"), on("OC KH KW IC")),
    "depthwise": (depthwise, on("N IH IW C"), on("KH KW C M")),
    "transposed": (lambda x: p.transposed_windows(x, "HW", (2, 3), (0, -1, 1, 0), (2, 1)), on("N IH IW C")),
    "matrices": (lambda a, b: p.dot(a, b, ["C"], INT32), on("N H C"), on("N C W")),
    "pools": (pooled, on("N IH IW C")),
    "broadcasting": (p.elementwise(lambda a, b: a - b), on("A B C"), on("A B C").isel(B=[1])),
    "folds": (lambda x: p.total(x, "B", INT32) - p.reduce(p.apply_min("IGNORE"), x, "B"), on("A B C")),
    "first": (lambda x: p.first(x > 0, "B"), on("A B C")),
    "read_rows": (p.read_rows, on("N K C"), on("N W", [[1, 1], [0, 1]])),
    "write_rows": (p.write_rows, on("N K C"), INDICES, on("N W C") // 2),
    "is_first": (p.is_first, on("N W", [[1, 1], [0, 1]])),
    "joined": (lambda a, b: p.joined([a, b], "B"), on("A B"), on("A B") // 2),
    "repeated": (lambda x: p.repeated(x, {"A": 1, "B": 3}), on("A B")),
    "dft": (lambda a, b: p.dft(a * 1.0, b * 1.0, ("H", "W"), -1)[0], on("N H W"), on("N H W") // 2),
}


@pytest.mark.parametrize("name", BY_NAME)
def test_transposing_an_operand_changes_nothing(name):
    function, *operands = BY_NAME[name]
    expected = function(*operands)
    for at, operand in enumerate(operands):
        for dims in permutations(operand.dims):
            found = function(*operands[:at], operand.transpose(*dims), *operands[at + 1 :])
            np.testing.assert_array_equal(found.transpose(*expected.dims), expected)


def test_labels_pair_nothing_and_drop_nothing():
    a, b = (xr.DataArray([1, 2], coords={"x": labels}) for labels in ([0, 1], [1, 2]))
    assert p.dot(a, b, ["x"], INT32).item() == 5


def test_a_fold_of_one_line_is_exact():
    assert p.reduce(np.multiply, xr.DataArray(np.int32([HIGH] * 3), dims="B"), "B").item() == HIGH**3


def test_exact_integers_serve_as_positions_and_can_be_rounded():
    assert p.pick(xr.DataArray([5, 6], dims="B"), B=p.clip(p.index("O", 3), 0, 1)).values.tolist() == [5, 6, 6]
    assert p.round_to_float(np.int32([257, 259]), TYPES["bf16"]).tolist() == [256, 260]


def test_a_bare_variable_serves_as_a_tensor():
    x, w = on("N IH IW IC"), on("OC KH KW IC")
    np.testing.assert_array_equal(convolved(x.variable, w.variable), convolved(x, w))


def test_windows_show_the_elements_that_each_tap_meets():
    patches = p.windows(xr.DataArray([10, 20, 30], dims="IW"), "W", (2,), (1, 1), (2,), (2,))
    assert (patches.dims, patches.values.tolist()) == (("OW", "KW"), [[0, 20], [20, 0]])
    assert patches.present.values.tolist() == [[False, True], [True, False]]
    assert p.dot(patches, xr.DataArray([np.inf, 1], dims="KW"), ["KW"], FP32).values.tolist() == [20, np.inf]


@pytest.mark.parametrize("name", FLOATS)
@np.errstate(all="ignore")
def test_rounding_at_and_beside_every_kind_of_tie(name):
    """Against the oracle's exact fractions, and against the engine's conversion."""
    format, type = FLOATS[name], TYPES[name]
    top = format.largest_pattern
    patterns = [*range(40), *np.random.default_rng(0).integers(0, top, 200).tolist(), top - 1]
    below, above = (format.array([each + step for each in patterns]).astype(float) for step in (0, 1))
    ties = np.append((below + above) / 2, above[-1] + (above[-1] - below[-1]) / 2)
    values = np.concatenate([below, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [1e300, np.inf, np.nan]])
    values = np.concatenate([values, -values])
    expected = [format.nearest(value) for value in values.tolist()]
    for rounded in (p.round_to_float(values, type), p.stored(values, type), convert(values, type)):
        assert all(map(identical, rounded.astype(float).tolist(), expected))
