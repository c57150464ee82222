"""Why a rule has no vector, or none that breaks it alone. Each reason is filed under a rule's id or its name."""

from collections.abc import Mapping

from tosa_spec.pseudocode import Rule

_NAME_IN_FILE = "A file keeps a variable as a tensor, which always has a name, a shape and a type."
_RANK_7 = "Only a rank above MAX_RANK breaks it, and whether that is an error or unpredictable is an open question."

NO_VECTOR = {
    "tensor-size": "It takes a tensor of 2 GiB, which a vector would have to store or make an implementation compute.",
    "argmax.overflow": "An index above the range of int32 takes an axis of over 2**31 elements.",
    "avg_pool2d.count-range": "A window always holds an element, and at level 8K it holds at most 2**26.",
    "avg_pool2d.value-too-wide": "A sum of 2**k elements has at most 17 + k bits, and the shift is 30 + k.",
    "const.rank": _RANK_7,
    "identity.rank": _RANK_7,
    "const.dimension-below-one": "Whether CONST alone counts as using an empty tensor is an open question.",
    "mismatch": "In a file this is an IDENTITY with an error, so its verdict is an open question.",
    "variable.attribute": _NAME_IN_FILE,
    "variable_read.attribute": _NAME_IN_FILE,
    "variable_write.attribute": _NAME_IN_FILE,
}

_RANK = "A rank above MAX_RANK is both an error and a failed level check."
_VARIABLE = "A variable has the type and shape that it is used with, so its declaration breaks the rule too."

NOT_ALONE = {
    "max-rank": _RANK,
    "rank": _RANK,
    "not-constant": "A shape that is not a constant is an input of the graph, which a shape may not be.",
    "kernel-below-one": "Padding is less than the kernel's size, so below 1 it would have to be negative.",
    "max-padding": "A pool's padding is less than its kernel, which is then above MAX_KERNEL too.",
    "slice.dimension-below-one": "Any slice of an empty tensor passes its end.",
    "operand-count": "A constant's values are kept with its one output, so with two outputs it has none.",
    "type-row": _VARIABLE,
    "unsupported": _VARIABLE,
    "dimension-below-one": _VARIABLE,
}


def reason(rule: Rule, reasons: Mapping[str, str]) -> str | None:
    return reasons.get(rule.id) or reasons.get(rule.name)
