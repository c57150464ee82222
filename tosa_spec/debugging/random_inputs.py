"""Seeded inputs for a graph that comes without any."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import prod
from time import monotonic
from typing import Any, TypeAlias

import numpy as np

from tosa_spec.debugging.tracing import Inputs, input_arrays
from tosa_spec.graph import DEFAULT_LIMITS, Graph, Limits
from tosa_spec.graph.structure import Structure
from tosa_spec.numerics import Array, Type, convert
from tosa_spec.pseudocode import DEFAULT_TARGET, Finding, Shape, Target, Violation
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import check_names

Span: TypeAlias = tuple[int, int] | None  # None is a shuffle of the positions along the last dimension

MOST_RUNS = 100
NUMPY_RANK = 64
# What is tried, after the range that a finding states, for an input that leads to one: positive values for a divisor
# or a base, small ones for a shift or a sum, RESCALE's shifts, SCATTER's indices, and at last a constant.
NARROWER: tuple[Span, ...] = ((1, 127), (1, 7), (32, 40), None, (0, 1), (0, 0), (1, 1))
# What is tried for a dynamic size: the small ones, and those that strided networks are usually built for.
SIZES = (*range(1, 17), *(size + odd for size in (24, 28, 32, 48, 64, 96, 128, 224, 256) for odd in (0, 1, -1)), 299)


def random_inputs(
    graph: Graph,
    seed: int = 0,
    given: Inputs = (),
    shapes: Mapping[str, Sequence[int]] | None = None,
    target: Target = DEFAULT_TARGET,
    limits: Limits = DEFAULT_LIMITS,
) -> dict[str, Array]:
    """Every input by name: those that are `given`, and random values for the others.

    An input that makes a node break a rule, such as an index or a divisor, is drawn again from a narrower range, until
    the run is valid or nothing helps. Dynamic sizes come from `shapes`, or are the smallest found that the graph takes.
    """
    check_names(shapes or (), graph.main.inputs, "input")
    fixed, tensors = input_arrays(graph, given), graph.main.tensors
    sizes = _settled(graph, {name: x.shape for name, x in fixed.items()} | dict(shapes or {}), target, limits)
    static = graph.plan(target, limits, sizes).findings
    free = [name for name in dict.fromkeys(graph.main.inputs) if name not in fixed]
    if any(name not in tensors or not _possible(tensors[name].type, sizes[name]) for name in free):
        raise Violation(*static) if static else Refusal(f"no array has the type and shape of an input: {sizes}")
    if (needed := sum(prod(sizes[name]) * tensors[name].type.dtype.itemsize for name in free)) > limits.memory:
        refusal = Refusal(f"the inputs need {needed:,} bytes, and the limit on memory is {limits.memory:,}")
        raise Violation(*static) if static else refusal

    def drawn(name: str, span: Span) -> Array:
        random = np.random.default_rng([seed, graph.main.inputs.index(name)])
        return _draw(random, tensors[name].type, sizes[name], span)

    def tried(inputs: Mapping[str, Array]) -> tuple[tuple[int, int], list[Finding]]:
        computed: set[int] = set()
        result = graph.rehearse(inputs, target, limits, observer=lambda part: computed.add(id(part.node)))
        known = set(map(str, graph.check(target, limits).findings)) if result.findings else set()
        findings = [finding for finding in result.findings if str(finding) not in known]
        return (len(computed), -len(findings)), findings

    inputs = {name: fixed[name] if name in fixed else drawn(name, _usual(tensors[name].type)) for name in sizes}
    if not free:
        return inputs
    give_up = monotonic() + limits.seconds
    (progress, findings), runs = tried(inputs), 1
    while findings:
        for names, span in islice(_remedies(graph, findings, free), MOST_RUNS - runs):
            if monotonic() > give_up:
                return inputs
            other = inputs | {name: drawn(name, span) for name in names}
            (reached, found), runs = tried(other), runs + 1
            if reached > progress:
                inputs, progress, findings = other, reached, found
                break
        else:
            break
    return inputs


def _possible(type: Type, shape: Shape) -> bool:
    """numpy refuses even an empty array if its other sizes multiply to too much."""
    sizes_fit = min(shape, default=0) >= 0 and (0 not in shape or prod(filter(None, shape)) < 1 << 56)
    return type.kind != "foreign" and sizes_fit and len(shape) <= NUMPY_RANK


def _usual(type: Type) -> Span:
    """All of a narrow integer type. Wider values would soon overflow, or keep a loop going."""
    return (-1, 1) if type.is_float else (-1024, 1024) if type.bits > 16 else (-type.maximum - 1, type.maximum)


def _draw(random: np.random.Generator, type: Type, shape: Shape, span: Span) -> Array:
    if span is None and shape:
        rows = np.broadcast_to(np.arange(shape[-1]), (prod(shape[:-1]), shape[-1]))
        return convert(random.permuted(rows, axis=-1).reshape(shape), type)
    low, high = span or (0, 0)
    if type.is_float:
        return convert(np.asarray(low + (high - low) * random.random(shape, np.float32)), type)
    lowest = -type.maximum if type.bits == 4 else type.minimum  # int4 has no -8
    low, high = (min(max(end, lowest), type.maximum) for end in (low, high))
    return random.integers(low, high, shape, type.dtype, endpoint=True)


def _remedies(graph: Graph, findings: Sequence[Finding], free: Sequence[str]) -> Iterator[tuple[list[str], Span]]:
    """Inputs to draw again and their range: for each finding, each input before its node, and then all of them."""
    producers = Structure(graph.main).producers
    for finding in findings:
        before, waiting = {finding.node}, [finding.node]
        while waiting:
            node = producers.get(waiting.pop() or "")
            waiting += (unseen := set(node.inputs if node else ()) - before)
            before |= unseen
        # A node in a sub-graph is not among the producers. Later operands are the likelier to be indices or shifts.
        names = [name for name in reversed(free) if name in before or finding.node not in producers]
        values: Any = finding.values
        stated = [(values["minimum"], values["maximum"])] if "minimum" in values and "maximum" in values else []
        spans: list[Span] = [*(span for span in stated if span[0] >= 0), *NARROWER]
        groups = [[name] for name in names] + [names] * (len(names) > 1)
        yield from ((group, span) for span in spans for group in groups)


def _settled(graph: Graph, given: Mapping[str, Sequence[int]], target: Target, limits: Limits) -> dict[str, Shape]:
    """Each input's shape. A dynamic first dimension, which is usually the batch, stays 1 if it can."""
    tensors = graph.main.tensors
    declared = {name: tensors[name].shape if name in tensors else () for name in graph.main.inputs}
    declared |= {name: tuple(shape) for name, shape in given.items()}

    def filled(first: int, other: int) -> dict[str, Shape]:
        return {
            name: tuple((other if axis else first) if size == -1 else size for axis, size in enumerate(shape))
            for name, shape in declared.items()
        }

    if filled(1, 1) != declared and not graph.plan(target, limits).findings:
        batches = [shape[0] for name, shape in given.items() if shape and tensors[name].shape[:1] == (-1,)]
        pairs = [(first, size) for first in (*batches, 1) for size in SIZES] + [(size, size) for size in SIZES]
        for shapes in {str(shapes): shapes for shapes in (filled(*pair) for pair in pairs)}.values():
            if not graph.plan(target, limits, shapes).findings:
                return shapes
    return filled(1, 1)
