"""The operators of TOSA 1.0.2, each under its name in lower case."""

from tosa_spec.declaration import Operator, Trait

# isort: off
from tosa_spec.ops import (
    activation, binary_arithmetic, binary_bits, comparison, control_flow, convolution, custom_operators, data_layout,
    data_nodes, image, pooling, reduction, rescaling, scatter_gather, state, tensor_operators, type_conversion, unary,
)  # fmt: skip

_MODULES = (
    activation, binary_arithmetic, binary_bits, comparison, control_flow, convolution, custom_operators, data_layout,
    data_nodes, image, pooling, reduction, rescaling, scatter_gather, state, tensor_operators, type_conversion, unary,
)  # fmt: skip

# The groups of the specification, by section.
_SECTIONS = {
    "2.3": "tensor",
    "2.4": "activation",
    "2.5": "elementwise_binary",
    "2.6": "elementwise_unary",
    "2.7": "elementwise_ternary",
    "2.8": "comparison",
    "2.9": "reduction",
    "2.10": "data_layout",
    "2.11": "scatter_gather",
    "2.12": "image",
    "2.13": "type_conversion",
    "2.14": "data_node",
    "2.15": "custom",
    "2.16": "control_flow",
    "2.17": "variable",
    "2.18": "shape",
}

_DECLARED = {value for module in _MODULES for value in vars(module).values() if isinstance(value, Operator)}
OPERATORS = {each.name: each for each in sorted(_DECLARED, key=lambda each: [*map(int, each.section.split("."))])}
GROUPS = {
    group: tuple(each for each in OPERATORS.values() if each.section.startswith(f"{section}."))
    for section, group in _SECTIONS.items()
}

__all__ = ["GROUPS", "OPERATORS", *map(str.lower, OPERATORS)]
globals().update({each.owner: each for each in _DECLARED})


def __getattr__(name: str) -> Operator:
    """Tells a type checker what the operators are."""
    raise AttributeError(f"{name!r} is not a TOSA operator")


def names_with(traits: Trait) -> frozenset[str]:
    """The operators that have any of these traits, as a node names them."""
    return frozenset(name for name, operator in OPERATORS.items() if operator.has(traits))
