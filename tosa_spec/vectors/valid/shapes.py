"""Vectors of every rank, broadcast pattern and axis, and large ones. Each rank is a node of its own."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from tosa_spec.numerics import INT8
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.defaults import defaults
from tosa_spec.vectors.building.draws import between
from tosa_spec.vectors.vector import Vector, valid

# In the cube, a wrong axis still fits.
SHAPES = ((), (7,), (3, 5), (3, 3, 3), (2, 3, 1, 4), (3, 2, 2, 3, 2), (2, 3, 2, 1, 3, 2))

# For each dimension, the inputs that have size 1 along it: `b` is the last, `a` the one before, and `c` SELECT's first.
BROADCASTS = ("", "a", "b", "a b", "bc -", "b ac b", "a ab c b", "a b - bc a", "b a c - b a")


def ranks(case: Case, every: bool) -> Iterator[Vector]:
    """For an operator that takes tensors of any rank: every rank, or just the lowest, the highest and few between."""
    inputs = {name: argument for name, argument in case.operator.inputs.items() if not argument.constant}
    if len(inputs) > 1:
        patterns = list(enumerate(BROADCASTS))[:: 1 if every else 4]
        nodes = {f"rank{len(each.split())}_{at}": _broadcast(case, list(inputs), each, at) for at, each in patterns}
        yield valid(case, "broadcasts", "shapes", "From rank 0 to rank 6, with either input stretched, or both.", nodes)
    else:
        shapes = SHAPES[min((argument.min_rank for argument in inputs.values()), default=0) :]
        shapes = shapes if every else (shapes[0], SHAPES[6])
        nodes = {f"rank{len(shape)}": _ranked(case.shaped(*shape)) for shape in shapes}
        yield valid(
            case,
            "ranks",
            "shapes",
            f"Ranks {', '.join(str(len(shape)) for shape in shapes)}.",
            nodes | (_further(case) if every else {}),
        )


def _broadcast(case: Case, tensors: list[str], pattern: str, turn: int) -> Case:
    """Compilers treat a constant operand apart, so in most turns one of the last two is a constant."""
    along, fills = pattern.split(), defaults(case)
    shape = [max(size, 2) for size in SHAPES[len(along)]]
    operands = {}
    for name, letter in zip(reversed(tensors), "bac", strict=False):
        own = tuple(1 if letter in stretched else size for size, stretched in zip(shape, along, strict=True))
        operands[name] = replace(fills.get(name, Of()), shape=own)
    return replace(case.but(**operands), held=((tensors[-1],), (tensors[-2],), ())[turn % 3])


def _ranked(case: Case) -> Case:
    shape, rank = case.shape, len(case.shape)
    axis = (0, 0, 0, 1, 3, 2, 4)[rank]
    match case.operator.owner:
        case "concat":
            sizes = (shape[axis], 1, shape[axis] + 1)[: 3 if rank == 3 else 2]
            return case.but(axis=axis, input1=[Of(shape=(*shape[:axis], size, *shape[axis + 1 :])) for size in sizes])
        case "pad":
            return case.but(pad_const=Of())
        case "reshape":
            new = (1, 6, 4, 2, 3, 1, 5)[rank]
            return case.but(
                shape=[*shape[::-1], *[1] * (new - rank)] if new > rank else [prod(shape[new - 1 :]), *shape[: new - 1]]
            )
        case "rescale" if rank:
            return case.but(per_channel=rank % 2 == 1, NC=shape[-1] if rank % 2 else 1)
        case "transpose" if rank > 3:
            return case.but(perms=((0, 3, 1, 2), (4, 2, 0, 1, 3), (2, 5, 3, 0, 1, 4))[rank - 4])
    return case.but(axis=axis) if "axis" in case.operator.attributes else case


def _further(case: Case) -> dict[str, Case]:
    """Shapes that are awkward for one operator."""
    match case.operator.owner:
        case "argmax":
            long = [[-1] * 290 + [5, 0, 5], [-2] * 292 + [-1]]
            return {"long": case.but(input=long, axis=1), "single": case.shaped(3, 1).but(axis=1)}
        case "concat":
            return {"alone": case.but(input1=[Of()])}
        case "pad":
            return {"none": case.but(padding=[0] * 4), "wide": case.but(padding=[3, 5, 7, 4], pad_const=Of())}
        case "reshape":
            return {"to_rank0": case.shaped(1, 1).but(shape=[])}
        case "transpose":
            return {"same": case.but(perms=(0, 1))}
        case owner if owner.startswith("reduce"):
            return {"single": case.shaped(3, 1).but(axis=1), "long": case.shaped(2, 7 if "product" in owner else 67)}
    return {}


def late_constants(case: Case) -> Iterator[Vector]:
    """For an operator with operands that are usually constants."""
    inputs = case.operator.inputs
    late = [name for name, argument in inputs.items() if argument.constant and argument.kind != "shape"]
    if late:
        drawn = {
            name: Of(between(-40, 40))
            for name in late
            if name.endswith(("_zp", "_const")) and case.type_of(name) is INT8
        }
        case = replace(case.but(**drawn), fed=(*late, "weight", "bias"))
        yield valid(case, "dynamic", "shapes", "With EXT-DYNAMIC, compile-time constants arrive as inputs.")


def large(case: Case, size: int) -> Iterator[Vector]:
    """With about `size` elements in the first input."""
    owner = case.operator.owner
    dims = next((argument.dims for argument in case.operator.inputs.values()), None) or ("D0", "D1", "D2")
    fixed = {"N": 1, "IC": 8, "OC": 8, "C": 8} if "IH" in dims else {}
    grown = [dim for dim in dims if dim not in fixed]
    side = 5
    while (side + 2) ** len(grown) * (8 if fixed else 1) <= size:
        side += 2  # odd, so that no vector unit divides it
    case = case.shaped(side, side, side).but(**fixed, **dict.fromkeys({*grown, "W"}, side))
    if "fft" in owner:
        side = 1 << side.bit_length() - 1
        case = case.but(N=max(size // side**2, 1), H=side, W=side)
    elif owner == "reduce_product":  # a long one would overflow
        case = case.shaped(max(size // 5, 1), 5)
    yield valid(case, f"size-{size}", "large", f"About {size:,} elements.")
