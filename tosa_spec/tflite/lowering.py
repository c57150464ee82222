"""From a TFLite model to a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakSet

import numpy as np

from tosa_spec.graph import Graph, Result
from tosa_spec.graph.graph import Inputs
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.graph.plan import Plan
from tosa_spec.graph.snapshot import Snapshot
from tosa_spec.numerics.types import foreign_type
from tosa_spec.pseudocode import Finding, Shape
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.tosa import write_binary
from tosa_spec.tflite.constraints import check
from tosa_spec.tflite.declaration import call
from tosa_spec.tflite.emitter import Emitter
from tosa_spec.tflite.model import TOSA_TYPES, Model, Names, Tensor
from tosa_spec.tflite.ops import LOWERINGS


class LoweredGraph(Graph):
    """A model as TOSA. If it breaks constraints, one node stands for all of it, and `unlowered` has the findings."""

    def __init__(self, model: Model, main: Block, unlowered: Sequence[Finding] = ()) -> None:
        unsigned = [name for name in main.tensors if name in model.tensors and model.tensors[name].type == "uint8"]
        super().__init__({"main": main}, unsigned=unsigned)
        self.model, self.unlowered = model, list(unlowered)
        self._as_lowered = Snapshot(self.blocks, WeakSet()) if self.varying else None

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._resized: LoweredGraph | None = None
        self._as_lowered = None

    @property
    def varying(self) -> list[str]:
        """The inputs whose sizes the model lets vary. This graph has one size of each."""
        return [name for name in self.model.inputs if -1 in (self.model.tensors[name].signature or ())]

    def plan(self, *args: Any, **keywords: Any) -> Plan:
        plan = super().plan(*args, **keywords)
        if self.unlowered:
            plan.steps[0].findings, plan.structure.findings = self.unlowered, []
        return plan

    def _run(self, inputs: Inputs, *args: Any, **keywords: Any) -> Result:
        """As any graph's, but sizes that the model lets vary may be any."""
        names = self.main.inputs
        if isinstance(inputs, list | tuple) and len(inputs) == len(names):
            inputs = dict(zip(names, inputs, strict=True))
        if not isinstance(inputs, Mapping) or inputs.keys() != set(names):
            return Result(list(self.unlowered)) if self.unlowered else super()._run(inputs, *args, **keywords)
        sized = self.sized_for({name: value.shape for name, value in inputs.items() if hasattr(value, "shape")})
        return Graph._run(sized, inputs, *args, **keywords)

    def sized_for(self, shapes: Mapping[str, Shape]) -> "LoweredGraph":
        """The model lowered for those of the shapes that it allows."""
        own, tensors = self._input_shapes(), self.model.tensors
        varying = [name for name in self.varying if name in own and name in shapes]
        wanted = own | {name: tuple(shapes[name]) for name in varying if tensors[name].admits(shapes[name])}
        if wanted == own:
            return self
        with self._planning:
            if self._is_edited():
                raise Refusal(
                    "the graph has been edited, and another size would be lowered afresh from the model;"
                    " load the model with shapes= for this size, and edit that"
                )
            if not self._resized or self._resized._input_shapes() != wanted or self._resized._is_edited():
                self._resized = lower(self.model, wanted)
                self._resized._family = self._family
            return self._resized

    def _input_shapes(self) -> dict[str, Shape]:
        return {name: self.main.tensors[name].shape for name in self.main.inputs if name in self.main.tensors}

    def _is_edited(self) -> bool:
        if self._as_lowered and self._as_lowered.stands_for(self.blocks):
            return False
        # The graph may only have been copied, or its constants looked at.
        if write_binary(self) != write_binary(lower(self.model, self._input_shapes())):
            return True
        self._as_lowered = Snapshot(self.blocks, WeakSet())
        for name, info in self.main.tensors.items():
            if (constant := self._as_lowered.constant(name, info)) is not None:
                self._as_lowered.rely_on(constant)
        return False


def lower(model: Model, shapes: Mapping[str, Shape]) -> LoweredGraph:
    for name, shape in shapes.items():
        if name not in model.inputs:
            raise Refusal(f"unknown input {name!r}; expected one of {', '.join(model.inputs)}")
        if not model.tensors[name].admits(shape):
            raise Refusal(f"input {name}: expected shape {model.tensors[name].signature}, found {shape}")
    with np.errstate(all="ignore"):  # scales at the ends of float32 give infinities, and those saturate
        tensors, findings = check(model, shapes)
        _refuse_other_operators(model, findings)
        return LoweredGraph(model, _opaque(model, tensors) if findings else _lowered(model, tensors), findings)


def _refuse_other_operators(model: Model, findings: Sequence[Finding]) -> None:
    uses: dict[str, list[int]] = {}
    for operation in model.operations:
        if operation.op not in LOWERINGS:
            uses.setdefault(operation.op, []).append(operation.index)
    if uses:
        named = (f"{op} (operator {at[0]}{f' and {len(at) - 1} more' if at[1:] else ''})" for op, at in uses.items())
        raise Refusal("; ".join([f"there is no lowering to TOSA for {', '.join(named)}", *map(str, findings)]))


def _opaque(model: Model, tensors: Mapping[str, Tensor]) -> Block:
    # The ends are declared so that inputs and test folders can still be matched to them.
    declared = {
        name: TensorInfo(TOSA_TYPES.get(tensors[name].type) or foreign_type(tensors[name].type), tensors[name].shape)
        for name in (*model.inputs, *model.outputs)
    }
    node = Node("TFLITE_MODEL", model.inputs, tuple(name for name in declared if name not in model.inputs))
    return Block(declared, [node], list(model.inputs), list(model.outputs))


def _lowered(model: Model, tensors: Mapping[str, Tensor]) -> Block:
    b = Emitter()
    for name in model.inputs:
        b.values[name] = b.input(f"input {len(b.values)}", TOSA_TYPES[tensors[name].type], tensors[name].shape)
    for operation in model.operations:
        lowering, b.location = LOWERINGS[operation.op], operation.location
        results = call(lowering.function, {"b": b, **lowering.operands(operation, tensors), **operation.options})
        for name, result in zip(operation.outputs, results if lowering.output == "outputs" else [results], strict=True):
            # Each TFLite tensor keeps its name, so one that is passed on unchanged needs a copy.
            b.values[name] = b.identity(result) if isinstance(result, Tensor) else result
    b.location = None
    names = {handle.name: name for name, handle in b.values.items()}
    outputs = []
    for at, name in enumerate(model.outputs):
        own = name in b.values and name not in (*model.inputs, *model.outputs[:at])
        outputs.append(b.values[name] if own else b.identity(tensors[name]))
        names[outputs[-1].name] = name
    names |= {handle.name: name for (name, _), handle in b.constants.items()}
    return _renamed(b.build(*outputs).main, names)


def _renamed(block: Block, wanted: Mapping[str, str]) -> Block:
    """Give tensors the names that are wanted for them. Where two want one name, the first has it."""
    taken = Names()
    new = {old: taken.fresh(wanted.get(old, old)) for old in {**wanted, **block.tensors}}

    def each(names: Sequence[str]) -> list[str]:
        return [new[name] for name in names]

    nodes = [replace(node, inputs=tuple(each(node.inputs)), outputs=tuple(each(node.outputs))) for node in block.nodes]
    return Block(
        {new[old]: info for old, info in block.tensors.items()}, nodes, each(block.inputs), each(block.outputs)
    )
