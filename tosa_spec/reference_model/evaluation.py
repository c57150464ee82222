"""A run as Arm's model makes it: plain, or in precise mode, whose results are what Arm's verifier compares with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import sqrt
from typing import Any

import numpy as np

from tosa_spec import accuracy
from tosa_spec.accuracy.dot_products import DotProduct
from tosa_spec.accuracy.error_bounds import ErrorBound
from tosa_spec.accuracy.intervals import epsilon
from tosa_spec.declaration import CheckedCall, Trait
from tosa_spec.declaration.declaration import parameters
from tosa_spec.graph import Graph, Limits
from tosa_spec.graph.execution import Computed, Observer, Run
from tosa_spec.numerics import Array, convert
from tosa_spec.pseudocode import Finding, Target
from tosa_spec.pseudocode.target import ARM_LEVEL_NAMES
from tosa_spec.refusal import Refusal


@dataclass
class Evaluation:
    findings: list[Finding]
    outputs: dict[str, Array] = field(default_factory=dict)
    bounds: dict[str, Array] = field(default_factory=dict)


def target_at(tosa_level: str) -> Target:
    levels = {arm: ours for ours, arm in ARM_LEVEL_NAMES.items()}
    if tosa_level not in levels:
        raise Refusal(f"expected {' or '.join(levels)} as the level, found {tosa_level!r}")
    return Target.of(levels[tosa_level])


class _Precise(Run):
    """Rounds no float, except into a variable or for a CUSTOM operator."""

    def compute(self, call: CheckedCall, inputs: Sequence[Array], **context: Any) -> list[Array]:
        if call.operator.has(Trait.RUNS_GRAPHS):
            return [output.data for output in call.unrounded(inputs, **context)]
        if call.operator.has(Trait.OPAQUE):
            stored = [convert(values, operand.type) for values, operand in zip(inputs, call.inputs, strict=True)]
            return super().compute(call, stored, **context)
        return [output.data for output in call.reference(inputs)]


def evaluate(
    graph: Graph,
    inputs: Mapping[str, Array],
    target: Target,
    limits: Limits,
    *,
    precise: bool = False,
    bounds: bool = False,
    dump: Observer | None = None,
) -> Evaluation:
    """In precise mode every float output is float64. An output whose accuracy needs no bounds has itself as them."""
    producers: list[Computed] = []

    def observe(computed: Computed) -> None:
        if bounds and computed.depth == 0 and set(computed.node.outputs) & set(graph.main.outputs):
            producers.append(computed)
        if dump:
            dump(computed)

    observer = observe if bounds or dump else None
    result = graph.run(inputs, target, limits, observer=observer, how=_Precise if precise else Run)
    outputs = dict(result.arrays)
    if precise:
        outputs |= {
            name: outputs[name].astype(np.float64) for name in outputs if graph.main.tensors[name].type.is_float
        }
    found = dict(outputs)
    for computed in () if result.findings else producers:
        call, names = computed.call, computed.node.outputs
        if accuracy.requirement_of(call) is accuracy.INEXACT_ROUND:
            # The verifier takes the result as the lowest value that is allowed, and the bound as the highest.
            (allowed,) = accuracy.allowed(call, computed.inputs)
            ends = (convert(end.astype(np.int64), call.types["out_t"]) for end in (allowed.low, allowed.high))
            outputs[names[0]], found[names[0]] = ends
        else:
            found.update(zip(names, _bounds(call, computed.inputs), strict=False))
    return Evaluation(result.findings, outputs, {name: found[name] for name in outputs} if bounds else {})


@np.errstate(all="ignore")
def _bounds(call: CheckedCall, inputs: Sequence[Array]) -> list[Array]:
    """The part of each output's error bound that depends on the data. desc.json holds the constants."""
    rule = accuracy.requirement_of(call)
    if isinstance(rule, DotProduct):
        bounds = rule.bounds(call, inputs)
    elif rule is accuracy.POW_BOUND:
        (allowed,) = accuracy.allowed(call, inputs)
        bounds = [np.where(allowed.low == allowed.high, 0, _error(accuracy.POW_BOUND, call, inputs))]
    elif isinstance(rule, ErrorBound) and (entry := accuracy.compliance(call, inputs))["mode"] == "ABS_ERROR":
        # The verifier multiplies the result's magnitude back in, so ask for the error of a result of 1.
        error, unit = _error(rule, call, inputs, ref=1.0), epsilon(call.inputs[0].type)
        constants = entry.get("abs_error_info", {})
        base = constants.get("base_bound", 0)
        bounds = [error / (sqrt(unit) * base) if constants.get("bound_as_magnitude") else error / unit - base]
    else:
        return []
    pairs = zip(bounds, call.outputs or (), strict=True)
    return [np.broadcast_to(bound, output.shape).astype(np.float64) for bound, output in pairs]


def _error(rule: ErrorBound, call: CheckedCall, inputs: Sequence[Array], **replaced: float) -> Any:
    (terms,) = rule.terms(call, [values.astype(np.float64) for values in inputs])
    return rule.error(**{name: (terms | replaced)[name] for name in parameters(rule.error)})


def dumped(computed: Computed) -> str:
    """A node's outputs in full."""
    lines = []
    for name, layout, values in zip(computed.node.outputs, computed.call.outputs or (), computed.outputs, strict=True):
        lines += [f"{name} = {computed.node.op}: {layout}", np.array2string(values, threshold=values.size)]
    return "\n".join(lines)
