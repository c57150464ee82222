"""Apply a function of single elements to whole tensors, matching their dimensions by name."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, wraps
from math import prod
from typing import Any

import numpy as np

from tosa_spec.engine.elementwise.ranges import range_of_dtype
from tosa_spec.engine.elementwise.symbols import FLOAT32, Step, Symbol
from tosa_spec.engine.elementwise.values import Offence, Value, element
from tosa_spec.engine.indexing import Picked
from tosa_spec.engine.threads import in_threads
from tosa_spec.numerics import Array, Type, convert_into, is_narrow_float, widen
from tosa_spec.pseudocode.rules import Violation
from tosa_spec.pseudocode.tensors import Deferred, Dims, Memo, Shape, Tensor, block_shape, blocks, named

BLOCK_BYTES = 1 << 18  # of the widest intermediate value, so that a few of them fit the processor's cache
ROW = 1 << 10  # numpy repeats a per-channel parameter quickly only along rows about this long
# Only these take long enough over a block to repay passing the interpreter's lock between threads.
SLOW = ("sin", "cos", "erf", "power")


def elementwise(function: Callable[..., Value]) -> Callable[..., "Elementwise"]:
    """Write a function for one element; call it with tensors.

    Dimensions pair up by name, and one of size 1, or one that is missing, stretches to match. A tensor on a dimension
    of its own, such as a table or RESCALE's NC multipliers, is a parameter: the function receives all of it, and in
    arithmetic its entries line up with the last dimension. Any other argument is passed as it is.
    """

    @wraps(function)
    def on_tensors(*arguments: Any, **keywords: Any) -> Elementwise:
        return Elementwise(function, dict(zip(function.__code__.co_varnames, arguments, strict=False)) | keywords)

    return on_tensors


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
            return named(program.dims, program.run(streams))
        with np.errstate():  # which also restores the buffer size
            np.setbufsize(ROW // 4)  # numpy would copy a repeated operand into a buffer that is longer than a row
            return named(program.dims, program.run(streams))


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
        symbols = {name: _input(steps, ~at, tensor.dtype) for at, (name, tensor) in enumerate(streams.items())}
        result = function(**{**arguments, **parameters, **symbols})

        simple = all(isinstance(tensor, Tensor) for tensor in streams.values())
        self.folded = simple and all(shape == self.shape or prod(shape) == 1 for shape in shapes)
        per_channel = any(isinstance(x, np.ndarray) and x.size > 1 for step in steps for x in step.operands)
        self.walk = _fold(self.shape, per_channel) if self.folded else self.shape or (1,)
        self.shapes = [(self.walk if prod(shape) > 1 else (1, 1)) if self.folded else shape for shape in shapes]
        widest = max([tensor.dtype.itemsize for tensor in streams.values()] + [_width(step) for step in steps])
        self.budget = max(BLOCK_BYTES // widest, self.walk[-1] if per_channel else 1)
        self.largest = block_shape(self.walk, self.budget)
        self.long_rows = self.walk[-1] >= ROW // 4 and prod(self.largest[:-1]) > 4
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
            self._run(sources, output, [(slice(0, None),) * len(self.walk)])
        elif self.slow:
            in_threads(partial(self._run, sources, output), list(blocks(self.walk, self.budget)))
        else:
            self._run(sources, output, blocks(self.walk, self.budget))
        return output.reshape(self.shape)

    def _run(self, sources: Sequence[Any], output: Array, chosen: Iterable[tuple[slice, ...]]) -> None:
        registers = self.registers.copy()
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
            try:
                for function, operands, target in self.code:
                    if target is None:
                        function(*[registers[operand] for operand in operands])
                    else:
                        function(*[registers[operand] for operand in operands], out=registers[target])
            except Offence as offence:
                raise Violation(replace(offence.finding, element=self._locate(block, offence.position))) from None
            if self.result != self.output:
                convert_into(part, registers[self.result], self.type)

    def _source(self, stream: Tensor | Picked, shape: Shape) -> Any:
        if isinstance(stream, Picked):
            return stream
        data = stream.data.reshape(shape)
        return data if shape == self.walk else np.broadcast_to(data, self.walk)

    def _locate(self, block: Sequence[slice], position: Sequence[int]) -> dict[str, int]:
        index = [part.start + at for part, at in zip(block, position, strict=True)]
        return element(self.dims, np.unravel_index(np.ravel_multi_index(index, self.walk), self.shape))


def _parameter(values: Array) -> Array | int:
    return int(values.item()) if values.size == 1 else values.astype(np.int64)


def _input(steps: list[Step], slot: int, dtype: np.dtype[Any]) -> Symbol:
    symbol = Symbol(steps, slot, dtype, range_of_dtype(dtype) if dtype.kind in "bi" else None)
    return symbol.then(widen, (symbol,), FLOAT32, None) if is_narrow_float(dtype) else symbol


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
    repeats = next(count for count in range(min(max(ROW // channels, 1), rows), 0, -1) if rows % count == 0)
    return rows // repeats, repeats * channels
