"""Judge each of another implementation's tensors from their own tensors before it, so that errors do not pile up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tosa_spec.accuracy import Judgement
from tosa_spec.accuracy.judgement import wrong_shape
from tosa_spec.compliance.comparison import Comparison, Divergence
from tosa_spec.compliance.counterparts import (
    changed_in_place,
    counterparts,
    likely_counterparts,
    paired_variables,
    read_theirs,
    their_outputs,
)
from tosa_spec.compliance.results import with_results, written_variables
from tosa_spec.compliance.verification import UNPROVEN, verify
from tosa_spec.debugging.cutting import Cutter
from tosa_spec.debugging.tracing import Inputs, Trace, input_arrays
from tosa_spec.graph import DEFAULT_LIMITS, Graph, Limits
from tosa_spec.graph.structure import declarations
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.pseudocode.layouts import differ
from tosa_spec.refusal import Refusal
from tosa_spec.text import counted


def diff(
    graph: Graph,
    theirs: Mapping[str, Any] | Graph | Path | str,
    inputs: Inputs = (),
    target: Target = DEFAULT_TARGET,
    limits: Limits = DEFAULT_LIMITS,
    *,
    files: Mapping[str, str] | None = None,
) -> Comparison:
    """Find where another implementation, or another graph, diverges from this one.

    `theirs` is all or some of their tensors, which may include the inputs and the variables' final values: a dict by
    name, a folder of .npy files or an .npz file. `files` gives the file of a tensor that is not named after it. Or it
    is a graph, to run on `inputs`.
    """
    given = input_arrays(graph, inputs)
    if isinstance(theirs, Graph):
        return _two_graphs(graph, theirs, given, target, limits)
    sized = graph.sized_for({name: data.shape for name, data in given.items()})
    outputs = list(dict.fromkeys(sized.main.outputs))
    declared = {name for name, x in declarations(sized.blocks).items() if x.keys() >= {"type", "var_shape"}}
    variables = [name for name in written_variables(sized) if name in declared and name not in sized.main.tensors]
    graph = with_results(sized, outputs, variables)
    sources = {name: x for name, x in zip(graph.main.outputs, outputs + variables, strict=True) if name != x}
    if not isinstance(theirs, Mapping) and Path(theirs).suffix.lower() == ".npy" and len(outputs) == 1:
        files = {outputs[0]: Path(theirs).name}
    found, others = read_theirs(graph, theirs, files or {}, sources)
    for name in [name for name in dict.fromkeys(graph.main.inputs) if name in found]:
        data = found.pop(name)
        if not np.array_equal(widen(given.setdefault(name, data)), widen(data), equal_nan=True):
            raise Refusal(f"their input {name} is not the one that was given, so the results cannot be compared")
    if (resized := sized.sized_for({name: data.shape for name, data in given.items()})) is not sized:
        return diff(resized, theirs, given, target, limits, files=files)  # lowered again, it may have other tensors
    listed = ", ".join(others[:4]) + ", ..." * (len(others) > 4)
    if not found:
        example = next(iter(outputs), "name")
        raise Refusal(f"expected some tensors that the graph computes, such as {example}, found {listed or 'none'}")
    comparison = _compare(graph, given, found, target, limits)
    if given.keys() == set(graph.main.inputs):
        comparison.findings = sized.rehearse(given, target, limits).findings
    if others:
        comparison.notes.append(f"Ignored {counted(len(others), 'array')} that no node of the graph computes: {listed}")
    comparison.unseen = [sources.get(name, name) for name in graph.main.outputs[: len(outputs)] if name not in found]
    return comparison


def _two_graphs(graph: Graph, other: Graph, inputs: dict[str, Array], target: Target, limits: Limits) -> Comparison:
    names = dict(counterparts(graph.main.inputs, other.main.inputs, "input"))
    their_inputs = {names[name]: data for name, data in inputs.items()}
    graph = graph.sized_for({name: data.shape for name, data in inputs.items()})
    other = other.sized_for({name: data.shape for name, data in their_inputs.items()})
    outputs = counterparts(graph.main.outputs, other.main.outputs, "output")
    variables: list[tuple[str, str]] = []
    unseen: list[str] = []
    if written_variables(graph) or written_variables(other):
        ends = [x.rehearse(given, target, limits) for x, given in ((graph, inputs), (other, their_inputs))]
        variables, unseen = paired_variables(graph, other, *(list(end.variables) for end in ends))
    graph, other = (
        with_results(each, [pair[side] for pair in outputs], [pair[side] for pair in variables])
        for side, each in enumerate((graph, other))
    )
    before = Trace(graph, inputs, target, limits)
    if before.verdict != Verdict.VALID:
        return Comparison([], [], before.result.findings)
    after = Trace(other, their_inputs, target, limits)
    if after.verdict != Verdict.VALID:
        return Comparison([], [], their_findings=after.result.findings)
    compared, results = partial(_compare, graph, inputs, target=target, limits=limits), their_outputs(before, after)
    comparison = compared(results)
    if comparison.divergences:
        comparison = compared(likely_counterparts(before, after) | results)
    elif (changed := changed_in_place(before, after)).keys() - results.keys():
        hidden = compared(changed | results)
        comparison = hidden if hidden.divergences else comparison
    comparison.unseen = [f"variable {name}" for name in unseen]
    return comparison


def _compare(
    graph: Graph, inputs: Mapping[str, Array], theirs: Mapping[str, Array], target: Target, limits: Limits
) -> Comparison:
    plan = graph.plan(target, limits, {name: data.shape for name, data in inputs.items()})
    if plan.findings:
        return Comparison([], [], plan.findings)
    misshapen = {name for name, data in theirs.items() if differ(plan.layouts[name].shape, data.shape)}
    usable = {name: data for name, data in theirs.items() if name not in misshapen}
    cutter = Cutter(graph, plan, {**inputs, **usable})
    judgements = {name: wrong_shape(plan.layouts[name].shape, theirs[name]) for name in misshapen}
    for name in usable:
        if (at := cutter.makers[name]) in cutter.lacking:
            judgements[name] = _unproven(
                theirs[name], f"it depends on the input {cutter.lacking[at]}, which is missing"
            )
    for group in cutter.groups([name for name in usable if name not in judgements]):
        judgements.update(_judged(cutter, group, target, limits))
    # A dot product's rule lets through a coarse operand, which shows in its variance and then in the outputs.
    noisy = [name for name, each in judgements.items() if each.complies and each.note]
    outputs = {name: usable[name] for name in graph.main.outputs if name in usable}
    if noisy and outputs and inputs.keys() == set(graph.main.inputs) and all(x.complies for x in judgements.values()):
        whole = verify(graph, inputs, outputs, target, limits).judgements
        for name in noisy if not all(each.complies for each in whole.values()) else ():
            reason = "the outputs are far beyond rounding noise, and each element here is within its rule"
            judgements[name] = replace(judgements[name], reason=reason, proven=False)
    order = [name for name in cutter.makers if name in judgements]
    return Comparison(
        [name for name in order if judgements[name].complies],
        [Divergence(x, theirs[x], judgements[x], cutter, target, limits) for x in order if not judgements[x].complies],
        measured={x: judgements[x] for x in order if judgements[x].complies and not judgements[x].proven},
    )


def _judged(cutter: Cutter, names: Sequence[str], target: Target, limits: Limits) -> Iterator[tuple[str, Judgement]]:
    piece = cutter.piece(names)
    verification = verify(piece.graph, piece.inputs, {name: cutter.known[name] for name in names}, target, limits)
    if verification.result.verdict == Verdict.VALID:
        note = "The results of operators that round before it are missing; give those for a proof."
        for name, judgement in verification.judgements.items():
            yield name, replace(judgement, note=note) if judgement.note == UNPROVEN else judgement
    elif len(names) == 1:
        yield names[0], _unproven(cutter.known[names[0]], f"on their inputs, {verification.result.findings[0]}")
    else:  # a wrong tensor can make a later node break a REQUIRE, which must not hide it
        for half in (names[: len(names) // 2], names[len(names) // 2 :]):
            yield from _judged(cutter, half, target, limits)


def _unproven(data: Array, reason: str) -> Judgement:
    return Judgement(data.size, reason=reason, proven=False)
