"""The rounding noise of a dot product. `size` is the sum's magnitude, and `bound` the sum of its terms' magnitudes."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tosa_spec.accuracy.data_sets import kernel_size
from tosa_spec.accuracy.intervals import Floats, epsilon
from tosa_spec.accuracy.noise import Noise, rms, typical
from tosa_spec.accuracy.requirements import Terms, output_layout, output_type
from tosa_spec.declaration import CheckedCall
from tosa_spec.numerics import Array, Type, widen

TRANSFORMS = 512  # the roundings that Winograd's transforms are worth
MOST_ADDED = 1 << 23  # terms that are really added up; past that, the drift is estimated as for products


def random_error(size: Floats, bound: Floats, KS: int, roundings: int, acc_t: Type) -> Floats:
    """Of adding KS terms one at a time, in the noisiest order: sorted, so that the running total grows and shrinks.

    For a long sum in fp16 that order would lose the result, so the error stops at about an eighth of a usual one.
    """
    share = min(epsilon(acc_t) * sqrt(roundings) / 16, max(1 / sqrt(KS) / 8, epsilon(acc_t) / 2))
    flushing = acc_t.normal_min * sqrt(KS) / 2
    return share * bound + epsilon(acc_t) * sqrt(KS) / 8 * size + flushing


def drift_of_products(size: Floats, bound: Floats, KS: int, acc_t: Type) -> Floats:
    """Terms of one sign can all round the same way, until the total has grown so large that it absorbs them."""
    one_sign = np.square(np.square(size / bound))
    return min(epsilon(acc_t) * KS / 16, 0.25) * size * one_sign


def sum_noise(terms: Terms) -> Noise:
    size, bound, KS, acc_t = abs(terms["ref"]), np.maximum(terms["bound"], terms["least"]), terms["KS"], terms["acc_t"]
    stored = epsilon(terms["type"]) / 2 * (size + terms["offset"])
    drift = terms["drift"] if "drift" in terms else drift_of_products(size, bound, KS, acc_t)
    return Noise(random_error(size, bound, KS, terms["roundings"], acc_t) + stored, drift)


def sum_terms(call: CheckedCall, inputs: Sequence[Array], ref: Array, bound: Array) -> Terms:
    """What `sum_noise` takes. `bound` is the sum of the magnitudes of each output's own terms."""
    out_t, KS = output_type(call.types), kernel_size(call)
    acc_t = call.types.get("acc_t", out_t)
    terms: Terms = {"ref": ref, "bound": bound, "type": out_t, "acc_t": acc_t, "KS": KS}
    terms |= {"roundings": KS + 16, "least": 1e-300, "offset": out_t.normal_min}
    if "bias" in call.operator.inputs:
        terms["offset"] += abs(widen(inputs[2]))  # the sum may be rounded to the output's type before that is added
        if not call.known["local_bound"] and call.known["weight"]["KH"] * call.known["weight"]["KW"] > 1:
            # A fast method spreads its errors over the outputs.
            usual = max(typical(bound), 1e-300)
            terms |= {"roundings": KS + TRANSFORMS, "least": np.fmin(np.fmax(rms(bound), usual), 1000 * usual).item()}
    elif "axis" in call.known and call.terms <= MOST_ADDED:
        terms["drift"] = _running_error(np.moveaxis(inputs[0], call.known["axis"], -1), acc_t).reshape(ref.shape)
    elif "kernel" in call.known and call.terms <= MOST_ADDED:
        terms["drift"] = _running_error(_windows(call, inputs[0]), acc_t) / KS
    return terms


def _running_error(values: Array, acc_t: Type) -> Array:
    """The larger error of really adding up the last axis, forward and backward. Equal terms all round alike."""
    terms = widen(values).astype(acc_t.dtype, copy=False)
    exact = terms.sum(-1, np.float64)
    errors = [abs(np.add.accumulate(x, -1)[..., -1] - exact) for x in (terms, terms[..., ::-1])]
    return np.asarray(np.nan_to_num(np.maximum(*errors), posinf=0))


def _windows(call: CheckedCall, image: Array) -> Array:
    (top, bottom, left, right), (down, across) = call.known["pad"], call.known["stride"]
    padded = np.pad(widen(image), [(0, 0), (top, bottom), (left, right), (0, 0)])
    windows = sliding_window_view(padded, call.known["kernel"], (1, 2))[:, ::down, ::across]
    return np.asarray(windows.reshape(*output_layout(call).shape, -1))
