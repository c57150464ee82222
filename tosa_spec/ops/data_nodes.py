"""Constants, and IDENTITY."""

from tosa_spec.declaration import Attribute, Trait, operator, rows, shape_operand, tensor
from tosa_spec.numerics import Array
from tosa_spec.ops.families import shape_of_input1
from tosa_spec.pseudocode import Shape, Tensor, numbered

VALUES = Attribute("data")

EVERY_TYPE = """
    bool     PRO-INT|PRO-FP
    int4     EXT-INT4
    int8     PRO-INT|PRO-FP
    int16    PRO-INT|PRO-FP
    int32    PRO-INT|PRO-FP
    int48    EXT-INT16
    fp8e4m3  EXT-FP8E4M3
    fp8e5m2  EXT-FP8E5M2
    fp16     PRO-FP
    bf16     EXT-BF16
    fp32     PRO-FP
"""


def shape_of_values(values: Array) -> Shape:
    return values.shape


@operator(
    section="2.14.1",
    attributes={"values": VALUES},
    outputs={"output": tensor("out_t")},
    types=rows("out_t needs" + EVERY_TYPE),
    shape=shape_of_values,
    traits=Trait.CONSTANT,
)
def const(*, values: Array) -> Tensor:
    """A tensor whose values are part of the graph."""
    return numbered(values)


@operator(
    section="2.14.2",
    inputs={"input1": tensor("in_out_t")},
    outputs={"output": tensor("in_out_t")},
    types=rows("in_out_t needs" + EVERY_TYPE),
    shape=shape_of_input1,
    traits=Trait.MOVES_ELEMENTS,
)
def identity(input1: Tensor) -> Tensor:
    """Pass a tensor on unchanged."""
    return input1


@operator(
    section="2.18.1",
    attributes={"values": VALUES},
    outputs={"output": shape_operand()},
    types=rows("""
        needs
        PRO-INT|PRO-FP
    """),
    shape=shape_of_values,
    traits=Trait.CONSTANT,
)
def const_shape(*, values: Array) -> Tensor:
    """A list of sizes or offsets whose values are part of the graph."""
    return numbered(values)
