"""The one CUSTOM operator that the vectors use. Importing this registers it."""

from collections.abc import Sequence

from tosa_spec.numerics import Array
from tosa_spec.ops.custom_operators import register_custom

DOMAIN, NAME = "tosa-spec", "rotate"


@register_custom(DOMAIN, NAME)
def rotate(input_list: Sequence[Array], implementation_attrs: bytes) -> list[Array]:
    """The inputs, with as many moved from the front to the back as the first byte of the attributes says."""
    count = implementation_attrs[0] if implementation_attrs else 0
    return [*input_list[count:], *input_list[:count]]
