"""Evaluate one call by the definitions and by the engine, and demand the same of both."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
from hypothesis import strategies as st

import tosa_spec as tosa
from tosa_spec.accuracy import requirement
from tosa_spec.accuracy.dot_products import DotProduct
from tosa_spec.declaration import CheckedCall, Trait
from tosa_spec.declaration.binding import bind
from tosa_spec.engine import thresholds
from tosa_spec.engine.tensors import KEEPER
from tosa_spec.pseudocode import stored

# Values at which tensors of a few elements take the paths that are meant for millions.
SHRUNK = {
    "BLOCK_BYTES": (8, 64, 256),
    "ROW": (64,),
    "FLOAT32_WHOLE": (2 << 16,),
    "FLOAT64_WHOLE": (1 << 20,),
    "SEGMENT": (2,),
    "MEASURED_ROWS": (0, 4),
    "WEIGHTS_AT_ONCE": (1, 16),
    "TILE_BYTES": (1, 256),
    "MATRIX_BYTES": (1, 512),
    "LARGEST_TILE_BYTES": (1, 512),
    "MATRIX_ROWS": (1, 3),
    "UNCOPIED_TAPS": (1,),
    "TILES_KEPT": (2,),
    "FOOTPRINT_SUMS": (0,),
    "BIAS_ROWS": (0,),
    "SPARSE": (0, 1),
    "DEFINED_TERMS": (1, 200),
    "FOLD_BLOCK": (1, 7, 40),
    "STRIP": (1, 50),
    "DOUBLING": (0, 1),
    "LONG_FOLD": (1,),
    "SHORT_FOLD": (2,),
    "SLICE": (0,),
    "FOURIER_TERMS": (3, 40),
    "LARGE_COPY": (0,),
    "FAR_BYTES": (2, 8),
    "COLUMNS": (1, 2),
}


@st.composite
def shrunk(draw):
    """Most are shrunk, and some are not, since one path can hide another."""
    random = draw(st.randoms(use_true_random=True))
    chosen = {name: random.choice(values) for name, values in SHRUNK.items() if random.random() < 0.75}
    if "FLOAT32_WHOLE" in chosen:
        chosen["SEGMENT"] = 2  # or no product would be taken in float32
    return chosen


SIZES = {"as shipped": st.just({}), "shrunk": shrunk()}


@contextmanager
def thresholds_at(values):
    with mock.patch.dict(vars(thresholds), values), np.errstate(all="ignore"):
        yield


def outcome(evaluate):
    """The arrays, or the findings in full."""
    try:
        return [np.asarray(tensor.data) for tensor in evaluate()]
    except tosa.Violation as violation:
        return str(violation)


def checked(operator, inputs, keywords):
    bound = bind(operator, inputs, keywords)
    call = CheckedCall(operator, bound.inputs, bound.outputs, bound.attributes)
    return call, [operand.data for operand in bound.inputs]


class KeepsAll:
    def __init__(self):
        self.weights = {}

    def keep(self, key, weights, size, source):
        self.weights[key] = weights


def hold(operator, inputs, keywords, sizes, **overrides):
    """`overrides` can give a narrower accumulator, so that a few terms overflow it."""
    with tosa.plain(), np.errstate(all="ignore"):
        defined, arrays = checked(operator, inputs, keywords)
        expected = None if defined.findings else outcome(lambda: defined.compute(arrays, **overrides))
    with thresholds_at(sizes):
        call, arrays = checked(operator, inputs, keywords)
        assert str(call.findings) == str(defined.findings)
        call.memo[KEEPER] = KeepsAll()
        for _ in range(3 * (not call.findings)):  # the second run keeps the weights, and the third finds them
            found = outcome(lambda: call.compute(arrays, **overrides))
            if isinstance(expected, str) or isinstance(found, str):
                assert str(found) == str(expected)
            elif not all(map(identical, found, expected)):
                assert_within_float64_rounding(call, defined, arrays, found)


def identical(a, b):
    if (a.dtype, a.shape) != (b.dtype, b.shape) or a.dtype.kind in "bi":
        return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
    a, b = a.astype(float), b.astype(float)
    return bool((((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))).all())


def assert_within_float64_rounding(call, defined, arrays, found):
    """Only a float sum, a product or a library's function may differ, and which of two zeros is the larger."""
    operator = call.operator
    sums = isinstance(requirement(operator), DotProduct)
    assert sums or operator.has(Trait.MATHS_LIBRARY) or "nan_mode" in operator.attributes, found
    with tosa.plain():
        references = [tensor.data for tensor in defined.reference(arrays)]
        magnitudes = [np.nan_to_num(abs(x.astype(float)), posinf=0) for x in arrays]
        scale = abs(references[0]) * operator.has(Trait.MATHS_LIBRARY)
        if sums:  # a transform's first output is the sum of all its inputs
            scale = sum(abs(tensor.data) for tensor in defined.reference(magnitudes))
            scale = scale.max((1, 2), keepdims=True) if len(references) > 1 else scale
    for values, reference, output in zip(found, references, call.outputs, strict=True):
        assert output.type.is_float and (values.dtype, values.shape) == (output.type.dtype, reference.shape), values
        slack = np.where(np.isfinite(reference), scale * 2.0**-46, 0)
        low, high = (stored(reference + each, output.type).astype(float) for each in (-slack, slack))
        values = values.astype(float)
        inside = ((low <= values) & (values <= high)) | (np.isnan(values) & (np.isnan(low) | np.isnan(high)))
        assert inside.all(), (values[~inside], reference[~inside])
