"""What plans and kept weights were derived from, so that an edit is noticed before they are used again."""

from collections.abc import Hashable, Mapping
from threading import Lock
from typing import Any
from weakref import WeakSet

import numpy as np

from tosa_spec.declaration.direct_calls import read_only
from tosa_spec.graph.model import Block, TensorInfo
from tosa_spec.graph.structure import declarations
from tosa_spec.numerics import Array, exactly
from tosa_spec.refusal import Refusal

KEPT_BYTES = 128 << 20  # of weights that a graph keeps, between runs, in the form in which they are multiplied

_BUDGET = Lock()


class Snapshot:
    """The blocks as they are now. The snapshots in `family` share the limit on kept weights."""

    def __init__(self, blocks: Mapping[str, Block], family: "WeakSet[Snapshot]") -> None:
        self.blocks = dict(blocks)
        self.has_variables = bool(declarations(blocks))
        self.weights: dict[Hashable, Any] = {}
        self.kept_bytes = 0
        self._records = [_Record(block) for block in blocks.values()]
        self._constants: dict[int, Array] = {}  # by the id of their TensorInfo
        self._editable: dict[int, bool] = {}  # whether each of those, by its own id, could be edited in place
        self._watched: dict[int, tuple[Array, bytearray]] = {}
        self._family = family
        with _BUDGET:
            family.add(self)

    def stands_for(self, blocks: Mapping[str, Block]) -> bool:
        return (
            [*blocks] == [*self.blocks]
            and all(map(_Record.stands_for, self._records, blocks.values()))
            and all(copy == _bytes(data) for data, copy in list(self._watched.values()))
        )

    def constant(self, name: str, info: TensorInfo) -> Array | None:
        """A tensor's data in its type, as one read-only array for all plans."""
        data = info.held
        if data is None or id(info) in self._constants:
            return self._constants.get(id(info))
        if not isinstance(data, np.ndarray | np.generic) or data.dtype == object:
            raise Refusal(f"the data of {name}: expected an array of {info.type}, found {data!r:.60}")
        if (data := np.asarray(data)).dtype != info.type.dtype:
            self._watch(data)
            data = exactly(data, info.type, f"the data of {name}", rounding=True)
        view = self._constants.setdefault(id(info), read_only(data))
        self._editable[id(view)] = not (info.private or _lies_in_bytes(data))
        return view

    def rely_on(self, constant: Array) -> None:
        """Something is about to be worked out from these values. Any other constant is read afresh by each run."""
        if self._editable[id(constant)]:
            self._watch(constant)

    def keep(self, key: Hashable, weights: Any, size: int, source: Array) -> None:
        """Keep converted weights, if their source is a constant and there is room."""
        if id(source) not in self._editable:
            return
        size += source.nbytes * self._editable[id(source)]
        with _BUDGET:
            if key not in self.weights and size + sum(each.kept_bytes for each in self._family) <= KEPT_BYTES:
                self.kept_bytes += size
                self.rely_on(source)
                self.weights[key] = weights

    def _watch(self, data: Array) -> None:
        if id(data) not in self._watched:
            self._watched[id(data)] = data, bytearray(_bytes(data))


class _Record:
    """All that an edit to a block could replace. Every run compares it, so the loops are written out."""

    def __init__(self, block: Block) -> None:
        self.block, self.outline = block, _outline(block)
        self.tensors = [(x, x.type, x.shape[:], x.held, x.private) for x in block.tensors.values()]
        self.nodes = [(x, x.op, x.location, x.inputs[:], x.outputs[:], {**x.attributes}) for x in block.nodes]

    def stands_for(self, block: Block) -> bool:
        if block is not self.block or _outline(block) != self.outline:
            return False
        for x, (info, type, shape, held, private) in zip(block.tensors.values(), self.tensors, strict=True):
            if not (x is info and x.type is type and x.shape == shape and x.held is held and x.private is private):
                return False
        for y, (node, op, location, inputs, outputs, attributes) in zip(block.nodes, self.nodes, strict=True):
            if not (y is node and y.op is op and y.location is location and y.inputs == inputs):
                return False
            if y.outputs != outputs or len(y.attributes) != len(attributes):
                return False
            for name in attributes:  # by identity, which tells -0.0 from 0.0 and suits an array
                if name not in y.attributes or y.attributes[name] is not attributes[name]:
                    return False
        return True


def _outline(block: Block) -> tuple[Any, ...]:
    return [*block.inputs], [*block.outputs], [*block.tensors], len(block.nodes)


def _lies_in_bytes(data: Any) -> bool:
    """A read-only array may be a view of one that is not, so only the bytes of a file are sure to stay as they are."""
    while isinstance(data, np.ndarray | memoryview):
        data = data.base if isinstance(data, np.ndarray) else data.obj
    return isinstance(data, bytes)


def _bytes(data: Array) -> memoryview:
    return data.ravel().view(np.uint8).data
