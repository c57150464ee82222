"""One use of an operator, with sizes, attributes and values that are usually legal and often extreme."""

from math import prod

import numpy as np

from tosa_spec.vectors.building import draws
from tosa_spec.vectors.building.case import SIZES, Case, Of

EXTREMES = (0, -1, -2, 7, 33, 63, 64, 255, 2048, 8191, 8192, 8193, 16384, 2**16, 2**30, 2**31 - 1, -(2**31))
MOST_ELEMENTS = 1 << 56  # that numpy can describe, of the widest type


def size(random):
    if random.random() < 0.93:
        return random.choice((1, 1, 1, 2, 2, 3, 4, 5, 8))
    return random.choice((16, 17, 64, 257, 1024, 4097, 8192, 2**16, 2**20))


def shape(random, rank=None):
    if rank is None:
        rank = (
            random.choice((0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6)) if random.random() < 0.97 else random.choice((7, 32, 33))
        )
    sizes = tuple(size(random) if rank < 8 or random.random() < 0.2 else 1 for _ in range(rank))
    return sizes if prod(sizes) < MOST_ELEMENTS else shape(random, rank)


def fill(random):
    def everywhere(draw, type, shape):
        return np.full(shape, draw.among(draws.extremes(type)))

    def special(draw, type, shape):
        return draw.among(draws.edges(type), shape)

    return random.choice((draws.tame, draws.tame, draws.ones, draws.spread, draws.mixed, everywhere, special))


def case(random, operator, like=None):
    """`like` is a tensor that the first input is to resemble, so that it can be that input."""
    rows = [row for row in operator.rows if like and like.type in list(row.types.values())[:2]] or operator.rows
    made = Case(operator, random.choice(rows), like.shape if like else shape(random), held=())
    heavy = random.random() < 0.04  # as much arithmetic as can be had within the limit on memory
    settings = {dim: random.choice((1, 2, 64, 512, 2048)) if heavy else size(random) for dim in SIZES}
    settings |= {"BC": 1, "NC": 1}
    for dims in [x.dims for x in operator.inputs.values() if x.dims]:
        while prod(settings.get(dim, 1) for dim in dims) > (1 << 19 if heavy else MOST_ELEMENTS):
            dim = random.choice(dims)
            settings[dim] = max(settings[dim] // 4, 1)
    first = next(iter(operator.inputs.values()), None)
    if like and first and first.dims and len(first.dims) == len(like.shape):
        settings |= zip(first.dims, like.shape, strict=True)
    for name, attribute in operator.attributes.items():
        if attribute.kind == "flag":
            settings[name] = random.random() < (0.8 if attribute.default else 0.25)
        elif attribute.kind == "choice":
            settings[name] = made.row.attributes.get(name) or random.choice(list(attribute.choices))
        elif name == "axis":
            settings[name] = random.randrange(len(made.shape) or 1)
    for name, argument in operator.inputs.items():
        if argument.kind == "scalar":
            chance = 0.6 if made.type_of(name).name == "int8" else 0.03  # other types have no zero points
        else:
            chance = 0.15 if argument.kind == "tensor" else 0
        if random.random() < chance:
            settings[name] = Of(fill(random))
    made = made.but(**settings)
    fed = [name for name, x in operator.inputs.items() if x.constant and random.random() < 0.15]
    return Case(operator, made.row, made.shape, settings | _particular(random, made), tuple(fed), held=())


def _particular(random, case):
    operator, sizes = case.operator, case.shape
    if "stride" in operator.attributes:
        return _window(random, case)
    if "input2" in operator.inputs and random.random() < 0.5:
        stretched = tuple(random.choice((1, each)) if each > 1 else random.choice((1, 1, 3)) for each in sizes)
        return {"input2": Of(shape=stretched if prod(stretched) < MOST_ELEMENTS else sizes)}
    match operator.owner:
        case "fft2d" | "rfft2d":
            return {dim: 1 << case.size(dim).bit_length() - 1 for dim in "HW"}
        case "scatter":
            return {"W": min(case.size("W"), case.size("K"), 8), "K": min(case.size("K"), 64), "N": 2}
        case "mul":
            return {"shift": random.randrange(64) if case.type.name == "int32" else 0}
        case "clamp" if not case.type.is_float:
            low, high = sorted(random.randint(case.type.minimum, case.type.maximum) for _ in range(2))
            return {"min_val": low, "max_val": high}
        case "rescale":
            channels = sizes[-1] if sizes and case.settings["per_channel"] else 1
            return {"NC": channels, "shift": Of(draws.between(*sorted(random.choices(range(2, 63), k=2))))}
        case "concat":
            return {"input1": [Of()] * random.choice((1, 2, 2, 3, 5, 64))}
        case "pad":
            return {"padding": [size(random) - 1 for _ in 2 * sizes]}
        case "tile":
            return {"multiples": [size(random) for _ in sizes]}
        case "reshape":
            parts = [*sizes, *[1] * random.randrange(3)]
            random.shuffle(parts)
            cut = random.randrange(len(parts) + 1)
            return {"shape": random.choice(([*parts[:cut], prod(parts[cut:])], parts, parts, [*parts[:cut], -1]))}
        case "slice":
            start = [random.randrange(each) for each in sizes]
            return {"start": start, "size": [random.randint(1, a - b) for a, b in zip(sizes, start, strict=True)]}
        case "transpose":
            return {"perms": random.sample(range(len(sizes)), len(sizes))}
        case "resize":
            (*y, top, bottom), (*x, left, right) = (_sampling(random, case.size(dim)) for dim in ("IH", "IW"))
            return {"scale": (*y, *x), "offset": (top, left), "border": (bottom, right)}
    return {}


def _sampling(random, pixels):
    n = min(size(random), 2048)
    d = random.choice((1, 2, 3, n, 16 * n - 1))
    offset, border = random.choice((0, 0, -n, n - 1, 16 * n - 1)), random.choice((0, n - 1, -n))
    return n, d, offset, border - ((pixels - 1) * n - offset + border) % d


def _window(random, case):
    """Padding is lengthened until whole strides fit."""
    attributes = case.operator.attributes
    found = {"kernel": [], "stride": [], "dilation": [], "pad": [], "out_pad": []}
    for letter in "DHW"[-attributes["stride"].length :]:
        length, kernel, stride = case.size(f"I{letter}"), case.size(f"K{letter}"), size(random)
        stride = stride if random.random() < 0.98 else 2**31 - 1
        dilation = size(random) if "dilation" in attributes else 1
        span = (kernel - 1) * dilation + 1
        pool = "kernel" in attributes
        before = random.choice((0, span // 2, span - 1, span - 1 if pool else size(random)))
        after = max(random.choice((0, span // 2)), span - length - before)
        if pool and after + (span - length - before - after) % stride >= kernel:
            stride = 1
        found["pad"] += before, after + (span - length - before - after) % stride
        found["out_pad"] += (random.choice((0, 0, -1 if kernel > 1 else 0, 1 - kernel, size(random))) for _ in "ab")
        for name, value in (("kernel", kernel), ("stride", stride), ("dilation", dilation)):
            found[name].append(value)
    return {name: tuple(values) for name, values in found.items() if name in attributes}
