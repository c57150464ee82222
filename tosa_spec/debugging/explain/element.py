"""Follow one output element through an operator's own function.

What the function returns is still a description, which is worked out here for that element alone. The few primitives
that would compute a whole tensor at once are replaced, for this call, by ones that note the element's terms.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from tosa_spec.debugging.explain.explanation import Read, Terms
from tosa_spec.debugging.explain.recording import Number, Parameter, Recorder, plain, rebound, spelled
from tosa_spec.debugging.presentation import place, shown
from tosa_spec.engine.dot.accumulator import PARTIAL_SUM, Accumulator
from tosa_spec.engine.dot.tiles import Centred, Windows
from tosa_spec.engine.elementwise.program import Elementwise
from tosa_spec.engine.indexing import Picked
from tosa_spec.numerics import INT48, Array, Type, convert, widen
from tosa_spec.pseudocode import CheckedCall, Rule, Tensor, dft, first, reduce, total, window_maximum, window_total
from tosa_spec.pseudocode.tensors import named
from tosa_spec.text import counted

Index = Mapping[Hashable, Any]  # along each dimension a position, or one for each term of a sum

_RESULTS = {"add": "sum", "multiply": "product", "fmax": "maximum, ignoring NaN,", "fmin": "minimum, ignoring NaN,"}


class Follower:
    """`names` are those of the operator's inputs in the graph. `reads` and `recorder.steps` fill as it goes."""

    def __init__(
        self, call: CheckedCall, inputs: Sequence[Array], names: Sequence[str], output: int, element: tuple[int, ...]
    ) -> None:
        self.call, self.inputs, self.output, self.element = call, inputs, output, element
        self.type = (call.outputs or [])[output].type
        self.recorder = Recorder()
        self.reads: list[Read] = []
        self.arguments = call.arguments(inputs)
        self._operands: list[tuple[str, str, Tensor]] = []  # each tensor argument, and its name in the graph
        for at, (name, argument) in enumerate(call.operator.inputs.items()):
            if argument.kind == "list":
                given = enumerate(zip(names[at:], self.arguments[name], strict=True))
                self._operands += [(f"{name}[{place}]", *each) for place, each in given]
            elif argument.kind == "tensor":
                self._operands.append((name, names[at], self.arguments[name]))
            elif argument.kind == "scalar":
                self.reads.append(Read(name, names[at], ("D0",), np.zeros((1, 1), int), _wide(inputs[at])))

    def value(self) -> Any:
        """The element, rounded to its type. Raises Violation at a step that breaks a REQUIRE."""
        function = self.call.operator.function
        with np.errstate(all="ignore"):
            result = (function if _is_elementwise(function) else rebound(function, self._swap))(**self.arguments)
            result = result[self.output] if isinstance(result, tuple) else result
            if isinstance(result, Accumulator):
                value = self._dot(result)
            elif isinstance(result, Elementwise):
                value = self._elementwise(result)
            elif isinstance(result, Picked):
                value = self._at(result, self._index(result.dims))
            else:
                value = result.data[self.element] if self.recorder.steps else self._moved()
        value = plain(value)
        stored = plain(widen(convert(np.array([value]), self.type))[0])
        if self.type.is_float and stored != value and not np.isnan(value):
            self.recorder.note(shown(value), stored, f"round to {self.type}")
        return stored

    def read(self, tensor: Tensor, index: Index) -> Array:
        """Elements of a tensor, noted if it is an input. A dimension of size 1 stretches."""
        along = [index[dim] * (size > 1) for dim, size in tensor.sizes.items()]
        positions = np.array(np.broadcast_arrays(*along), int).reshape(tensor.ndim, -1).T if along else np.empty((1, 0))
        values = _wide(np.asarray(tensor.data[tuple(positions.T)]).reshape(-1))
        for argument, name, operand in self._operands:
            if operand is tensor:
                self.reads.append(Read(argument, name, tuple(map(str, tensor.dims)), positions, values))
        return values

    def read_all(self) -> None:
        for _, _, tensor in self._operands:
            self.read(tensor, _grid({dim: np.arange(size) for dim, size in tensor.sizes.items()}))

    def _index(self, dims: Sequence[Hashable]) -> dict[Hashable, Any]:
        return dict(zip(dims, self.element, strict=False))

    def _at(self, tensor: Tensor | Picked, index: Index) -> Any:
        if isinstance(tensor, Picked):
            picked = {dim: self._at(positions, index) for dim, positions in tensor.at.items()}
            return self._at(tensor.tensor, {**index, **picked})
        return plain(self.read(tensor, index)[0])

    def _elementwise(self, deferred: Elementwise) -> Any:
        tensors = {name: x for name, x in deferred.arguments.items() if isinstance(x, Tensor | Picked)}
        index = self._index(next(iter(tensors.values())).dims)
        arguments = dict(deferred.arguments)
        for name, x in deferred.arguments.items():
            if name in tensors and set(x.dims) <= index.keys():
                arguments[name] = Number(self.recorder, self._at(x, index))
                if isinstance(x, Picked):
                    self.reads[-1].argument += f" as {name}"
                elif not any(x is operand for _, _, operand in self._operands):
                    self.recorder.note("", arguments[name], name)
            elif name in tensors:
                entry = partial(lambda x, at: self._at(x, {x.dims[0]: at}), x)
                arguments[name] = Parameter(self.recorder, entry, self.element[-1] if self.element else 0)
            elif type(x) in (int, float):
                arguments[name] = Number(self.recorder, x)
        return self.recorder.run(deferred.function, **arguments)

    def _moved(self) -> Any:
        """Run the operator on element numbers in place of values, and see which arrives."""
        declared = self.call.operator.inputs
        variable = next(iter(self.call.operator.outputs.values())).type
        # In these operators the tensors come before any other operand. Those of another type are indices.
        moving = [at for at, (name, _, _) in enumerate(self._operands) if declared[name.split("[")[0]].type == variable]
        starts = np.cumsum([0, *(self.inputs[at].size for at in moving)])
        inputs = list(self.inputs)
        for at, start in zip(moving, starts, strict=False):
            inputs[at] = np.arange(start, start + inputs[at].size).reshape(inputs[at].shape)
        fillers = {name: -1 for name, argument in declared.items() if argument.kind == "scalar"}
        number = self.call.describe(inputs, **fillers, **{str(variable): INT48}).data[self.element]
        if number < 0:
            return self.recorder.note("outside the input", self.reads[0].values[0], self.reads[0].argument)
        self.reads.clear()
        which = int(np.searchsorted(starts, number, "right")) - 1
        argument, _, source = self._operands[moving[which]]
        index = dict(zip(source.dims, map(int, np.unravel_index(number - starts[which], source.shape)), strict=True))
        value = self._at(source, index)
        known = self._index(next(iter(self.call.operator.outputs.values())).dims or ()) | index
        for at, (_, _, indices) in enumerate(self._operands):
            if at not in moving:  # a row that SCATTER keeps depends on every index of its batch
                self.read(indices, {dim: known.get(dim, np.arange(size)) for dim, size in indices.sizes.items()})
        return self.recorder.note(f"{argument}{place(index)}", value, "copy")

    def _dot(self, acc: Accumulator) -> Any:
        weights = acc.right.tensor
        if isinstance(acc.left, Windows):
            source = acc.left.source
            filters = {dim: size for dim, size in weights.sizes.items() if dim not in acc.over}
            index = dict(zip(filters, np.unravel_index(self.element[-1], tuple(filters.values())), strict=True))
            index |= self._window(acc.left, acc.over)
        else:
            source = acc.left
            dims = [dim for dim in dict.fromkeys((*source.tensor.dims, *weights.dims)) if dim not in acc.over]
            index = self._index(dims) | _grid({dim: np.arange(weights.sizes[dim]) for dim in acc.over})
        left, right = self._centred(source, index), self._centred(acc.right, index)
        products = left[-1][1] * right[-1][1]
        value = self._fold(np.add, [*left, *right, ("product", products)], acc.acc_t, acc.rule)
        if acc.bias is not None and acc.bias_rule:
            bias = self._at(acc.bias, {acc.bias.dims[0]: self.element[-1]})
            value = self.recorder.note(spelled("add", [value, bias]), value + bias, "acc + bias")
            if not self.type.is_float:
                limits = self.type.minimum, self.type.maximum
                self.recorder.require_between(value, *limits, acc.bias_rule, f"that fits {self.type}")
        return value

    def _window(self, windows: Windows, over: Sequence[str]) -> dict[Hashable, Any]:
        """The taps of the element's window that fall on the input, and the positions that they meet."""
        batch, *spatial, _ = windows.source.tensor.dims
        taps, met = {}, {}
        for slide, dim, output in zip(windows.slides, windows.tap_dims, self.element[1:], strict=False):
            met[dim] = np.full(slide.kernel, -1)
            for run in [run for run in slide.runs() if output in run.outputs]:
                start = run.origin + run.outputs.index(output) * run.stride
                met[dim][run.taps] = start + np.arange(len(run.taps)) * run.dilation
            taps[dim] = np.flatnonzero((met[dim] >= 0) & (met[dim] < slide.size))
        index = _grid({dim: taps[dim] if dim in taps else np.arange(windows.source.tensor.shape[-1]) for dim in over})
        index |= {dim: met[tap][index[tap]] for dim, tap in zip(spatial, windows.tap_dims, strict=True)}
        if absent := prod(map(len, met.values())) - prod(map(len, taps.values())):
            self.recorder.note(f"of {counted(prod(map(len, met.values())), 'tap')}", absent, "taps that meet no input")
        return {batch: self.element[0], **index}

    def _centred(self, centred: Centred, index: Index) -> list[tuple[str, Array]]:
        """Columns that end in the elements less their zero point."""
        values = self.read(centred.tensor, index)
        read = self.reads[-1]
        columns = [(f"[{', '.join(read.dims)}]", read.positions), (read.argument, values)]
        if centred.zero_point:
            columns.append((f"less {shown(centred.zero_point)}", centred.read(values, values.dtype)))
        return columns

    def _fold(
        self, combine: np.ufunc, columns: list[tuple[str, Array]], acc_t: Type | None = None, rule: Rule = PARTIAL_SUM
    ) -> Any:
        """Combine the last column from first to last."""
        terms = columns[-1][1]
        running = combine.accumulate(terms) + 0 if combine is np.add else combine.accumulate(terms)
        name = _RESULTS.get(combine.__name__, combine.__name__)
        self.recorder.steps.append(
            Terms(f"The {name} of {counted(len(terms), 'term')}", [*columns, ("so far", running)])
        )
        if acc_t and not acc_t.is_float and len(terms):
            outside = np.flatnonzero((running < acc_t.minimum) | (running > acc_t.maximum))
            at = int(outside[0] if len(outside) else abs(running).argmax())
            code = f"the {'total' if len(outside) else 'largest total'}, at term {at + 1:,}, fits {acc_t}"
            self.recorder.require_between(running[at], acc_t.minimum, acc_t.maximum, rule, code)
        return plain(running[-1] if len(terms) else running.sum())

    def _swap(self, function: Any) -> Any:
        replacements = {
            reduce: self._reduce,
            total: lambda tensor, over, acc_t: self._reduce(np.add, tensor, over, acc_t),
            window_total: lambda windows, acc_t: self._pool(windows, np.add, acc_t),
            window_maximum: self._pool,
            first: self._first,
            dft: self._dft,
        }
        if function.__module__.startswith("tosa_spec.ops.") and not _is_elementwise(function):
            return partial(self._helper, function)
        return replacements.get(function, function)

    def _helper(self, function: Any, *arguments: Any) -> Any:
        """A helper's named tensors, such as RESIZE's neighbours, at the element."""
        result = function(*arguments)
        index = self._index(next(iter(self.call.operator.outputs.values())).dims or ())
        if hasattr(result, "_asdict"):
            self.recorder.call([(name, self._at(x, index)) for name, x in result._asdict().items()])
        return result

    def _reduce(self, combine: np.ufunc, tensor: Tensor, over: Hashable, acc_t: Type | None = None) -> Tensor:
        index = self._index([dim for dim in tensor.dims if dim != over or tensor.ndim == len(self.element)])
        value = self._fold(
            combine, self._centred(Centred(tensor), index | {over: np.arange(tensor.sizes[over])}), acc_t
        )
        return _everywhere(value, {**tensor.sizes, over: 1})

    def _pool(self, windows: Windows, combine: np.ufunc, acc_t: Type | None = None) -> Tensor:
        *_, (channel, channels) = windows.source.tensor.sizes.items()
        index = self._window(windows, windows.tap_dims) | {channel: self.element[-1]}
        value = self._fold(combine, self._centred(windows.source, index), acc_t)
        return _everywhere(
            value, dict(zip(windows.output_dims, windows.output_shape, strict=True)) | {channel: channels}
        )

    def _first(self, condition: Tensor, along: Hashable) -> Tensor:
        positions = first(condition, along)
        self.recorder.note(f"the first position along {along} that holds it", positions.data[self.element])
        return positions

    def _dft(self, real: Tensor, imag: Tensor | None, over: tuple[str, str], sign: int) -> tuple[Tensor, Tensor]:
        """The transform is symmetric, so that of a lone 1 at the element's place gives each input's coefficient."""
        impulse, zero = (named(real.dims, np.zeros((1, *real.shape[1:]))) for _ in range(2))
        impulse.data[(0, *self.element[1:])] = 1
        index = self._index(real.dims) | _grid({dim: np.arange(real.sizes[dim]) for dim in over})
        columns: list[tuple[str, Array]] = []
        terms = np.zeros(())
        for part, probe in ((real, (impulse, zero)), (imag, (zero, impulse))):
            if part is not None:
                coefficients = dft(*probe, over, sign)[self.output].data.reshape(-1) + 0
                positions, values = self._centred(Centred(part), index)
                columns += [*([] if columns else [positions]), values, ("times", coefficients)]
                terms = terms + values[1] * coefficients
        result = _everywhere(self._fold(np.add, [*columns, ("term", terms)]), {**real.sizes})
        return result, result


def _is_elementwise(function: Any) -> bool:
    return hasattr(function, "__wrapped__")


def _wide(values: Array) -> Array:
    return values if values.dtype.kind == "b" else widen(values).astype(int if values.dtype.kind == "i" else float)


def _grid(axes: Mapping[Hashable, Array]) -> dict[Hashable, Any]:
    """Every combination of some positions, the last dimension varying fastest."""
    return dict(zip(axes, (axis.reshape(-1) for axis in np.meshgrid(*axes.values(), indexing="ij")), strict=True))


def _everywhere(value: Any, sizes: Mapping[Hashable, int]) -> Tensor:
    """Stands for a primitive's whole result, of which only the element that is followed matters."""
    return named(tuple(sizes), np.broadcast_to(value, tuple(sizes.values())))
