"""Vectors that try the values at which arithmetic goes wrong: limits, ties, zeros, subnormals, infinities and NaN."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from tosa_spec.numerics import BOOL, FP16, INT8, INT16, INT32, Array, Type
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.domain import offences, tensor_inputs
from tosa_spec.vectors.building.draft import Draft
from tosa_spec.vectors.building.draws import (
    Draw,
    edges,
    exponents,
    extremes,
    lowest,
    mixed,
    positive,
    rounded,
    small,
    spread,
    stepped,
    tame,
    tuples,
)
from tosa_spec.vectors.vector import Vector, valid

MOST_BYTES = 3968  # with its header, a tensor then takes one block of a disk
SHIFTS = ("arithmetic_right_shift", "logical_left_shift", "logical_right_shift")
WHY = "Limits, ties, signed zeros, subnormals, infinities and NaN, as far as the types have them."


def elementwise_values(case: Case) -> Iterator[Vector]:
    """For an operator that works on each element, or pair of elements, alone."""
    variants = {"": case}
    if case.operator.owner == "mul" and case.type is INT32:
        variants |= {f"shift-{shift}": case.but(shift=shift) for shift in (1, 15, 31, 32, 57, 62)}
    elif case.operator.owner == "negate" and case.type is INT8:
        variants |= {
            "zero-points": case.but(input1_zp=-128, output_zp=93),
            "offset": case.but(input1_zp=5, output_zp=-128),
        }
    elif case.operator.owner == "clamp" and case.type.bits == (32 if case.type.is_float else 16):
        low, high = (-np.inf, np.inf) if case.type.is_float else (case.type.minimum, case.type.maximum)
        variants |= {
            "below-zero": case.but(min_val=low, max_val=-300),
            "above-zero": case.but(min_val=300, max_val=high),
        }
    for label, variant in variants.items():
        yield valid(variant, f"values-{label}".strip("-"), "values", WHY, partial(_add_elementwise, variant))


def _add_elementwise(case: Case, draft: Draft) -> None:
    operator = case.operator
    names = tensor_inputs(case)
    if operator.owner == "select":
        columns = [np.repeat([0, 1], len(extremes(case.type)) ** 2), *np.tile(tuples(*[extremes(case.type)] * 2), 2)]
    else:
        columns = list(_pairs(case, draft.draw)) if len(names) == 2 else [_singles(case, draft.draw)]
    if operator.owner == "pow":  # with a larger exponent the error bound overflows, and so says nothing
        columns = [column[abs(columns[1]) <= 64] for column in columns]
    illegal = [at for at, _ in offences(case, *columns)]
    most = MOST_BYTES // max(case.type.bytes, case.type_of("output").bytes)
    draft.add(
        case.but(**{name: np.delete(column, illegal)[:most] for name, column in zip(names, columns, strict=True)})
    )


def _singles(case: Case, draw: Draw) -> Array:
    type, owner = case.type, case.operator.owner
    if type.bits == 8 and type is not BOOL:
        return np.arange(-128, 128).astype(np.int8).view(type.dtype).astype(np.float64 if type.is_float else np.int64)
    parts = [edges(type)]
    if owner == "cast":
        parts.append(_cast_turning_points(type, case.type_of("output"), draw))
    elif owner == "clamp" and not type.is_float:
        bounds = [case.settings.get("min_val", -100), case.settings.get("max_val", 77)]
        parts.append(np.add.outer(bounds, [-1, 0, 1]).ravel().clip(type.minimum, type.maximum))
    elif type.is_float:
        # Where functions cross zero, saturate, overflow or underflow, and where short series stop working.
        turning = [np.pi / 2 * np.arange(1, 9), 0.6931471805599453 * np.array(exponents(type)), [4, 9, 17, 100, 1e4]]
        parts += [sign * rounded(each, type) for each in turning for sign in (1, -1)]
        parts.append(draw.signed(draw.floats(type, -8, 7, (300,))))
    return np.concatenate([*parts, spread(draw, type, (200,)), tame(draw, type, (100,))])


def _cast_turning_points(source: Type, to: Type, draw: Draw) -> Array:
    """The inputs at which the output changes from one value to the next, with their neighbours."""
    if to is BOOL or source is BOOL or not (source.is_float or to.is_float):
        return edges(source)[:0]
    if to.is_float:
        low, high = exponents(to)
        top = min(high, exponents(source)[1] if source.is_float else source.bits - 1)
        some = draw.floats(to, low if source.is_float else min(to.normal_frac + 1, top - 1), top, (40,))
        subnormal = to.normal_min / 2**to.normal_frac
        below = np.concatenate([some[some < to.normal_max], subnormal * np.arange(4), stepped([to.normal_min], to, -1)])
        overflow = to.normal_max + (to.normal_max - stepped([to.normal_max], to, -1)) / 2
        points = np.concatenate([(below + stepped(below, to, 1)) / 2, overflow, [to.normal_max]])
    else:
        points = np.concatenate([draw.integers(0, 126, (20,)) + 0.5, to.maximum + np.array([-0.5, 0, 0.5, 1, 1.5, 2])])
    if source.is_float:
        points = rounded(points, source)
        points = points[np.isfinite(points) & (points > 0)]
        around = np.concatenate([stepped(points, source, steps) for steps in (-1, 0, 1)])
    else:
        around = np.add.outer(points[points < source.maximum].astype(np.int64), [-1, 0, 1]).ravel()
    return np.concatenate([around, -around])


def _pairs(case: Case, draw: Draw) -> Sequence[Array]:
    type, owner = case.type, case.operator.owner
    if owner in SHIFTS:
        return tuples(np.concatenate([extremes(type), spread(draw, type, (16,))]), np.arange(type.bits))
    parts = [tuples(extremes(type), extremes(type))]
    if type is BOOL:
        return parts[0]
    some, mild = spread(draw, type, (40,)), tame(draw, type, (40,))
    if type.is_float:
        # Half a unit in the last place makes a tie of a sum, and a neighbour cancels all but that unit.
        parts += [(mild, (stepped(mild, type, 1) - mild) / 2), (mild, stepped(mild, type, 1))]
    else:
        parts += [(some, (some + 1).clip(max=type.maximum)), (some, draw.signed(draw.integers(1, 9, (40,))))]
    if shift := case.settings.get("shift"):
        # Products that are ties, that miss one by 1, which float64 cannot see, and that are close to one.
        power = min(shift - 1, 30)
        odd = 2 * draw.integers(-4, 3, (40,)) + 1 << min(shift - 1 - power, 27)
        parts += [(odd, np.full(40, 1 << power)), (odd + 1, np.full(40, (1 << power) - 1))]
        root = 1 << min((shift - 1) // 2, 30)
        parts.append((np.array([root - 1, 1 - root]), np.full(2, root + 1)))
        factor = draw.integers(2**29, 2**31 - 1, (60,))
        tie = (2 * draw.integers(0, max((2**59 >> shift) - 1, 0) if shift > 28 else 2**29, (60,)) + 1) << shift - 1
        parts.append((draw.signed(factor), (tie // factor + draw.integers(0, 1, (60,))).clip(max=type.maximum)))
    parts += [(some, some), (some, -some.clip(min=-type.normal_max if type.is_float else -type.maximum))]
    for fill in (tame, spread):
        parts.append((fill(draw, type, (150,)), fill(draw, type, (150,))))
    if owner == "pow":
        parts.append((draw.floats(type, -6, 6, (300,)), draw.signed(draw.floats(type, -3, 4, (300,)))))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def table_values(case: Case) -> Iterator[Vector]:
    def add(draft: Draft) -> None:
        if case.type is INT8:
            return draft.add(case.but(input1=np.arange(-128, 128)))
        # The steepest slopes there can be, in the first and the last intervals and about zero.
        table = draft.draw.integers(-(2**14), 2**14 - 1, (513,))
        table[:4], table[254:258], table[-4:] = (-32768, -1, 32766, 0), (0, 32767, -1, -1), (0, -32768, -1, 32766)
        inputs = np.concatenate([edges(INT16), np.arange(-300, 200, 7), draft.draw.integers(-32768, 32767, (600,))])
        return draft.add(case.but(input1=inputs, table=table))

    yield valid(case, "values", "values", "Both ends of the table, and slopes of either sign up to the steepest.", add)


def line_values(case: Case) -> Iterator[Vector]:
    """For an operator that makes one value of a line of them: every short line of telling values, and then others."""
    type, owner = case.type, case.operator.owner
    if type is BOOL:
        telling = [0.0, 1.0]
    elif not type.is_float:
        telling = [lowest(type), lowest(type) + 1, -1, 0, type.maximum - 1, type.maximum]
    else:
        large = 3 if owner in ("reduce_sum", "reduce_product") else type.normal_max
        telling = [np.nan, -large, -0.0, large, *([-np.inf, np.inf] if type.has_infinity else [])]

    def add(draft: Draft) -> None:
        lines = [np.stack(tuples(telling, telling, telling), axis=1), tame(draft.draw, type, (40, 3))]
        if owner not in ("reduce_sum", "reduce_product") or not type.is_float:
            lines.append(spread(draft.draw, type, (40, 3)))
        if type.is_float:
            lines.append(draft.draw.integers(-3, 3, (12, 3)) * type.normal_min / 4)
        input = np.concatenate(lines)
        if owner == "reduce_sum" and not type.is_float:
            totals = input.cumsum(axis=1)
            input = input[((totals >= type.minimum) & (totals <= type.maximum)).all(axis=1)]
        if owner == "max_pool2d":
            draft.add(case.but(input=input.T[None, None], kernel=(1, 3)))
        else:
            draft.add(case.but(input=input, axis=1))
        if owner == "reduce_sum":  # long enough for a narrow accumulator to stop growing
            shape = (1, 63 if type is FP16 else 900)  # the rule would allow 900 of fp16 nearly anything
            long = small(draft.draw, type, shape) / 16 if type.is_float else positive(draft.draw, type, shape)
            draft.add(case.but(input=long), "long")

    yield valid(case, "values", "values", f"{WHY} Each comes first, last and between others.", add)


def moved_values(case: Case, turn: int) -> Iterator[Vector]:
    """For an operator that only moves elements. `turn` picks the shape."""
    case = case.shaped(*((11, 7), (61,), (4, 3, 5), (3, 2, 5, 3))[turn % 4])
    every: dict[str, Any] = {"N": 3, "K": 9, "W": 7}
    for name, argument in case.operator.inputs.items():
        if argument.type == "in_out_t" and not argument.constant:
            every[name] = [Of(_all_extremes), Of(mixed), Of(mixed)] if argument.kind == "list" else Of(_all_extremes)
    if "axis" in case.operator.attributes:
        every["axis"] = turn // 2 % len(case.shape)
    if case.operator.owner == "pad":
        every["pad_const"] = 1 if case.type is BOOL else -1.75 if case.type.is_float else case.type.minimum + 3
    if case.operator.owner == "const":
        every["values"] = Of(_all_extremes)
    yield valid(
        case.but(**every), "values", "values", "The limits of the type, and any special values, arrive unchanged."
    )


def _all_extremes(draw: Draw, type: Type, shape: tuple[int, ...]) -> Array:
    values = mixed(draw, type, shape).ravel()
    places = draw.order(values.shape)[: len(extremes(type))]
    values[places] = extremes(type)[: len(places)]
    return values.reshape(shape)
