"""Vectors for RESCALE: for scales of every size, the inputs at which the result rounds the other way or saturates."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from tosa_spec.numerics import INT8, INT16, INT32, Type
from tosa_spec.vectors.building.case import Case
from tosa_spec.vectors.building.draft import Draft
from tosa_spec.vectors.building.draws import Draw
from tosa_spec.vectors.vector import Vector, valid

WHY = "For each scale, the inputs on either side of a tie and of saturation, and the widest that are legal."
SHIFTS = (2, 3, 9, 15, 16, 23, 30, 31, 32, 32, 33, 34, 36, 38, 46, 54, 62)
TURNS = 9  # for each channel, how many places at which the result steps


def rescale_values(case: Case, turn: int) -> Iterator[Vector]:
    wide = [True] if case.type.bits <= 32 else []
    modes = [(scale32, "SINGLE_ROUND") for scale32 in (*wide, False)] + [(True, "DOUBLE_ROUND")] * len(wide)
    modes.append((bool(wide) and turn % 2 == 0, "INEXACT_ROUND"))
    cases = [case.but(scale32=scale32, rounding_mode=mode, per_channel=True) for scale32, mode in modes]
    cases.append(cases[turn % (len(cases) - 1)].but(per_channel=False))
    for each in cases:
        yield valid(each, "values", "values", WHY, partial(_add, each))
    if max(type.bits for type in case.row.types.values()) > 16:
        return
    for end, type in (("input", case.type), ("output", case.type_of("output"))):
        for zero_point in (0, 32768) if type is INT16 else (3, 200):
            each = cases[zero_point > 127].but(**{f"{end}_unsigned": True, f"{end}_zp": zero_point})
            yield valid(each, f"zero-point-{zero_point}", "values", WHY, partial(_add, each))


def _range(type: Type, unsigned: bool) -> tuple[int, int]:
    return (0, type.maximum_unsigned) if unsigned else (type.minimum, type.maximum)


def _add(case: Case, draft: Draft) -> None:
    draw, settings, in_t, out_t = draft.draw, case.settings, case.type, case.type_of("output")
    values = results = [0, 0]
    while (values[1] <= 0 <= results[0]) or (results[1] <= 0 <= values[0]):  # every result would saturate
        input_zp = settings.get("input_zp", int(draw.among((-128, -37, 90, 127))) if in_t is INT8 else 0)
        output_zp = settings.get("output_zp", int(draw.among((-128, -11, 53, 127))) if out_t is INT8 else 0)
        values = [end - input_zp for end in _range(in_t, settings.get("input_unsigned", False))]
        results = [end - output_zp for end in _range(out_t, settings.get("output_unsigned", False))]
    bits = 31 if settings["scale32"] else 15
    if settings["per_channel"]:
        # Powers of two, and three times one, make exact ties.
        plain = (2 ** (bits - 1), 3 * 2 ** (bits - 2))
        scales = [
            (plain[at % 2] if at % 3 != 1 else int(draw.integers(plain[0], 2**bits - 1)), shift)
            for at, shift in enumerate(SHIFTS)
        ]
        scales += [(2**bits - 1, bits + max(in_t.bits - out_t.bits, 0)), (plain[0], bits + 1), (1, 2), (5, 10), (0, 20)]
        # This divides 2**56 - 1, a product that misses a tie by less than float64 can see.
        scales.append((2**28 + 1 if settings["scale32"] else 2**14 + 1, 57))
    else:
        scales = [(3 * 2 ** (bits - 2), bits + 2)]
    turns = TURNS if settings["per_channel"] else 10 * TURNS
    columns = [_column(draw, *scale, values, results, settings, turns) for scale in scales]
    multiplier, shift = zip(*scales, strict=True)
    input = np.array(columns).T + input_zp
    draft.add(case.but(input=input, multiplier=multiplier, shift=shift, input_zp=input_zp, output_zp=output_zp))


def _column(
    draw: Draw,
    multiplier: int,
    shift: int,
    values: list[int],
    results: list[int],
    settings: Mapping[str, Any],
    turns: int,
) -> list[int]:
    """Values, less their zero point, for one scale. `values` and `results` are the ranges that the types give."""
    room = (1 << shift - 1) if settings["scale32"] else ((INT32.maximum - 2**16) << shift) // max(multiplier, 1)
    low, high = max(values[0], -room), min(values[1], room - 1)
    if settings.get("output_unsigned"):  # what becomes of a negative result is an open question
        low = max(low, -((-results[0] << shift) // max(multiplier, 1)))
    reached = max(low * multiplier >> shift, results[0]), min(high * multiplier >> shift, results[1])
    steps = [results[0] - 1, results[1], -2, -1, 0, 1]
    steps += draw.integers(min(reached), max(reached), (turns - len(steps),)).tolist()
    # The least value whose exact result is a half or more above the step.
    firsts = [-(-((2 * step + 1) << shift - 1) // max(multiplier, 1)) for step in steps]
    chosen = [low, high, 0, *(first + offset for first in firsts for offset in (-1, 0, 1))]
    others = draw.integers(low, high, (len(chosen),)).tolist()
    return [value if low <= value <= high else other for value, other in zip(chosen, others, strict=True)]
