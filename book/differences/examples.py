"""What the pages of differences run their examples with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tosa_spec import Builder, Graph, Target, verify

# Each graph that has been compared, with its inputs and the answer that the page gives for Arm's model.
COMPARED: list[tuple[Any, ...]] = []
# The same for each result that has been judged, and Arm's verifier.
JUDGED: list[tuple[Any, ...]] = []


def answer(verdict: object, outputs: Sequence[Any]) -> Any:
    """The elements of the first output if there is one, and otherwise the verdict."""
    return outputs[0].ravel().tolist() if outputs else str(verdict)


def compare(graph: Any, inputs: Any = (), *, ours: Any, arm: Any, without: Sequence[str] = ()) -> None:
    """Run a graph, or the one that ends in a builder's tensor, and insist on the answer `ours`."""
    graph = graph if isinstance(graph, Graph) else graph.builder.build(graph)
    result = graph.run(inputs, Target.of(without=without))
    found = answer(result.verdict, [output.values for output in result.outputs.values()])
    assert str(found) == str(ours), result  # as text, in which the two zeros differ
    COMPARED.append((graph, inputs, arm))
    rules = ", ".join(dict.fromkeys(finding.rule.id for finding in result.findings))
    print(f"tosa-spec:   {found}{f' ({rules})' if rules else ''}\nArm's model: {arm}")


def judge(operator: str, *inputs: Any, result: float, complies: bool, **attributes: Any) -> None:
    """Judge a first output that is `result` everywhere. Arm's verifier gives the other answer."""
    b = Builder()
    made = getattr(b, operator)(*(b.input(f"x{at}", x.dtype, x.shape) for at, x in enumerate(inputs)), **attributes)
    first = made[0] if isinstance(made, tuple) else made
    output = np.full(first.shape, result, first.type.dtype)
    verification = verify(b.build(first), inputs, [output])
    assert verification.complies == complies, verification
    JUDGED.append((operator, inputs, attributes, output, not complies))
    words = {True: "complies", False: "does not comply"}
    print(f"tosa-spec:      {words[complies]}\nArm's verifier: {words[not complies]}")
