"""The nodes that a run computed, in order, and the explanation of an element of any of them."""

import operator as python
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from tosa_spec.accuracy.judgement import output_dims
from tosa_spec.debugging.explain.element import Follower
from tosa_spec.debugging.explain.explanation import Explanation
from tosa_spec.debugging.explain.recording import bare
from tosa_spec.debugging.presentation import place, shown
from tosa_spec.declaration import Trait
from tosa_spec.graph import Computed, Graph
from tosa_spec.graph.structure import CONSTANTS, at
from tosa_spec.numerics import Array, widen
from tosa_spec.pseudocode import Shape, Tensor, Violation, numbered
from tosa_spec.refusal import Refusal
from tosa_spec.text import counted

Element: TypeAlias = Sequence[int] | Mapping[str, int]


@dataclass(slots=True)
class Record:
    computed: Computed  # with no outputs if the node broke a REQUIRE
    block: str = "main"
    turn: int = 0  # how many times the node had run before

    def key(self, name: str) -> str:
        """A trace's name for a tensor of this node's block."""
        return f"{self.block}/{name}@{self.turn}" if self.computed.depth else name

    def dims(self, output: int) -> tuple[str, ...]:
        call = self.computed.call
        return output_dims(call, len((call.outputs or [])[output].shape))


def position(element: Element, dims: Sequence[str], shape: Shape) -> dict[str, int]:
    """An element given by position, or by dimension name with 0 for those that are left out."""
    sizes = place(dict(zip(dims, shape, strict=True)))
    if isinstance(element, Mapping):
        if unknown := element.keys() - set(dims):
            raise Refusal(f"unknown dimension {min(unknown)!r}; the tensor has {sizes}")
        element = [element.get(dim, 0) for dim in dims]
    indices = [python.index(index) for index in element]
    if len(indices) != len(shape) or not all(0 <= index < size for index, size in zip(indices, shape, strict=True)):
        raise Refusal(f"there is no element {indices} in a tensor of sizes {sizes}")
    return dict(zip(dims, indices, strict=True))


def value_at(data: Array, element: Mapping[str, int]) -> Any:
    return bare(widen(np.asarray(data[tuple(element.values())])))


def explained(graph: Graph, history: Sequence[Record], output: int, element: Element) -> Explanation:
    """An element of an output of the last node in `history`."""
    *earlier, record = history
    node, call = record.computed.node, record.computed.call
    layout = (call.outputs or [])[output]
    index = position(element, record.dims(output), layout.shape)
    follower = Follower(call, record.computed.inputs, list(map(record.key, node.inputs)), output, tuple(index.values()))
    shapes = {name: call.known[name] for name, argument in call.operator.inputs.items() if argument.kind == "shape"}
    result = Explanation(
        record.key(node.outputs[output]), node.op, layout.type, index, None, follower.reads, follower.recorder.steps,
        shapes | {name: value for name, value in node.attributes.items() if value is not False}, node.location,
    )  # fmt: skip
    run = value_at(record.computed.outputs[output], index) if record.computed.outputs else None
    note = follower.recorder.note
    try:
        if call.operator.has(Trait.READS_STATE):
            result.value = note(_last_written(earlier, node.attributes["name"]), run, "the variable's value").value
        elif call.operator.has(Trait.USER_DEFINED):
            follower.read_all()
            result.value = note("which may read any element", run, "the registered function").value
        elif call.operator.has(Trait.RUNS_GRAPHS):
            result.value = _Replay(graph, history, follower).value(index)
        else:
            result.value = follower.value()
    except Violation as violation:
        owned = [
            replace(x, rule=x.rule.of(call.operator.owner), element=x.element or index) for x in violation.findings
        ]
        result.findings = [at(node, finding) for finding in owned]
    if run is not None and result.value is not None and not np.array_equal(run, result.value, equal_nan=True):
        result.notes.append(f"A run rounds its float64 steps differently, which TOSA allows, and gives {shown(run)}.")
    order = list(call.operator.inputs)
    result.reads.sort(key=lambda read: order.index(read.argument.split("[")[0].split()[0]))
    return result


def _last_written(history: Sequence[Record], name: str) -> str:
    for record in reversed(history):
        node = record.computed.node
        if record.computed.call.operator.has(Trait.WRITES_STATE) and node.attributes["name"] == name:
            return f"as {node.op} took it from {record.key(node.inputs[0])}"
    return "as it was when the run began"


class _Replay:
    """Run COND_IF or WHILE_LOOP again, with sub-graphs that give what they gave in the run."""

    def __init__(self, graph: Graph, history: Sequence[Record], follower: Follower) -> None:
        self.graph, self.follower, self.record = graph, follower, history[-1]
        self.inner: deque[Record] = deque()
        for record in reversed(history[:-1]):
            if record.computed.depth <= self.record.computed.depth:
                break
            if record.computed.depth == self.record.computed.depth + 1:
                self.inner.appendleft(record)
        self.calls: dict[str, int] = {}
        # Where each array came from. The arrays are held so that no id is used twice.
        inputs = zip(self.record.computed.node.inputs, self.record.computed.inputs, strict=True)
        self.origins = {id(data): (self.record.key(name), data) for name, data in inputs}

    def value(self, element: Mapping[str, int]) -> Any:
        computed, note = self.record.computed, self.follower.recorder.note
        graphs = [name for name, attribute in computed.call.operator.attributes.items() if attribute.kind == "graph"]
        outputs = computed.call.unrounded(computed.inputs, **{name: partial(self._run, name) for name in graphs})
        self.follower.read_all()
        for name, count in self.calls.items():
            note(computed.node.attributes[name], f"runs {counted(count, 'time')}", name)
        data = outputs[self.follower.output].data
        return note(f"{self.origins[id(data)][0]}{place(element)}", value_at(data, element), "copy").value

    def _run(self, attribute: str, input_list: Sequence[Tensor]) -> list[Tensor]:
        self.calls[attribute] = self.calls.get(attribute, 0) + 1
        block = self.graph.blocks[self.record.computed.node.attributes[attribute]]
        values = {name: tensor.data for name, tensor in zip(block.inputs, input_list, strict=True)}
        for node in block.nodes:
            if node.op not in CONSTANTS:
                record = self.inner.popleft()
                for name, data in zip(record.computed.node.outputs, record.computed.outputs, strict=True):
                    values[name], self.origins[id(data)] = data, (record.key(name), data)
            elif node.name not in values:
                values[node.name] = data = np.asarray(block.tensors[node.name].held)
                self.origins[id(data)] = f"the constant {node.name}", data
        return [numbered(values[name]) for name in block.outputs]
