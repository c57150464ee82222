"""`run`, with the arguments and the array conventions of Arm's Python binding."""

import logging
from collections.abc import Sequence
from enum import Enum, IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from tosa_spec.files import load
from tosa_spec.graph import Graph, Limits
from tosa_spec.graph.limits import DEFAULT_LIMITS
from tosa_spec.graph.model import Block
from tosa_spec.numerics import BIT_PATTERNS, Array
from tosa_spec.pseudocode.rules import verdict_of
from tosa_spec.reference_model.evaluation import dumped, evaluate, target_at
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.npy import from_stored


class GraphStatus(IntEnum):
    TOSA_VALID = 0
    TOSA_UNPREDICTABLE = 1
    TOSA_ERROR = 2

    __str__ = Enum.__str__


class ThreadingPolicy(IntEnum):
    AUTOMATIC = 0
    INHERIT = 1


def run(
    tosa_binary: bytes,
    inputs: Sequence[Any],
    *,
    inst_id: int = 0,
    debug_filename: str | None = None,
    is_unbuffered: bool = False,
    debug_mode: str | None = None,
    verbosity: str = "NONE",
    dump_intermediates: int = 0,
    initialize_variable_tensor_from_numpy: int = 0,
    fp_format: str = "0.5",
    precise_mode: int = 0,
    bounds_mode: bool = False,
    tosa_level: str = "NONE",
    threading_policy: ThreadingPolicy = ThreadingPolicy.AUTOMATIC,
    limits: Limits = DEFAULT_LIMITS,
) -> tuple[list[Array], GraphStatus]:
    """Run a serialized graph on inputs in the graph's order. There are outputs only if the status is TOSA_VALID.

    Findings are logged as warnings, or written to `debug_filename`. ValueError means that no status can be given.
    The other debugging options, `threading_policy` and `initialize_variable_tensor_from_numpy` have no effect.
    """
    lines: list[str] = []
    try:
        graph = load(tosa_binary)
        names = graph.main.inputs
        if isinstance(inputs, np.ndarray) or len(inputs) != len(names):
            found = "a bare array" if isinstance(inputs, np.ndarray) else len(inputs)
            raise Refusal(f"expected a list of {len(names)} inputs ({', '.join(names)}), found {found}")
        evaluation = evaluate(
            graph,
            {name: _input(graph, name, np.asarray(value)) for name, value in zip(names, inputs, strict=True)},
            target_at(tosa_level),
            limits,
            precise=bool(precise_mode),
            bounds=bounds_mode,
            dump=(lambda computed: lines.append(dumped(computed))) if dump_intermediates else None,
        )
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    lines += map(str, evaluation.findings)
    if debug_filename:
        Path(debug_filename).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    elif lines:
        logging.getLogger("tosa_spec.reference_model").warning("\n".join(lines))
    if evaluation.findings:
        return [], GraphStatus[f"TOSA_{verdict_of(evaluation.findings).name}"]
    arrays = evaluation.bounds if bounds_mode else evaluation.outputs
    return [_output(graph.main, name, arrays[name]) for name in graph.main.outputs], GraphStatus.TOSA_VALID


def _input(graph: Graph, name: str, array: Array) -> Array:
    """Numbers are converted by value. An unsigned or void array is taken as bits only where it can mean no other."""
    if name not in graph.main.tensors:
        return array
    info = graph.main.tensors[name]
    is_bits = array.dtype in (np.dtype(f"u{info.type.dtype.itemsize}"), np.dtype(f"V{info.type.dtype.itemsize}"))
    if is_bits and (info.type in BIT_PATTERNS or name in graph.unsigned):
        array = array.view(info.type.dtype)
    if array.size == 1 and set(info.shape) <= {1}:
        array = array.reshape(info.shape)  # frameworks disagree on a scalar's rank
    return from_stored(array, info.type, f"input {name}")


def _output(block: Block, name: str, array: Array) -> Array:
    type = block.tensors[name].type
    return array.view(f"V{type.bytes}") if type in BIT_PATTERNS and array.dtype == type.dtype else array
