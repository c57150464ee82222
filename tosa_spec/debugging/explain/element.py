"""Follow one output element through an operator's definition.

The operands, and the positions of the output, are narrowed to that element. Each operand's own positions ride along as
coordinates, so whatever reaches a fold or an elementwise function says which input elements it came from.
"""

import inspect
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tosa_spec import pseudocode
from tosa_spec.debugging.explain.explanation import Read, Terms
from tosa_spec.debugging.explain.recording import Number, Parameter, Recorder, bare, quoted
from tosa_spec.debugging.presentation import place, shown
from tosa_spec.declaration import CheckedCall, Trait
from tosa_spec.declaration.declaration import reached
from tosa_spec.declaration.evaluation import PLAIN
from tosa_spec.engine.rebinding import is_elementwise
from tosa_spec.numerics import INT48, Array, Type, widen
from tosa_spec.pseudocode import Rule, Tensor, Value
from tosa_spec.pseudocode.arithmetic import Combine
from tosa_spec.pseudocode.tensors import numbered_dims
from tosa_spec.text import counted


class Follower:
    """`names` are those of the operator's inputs in the graph. `reads` and `recorder.steps` fill as it goes."""

    def __init__(
        self, call: CheckedCall, inputs: Sequence[Array], names: Sequence[str], output: int, element: tuple[int, ...]
    ) -> None:
        self.call, self.inputs, self.output, self.element = call, inputs, output, element
        self.type = (call.outputs or [])[output].type
        self.recorder = Recorder()
        self.reads: list[Read] = []
        self.arguments = call.arguments(inputs, PLAIN)
        self._operands: dict[str, tuple[str, Tensor]] = {}  # each tensor argument, with its name in the graph
        self._zero_points: dict[str, float] = {}
        self._pending = 0.0  # an image's zero point, until the image has been cropped
        self._taps: dict[Hashable, Array] = {}  # those that meet the input
        for at, (name, argument) in enumerate(call.operator.inputs.items()):
            if argument.kind == "list":
                given = enumerate(zip(names[at:], self.arguments[name], strict=True))
                self._operands |= {f"{name}[{place}]": each for place, each in given}
            elif argument.kind == "tensor":
                self._operands[name] = names[at], self.arguments[name]
            elif argument.kind == "scalar":
                self.reads.append(Read(name, names[at], ("D0",), np.zeros((1, 1), int), _wide(inputs[at])))
        self._index = self._by_dimension()

    def value(self) -> Any:
        """The element, rounded to its type. Raises Violation at a step that breaks a REQUIRE."""
        with np.errstate(all="ignore"):
            value = bare(self._moved() if self.call.operator.has(Trait.MOVES_ELEMENTS) else self._computed())
            stored = bare(widen(pseudocode.stored(value, self.type)))
        if self.type.is_float and stored != value and not np.isnan(value):
            self.recorder.note(shown(value), stored, f"round to {self.type}")
        return stored

    def read_all(self) -> None:
        for argument in self._operands:
            self._reads(self._labelled(argument))

    def _by_dimension(self) -> dict[Hashable, int]:
        """The element, by the names that the definition has for the output's dimensions."""
        operator, known = self.call.operator, self.call.known
        if pseudocode.dft in reached(operator.function):
            return dict(zip(("N", "OH", "OW"), self.element, strict=True))
        dims = list(operator.output_dims or numbered_dims(len(self.element) + operator.has(Trait.GIVES_INDICES)))
        folded = dims[known["axis"]] if "axis" in known else None
        kept = [dim for dim in dims if dim != folded or not operator.has(Trait.GIVES_INDICES)]
        return {dim: at for dim, at in zip(kept, self.element, strict=True) if dim != folded}

    def _labelled(self, argument: str) -> Tensor:
        tensor = self._operands[argument][1]
        positions = {f"{argument} {dim}": (dim, np.arange(size)) for dim, size in tensor.sizes.items()}
        return tensor.assign_coords({argument: True, **positions})

    def _narrowed(self, tensor: Tensor) -> Tensor:
        return tensor.isel({dim: [at] for dim, at in self._index.items() if tensor.sizes.get(dim, 1) > 1})

    def _sources(self, tensor: Tensor) -> Iterator[tuple[str, list[Hashable]]]:
        """The operands whose positions a tensor still has, with the coordinates that hold those."""
        for argument, (_, operand) in self._operands.items():
            labels: list[Hashable] = [f"{argument} {dim}" for dim in operand.dims]
            if tensor.coords.keys() >= {argument, *labels}:
                yield argument, labels

    def _reads(self, tensor: Tensor) -> list[Read]:
        """Note the input elements behind each element of a tensor that is present."""
        reads, present = [], _flat(tensor, "present")
        for argument, labels in self._sources(tensor):
            name, operand = self._operands[argument]
            positions = np.array([_flat(tensor, label) for label in labels], int).reshape(-1, tensor.size).T[present]
            values = _wide(np.asarray(operand.data[tuple(positions.T)]).reshape(-1))
            reads.append(Read(argument, name, tuple(map(str, operand.dims)), positions, values))
        self.reads += reads
        return reads

    def _computed(self) -> Any:
        narrowed = {argument: self._narrowed(self._labelled(argument)) for argument in self._operands}
        result = self._watched(self.call.operator.function)(**self.arguments | narrowed)
        result = result[self.output] if isinstance(result, tuple) else result
        if isinstance(result, xr.DataArray):
            self._reads(result)
            return pseudocode.exact(result.squeeze())
        return result

    def _watched(self, function: Any) -> Any:
        """Each of these calls the definition, and notes what it was given and what it gave."""
        watchers = {
            pseudocode.along: lambda dim, integers: self._narrowed(pseudocode.along(dim, integers)),
            pseudocode.less_zero_point: self._less_zero_point,
            pseudocode.read_or_absent: self._read_or_absent,
            pseudocode.dot: self._dot,
            pseudocode.accumulate: self._accumulate,
            pseudocode.rotated: self._rotated,
            pseudocode.fit: self._fit,
        }
        if function in watchers:
            return watchers[function]
        if is_elementwise(function):
            return partial(self._elementwise, function)
        return partial(self._helper, quoted(function, self._watched))

    def _helper(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        """Note a helper's named tensors, such as RESIZE's neighbours."""
        result = function(*arguments, **keywords)
        if hasattr(result, "_asdict") and all(isinstance(each, xr.DataArray) for each in result):
            self.recorder.call([(name, each.item()) for name, each in result._asdict().items()])
        return result

    def _elementwise(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        given = inspect.signature(function).bind(*arguments, **keywords).arguments
        first = next(iter(given.values()))
        if not (isinstance(first, xr.DataArray) and self._index.keys() >= set(first.dims)):
            return function(*arguments, **keywords)  # on the way to the element, and not yet at it
        return bare(self.recorder.run(function, **{name: self._number(name, x) for name, x in given.items()}))

    def _number(self, name: str, value: Any) -> Any:
        if not isinstance(value, xr.DataArray):
            return Number(self.recorder, value) if type(value) in (int, float) else value
        if not self._index.keys() >= set(value.dims):
            entry = partial(self._entry, value)
            return Parameter(self.recorder, entry, self.element[-1] if self.element and value.size > 1 else 0)
        value = self._narrowed(value)
        number = pseudocode.exact(value.squeeze())
        for read in (reads := self._reads(value)):
            read.argument += f" as {name}" * (name != read.argument)
        return Number(self.recorder, number) if reads else self.recorder.note("", number, name)

    def _entry(self, parameter: Tensor, at: int) -> Any:
        return self._reads(parameter[[at]])[0].values[0]

    def _less_zero_point(self, tensor: Tensor, zero_point: float) -> Value:
        self._zero_points |= {argument: zero_point for argument, _ in self._sources(tensor)}
        if "IH" in tensor.dims:
            self._pending = zero_point
            return tensor
        return pseudocode.less_zero_point(tensor, zero_point)

    def _read_or_absent(self, input: Tensor, dim: str, position: Tensor) -> Tensor:
        """Crop the input to the window, and the kernel to the input, since either may be huge."""
        _, tap = position.dims
        (meeting,) = np.nonzero((position.data[0] >= 0) & (position.data[0] < input.sizes[dim]))
        if absent := position.size - meeting.size:
            self.recorder.note(f"of {counted(position.size, 'tap')}", absent, f"taps along {tap} that meet no input")
        self._taps[tap] = meeting if meeting.size else np.array([0])
        position = position.isel({tap: self._taps[tap]})
        start, stop = position.data.min().clip(0, input.sizes[dim] - 1), position.data.max().clip(0) + 1
        cropped, zero_point, self._pending = input.isel({dim: slice(start, stop)}), self._pending, 0
        cropped = pseudocode.less_zero_point(cropped, zero_point) if zero_point else cropped
        return pseudocode.read_or_absent(cropped, dim, position - start)

    def _dot(self, left: Tensor, right: Tensor, **keywords: Any) -> Value:
        return quoted(pseudocode.dot, self._watched)(left, right.isel(self._taps), **keywords)

    def _accumulate(self, combine: Combine, tensor: Tensor, over: Hashable) -> Tensor:
        so_far, present = pseudocode.accumulate(combine, tensor, over), _flat(tensor, "present")
        reads = self._reads(tensor)
        products = {"product": tensor.data.ravel()[present]} if len(reads) > 1 else {}
        self._note_terms(combine.__name__, reads, products | {"so far": so_far.data.ravel()[present]})
        return so_far

    def _rotated(self, real: Array, imag: Array | None, y_turns: Array, x_turns: Array, sign: int) -> Value:
        terms = pseudocode.rotated(real, imag, y_turns, x_turns, sign)
        reads = [read for name in self._operands for read in self._reads(self._narrowed(self._labelled(name)))]
        turns, term = (sign * (y_turns + x_turns) + 0).ravel(), terms[self.output].ravel()
        self._note_terms("sum", reads, {"turns": turns, "term": term, "so far": term.cumsum()})
        return terms

    def _note_terms(self, result: str, reads: Sequence[Read], last: Mapping[str, Array]) -> None:
        columns: list[tuple[str, Array]] = []
        for read in reads:
            if not columns or read.dims != reads[0].dims:
                columns.append((f"[{', '.join(read.dims)}]", read.positions))
            columns.append((read.argument, read.values))
            if zero_point := self._zero_points.get(read.argument):
                columns.append((f"less {shown(zero_point)}", pseudocode.less_zero_point(read.values, zero_point)))
        title = f"The {'product' if result == 'multiply' else result} of {counted(len(last['so far']), 'term')}"
        self.recorder.steps.append(Terms(title, [*columns, *last.items()]))

    def _fit(self, value: Tensor, type: Type, rule: Rule) -> Value:
        """Of a sum's running totals, note the first that does not fit, or else the largest."""
        if self._index.keys() >= set(value.dims):
            return self._elementwise(pseudocode.fit, value, type, rule)
        totals = self.recorder.steps[-1].columns[-1][1]
        if len(totals) and not type.is_float:
            outside = np.flatnonzero(totals != pseudocode.saturate(totals, type))
            at = int(outside[0] if len(outside) else abs(totals).argmax())
            code = f"the {'total' if len(outside) else 'largest total'}, at term {at + 1:,}, fits {type}"
            self.recorder.require_between(totals[at], type.minimum, type.maximum, rule, code)
        return pseudocode.fit(value, type, rule)

    def _moved(self) -> Any:
        """Run the operator on element numbers in place of values, and see which arrives."""
        operator, operands = self.call.operator, list(self._operands)
        variable = next(iter(operator.outputs.values())).type
        # In these operators the tensors come before any other operand. Those of another type are indices.
        moving = [at for at, name in enumerate(operands) if operator.inputs[name.split("[")[0]].type == variable]
        starts = np.cumsum([0, *(self.inputs[at].size for at in moving)])
        inputs = list(self.inputs)
        for at, start in zip(moving, starts, strict=False):
            inputs[at] = np.arange(start, start + inputs[at].size).reshape(inputs[at].shape)
        fillers = {name: -1 for name, argument in operator.inputs.items() if argument.kind == "scalar"}
        arguments = self.call.arguments(inputs, PLAIN, **fillers, **{str(variable): INT48})
        number = operator.function(**arguments).data[self.element]
        if number < 0:
            return self.recorder.note("outside the input", self.reads[0].values[0], self.reads[0].argument)
        self.reads.clear()
        which = int(np.searchsorted(starts, number, "right")) - 1
        source = self._labelled(argument := operands[moving[which]])
        index = dict(zip(source.dims, map(int, np.unravel_index(number - starts[which], source.shape)), strict=True))
        (read,) = self._reads(source.isel(index))
        for at, indices in enumerate(operands):
            if at not in moving:  # a row that SCATTER keeps depends on every index of its batch
                self._reads(self._labelled(indices).isel(self._index | index, missing_dims="ignore"))
        return self.recorder.note(f"{argument}{place(index)}", read.values[0], "copy")


def _flat(tensor: Tensor, coordinate: Hashable) -> Array:
    """A coordinate's value at each element in turn. One that the tensor lacks is true everywhere."""
    if coordinate not in tensor.coords:
        return np.ones(tensor.size, bool)
    return np.ravel(tensor.coords[coordinate].variable.set_dims(tensor.sizes))


def _wide(values: Array) -> Array:
    return values if values.dtype.kind == "b" else widen(values).astype(int if values.dtype.kind == "i" else float)
