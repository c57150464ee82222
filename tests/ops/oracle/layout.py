"""Operators that only move elements."""

import math

import numpy as np

from tests.ops.oracle.cases import Case, Unpredictable, oracle
from tests.ops.oracle.formats import numbers


def moved(input, type, shape, source, operands=(), **keywords):
    """`source` gives the input index along one dimension, from that dimension's number and the output index."""
    x = numbers(input)
    return Case([input, *operands], type, tuple(shape), lambda *at: x[*map(source, range(x.ndim), at)], keywords)


@oracle("IDENTITY", "CONST")
def unchanged(name, draw, t):
    ((variable, type),) = vars(t).items()
    input = draw.tensor(type, draw.shape())
    return moved(input, type, input.shape, lambda axis, at: at, **{variable: type})


@oracle("CONST_SHAPE")
def const_shape(name, draw, t):
    values = [draw.randint(-9, 2**31 - 1) for _ in range(draw.randint(0, 12))]
    return Case([values], "shape", (len(values),), values.__getitem__)


@oracle("REVERSE")
def reverse(name, draw, t):
    input = draw.tensor(t.in_out_t, draw.shape(min_rank=1))
    chosen = draw.randrange(input.ndim)
    return moved(input, t.in_out_t, input.shape, lambda axis, at: -1 - at if axis == chosen else at, axis=chosen)


@oracle("SLICE")
def cut(name, draw, t):
    input = draw.tensor(t.in_out_t, draw.shape(min_rank=1))
    start = [draw.randrange(size) for size in input.shape]
    size = [draw.randint(1, size - first) for size, first in zip(input.shape, start, strict=True)]
    return moved(input, t.in_out_t, size, lambda axis, at: start[axis] + at, [start, size])


@oracle("TILE")
def tile(name, draw, t):
    input = draw.tensor(t.in_out_t, draw.shape(min_rank=1))
    multiples = draw.sizes(input.ndim, 2)
    shape = [size * times for size, times in zip(input.shape, multiples, strict=True)]
    return moved(input, t.in_out_t, shape, lambda axis, at: at % input.shape[axis], [multiples])


@oracle("TRANSPOSE")
def transpose(name, draw, t):
    input = draw.tensor(t.in_out_t, draw.shape(min_rank=1))
    x, perms = numbers(input), draw.sample(range(input.ndim), input.ndim)
    shape = tuple(x.shape[axis] for axis in perms)
    return Case(
        [input], t.in_out_t, shape, lambda *at: x[*(at[perms.index(axis)] for axis in range(x.ndim))], {"perms": perms}
    )


@oracle("RESHAPE")
def reshape(name, draw, t):
    input = draw.tensor(t.in_out_t, draw.shape())
    x, sizes = numbers(input), draw.sample(input.shape, input.ndim)
    shape = draw.choice([(math.prod(sizes[:2]), *sizes[2:]), tuple(size for size in sizes if size > 1)])
    values = {new: x[old] for new, old in zip(np.ndindex(*shape), np.ndindex(*x.shape), strict=True)}
    return Case([input, shape], t.in_out_t, shape, lambda *at: values[at])


@oracle("PAD")
def pad(name, draw, t):
    input, constant = draw.tensor(t.in_out_t, draw.shape(min_rank=1)), draw.tensor(t.in_out_t, (1,))
    x, pairs = numbers(input), [(draw.randint(0, 1), draw.randint(0, 2 * (input.ndim < 4))) for _ in input.shape]
    values = {tuple(at + pair[0] for at, pair in zip(old, pairs, strict=True)): x[old] for old in np.ndindex(*x.shape)}
    shape = tuple(size + sum(pair) for size, pair in zip(x.shape, pairs, strict=True))
    padding, (fill,) = [amount for pair in pairs for amount in pair], numbers(constant)
    return Case([input, padding, constant], t.in_out_t, shape, lambda *at: values.get(at, fill))


@oracle("CONCAT")
def concat(name, draw, t):
    shape = draw.shape(min_rank=1)
    axis = draw.randrange(len(shape))
    before, after = shape[:axis], shape[axis + 1 :]
    inputs = [draw.tensor(t.in_out_t, (*before, size, *after)) for size in draw.sizes(draw.randint(1, 3))]
    owners = [(numbers(input), at) for input in inputs for at in range(input.shape[axis])]

    def element(*position):
        x, at = owners[position[axis]]
        return x[*position[:axis], at, *position[axis + 1 :]]

    return Case([inputs], t.in_out_t, (*before, len(owners), *after), element, {"axis": axis})


@oracle("GATHER")
def gather(name, draw, t):
    N, K, W, C = draw.sizes(4, 4)
    values, indices = draw.tensor(t.in_out_t, (N, K, C)), draw.between(0, K - 1, "int32", (N, W))
    x = numbers(values)

    def element(n, w, c):
        if indices[n, w] not in range(K):
            raise Unpredictable("index-range", (n, w))
        return x[n, indices[n, w], c]

    return Case([values, indices], t.in_out_t, (N, W, C), element)


@oracle("SCATTER")
def scatter(name, draw, t):
    N, K, C = draw.sizes(3, 4)
    W = draw.randint(1, K)
    indices = np.array([draw.sample(range(K), W) for _ in range(N)], np.int32)
    if draw.wild:
        indices[draw.randrange(N), draw.randrange(W)] = draw.randint(-1, K)
    values, input = draw.tensor(t.in_out_t, (N, K, C)), draw.tensor(t.in_out_t, (N, W, C))
    old, new = numbers(values), numbers(input)

    def element(n, k, c):
        row = indices[n].tolist()
        for w, index in enumerate(row):
            if index not in range(K) or index in row[:w]:
                raise Unpredictable("duplicate-index" if index in range(K) else "index-range", (n, w))
        return new[n, row.index(k), c] if k in row else old[n, k, c]

    return Case([values, indices, input], t.in_out_t, (N, K, C), element)
