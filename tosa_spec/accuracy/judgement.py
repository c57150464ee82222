"""Whether another implementation's outputs of one operator comply."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from math import inf, isfinite, isinf, isnan, nan
from typing import Any

import numpy as np

from tosa_spec.accuracy.intervals import Allowed, flushed, spacing
from tosa_spec.accuracy.noise import ELEMENT_LIMIT, Distance, typical
from tosa_spec.accuracy.requirements import Requirement, Terms, in_blocks, requirement_of
from tosa_spec.declaration import CheckedCall, Operator
from tosa_spec.declaration.binding import bind
from tosa_spec.numerics import Array, Type, widen
from tosa_spec.pseudocode import DEFAULT_TARGET, Violation
from tosa_spec.pseudocode.tensors import Shape, element, numbered_dims
from tosa_spec.text import figure

LOOSE = 1 / 4  # an interval that reaches this share of a typical result allows nearly anything
DRIFTS = 3  # at most, from terms that all round one way
ALLOWS_ANYTHING = "The operator's rule allows it, but on these inputs it allows nearly anything."


@dataclass(frozen=True)
class Worst:
    """The element that is furthest outside its interval, for the interval's size. An integer's ulp is 1."""

    element: Mapping[str, int]
    value: float
    reference: float
    low: float
    high: float
    ulps: float

    def __str__(self) -> str:
        place = ", ".join(f"{dim}={index}" for dim, index in self.element.items())
        if self.value == 0 and self.low <= 0 <= self.high:
            allowed = f"it must have the sign of {self.reference}"
        elif self.low < self.high:
            allowed = f"allowed {self.low:.10g} to {self.high:.10g} around {self.reference:.10g}"
        else:
            allowed = f"expected {self.low:.15g}"
        error = f" (error {figure(self.ulps)} ulp)" * (0 < self.ulps < inf)
        return f"at [{place}] found {self.value:.10g}, {allowed}{error}"


@dataclass(frozen=True)
class Judgement:
    """Of one output."""

    size: int
    outside: int = 0  # how many elements are not allowed
    worst: Worst | None = None
    reason: str | None = None  # a fault of the output as a whole
    note: str | None = None
    proven: bool = True  # by the specification's rules; otherwise it rests on simulation
    distance: Distance | None = None  # where it was measured against rounding noise

    @property
    def complies(self) -> bool:
        return not (self.outside or self.reason)

    def __str__(self) -> str:
        if self.complies:
            heading = "complies" if self.proven else "complies, as measured"
        else:
            heading = "does not comply" if self.proven else "not shown to comply"
        outside = self.outside and f"{self.outside:,} of {self.size:,} elements outside"
        found = [self.distance, self.reason, outside, self.worst and f"the worst {self.worst}"]
        text = ": ".join(filter(None, (heading, "; ".join(map(str, filter(None, found))))))
        return text + (f". {self.note}" if self.note else "")

    __repr__ = __str__

    def as_json(self) -> dict[str, Any]:
        found = {"complies": self.complies, "proven": self.proven, "size": self.size, "outside": self.outside}
        parts = {name: _spelled(part) for name in ("worst", "distance") if (part := getattr(self, name))}
        return found | parts | {"message": str(self)}


def _spelled(part: Worst | Distance) -> dict[str, Any]:
    """JSON has no infinity or NaN."""
    return {name: str(x) if isinstance(x, float) and not isfinite(x) else x for name, x in asdict(part).items()}


def judge(call: CheckedCall, inputs: Sequence[Array], outputs: Sequence[Array | None]) -> list[Judgement]:
    """Judge each output, given the inputs that it was computed from. An output that is None is not looked at."""
    kept = _judge(call, inputs, inputs, outputs)
    if all(judgement.complies for judgement in kept):
        return kept
    without = without_subnormals(call, inputs)
    if all(a is b for a, b in zip(inputs, without, strict=True)):
        return kept
    readings = {"kept": kept, "flushed": _judge(call, inputs, without, outputs)}
    nearest = min(readings, key=lambda name: sum(x.outside + (not x.complies) for x in readings[name]))
    note = f"Subnormal inputs must be all kept or all flushed; this is with them {nearest}."
    return [x if x.complies or x.note else replace(x, note=note) for x in readings[nearest]]


def without_subnormals(call: CheckedCall, inputs: Sequence[Array]) -> list[Array]:
    return [flushed(values, operand.type) for values, operand in zip(inputs, call.inputs, strict=True)]


@np.errstate(all="ignore")
def _judge(
    call: CheckedCall, given: Sequence[Array], seen: Sequence[Array], outputs: Sequence[Array | None]
) -> list[Judgement]:
    rule, judgements = requirement_of(call), []
    for index, (terms, output, layout) in enumerate(
        zip(rule.terms(call, seen), outputs, call.outputs or (), strict=True)
    ):
        if output is None:
            judgements.append(Judgement(0))
        elif output.shape != layout.shape:
            judgements.append(wrong_shape(layout.shape, output))
        else:
            judgement = _each_element(rule, terms, rule.read(call, output), output_dims(call, output.ndim))
            overall = rule.overall(call, given, terms, output) if judgement.complies else {}
            judgement = replace(judgement, reason=overall.get("reason"), note=overall.get("note"))
            measured = judgement.complies and rule.worst_case and _where_loose(call, seen, index, terms, output)
            if measured and not rule.is_final(call, given):
                judgement = replace(measured, note=judgement.note if measured.complies else ALLOWS_ANYTHING)
            judgements.append(judgement)
    return judgements


def _where_loose(
    call: CheckedCall, inputs: Sequence[Array], index: int, terms: Terms, output: Array
) -> Judgement | None:
    """Hold to their rounding noise the elements of which the rule allows nearly anything, if there are any."""
    rule, ref, type = requirement_of(call), terms["ref"], terms["type"]
    usual, loose = typical(abs(ref)), np.empty(output.shape, bool)
    for block, part in rule.in_blocks(terms, output.shape):
        loose[block] = ~(rule.allowed(**part).high - part["ref"] < LOOSE * np.maximum(abs(part["ref"]), usual))
    values = widen(output).astype(np.float64)
    loose &= (values != ref) & ~np.isnan(ref)
    if not loose.any():
        return None
    errors, noise = np.empty(output.shape), np.empty(output.shape)
    # An infinite operand may meet a zero, and a running total may overflow.
    spoiled = not all(np.isfinite(widen(x)).all() for x in inputs)
    for block, part in in_blocks(rule.noise_terms(call, inputs)[index], output.shape):
        noise[block], drift = rule.noise(**part)
        found, high = values[block], part.get("bound", abs(part["ref"])) + ELEMENT_LIMIT * noise[block]
        excused = np.where(np.isnan(found), spoiled, False) | (~np.isfinite(found) & (high > type.normal_max))
        excused |= (found == 0) & (abs(part["ref"]) < type.normal_min)
        excused &= ~(np.isinf(part["ref"]) & (found == -part["ref"]))
        drift = 0 if drift is None else np.clip(abs(part["ref"]) / 2, drift, DRIFTS * drift)
        error = abs(found - part["ref"]) - drift
        errors[block] = np.where(excused, 0, np.nan_to_num(np.maximum(error, 0), nan=inf, posinf=inf))
    return by_noise(values, ref, errors, noise, type, output_dims(call, output.ndim), loose)


def by_noise(
    values: Array, ref: Array, errors: Array, noise: Array, type: Type, dims: Sequence[str], counted: Array
) -> Judgement:
    """Measure the errors of some elements in units of their rounding noise."""
    ratios = np.where(counted & (errors > 0), np.nan_to_num(errors / noise, nan=inf, posinf=inf), 0)
    distance = Distance.of(ratios[counted])
    worst = None
    if distance.largest:
        at = np.unravel_index(ratios.argmax(), ratios.shape)
        centre, reach = np.asarray(ref[at]), np.nan_to_num(ELEMENT_LIMIT * noise[at], posinf=0)
        allowed = Allowed(centre, centre - reach, centre + reach)
        _, worst = worst_of(np.asarray(True), np.asarray(values[at]), allowed, type, (), ())
        worst = replace(worst, element=element(dims, list(map(int, at))))
    outside = int((ratios > ELEMENT_LIMIT).sum())
    reason = None if outside or distance.within_limits else "the elements are too far off together"
    return Judgement(values.size, outside, worst, reason, proven=False, distance=distance)


def wrong_shape(shape: Shape, output: Array) -> Judgement:
    return Judgement(output.size, reason=f"expected shape {list(shape)}, found {list(output.shape)}")


def output_dims(call: CheckedCall, rank: int) -> tuple[str, ...]:
    return call.operator.output_dims or numbered_dims(rank)


def _each_element(rule: Requirement, terms: Terms, output: Array, dims: Sequence[str]) -> Judgement:
    outside, worst, highest = 0, None, -1.0
    for block, part in rule.in_blocks(terms, output.shape):
        allowed, values = rule.allowed(**part), np.asarray(output[block], np.float64)
        wrong = ~allowed.contains(values)
        if wrong.any():
            outside += int(wrong.sum())
            score, found = worst_of(wrong, values, allowed, terms["type"], dims, [part.start for part in block])
            if score > highest:
                highest, worst = score, found
    return Judgement(output.size, outside, worst)


def worst_of(
    wrong: Array, values: Array, allowed: Allowed, type: Type, dims: Sequence[str], corner: Sequence[int]
) -> tuple[float, Worst]:
    """The worst of some elements of a block, and how many times its allowed error its error is."""
    ref = allowed.reference
    unit = spacing(ref, type) if type.is_float else 1
    error = abs(values - ref)
    room = np.maximum(np.where(values < ref, ref - allowed.low, allowed.high - ref), unit / 2)
    scores = np.where(wrong, np.nan_to_num(error / room, nan=inf), -1)
    at = np.unravel_index(scores.argmax(), scores.shape)
    numbers = [
        float(np.broadcast_to(x, scores.shape)[at]) for x in (values, ref, allowed.low, allowed.high, error / unit)
    ]
    value, reference, low, high, ulps = numbers
    if low == high and isinf(low) and not type.has_infinity:
        low = high = nan
    place = element(dims, [start + int(index) for start, index in zip(corner, at, strict=True)])
    return float(scores[at]), Worst(place, value, reference, low, high, inf if isnan(ulps) else ulps)


@np.errstate(all="ignore")
def allowed(call: CheckedCall, inputs: Sequence[Array]) -> list[Allowed]:
    """What each element of each output may be, if subnormal inputs are kept."""
    rule, found = requirement_of(call), []
    for terms, layout in zip(rule.terms(call, inputs), call.outputs or (), strict=True):
        names = [field.name for field in fields(Allowed)]
        whole = {name: np.empty(layout.shape, np.float64 if at < 3 else bool) for at, name in enumerate(names)}
        for block, part in rule.in_blocks(terms, layout.shape):
            for name, values in vars(rule.allowed(**part)).items():
                whole[name][block] = values
        found.append(Allowed(**whole))
    return found


def allowed_for(operator: Operator, /, *inputs: Any, **keywords: Any) -> Any:
    """`allowed` for the arguments of a direct call: `allowed_for(ops.exp, x)`."""
    bound = bind(operator, inputs, keywords)
    call = CheckedCall(operator, bound.inputs, bound.outputs, bound.attributes, DEFAULT_TARGET)
    if call.findings:
        raise Violation(*call.findings)
    return operator.returned(allowed(call, [np.asarray(operand.data) for operand in bound.inputs]))
