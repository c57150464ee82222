"""What the engine has in place of each primitive. Any other function runs as it is written."""

from collections.abc import Callable
from functools import cache
from typing import Any

from tosa_spec import pseudocode
from tosa_spec.engine import fourier, indexing, pooling, reductions, tensors
from tosa_spec.engine.dot import products, tiles
from tosa_spec.engine.elementwise import program, values
from tosa_spec.engine.rebinding import is_elementwise, rebound

REPLACEMENTS: dict[Any, Any] = {
    getattr(pseudocode, function.__name__): function
    for function in (
        tensors.numbered,
        values.apply_max, values.apply_min, values.bit_length, values.by_channel, values.clip, values.lookup,
        values.require, values.require_between, values.truncate, values.where,
        tiles.less_zero_point, tiles.transposed_windows, tiles.windows,
        products.add_bias, products.by_output_channel, products.dot,
        pooling.window_count, pooling.window_maximum, pooling.window_total,
        reductions.first, reductions.reduce, reductions.total,
        indexing.along, indexing.filled, indexing.is_first, indexing.joined, indexing.pick, indexing.read_rows,
        indexing.repeated, indexing.reshaped, indexing.write_rows,
        fourier.dft,
    )
}  # fmt: skip


@cache
def quickened(function: Any) -> Callable[..., Any]:
    """The copy of a function in which each primitive that it reaches, at any depth, is the engine's."""
    if function in REPLACEMENTS:
        replacement: Callable[..., Any] = REPLACEMENTS[function]
        return replacement
    if is_elementwise(function):
        return program.elementwise(quickened(function.__wrapped__))
    return rebound(function, quickened)
