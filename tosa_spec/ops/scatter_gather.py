"""Reading and writing rows by index."""

from tosa_spec.declaration import Trait, operator, rows, tensor
from tosa_spec.pseudocode import Layout, Rule, Shape, Tensor, is_first, read_rows, require, require_between, write_rows

INDEX_RANGE = Rule("REQUIRE", "index-range", "An index lies from 0 to K - 1.")
DUPLICATE_INDEX = Rule("REQUIRE", "duplicate-index", "Within a batch, no index occurs twice.")

TYPES = rows("""
    index_t  in_out_t  needs
    int32    int8      PRO-INT
    int32    int16     PRO-INT
    int32    int32     PRO-INT
    int32    fp8e4m3   EXT-FP8E4M3
    int32    fp8e5m2   EXT-FP8E5M2
    int32    fp16      PRO-FP
    int32    bf16      EXT-BF16
    int32    fp32      PRO-FP
""")


def gather_shape(values: Layout, indices: Layout) -> Shape:
    return values["N"], indices["W"], values["C"]


@operator(
    section="2.11.1",
    inputs={"values": tensor("in_out_t", "N K C"), "indices": tensor("index_t", "N W")},
    outputs={"output": tensor("in_out_t", "N W C")},
    types=TYPES,
    shape=gather_shape,
    traits=Trait.MOVES_ELEMENTS,
)
def gather(values: Tensor, indices: Tensor) -> Tensor:
    """Read rows by index: output[n, w] is values[n, indices[n, w]]."""
    require_between(indices, 0, values.sizes["K"] - 1, INDEX_RANGE)
    return read_rows(values, indices)


def scatter_shape(values_in: Layout) -> Shape:
    return values_in.shape


@operator(
    section="2.11.2",
    inputs={
        "values_in": tensor("in_out_t", "N K C"),
        "indices": tensor("index_t", "N W"),
        "input": tensor("in_out_t", "N W C"),
    },
    outputs={"values_out": tensor("in_out_t", "N K C")},
    types=TYPES,
    shape=scatter_shape,
    traits=Trait.MOVES_ELEMENTS,
)
def scatter(values_in: Tensor, indices: Tensor, input: Tensor) -> Tensor:
    """Replace rows by index: values_out[n, indices[n, w]] is input[n, w], and the other rows are kept."""
    require_between(indices, 0, values_in.sizes["K"] - 1, INDEX_RANGE)
    require(is_first(indices), DUPLICATE_INDEX, index=indices)
    return write_rows(values_in, indices, input)
