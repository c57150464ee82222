"""Breaking the rules on values: overflow, shifts, zero points and RESCALE's modes."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan
from typing import Any

import numpy as np

from tosa_spec.numerics import FP32, INT8, INT16, INT32, INT48
from tosa_spec.pseudocode import Rule
from tosa_spec.vectors.breaking.probe import Probe, breaks, inside, outside
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.domain import offences, tensor_inputs
from tosa_spec.vectors.building.draws import between, extremes, tuples

LOW, HIGH = INT32.minimum, INT32.maximum


def searched(rule: Rule, plainest: Case) -> Iterator[Probe]:
    """For an elementwise operator's rule that has no recipe: two of its types' extremes, closed in on the limit."""
    for case in [replace(plainest, row=row) for row in plainest.operator.rows if plainest.operator.is_elementwise]:
        names = tensor_inputs(case)
        elements = np.stack(tuples(*[extremes(case.type_of(name)) for name in names]), axis=1)
        broken = dict(offences(case, *elements.T))
        if rule in broken.values():
            illegal = elements[min(at for at in broken if broken[at] == rule)]
            legal = np.delete(elements, list(broken), axis=0)[0]
            for _ in range(case.type.bits):
                middle = (legal + illegal) / 2 if case.type.is_float else (legal + illegal) // 2
                found = dict(offences(case, *middle[:, None])).get(0)
                legal, illegal = middle if found is None else legal, middle if found == rule else illegal
            for probe, element in ((outside, illegal), (inside, legal)):
                yield probe(case.but(**dict(zip(names, element[:, None], strict=True))))
            return


def _elements(rule: str, illegal: dict[str, tuple[float, ...]], *legal: tuple[float, ...], **settings: Any) -> None:
    """Each tuple has an element of each input. An illegal one comes after the legal ones, in a vector of its own."""

    @breaks(rule)
    def breaker(case: Case) -> Iterator[Probe]:
        case = (case.on(INT32) if rule.startswith("mul") else case).but(**settings)

        def holding(*elements: tuple[float, ...]) -> Case:
            return case.but(**dict(zip(case.operator.inputs, zip(*elements, strict=True), strict=False)))

        for label, element in illegal.items():
            yield outside(holding(legal[0], element), label)
        yield inside(holding(*legal))


_elements("add.overflow", {"high": (HIGH, 1), "low": (LOW, -1)}, (HIGH - 1, 1), (LOW + 1, -1))
_elements("sub.overflow", {"high": (0, LOW), "low": (LOW, 1)}, (-1, LOW), (LOW + 1, 1))
_elements("abs.overflow", {"": (LOW,)}, (LOW + 1,))
_elements("intdiv.overflow", {"": (LOW, -1)}, (LOW + 1, -1), (LOW, 1))
_elements("intdiv.division-by-zero", {"": (7, 0)}, (7, 1), (7, -1))
_elements("mul.overflow", {"": (65535, 65537)}, (HIGH, 2), (LOW, 2), (-641, 6700417), shift=1)
_elements("pow.not-finite", {"base": (inf, 1), "exponent": (1, nan)}, (65504, 1), (1, 65504), (2, 3))
_elements("pow.negative-base", {"": (-2, 2)}, (-0.0, 2), (2, 2))
_elements("pow.zero-base", {"": (0, 0)}, (0, 2.0**-14), (2.0**-14, 0))


@breaks("negate.overflow")
def negate_overflow(case: Case) -> Iterator[Probe]:
    yield outside(case.on(INT32).but(input1=[1, LOW]))
    yield inside(case.on(INT32).but(input1=[1, LOW + 1]))


@breaks("reduce_sum.partial-sum-overflow")
def running_total(case: Case) -> Iterator[Probe]:
    yield outside(case.but(input=[HIGH, 1], axis=0))
    yield outside(case.but(input=[LOW, -1, 1], axis=0), "total-fits")
    yield inside(case.but(input=[[HIGH - 1, 1, LOW], [LOW + 1, -1, HIGH]], axis=1))


@breaks("nan-to-integer")
def nan_to_integer(case: Case) -> Iterator[Probe]:
    yield outside(case.on(FP32, INT32).but(input=[1, nan]))
    yield inside(case.on(FP32, INT32).but(input=[inf, -inf]))


@breaks("shift-range")
def shift_range(case: Case) -> Iterator[Probe]:
    yield outside(case.but(input1=[1, 1], input2=[0, -1]), "low")
    yield outside(case.but(input1=[1, 1], input2=[0, case.type.bits]), "high")
    yield inside(case.but(input1=[-77, -77], input2=[0, case.type.bits - 1]))


@breaks("mul.shift-range")
def mul_shift_range(case: Case) -> Iterator[Probe]:
    yield outside(case.on(INT32).but(shift=-1), "low")
    yield outside(case.on(INT32).but(shift=64), "high")
    # At 63 every product gives 0, but for the lowest value's square, which is an open question.
    highest = case.on(INT32).but(input1=[LOW, HIGH, -7], input2=[HIGH, HIGH, 5], shift=63)
    yield inside({"lowest": case.on(INT32).but(shift=0), "highest": highest}, row=highest.row)


@breaks("shift-needs-int32")
def shift_needs_int32(case: Case) -> Iterator[Probe]:
    yield outside(case.on(INT16).but(shift=1), "int16")
    yield outside(case.on(FP32).but(shift=1), "fp32")


@breaks("table-length")
def table_length(case: Case) -> Iterator[Probe]:
    yield outside(case.but(TABLE_SIZE=255), "int8")
    yield outside(case.on(INT16).but(TABLE_SIZE=512), "int16")


@breaks("slope-overflow")
def slope_overflow(case: Case) -> Iterator[Probe]:
    case = case.on(INT16).but(table=[-1] * 257 + [INT16.maximum] * 256)
    yield outside(case.but(input1=[-1, 0]))
    yield inside(case.but(input1=[-1, 128]))  # the steep pair is never read


@breaks("bounds-reversed")
def bounds_reversed(case: Case) -> Iterator[Probe]:
    yield outside(case.but(min_val=0, max_val=-1), "int8")
    yield outside(case.on(FP32).but(min_val=0.5, max_val=0.25), "fp32")
    yield inside(case.but(min_val=-5, max_val=-5))


@breaks("nan-bound")
def nan_bound(case: Case) -> Iterator[Probe]:
    yield outside(case.on(FP32).but(min_val=nan), "min_val")
    yield outside(case.on(FP32).but(max_val=nan), "max_val")


def _zero_points(rule: str, *names: str) -> None:
    @breaks(rule)
    def breaker(case: Case) -> Iterator[Probe]:
        rows = [replace(case, row=row) for row in case.operator.rows]
        for name in [name for name in names if name in case.operator.inputs]:
            integer = next(each for each in rows if each.type_of(name) is not INT8)
            yield outside(integer.but(**{name: 1}), f"{name}-{integer.type_of(name)}")
            yield outside(case.on(FP32).but(**{name: 0.5}), f"{name}-fp32")
        if rule == "input-zero-point":  # once for the operator, with all of its zero points
            yield inside(case.on(FP32).but(**{name: -0.0 for name in case.operator.inputs if name.endswith("_zp")}))


_zero_points("input-zero-point", "input_zp", "input1_zp", "A_zp", "B_zp")
_zero_points("weight-zero-point", "weight_zp")
_zero_points("output-zero-point", "output_zp")


def _rescale_zero_point(end: str) -> None:
    @breaks(f"rescale.{end}-zero-point")
    def breaker(case: Case) -> Iterator[Probe]:
        zero_point, unsigned = f"{end}_zp", {f"{end}_unsigned": True}
        yield outside(case.on(INT32, INT32).but(**{zero_point: 1}), "int32")
        yield outside(case.on(INT16, INT16).but(**{zero_point: 32768}), "int16")
        yield outside(case.on(INT16, INT16).but(**{zero_point: 32767}, **unsigned), "unsigned")
        yield inside(case.on(INT16, INT16).but(**{zero_point: 32768}, **unsigned))


_rescale_zero_point("input")
_rescale_zero_point("output")


@breaks("int48-with-scale32")
def int48_with_scale32(case: Case) -> Iterator[Probe]:
    yield outside(case.on(INT48).but(scale32=True))


@breaks("double-round-with-scale16")
def double_round_with_scale16(case: Case) -> Iterator[Probe]:
    yield outside(case.but(scale32=False, rounding_mode="DOUBLE_ROUND"))


@breaks("both-unsigned")
def both_unsigned(case: Case) -> Iterator[Probe]:
    yield outside(case.but(input_unsigned=True, output_unsigned=True))


@breaks("unsigned-too-wide")
def unsigned_too_wide(case: Case) -> Iterator[Probe]:
    for in_t, out_t in ((INT32, INT8), (INT8, INT32), (INT48, INT16)):
        for flag in ("input_unsigned", "output_unsigned"):
            yield outside(case.on(in_t, out_t).but(**{flag: True}), f"{in_t}-{out_t}-{flag}")


@breaks("per-channel-rank-0")
def per_channel_rank_0(case: Case) -> Iterator[Probe]:
    yield outside(case.shaped().but(per_channel=True))
    yield inside(case.shaped(1).but(per_channel=True))


@breaks("channel-count")
def channel_count(case: Case) -> Iterator[Probe]:
    yield outside(case.but(per_channel=True, NC=1), "per-channel")
    yield outside(case.but(NC=case.shape[-1]), "per-tensor")


@breaks("negative-multiplier")
def negative_multiplier(case: Case) -> Iterator[Probe]:
    yield outside(case.but(multiplier=[-1]))
    yield inside(case.but(per_channel=True, NC=3, multiplier=[0, 2**30, HIGH]))


@breaks("rescale.shift-range")
def rescale_shift_range(case: Case) -> Iterator[Probe]:
    case = case.but(input=Of(between(-1, 0)), multiplier=[3])
    yield outside(case.but(shift=[1]), "low")
    yield outside(case.but(shift=[63]), "high")
    yield inside(case.but(per_channel=True, multiplier=[3, 3, HIGH], shift=[2, 62, 62]))


@breaks("value-too-wide")
def value_too_wide(case: Case) -> Iterator[Probe]:
    case = case.on(INT32, INT32).but(multiplier=[HIGH], shift=[10])
    yield outside(case.but(input=[0, 512]), "high")
    yield outside(case.but(input=[0, -513]), "low")
    yield inside(case.but(input=[511, -512]))


@breaks("scaled-overflow")
def scaled_overflow(case: Case) -> Iterator[Probe]:
    case = case.on(INT32, INT32).but(scale32=False, multiplier=[8], shift=[2])
    yield outside(case.but(input=[0, 2**30]))
    yield inside(case.but(input=[2**30 - 1, -(2**30)]))


@breaks("rescale.overflow")
def zero_point_overflow(case: Case) -> Iterator[Probe]:
    case = case.on(INT32, INT8).but(scale32=False, multiplier=[4], shift=[2], output_zp=1)
    yield outside(case.but(input=[0, HIGH]))
    yield inside(case.but(input=[LOW, HIGH - 1]))
