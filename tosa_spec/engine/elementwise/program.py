"""Call an elementwise function once, on symbols, and replay what it did on each block of the tensors."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np

from tosa_spec.engine import thresholds
from tosa_spec.engine.blocks import block_shape, blocks
from tosa_spec.engine.elementwise.symbols import FLOAT32, Step, Symbol
from tosa_spec.engine.findings import placed, position_of
from tosa_spec.engine.indexing import Picked
from tosa_spec.engine.tensors import Deferred, Memo, Tensor
from tosa_spec.engine.threads import in_threads
from tosa_spec.numerics import Array, Type, convert_into, is_narrow_float, widen
from tosa_spec.pseudocode import Shape, Value, Violation
from tosa_spec.pseudocode.tensors import Dims

# Only these take long enough over a block to repay passing the interpreter's lock between threads.
SLOW = ("sin", "cos", "erf", "power")


def elementwise(function: Callable[..., Value]) -> Callable[..., Value]:
    """A tensor on a dimension of its own, such as a table, is a parameter: the function receives all of it."""

    def deferred(*arguments: Any, **keywords: Any) -> Value:
        if not isinstance(arguments[0] if arguments else next(iter(keywords.values())), Tensor | Picked):
            return function(*arguments, **keywords)
        return Elementwise(function, dict(zip(function.__code__.co_varnames, arguments, strict=False)) | keywords)

    return deferred


@dataclass(slots=True)
class Elementwise(Deferred):
    function: Callable[..., Value]
    arguments: Mapping[str, Any]

    def store(self, type: Type, memo: Memo | None = None) -> Tensor:
        memo = {} if memo is None else memo
        if type not in memo:
            memo[type] = _Program(self.function, self.arguments, type)
        program: _Program = memo[type]
        streams = [self.arguments[name] for name in program.streams]
        if not program.long_rows:
            return Tensor(program.dims, program.run(streams), type)
        with np.errstate():  # which also restores the buffer size
            # numpy would copy a repeated operand into a buffer that is longer than a row.
            np.setbufsize(thresholds.ROW // 4)
            return Tensor(program.dims, program.run(streams), type)


class _Program:
    """The steps of an elementwise function, and the blocks to run them on."""

    def __init__(self, function: Callable[..., Value], arguments: Mapping[str, Any], type: Type) -> None:
        tensors = {name: value for name, value in arguments.items() if isinstance(value, Tensor | Picked)}
        self.type = type
        self.dims: Dims = next(iter(tensors.values())).dims
        streams = {name: tensor for name, tensor in tensors.items() if set(tensor.dims) <= set(self.dims)}
        parameters = {name: _parameter(arguments[name].data) for name in tensors if name not in streams}
        self.streams = tuple(streams)
        shapes = [_spread(tensor.dims, tensor.shape, self.dims) for tensor in streams.values()]
        self.shape: Shape = tuple(map(max, zip(*shapes, strict=True)))

        steps: list[Step] = []
        symbols = {name: _input(steps, ~at, tensor) for at, (name, tensor) in enumerate(streams.items())}
        result = function(**{**arguments, **parameters, **symbols})

        simple = all(isinstance(tensor, Tensor) for tensor in streams.values())
        self.folded = simple and all(shape == self.shape or prod(shape) == 1 for shape in shapes)
        per_channel = any(isinstance(x, np.ndarray) and x.size > 1 for step in steps for x in step.operands)
        self.walk = _fold(self.shape, per_channel) if self.folded else self.shape or (1,)
        self.shapes = [(self.walk if prod(shape) > 1 else (1, 1)) if self.folded else shape for shape in shapes]
        widest = max([tensor.dtype.itemsize for tensor in streams.values()] + [_width(step) for step in steps])
        self.budget = max(thresholds.BLOCK_BYTES // widest, self.walk[-1] if per_channel else 1)
        self.largest = block_shape(self.walk, self.budget)
        self.long_rows = self.walk[-1] >= thresholds.ROW // 4 and prod(self.largest[:-1]) > 4
        self.slow = any(isinstance(step.function, np.ufunc) and step.function.__name__ in SLOW for step in steps)
        self._allocate(steps, result)
        steps.clear()  # symbols refer back to it, and the cycle would hold their arrays

    def _allocate(self, steps: Sequence[Step], result: Symbol) -> None:
        """Give each value a register: inputs first, then the output, constants and buffers that are reused."""
        last_use = {x.slot: at for at, step in enumerate(steps) for x in step.operands if isinstance(x, Symbol)}
        last_use[result.slot] = len(steps)
        self.output = len(self.streams)
        self.registers: list[Any] = [None] * (self.output + 1)
        self.buffers: dict[int, np.dtype[Any]] = {}
        self.code: list[tuple[Callable[..., Any], list[int], int | None]] = []
        register_of = {~at: at for at in range(self.output)}
        free: list[int] = []
        for at, step in enumerate(steps):
            operands = []
            for x in step.operands:
                if type(x) is not Symbol:
                    operands.append(self._constant(x))
                    continue
                operands.append(register := register_of[x.slot])
                if last_use[x.slot] == at and register in self.buffers and register not in free:
                    free.append(register)
            target = None
            if step.result is not None:
                dtype = step.result.dtype
                if at == result.slot and dtype == self.type.dtype:
                    target = self.output
                elif (target := next((r for r in reversed(free) if self.buffers[r] == dtype), None)) is not None:
                    free.remove(target)
                else:
                    target = self._constant(None)
                    self.buffers[target] = dtype
                register_of[at] = target
            self.code.append((step.function, operands, target))
        self.result = register_of[result.slot]

    def _constant(self, value: Any) -> int:
        if isinstance(value, np.ndarray) and 1 < value.size < self.walk[-1]:
            value = value[None].repeat(self.walk[-1] // value.size, 0).reshape(-1)
        self.registers.append(value)
        return len(self.registers) - 1

    def run(self, streams: Sequence[Tensor | Picked]) -> Array:
        output = np.empty(self.walk, self.type.dtype)
        sources = [self._source(stream, shape) for stream, shape in zip(streams, self.shapes, strict=True)]
        if self.largest == self.walk:
            failures = self._run(sources, output, [(slice(0, None),) * len(self.walk)])
        elif self.slow:
            failures = in_threads(partial(self._run, sources, output), list(blocks(self.walk, self.budget)))
        else:
            failures = self._run(sources, output, blocks(self.walk, self.budget))
        if failures:
            raise min(failures, key=lambda failure: failure[0])[1]
        return output.reshape(self.shape)

    def _run(
        self, sources: Sequence[Any], output: Array, chosen: Iterable[tuple[slice, ...]]
    ) -> list[tuple[int, Violation]]:
        """Gives each step that fails. An earlier one comes first, wherever it fails, so those before it run on."""
        registers, code, failures = self.registers.copy(), self.code, []
        buffers = {register: np.empty(self.largest, dtype) for register, dtype in self.buffers.items()}
        current = None
        for block in chosen:
            part = registers[self.output] = output[block]
            registers[: self.output] = [source[block] for source in sources]
            if part.shape != current:
                current = part.shape
                corner = tuple(map(slice, current))
                for register, buffer in buffers.items():
                    registers[register] = buffer[corner]
            for at, (function, operands, target) in enumerate(code):
                if target is not None:
                    function(*[registers[operand] for operand in operands], out=registers[target])
                    continue
                try:
                    function(*[registers[operand] for operand in operands])
                except Violation as violation:
                    failures.append((at, self._placed(violation, block)))
                    code = code[:at]
                    break
            if self.result != self.output and not failures:
                convert_into(part, registers[self.result], self.type)
        return failures

    def _source(self, stream: Tensor | Picked, shape: Shape) -> Any:
        if isinstance(stream, Picked):
            return stream
        data = stream.data.reshape(shape)
        return data if shape == self.walk else np.broadcast_to(data, self.walk)

    def _placed(self, violation: Violation, block: Sequence[slice]) -> Violation:
        index = [part.start + at for part, at in zip(block, position_of(violation), strict=True)]
        return placed(violation, self.dims, np.unravel_index(np.ravel_multi_index(index, self.walk), self.shape))


def _parameter(values: Array) -> Array | int:
    return int(values.item()) if values.size == 1 else values.astype(np.int64)


def _input(steps: list[Step], slot: int, tensor: Tensor | Picked) -> Symbol:
    symbol = Symbol(steps, slot, tensor.dtype, tensor.range if tensor.dtype.kind in "bi" else None)
    return symbol.then(widen, (symbol,), FLOAT32, None) if is_narrow_float(tensor.dtype) else symbol


def _width(step: Step) -> int:
    return step.result.dtype.itemsize if step.result is not None else 1


def _spread(dims: Sequence[Hashable], shape: Shape, over: Dims) -> Shape:
    """A shape with size 1 put in for each missing dimension."""
    if dims == over:
        return shape
    if [dim for dim in over if dim in dims] != list(dims):
        raise ValueError(f"dimensions {dims} are not in the order of {over}")
    return tuple(shape[dims.index(dim)] if dim in dims else 1 for dim in over)


def _fold(shape: Shape, per_channel: bool) -> Shape:
    """The same elements as rows, each of which holds a whole number of runs of the last dimension."""
    size = prod(shape)
    if not per_channel:
        return 1, size
    channels = shape[-1]
    rows = size // channels
    repeats = next(count for count in range(min(max(thresholds.ROW // channels, 1), rows), 0, -1) if rows % count == 0)
    return rows // repeats, repeats * channels
