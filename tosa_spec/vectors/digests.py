"""A digest of each default vector, with its results, so that a change in either is noticed.

`make digests` writes them anew.
"""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tosa_spec.accuracy import requirement
from tosa_spec.accuracy.dot_products import DotProduct
from tosa_spec.declaration import Operator, Trait
from tosa_spec.declaration.evaluation import plain
from tosa_spec.graph import Computed
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.numerics import Array, convert, widen
from tosa_spec.ops import OPERATORS
from tosa_spec.vectors.suite import generate
from tosa_spec.vectors.vector import Vector

FILE = Path(__file__).with_name("digests.json")

DOUBT = 2.0**-36  # thousands of times what two machines differ by, and far below an fp32's last bit


def digest(vector: Vector) -> str:
    hash = hashlib.sha256()
    for part in _parts(vector):
        hash.update(repr(_plain(part)).encode())
    return hash.hexdigest()[:12]


def _parts(vector: Vector) -> Iterator[Any]:
    yield vector.kind, vector.target.level.name, sorted(vector.target.features), vector.inputs
    for name, block in vector.graph.blocks.items():
        yield name, block.inputs, block.outputs, {name: (x.type, x.shape, x.data) for name, x in block.tensors.items()}
        yield [(node.op, node.inputs, node.outputs, node.attributes) for node in block.nodes]
    yield sorted({finding.rule.id for finding in vector.result.findings})
    outputs = vector.expected
    for computed in vector.computed if outputs else ():
        if computed.depth == 0:
            outputs.update(zip(computed.node.outputs, settled(computed), strict=True))
    yield {name: outputs[name] for name in vector.expected}
    if outputs and vector.operator in CONSTANTS:
        # A graph takes its constants as they are, so only a direct call runs these operators.
        constants = [vector.graph.main.tensors[x.name] for x in vector.graph.main.nodes if x.op == vector.operator]
        yield [
            OPERATORS[vector.operator](x.data, outputs=[(x.type, x.shape)], **_stated(vector)).data for x in constants
        ]


def _stated(vector: Vector) -> dict[str, Any]:
    return dict(vector.row.types) if vector.row else {}


def settled(computed: Computed) -> Iterator[Array]:
    """A node's outputs, with 0 in place of whatever another machine could rightly compute otherwise.

    That is the sign of a zero that comes of a sum or a choice, and an element so near a tie that it could round either
    way. Exact ties and exact cancellations lie in the middle of that margin, so all machines agree on which those are.
    """
    call = computed.call
    operator, types = call.operator, [output.type for output in call.outputs or ()]
    sums = isinstance(requirement(operator), DotProduct)
    if not (types and types[0].is_float and (sums or operator.has(Trait.MATHS_LIBRARY) or "nan_mode" in call.known)):
        yield from computed.outputs
        return
    references = [tensor.data for tensor in call.reference(computed.inputs)]
    finite = [np.where(np.isfinite(reference), abs(reference), 0) for reference in references]
    for output, reference, size, type in zip(computed.outputs, references, finite, types, strict=True):
        doubt = DOUBT * (max(each.max() for each in finite) if sums else size)
        low, high = (convert(np.asarray(reference + each), type).astype(np.float64) for each in (-doubt, doubt))
        certain = ((low == high) | ~np.isfinite(reference)) & (widen(output) != 0)
        yield np.where(certain, output, np.zeros_like(output))


def _plain(value: Any) -> Any:
    """Values whose text is the same in every version of Python and numpy. All NaNs are one."""
    if isinstance(value, np.ndarray | np.generic):
        with np.errstate(invalid="ignore"):
            numbers = np.asarray(value).astype("<f8")
        return value.shape, hashlib.sha256(
            np.where(np.isnan(numbers), np.nan, numbers).astype("<f8").tobytes()
        ).digest()
    if isinstance(value, dict):
        return [(key, _plain(each)) for key, each in value.items()]
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


@cache
def committed() -> dict[str, str]:
    digests: dict[str, str] = json.loads(FILE.read_bytes())
    return digests


def check(operator: str | Operator) -> None:
    """Run an operator's default vectors, by the engine and by the definitions alone.

    Raises AssertionError unless each has its verdict and its digest both ways.
    """
    for way, by_definitions in {"the engine": False, "the definitions": True}.items():
        with plain(by_definitions):
            vectors = generate(operator)
            found = {vector.name: vector.result.verdict == vector.verdict and digest(vector) for vector in vectors}
        owner = vectors[0].operator
        expected = {name: each for name, each in committed().items() if name.startswith(f"{owner.lower()}/")}
        if changed := sorted(name for name in found | expected if found.get(name) != expected.get(name)):
            raise AssertionError(
                f"by {way}, {len(changed)} of the vectors for {owner} have changed: {', '.join(changed[:5])}."
                " If that is meant, run `make digests`."
            )
    print(f"Every vector for {owner} matches its verdict and digest, by the engine and by the definitions.")


def record() -> None:
    FILE.write_text(json.dumps({vector.name: digest(vector) for vector in generate()}, indent=0) + "\n")
