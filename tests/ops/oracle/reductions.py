"""Operators that combine whole lines or planes."""

import cmath
import math
from functools import partial, reduce

import numpy as np

from tests.ops.oracle.cases import Case, Near, Unpredictable, any_zero, larger, oracle, running_sum, smaller
from tests.ops.oracle.formats import fits, numbers


@oracle("REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PRODUCT", "REDUCE_SUM")
def reduction(name, draw, t):
    input = draw.tensor(t.in_out_t, draw.shape(min_rank=1))
    x, axis = numbers(input), draw.randrange(input.ndim)
    keywords = {"nan_mode": draw.nan_mode()} if name in ("REDUCE_MAX", "REDUCE_MIN") else {}

    def element(*position):
        places = [(*position[:axis], at, *position[axis + 1 :]) for at in range(x.shape[axis])]
        line = [x[place] for place in places]
        if keywords:
            return any_zero(reduce(partial(larger if name == "REDUCE_MAX" else smaller, **keywords), line))
        if name == "REDUCE_PRODUCT":
            return Near(math.prod(line), abs(math.prod(line)))
        if name != "REDUCE_SUM":
            return all(line) if name == "REDUCE_ALL" else any(line)
        for count, place in enumerate(places, 1):
            if not fits(sum(line[:count]), t.in_out_t):
                raise Unpredictable("partial-sum-overflow", place)
        return running_sum(line, t.in_out_t)

    return Case([input], t.in_out_t, (*x.shape[:axis], 1, *x.shape[axis + 1 :]), element, {"axis": axis, **keywords})


@oracle("ARGMAX")
def argmax(name, draw, t):
    input = draw.tensor(t.in_t, draw.shape(min_rank=1))
    input.flat[-1] = input.flat[0]
    x, axis, nan_mode = numbers(input), draw.randrange(input.ndim), draw.nan_mode()

    def element(*position):
        line = [x[(*position[:axis], at, *position[axis:])] for at in range(x.shape[axis])]
        ranks = [(0, value) if value == value else (1 if nan_mode == "PROPAGATE" else -1, 0) for value in line]
        return ranks.index(max(ranks))

    return Case([input], "int32", x.shape[:axis] + x.shape[axis + 1 :], element, {"axis": axis, "nan_mode": nan_mode})


@oracle("MATMUL")
def matmul(name, draw, t):
    N, H, W, C = draw.sizes(4)
    left, right = draw.tensor(t.in_t, (N, H, C)), draw.tensor(t.in_t, (N, C, W))
    a, b, a_zp, b_zp = numbers(left), numbers(right), draw.zero_point(t.in_t), draw.zero_point(t.in_t)

    def element(n, h, w):
        return running_sum([(a[n, h, c] - a_zp) * (b[n, c, w] - b_zp) for c in range(C)], t.out_t)

    return Case([left, right, a_zp, b_zp], t.out_t, (N, H, W), element, {"out_t": t.out_t})


@oracle("FFT2D", "RFFT2D")
def fourier(name, draw, t):
    draw.wild = False  # what an infinity gives depends on how the sines of multiples of pi are rounded
    N, H, W = draw.randint(1, 2), 2 ** draw.randint(0, 2), 2 ** draw.randint(0, 3)
    parts = [draw.tensor(t.in_out_t, (N, H, W)) for _ in range(2 if name == "FFT2D" else 1)]
    signal = sum(numbers(part) * unit for part, unit in zip(parts, (1, 1j), strict=False))
    keywords = {"inverse": draw.flag()} if name == "FFT2D" else {}
    turn = 2j * math.pi * (1 if keywords.get("inverse") else -1)

    def element(n, u, v):
        terms = [signal[n, y, x] * cmath.exp(turn * (u * y % H / H + v * x % W / W)) for y, x in np.ndindex(H, W)]
        total, scale = sum(terms), sum(map(abs, terms))
        return [Near(total.real, scale), Near(total.imag, scale)]

    return Case(parts, t.in_out_t, (N, H, W if name == "FFT2D" else W // 2 + 1), element, keywords)
