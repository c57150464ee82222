"""Where an operator or a rule is described in the book."""

from tosa_spec.ops import GROUPS

RULE_INDEX = "book/rules"  # which also describes the rules on a graph as a whole

# By the operator's name in lower case: its notebook's path from the project's root, without the suffix.
OPERATOR_PAGES = {
    operator.owner: f"notebooks/{group}/{operator.owner}" for group, members in GROUPS.items() for operator in members
}


def rule_page(rule_id: str) -> str:
    owner = rule_id.partition(".")[0]
    return "book/reference/tflite" if owner == "tflite" else OPERATOR_PAGES.get(owner, RULE_INDEX)


def rule_address(rule_id: str) -> str:
    """From the root of the built book: `notebooks/data_layout/pad.html#pad.negative-padding`."""
    return f"{rule_page(rule_id)}.html#{rule_id}"
