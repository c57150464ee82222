"""What can be told about a graph's variables without running it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tosa_spec.declaration.unknown_sizes import UNKNOWN
from tosa_spec.graph.plan import Plan
from tosa_spec.graph.structure import DECLARATIONS, VARIABLES, at
from tosa_spec.ops.state import declare, require_match
from tosa_spec.pseudocode import Finding, Layout, Variables, Violation


def variable_findings(plans: Sequence[Plan]) -> Iterator[Finding]:
    """The REQUIREs that fail whatever has been written. Any block may hold a declaration, so those go first."""
    steps = [(plan, step) for plan in plans for step in plan.steps if step.node.op in VARIABLES and step.use]
    faulty = {step.node.attributes.get("name") for _, step in steps if step.findings}
    state = Variables()
    in_block = {plan: replace(state, declared_here=set()) for plan in plans}
    for plan, step in sorted(steps, key=lambda pair: pair[1].node.op not in DECLARATIONS):
        node, name = step.node, step.node.attributes.get("name", "")
        if step.findings or name in faulty:
            continue
        try:
            if node.op in DECLARATIONS:
                declare(in_block[plan], name, Layout(node.attributes["type"], node.attributes["var_shape"]))
                continue
            layout = plan.layouts[(node.inputs + node.outputs)[0]]
            if not any(size is UNKNOWN for size in layout.shape):
                require_match(state, name, layout)
        except Violation as violation:
            yield at(node, replace(violation.finding, rule=violation.finding.rule.of(node.op.lower())))
