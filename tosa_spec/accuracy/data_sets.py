"""The six data sets for floating-point dot products, from the specification's Appendix A."""

from collections.abc import Sequence
from math import prod, sqrt

import numpy as np

from tosa_spec.accuracy.intervals import spacing
from tosa_spec.accuracy.requirements import output_layout, output_type
from tosa_spec.declaration import CheckedCall
from tosa_spec.numerics import Array, Type, convert

DATA_SETS = range(6)
MIN_DOT_PRODUCTS = 1000  # with fewer, the statistics mean too little


def set_data(set: int, count: int) -> Array:
    """The first values of one of the appendix's pseudo-random sequences, from -1 to 1."""
    multiplier = (8 * set + 1) * 0x705A5E75 % 2**32
    # The recurrence r = r * m + 1 sums the powers of m, and uint32 wraps as it does.
    states = np.full(count, multiplier, np.uint32).cumprod(dtype=np.uint32).cumsum(dtype=np.uint32) + np.uint32(1)
    values: Array = np.where(states >> 31, -1.0, 1.0) * (states & 0x7FFFFFFF).astype(np.float32) / 2.0**31
    return values


def bound(in_t: Type, out_t: Type) -> float:
    """B: the largest input whose square the output can hold."""
    root = min(sqrt(out_t.normal_max), in_t.normal_max)
    return float(root - root % spacing(root, in_t))


def fp_data(S: int, KS: int, p: int, k: Array, B: float, start: int = 0) -> Array:
    """Operand `p` of data set `S`. `k` gives each element's place in the kernel, and `start` the first one's index."""

    def sequence(set: int, step: int = 1, offset: int = 0) -> Array:
        return set_data(3 * S + set, step * (start + k.size))[step * start + offset :: step].reshape(k.shape)

    if S == 1:
        scale = B * B / (KS + 1) if p == 2 else B / sqrt(KS + 1)
        return scale * (np.where(sequence(p, 2) < 0, -0.75, 0.75) + 0.25 * sequence(p, 2, 1))
    if p == 2:
        return np.zeros(k.shape)
    zeroed = (sequence(0) < 0) == (p == 0)  # in sets 0 and 4, one factor of each product
    match S:
        case 0:
            return np.where(zeroed, 0.0, sequence(1))
        case 2:
            return np.where(k == 0, 1.0, sequence(p) / sqrt(KS))
        case 3:
            return np.where(
                k == 0, np.where(sequence(p, 2) < 0, -16.0, 16.0), _exp(2 * sequence(p, 2)) * sequence(p, 2, 1)
            )
        case 4:
            return np.where(
                k == KS // 2, np.where(zeroed, -0.5, 0.5), np.where(zeroed, 0.0, B / sqrt(KS) * sequence(1))
            )
    return B / sqrt(KS) * sequence(p)


def _exp(x: Array) -> Array:
    """From its series, for x from -2 to 2. A library's last bit may differ from one machine to another."""
    total = np.ones_like(x)
    for n in range(25, 0, -1):
        total = 1 + total * x / n
    return total


def kernel(call: CheckedCall, name: str) -> dict[int, int]:
    """The kernel's size along each axis of an operand that a dot product runs over."""
    layout = call.known[name]
    if "axis" in call.known:
        return {call.known["axis"]: layout.shape[call.known["axis"]]}
    if "kernel" in call.known:
        return dict(enumerate(call.known["kernel"], 1))
    if "weight" in call.known:
        weight, taps = call.known["weight"], {"ID": "KD", "IH": "KH", "IW": "KW"}
        dims = [taps.get(dim, dim) for dim in layout.dims]
        return {axis: weight[dim] for axis, dim in enumerate(dims) if dim in ("KD", "KH", "KW", "IC")}
    summed = ("C",) if "C" in layout.dims else ("H", "W")
    return {axis: layout[dim] for axis, dim in enumerate(layout.dims) if dim in summed}


def kernel_size(call: CheckedCall) -> int:
    """KS: how many products each sum has. A complex input has two for each element."""
    return prod(kernel(call, next(iter(call.operator.inputs))).values()) * (2 if "input_imag" in call.known else 1)


def operand(call: CheckedCall, S: int, name: str) -> Array:
    """One input tensor of data set S."""
    layout, sizes = call.known[name], kernel(call, name)
    if "kernel" in call.known:
        sizes[3] = layout["C"]  # the appendix counts a pool's channels in k, though not in KS
    k, indices = np.zeros(layout.shape, np.int64), np.indices(layout.shape, sparse=True)
    for axis, size in sizes.items():
        k = k * size + indices[axis] % size
    p = {"weight": 1, "B": 1, "bias": 2}.get(name, 0)
    B = bound(call.inputs[0].type, output_type(call.types))
    return convert(fp_data(S, kernel_size(call), p, k, B, start=k.size if name == "input_imag" else 0), layout.type)


def data_set(call: CheckedCall, S: int) -> dict[str, Array]:
    """Every input tensor of data set S, by name."""
    return {
        name: operand(call, S, name) for name, argument in call.operator.inputs.items() if argument.kind == "tensor"
    }


def which_data_set(call: CheckedCall, inputs: Sequence[Array]) -> int | None:
    """S, if the inputs are those of data set S at a size for which the appendix makes its demand."""
    counted = call.inputs[0].shape if "input_real" in call.known else output_layout(call).shape
    if prod(counted) < MIN_DOT_PRODUCTS:
        return None
    arguments = zip(call.operator.inputs.items(), inputs, strict=True)
    given = {name: values for (name, argument), values in arguments if argument.kind == "tensor"}
    for S in DATA_SETS:
        if all(_alike(values, operand(call, S, name), call.known[name].type) for name, values in given.items()):
            return S
    return None


def _alike(given: Array, ours: Array, type: Type) -> bool:
    """The same but for rounding, which the appendix leaves open, and scale: Arm's set 5 has KS + 1 for KS."""
    a, b = given.astype(np.float64), ours.astype(np.float64)
    scale = np.clip(abs(a).sum() / abs(b).sum(), 0.5, 2) if b.any() else 1
    return bool((abs(a - scale * b) <= spacing(a, type) + spacing(b, type) + abs(b) * 2.0**-20).all())
