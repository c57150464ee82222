"""A run that keeps every tensor."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tosa_spec.debugging.explain.explanation import Explanation
from tosa_spec.debugging.explain.history import Element, Record, explained, position, value_at
from tosa_spec.debugging.explain.recording import bare
from tosa_spec.debugging.presentation import Page, Part, Table, abridged, finding_lines, shown
from tosa_spec.declaration.direct_calls import data_array
from tosa_spec.graph import DEFAULT_LIMITS, Computed, Graph, Limits
from tosa_spec.graph.dimension_names import check_dimension_names
from tosa_spec.graph.graph import Inputs as Inputs
from tosa_spec.graph.graph import by_name
from tosa_spec.graph.rules import INPUT_SHAPE
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.numerics import Array, Type, as_unsigned, widen
from tosa_spec.pseudocode import DEFAULT_TARGET, Target, Verdict, Violation
from tosa_spec.pseudocode.tensors import numbered_dims
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.output import file_names, files_named_for, remove_files, write_files
from tosa_spec.text import counted, free_name

RECORD_BYTES = 1000  # about what Python takes to keep one node's part in a run, besides the elements


def input_arrays(graph: Graph, inputs: Inputs) -> dict[str, Array]:
    """All or some of a graph's inputs, by name and in their types. They are copies, which the caller cannot change."""
    names, tensors = graph.main.inputs, graph.main.tensors
    given = by_name(names[: len(inputs)] if isinstance(inputs, list | tuple) else names, inputs, "inputs")
    if given.keys() - set(names):
        raise Refusal(f"expected the inputs {', '.join(names) or '(none)'}, found {', '.join(map(str, given))}")
    check_dimension_names(graph.main, given)
    return {name: np.array(graph.typed(name, value) if name in tensors else value) for name, value in given.items()}


def dump_files(graph: Graph, folder: Path | str) -> list[str]:
    """A folder's files that a trace could have written for what the graph computes. An input's may be the user's."""
    names: list[str] = []
    for title, block in graph.blocks.items():
        computed = [name for node in block.nodes if node.op not in CONSTANTS for name in node.outputs]
        names += computed if title == "main" else [f"{title}/{name}@" for name in computed]
    return files_named_for(folder, names)


class Trace(Page, Mapping[str, xr.DataArray]):
    """The inputs and every tensor that was computed, by name and in order, even if the verdict is not valid.

    Each time that a sub-graph runs, its tensors are kept as `block/name@turn`, counting from 0.
    """

    def __init__(self, graph: Graph, inputs: Inputs, target: Target, limits: Limits) -> None:
        self.arrays = input_arrays(graph, inputs)
        graph = graph.sized_for({name: data.shape for name, data in self.arrays.items()})
        self.graph, self.target, self.limits = graph, target, limits
        self._history: list[Record] = []
        self._makers: dict[str, tuple[int, int]] = {}  # the place in the history, and which output
        self._blocks = {id(node): name for name, block in graph.blocks.items() for node in block.nodes}
        self._turns: Counter[int] = Counter()
        self._bytes = 0
        self.result = graph.rehearse(dict(self.arrays), target, limits, observer=self._keep)
        unusable = {finding.node for finding in self.result.findings if finding.rule is INPUT_SHAPE}
        unusable |= self.arrays.keys() & graph.main.inputs - graph.main.tensors.keys()
        self._unusable = {name: self.arrays.pop(name) for name in list(self.arrays) if name in unusable}

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    def __getitem__(self, name: str) -> xr.DataArray:
        data = self._numbers(name)
        _, type, dims = self._declared(name)
        return data_array(data.copy(), dims, type)

    def __contains__(self, name: object) -> bool:
        return name in self.arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    def save(self, folder: Path | str, keep: Iterable[Path] = ()) -> None:
        """Write each tensor to `<name>.npy`, which is how `diff` reads them.

        An earlier run's file for a tensor that this one did not reach is removed. No file in `keep` is touched.
        """
        arrays = {name: self._numbers(name) for name in self.arrays} | self._unusable
        files = {file: name for name, file in file_names(arrays).items()}
        kept = {path.resolve() for path in keep}
        inputs = {file for file, name in files.items() if name not in self._makers}
        # An input that was read from this folder is there already.
        there = {file for file in inputs if Path(folder, file).resolve() in kept}
        remove_files(folder, set(dump_files(self.graph, folder)) - files.keys(), kept)
        write_files(folder, {file: arrays[name] for file, name in files.items() if file not in there}, kept)

    def explain(self, name: str, element: Element | None = None) -> Explanation:
        """Why an element of a tensor has its value. The default is the one that breaks a REQUIRE, or else the first."""
        if name in self._makers:
            at, output = self._makers[name]
            return explained(self.graph, self._history[: at + 1], output, {} if element is None else element)
        plan = self.graph.plan(self.target, self.limits, {name: data.shape for name, data in self.arrays.items()})
        values = plan.constants | self.arrays
        if name in values:
            index = position({} if element is None else element, numbered_dims(values[name].ndim), values[name].shape)
            node = None if name in self.arrays else plan.structure.producers[name]
            made_by = node.op if node else "input"
            return Explanation(name, made_by, plan.layouts[name].type, index, value_at(values[name], index))
        step = next((step for step in plan.steps if name in step.node.outputs), None)
        if step is None and name in self.graph.main.tensors and self.result.findings:
            raise Violation(*self.result.findings)
        if step is None:
            raise Refusal(f"the run has no tensor named {name!r}{self._suggestion(name)}")
        inputs: list[Any] = [values.get(name) for name in step.node.inputs]
        call = plan.rechecked(step, step.use, inputs) if step.use and step.late else step.use
        own = [finding for finding in self.result.findings if finding.node == step.node.name]
        # Only plain arithmetic on inputs that exist can be followed up to a REQUIRE.
        if call is None or call.findings or step.sub_graphs or not inputs or any(data is None for data in inputs):
            raise Violation(*(own or self.result.findings))
        record, output = Record(Computed(step.node, call, inputs, (), 0)), step.node.outputs.index(name)
        if element is None:
            offending = (own[0].element if own else None) or {}
            sizes = zip(record.dims(output), (call.outputs or [])[output].shape, strict=True)
            element = [min(offending.get(dim, 0), size - 1) for dim, size in sizes]
        result = explained(self.graph, [record], output, element)
        if own and not result.findings:
            result.notes += ["Another element of this node leaves the whole graph without a result:", *map(str, own)]
        return result

    def parts(self, whole: bool) -> Iterator[Part]:
        names = list(self.arrays)
        yield f"{self.verdict}: {counted(len(names), 'tensor')}"
        yield from finding_lines(self.result.findings)
        rows = abridged(len(names), lambda at: self._row(names[at]), whole)
        yield Table(("from", "type", "lowest", "highest", "tensor"), rows)

    def _row(self, name: str) -> tuple[str, ...]:
        data = widen(self._numbers(name))
        made_by, type, _ = self._declared(name)
        extremes = [shown(bare(extreme(data))) if data.size else "" for extreme in (np.min, np.max)]
        return made_by, f"{'u' * (data.dtype.kind == 'u')}{type}{list(data.shape)}", *extremes, name

    def _numbers(self, name: str) -> Array:
        data = self.arrays[name]
        return as_unsigned(data, self._declared(name)[1]) if name in self.graph.declared_unsigned else data

    def _declared(self, name: str) -> tuple[str, Type, tuple[str, ...] | None]:
        if name not in self._makers:
            return "input", self.graph.main.tensors[name].type, None
        at, output = self._makers[name]
        record = self._history[at]
        return record.computed.node.op, (record.computed.call.outputs or [])[output].type, record.dims(output)

    def _suggestion(self, name: str) -> str:
        inner = [key for key in self.arrays if f"/{name}@" in key]
        close = inner[:3] or get_close_matches(name, self.graph.main.tensors)
        return f"; the nearest are {', '.join(map(repr, close))}" if close else ""

    def _keep(self, computed: Computed) -> None:
        self._bytes += RECORD_BYTES + sum(data.nbytes for data in computed.outputs)
        if self._bytes > self.limits.memory:
            raise Refusal(f"the trace needs more than {self.limits.memory:,} bytes, which is the limit on memory")
        record = Record(computed, self._blocks[id(computed.node)], self._turns[id(computed.node)])
        self._turns[id(computed.node)] += 1
        for output, (name, data) in enumerate(zip(computed.node.outputs, computed.outputs, strict=True)):
            key = record.key(name)
            if computed.depth:
                key = free_name(key, self.graph.main.tensors, self.arrays)
            self.arrays[key], self._makers[key] = data, (len(self._history), output)
        self._history.append(record)


def trace(graph: Graph, inputs: Inputs = (), target: Target = DEFAULT_TARGET, limits: Limits = DEFAULT_LIMITS) -> Trace:
    """Run a graph and keep every tensor. The graph's variables are left as they were."""
    return Trace(graph, inputs, target, limits)


def explain(
    graph: Graph,
    inputs: Inputs,
    name: str,
    element: Element | None = None,
    target: Target = DEFAULT_TARGET,
    limits: Limits = DEFAULT_LIMITS,
) -> Explanation:
    """Why an element of a tensor has its value. For several elements, make one trace and ask that."""
    return Trace(graph, inputs, target, limits).explain(name, element)
