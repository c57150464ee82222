"""What every accuracy requirement has in common, and the one that demands an exact result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tosa_spec.accuracy.intervals import Allowed, Floats, fixed, within
from tosa_spec.accuracy.noise import Noise
from tosa_spec.declaration import CheckedCall
from tosa_spec.declaration.declaration import Declaration, parameters
from tosa_spec.engine.blocks import blocks
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import Layout
from tosa_spec.pseudocode.tensors import Shape

# What one output's intervals are made from, by name. An array among them broadcasts to the output's shape.
Terms: TypeAlias = dict[str, Any]

BLOCK = 1 << 14  # elements, so that a block's intervals stay in the processor's cache


class Requirement:
    """A requirement works in two steps: `terms` computes whole tensors, and `allowed` is a function of one element."""

    since = "1.0"  # the version of TOSA that added it
    worst_case = False  # whether it bounds many roundings at their worst, and so may allow nearly anything

    @property
    def exact(self) -> bool:
        return self is EXACT

    def applies(self, types: Mapping[str, Type], attributes: Mapping[str, Any]) -> bool:
        """Where it does not, the result is exact."""
        return output_type(types).is_float

    def describe(self, *rows: Mapping[str, Type]) -> str:
        """A sentence of Markdown for the types of one row, or of several."""
        raise NotImplementedError

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """The code that states it."""
        return (type(self).allowed,)

    def terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        """For each output: `ref`, the operator's own result left in float64; its `type`; and the inputs `x` and `y`."""
        operands = dict(zip("xy", inputs, strict=False))
        pairs = zip(call.reference(inputs), call.outputs or (), strict=True)
        return [{"ref": ref.data, "type": output.type, **operands} for ref, output in pairs]

    allowed: Callable[..., Allowed]

    @property
    def wanted(self) -> Sequence[str]:
        """The terms that `allowed` takes."""
        return list(parameters(type(self).allowed))[1:]

    def read(self, call: CheckedCall, output: Array) -> Array:
        """The numbers that an output's bits stand for."""
        return output

    def overall(self, call: CheckedCall, inputs: Sequence[Array], terms: Terms, output: Array) -> dict[str, str]:
        """For an output whose every element is allowed: a `reason` why it fails as a whole, or a `note` of doubt."""
        return {}

    def is_final(self, call: CheckedCall, inputs: Sequence[Array]) -> bool:
        """Whether a `worst_case` rule has the last word on these inputs, however much it allows."""
        return False

    def in_blocks(self, terms: Terms, shape: Shape) -> Iterator[tuple[tuple[slice, ...], Terms]]:
        """The terms that `allowed` takes."""
        return in_blocks({name: terms[name] for name in self.wanted}, shape)

    noise: Callable[..., Noise]

    def noise_terms(self, call: CheckedCall, inputs: Sequence[Array]) -> list[Terms]:
        """For each output, what `noise` takes."""
        return [{name: terms[name] for name in ("ref", "type")} for terms in Requirement.terms(self, call, inputs)]


def in_blocks(terms: Terms, shape: Shape) -> Iterator[tuple[tuple[slice, ...], Terms]]:
    """The terms in float64, for one block of the output after another."""
    arrays = {name: np.broadcast_to(term, shape) for name, term in terms.items() if hasattr(term, "shape")}
    for block in blocks(shape, BLOCK):
        yield block, terms | {name: np.asarray(array[block], np.float64) for name, array in arrays.items()}


@dataclass(frozen=True)
class Exact(Requirement):
    def describe(self, *rows: Mapping[str, Type]) -> str:
        return "The result is exact."

    def allowed(self, ref: Floats, type: Type) -> Allowed:
        return within(ref, 0.0, type) if type.is_float else Allowed(ref, ref, ref)


EXACT = Exact()


def with_table(x: Floats, allowed: Allowed) -> Allowed:
    """Most unary operators have a table that fixes their results for zeros and infinities, signs included."""
    return fixed((x == 0) | np.isinf(x), allowed, signed=True)


def output_type(types: Mapping[str, Type]) -> Type:
    return types["out_t"] if "out_t" in types else types["in_out_t"]


def output_layout(call: CheckedCall) -> Layout:
    """That of the first output. A second has the same."""
    return next(iter(call.outputs or ()))


def requirement(operator: Declaration) -> Requirement:
    """The requirement that an operator names."""
    return operator.accuracy if isinstance(operator.accuracy, Requirement) else EXACT


def requirement_of(call: CheckedCall) -> Requirement:
    """The requirement that holds for the types and attributes of one call."""
    named = requirement(call.operator)
    return named if named is not EXACT and named.applies(call.types, call.attributes) else EXACT


def is_exact(call: CheckedCall) -> bool:
    """Whether the operator rounds nothing. A float result may still be flushed."""
    return requirement_of(call).exact


def by_type(rows: Sequence[Mapping[str, Type]], value: Callable[[Type], object]) -> str:
    """A constant's value for the rows' output types: "3", or "1 for fp16 and bf16, 3 for fp32"."""
    groups: dict[str, list[str]] = {}
    for type in dict.fromkeys(map(output_type, rows)):
        groups.setdefault(str(value(type)), []).append(type.name)
    if len(groups) == 1:
        return next(iter(groups))
    return ", ".join(f"{text} for {' and '.join(names)}" for text, names in groups.items())
