"""Another implementation's tensors, or another graph's, under the names that this graph gives them."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tosa_spec.compliance.results import written_variables
from tosa_spec.debugging.tracing import Trace
from tosa_spec.declaration import Trait
from tosa_spec.graph import Graph, Node
from tosa_spec.graph.structure import CONSTANTS, Structure
from tosa_spec.numerics import Array, as_signed
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import Shape
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.npy import from_stored, npz_members, read_npy
from tosa_spec.serialization.output import file_names


def read_theirs(
    graph: Graph, source: Mapping[str, Any] | Path | str, files: Mapping[str, str], copies: Mapping[str, str]
) -> tuple[dict[str, Array], list[str]]:
    """Their inputs and computed tensors, and the names of whatever else they gave. `files` adds ways to name some.

    Each of `copies` is an output that passes on an input, a constant or a variable, and goes by that one's name.
    """
    tensors = graph.main.tensors
    computed = [name for node in Structure(graph.main).order if node.op not in CONSTANTS for name in node.outputs]
    names = [name for name in dict.fromkeys((*graph.main.inputs, *computed)) if name in tensors]
    if isinstance(source, Mapping):
        keys = {name: key for name in names if (key := copies.get(name, name)) in source}
        others = [str(key) for key in source if key not in keys.values()]
        return {name: graph.typed(name, source[key]) for name, key in keys.items()}, others

    path = Path(source)
    with ExitStack() as stack:
        readers: Mapping[str, Callable[[], Array]]
        if path.is_dir():
            readers = {x.relative_to(path).as_posix(): partial(read_npy, x) for x in path.rglob("*.[nN][pP][yY]")}
        elif path.suffix.lower() == ".npy":
            readers = {path.name: partial(read_npy, path)}
        else:
            readers = stack.enter_context(npz_members(path))
        matched = _matched(
            [x for x in names if x not in copies], readers, {x: files[x] for x in files if x in computed}
        )
        passed_on = _matched(list(copies.values()), readers, files)
        matched |= {name: passed_on[source] for name, source in copies.items() if source in passed_on}
        found = {}
        for name, file in matched.items():
            stored, type = readers[file](), tensors[name].type
            found[name] = from_stored(as_signed(stored, type) if name in graph.unsigned else stored, type, file)
    return found, sorted(readers.keys() - matched.values())


def _matched(names: Sequence[str], present: Iterable[str], files: Mapping[str, str]) -> dict[str, str]:
    """Match files to names: as `files` or a dump spells them, as they are, or with `_` for each odd character."""
    plain = {name: re.sub(r"[^\w.-]", "_", name) + ".npy" for name in names}
    uses = Counter(plain.values())
    spellings = files, file_names(names), {name: f"{name}.npy" for name in names}
    matched: dict[str, str] = {}
    unclaimed = {_lower_extension(file): file for file in sorted(present)}
    for spelling in (*spellings, {name: file for name, file in plain.items() if uses[file] == 1}):
        for name in names:
            if name not in matched and (file := _lower_extension(spelling.get(name, ""))) in unclaimed:
                matched[name] = unclaimed.pop(file)
    return matched


def _lower_extension(file: str) -> str:
    return file[:-4] + file[-4:].lower()


def counterparts(ours: Sequence[str], theirs: Sequence[str], what: str) -> list[tuple[str, str]]:
    """Two graphs' inputs or outputs, paired by name if they have the same names, and otherwise in order."""
    if set(ours) == set(theirs):
        return [(name, name) for name in dict.fromkeys(ours)]
    if len(ours) != len(theirs):
        raise Refusal(f"the first graph has {len(ours)} {what}s ({', '.join(ours)}) and the second has {len(theirs)}")
    return list(zip(ours, theirs, strict=True))


def paired_variables(
    graph: Graph, other: Graph, ours: Sequence[str], theirs: Sequence[str]
) -> tuple[list[tuple[str, str]], list[str]]:
    """Of the variables that end with values, pairs that either graph writes, and the first's that have no partner.

    They go by name, and the rest in order.
    """
    written = written_variables(graph), written_variables(other)
    pairs = [(name, name) for name in ours if name in theirs and any(name in names for names in written)]
    left = [name for name in written[0] if name in ours and name not in theirs]
    right = [name for name in written[1] if name in theirs and name not in ours]
    return (pairs + list(zip(left, right, strict=True)), []) if len(left) == len(right) else (pairs, left)


def their_outputs(before: Trace, after: Trace) -> dict[str, Array]:
    tensors, found = before.graph.main.tensors, {}
    for name, other in zip(before.graph.main.outputs, after.graph.main.outputs, strict=True):
        if tensors[name].type is not (type := after.graph.main.tensors[other].type):
            raise Refusal(f"output {name} is {tensors[name].type} in the first graph and {type} in the second")
        found[name] = after.result.arrays[other]
    return found


def changed_in_place(before: Trace, after: Trace) -> dict[str, Array]:
    """The second graph's tensors that have other values than the first's, though all that follows them is the same.

    They are found back from the outputs, through equal nodes that differ in one operand at most. Names play no part.
    """
    makers = [Structure(each.graph.main).producers for each in (before, after)]
    values = [cache(partial(_value, each)) for each in (before, after)]
    ours = cache(lambda: {values[0](name) for name in before.arrays if name in before.graph.main.tensors})
    waiting, found = list(zip(before.graph.main.outputs, after.graph.main.outputs, strict=True)), {}
    seen = set(waiting)
    for name, other in waiting:
        a, b = makers[0].get(name), makers[1].get(other)
        if not a or not b or a.op in CONSTANTS or b.op in CONSTANTS:
            continue
        operands = list(zip(a.inputs, b.inputs, strict=False))
        differing = sum(values[0](x) != values[1](y) for x, y in operands)
        own, theirs = values[0](name), values[1](other)
        # One that has the values of an earlier tensor shows that a needless node is gone.
        if own != theirs and own[:2] == theirs[:2] and (a.op == b.op or not differing) and theirs not in ours():
            found[name] = after.arrays[other]
        if differing <= 1 and _does_the_same(a, b):
            waiting += [pair for pair in dict.fromkeys(operands) if pair not in seen]
            seen.update(operands)
    return found


def _does_the_same(a: Node, b: Node) -> bool:
    same = (a.op, len(a.inputs)) == (b.op, len(b.inputs))
    return same and not OPERATORS[a.op].has(Trait.OPAQUE) and a.attributes == b.attributes


def _value(trace: Trace, name: str) -> tuple[np.dtype[Any], Shape, bytes]:
    return _digest(np.asarray(trace.arrays.get(name, trace.graph.main.tensors[name].held)))


def likely_counterparts(before: Trace, after: Trace) -> dict[str, Array]:
    """The second graph's tensors that seem to stand for the first's, to show where a wrong output began.

    A pass may fuse tensors away, or number them afresh, so a shared name alone proves nothing. A tensor with the same
    values is a safe match. Names are believed only if nothing shows that they have moved.
    """
    ours, theirs = (
        {name: data for name, data in each.arrays.items() if name in each.graph.main.tensors}
        for each in (before, after)
    )
    digests = {name: _digest(data) for name, data in theirs.items()}
    values = set(digests.values())
    own = {name: _digest(data) for name, data in ours.items() if name not in before.graph.main.inputs}
    equal = {name: ours[name] for name in own if own[name] in values}
    shared = [name for name in own if name in theirs]
    moved = any(own[name][:2] != digests[name][:2] or (name in equal and own[name] != digests[name]) for name in shared)
    makers = [_recipes(each.graph) for each in (before, after)]
    return equal | {name: theirs[name] for name in shared if not moved and makers[0][name] == makers[1].get(name)}


def _recipes(graph: Graph) -> dict[str, tuple[object, ...]]:
    """For each tensor: its operator, the operands that are not constants, and whether it is an output."""
    structure, outputs = Structure(graph.main), set(graph.main.outputs)
    return {
        name: (node.op, {x for x in node.inputs if not structure.is_constant(x)}, name in outputs)
        for name, node in structure.producers.items()
    }


def _digest(data: Array) -> tuple[np.dtype[Any], Shape, bytes]:
    return data.dtype, data.shape, hashlib.sha256(data.ravel().view(np.uint8).data).digest()
