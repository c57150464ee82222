"""Judge each of another implementation's tensors from their own tensors before it, so that errors do not pile up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tosa_spec.accuracy import Judgement
from tosa_spec.accuracy.judgement import wrong_shape
from tosa_spec.compliance.comparison import Comparison, Divergence
from tosa_spec.compliance.counterparts import counterparts, paired, read_theirs
from tosa_spec.compliance.verification import verify
from tosa_spec.debugging.cutting import Cutter
from tosa_spec.debugging.tracing import Inputs, Trace, input_arrays, rehearse
from tosa_spec.graph import DEFAULT_LIMITS, Block, Graph, Limits, Node
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict
from tosa_spec.pseudocode.layouts import differ
from tosa_spec.refusal import Refusal
from tosa_spec.text import counted, free_name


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

    `theirs` is all or some of their tensors, which may include the inputs: a dict by name, a folder of .npy files or
    an .npz file. `files` gives the file of a tensor that is not named after it. Or it is a graph, to run on `inputs`.
    """
    given = input_arrays(graph, inputs)
    if isinstance(theirs, Graph):
        return _two_graphs(graph, theirs, given, target, limits)
    graph = graph.sized_for({name: data.shape for name, data in given.items()})
    found, others = read_theirs(graph, theirs, files or {})
    for name in [name for name in dict.fromkeys(graph.main.inputs) if name in found]:
        data = found.pop(name)
        if not np.array_equal(widen(given.setdefault(name, data)), widen(data), equal_nan=True):
            raise Refusal(f"their input {name} is not the one that was given, so the results cannot be compared")
    if (sized := graph.sized_for({name: data.shape for name, data in given.items()})) is not graph:
        return diff(sized, theirs, given, target, limits, files=files)  # lowered again, it may have other tensors
    listed = ", ".join(others[:4]) + ", ..." * (len(others) > 4)
    if not found:
        example = next(iter(graph.main.outputs), "name")
        raise Refusal(f"expected some tensors that the graph computes, such as {example}, found {listed or 'none'}")
    comparison = _compare(graph, given, found, target, limits)
    if given.keys() == set(graph.main.inputs):
        comparison.findings = rehearse(graph, given, target, limits).findings
    if others:
        comparison.notes.append(f"Ignored {counted(len(others), 'array')} that no node of the graph computes: {listed}")
    if unseen := [name for name in graph.main.outputs if name not in found]:
        comparison.notes.append(f"Not given, and so not judged: the output {', '.join(unseen)}")
    return comparison


def _two_graphs(graph: Graph, other: Graph, inputs: dict[str, Array], target: Target, limits: Limits) -> Comparison:
    graph = graph.sized_for({name: data.shape for name, data in inputs.items()})
    graph, outputs = _with_outputs_computed(graph, counterparts(graph.main.outputs, other.main.outputs, "output"))
    before = Trace(graph, inputs, target, limits)
    if before.verdict != Verdict.VALID:
        return Comparison([], [], before.result.findings)
    names = dict(counterparts(graph.main.inputs, other.main.inputs, "input"))
    after = Trace(other, {names[name]: data for name, data in inputs.items()}, target, limits)
    if after.verdict != Verdict.VALID:
        return Comparison([], [], their_findings=after.result.findings)
    theirs = paired(before, after, outputs)
    in_detail = _compare(graph, inputs, theirs, target, limits)
    if in_detail.first is None or len(theirs) == len(outputs):
        return in_detail
    # A pass owes only the outputs, and may give a name another meaning, as when it moves a factor into the weights.
    by_outputs = _compare(graph, inputs, {name: theirs[name] for name in outputs}, target, limits)
    if by_outputs.first:
        return in_detail
    by_outputs.notes.append(f"The outputs comply, but a tensor before them has changed. {in_detail.first}")
    return by_outputs


def _with_outputs_computed(graph: Graph, outputs: list[tuple[str, str]]) -> tuple[Graph, dict[str, str]]:
    """Give an output that is an input, a constant or a repeat its own IDENTITY, so that it too has a node to judge."""
    main = graph.main
    computed = {name for node in main.nodes if node.op not in CONSTANTS for name in node.outputs}
    block = Block(dict(main.tensors), list(main.nodes), main.inputs)
    pairs: dict[str, str] = {}
    for source, other in outputs:
        name = source
        if source in main.tensors and (source not in computed or source in pairs):
            name = free_name(source, block.tensors)
            block.tensors[name] = replace(main.tensors[source], data=None)
            block.nodes.append(Node("IDENTITY", (source,), (name,)))
        pairs[name] = other
    if list(pairs) == main.outputs:
        return graph, pairs
    copy = Graph(graph.blocks | {"main": replace(block, outputs=list(pairs))}, graph.version)
    copy.variables = graph.variables
    return copy, pairs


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
    order = [name for name in cutter.makers if name in judgements]
    return Comparison(
        [name for name in order if judgements[name].complies],
        [Divergence(x, theirs[x], judgements[x], cutter, target, limits) for x in order if not judgements[x].complies],
    )


def _judged(cutter: Cutter, names: Sequence[str], target: Target, limits: Limits) -> Iterator[tuple[str, Judgement]]:
    piece = cutter.piece(names)
    verification = verify(piece.graph, piece.inputs, {name: cutter.known[name] for name in names}, target, limits)
    if verification.result.verdict == Verdict.VALID:
        note = "Operators before it may round, and their results are missing; give those for a firm answer."
        for name, judgement in verification.judgements.items():
            yield name, judgement if judgement.proven else replace(judgement, note=note)
    elif len(names) == 1:
        yield names[0], _unproven(cutter.known[names[0]], f"on their inputs, {verification.result.findings[0]}")
    else:  # a wrong tensor can make a later node break a REQUIRE, which must not hide it
        for half in (names[: len(names) // 2], names[len(names) // 2 :]):
            yield from _judged(cutter, half, target, limits)


def _unproven(data: Array, reason: str) -> Judgement:
    return Judgement(data.size, reason=reason, proven=False)
