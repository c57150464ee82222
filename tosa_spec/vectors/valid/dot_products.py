"""Vectors that hold Appendix A's data sets, on which an implementation's bias and variance are judged."""

from collections.abc import Iterator
from typing import Any

from tosa_spec.accuracy.data_sets import DATA_SETS, data_set
from tosa_spec.vectors.building.case import Case
from tosa_spec.vectors.building.draft import Draft
from tosa_spec.vectors.vector import Vector, valid

# Each gives the 1000 dot products that the statistics need, and little more.
SIZES: dict[str, dict[str, Any]] = {
    "conv2d": {"N": 1, "IH": 10, "IW": 10, "IC": 4, "KH": 2, "KW": 3, "OC": 14, "BC": 14},
    "conv3d": {"N": 1, "ID": 4, "IH": 5, "IW": 8, "IC": 2, "KD": 2, "KH": 2, "KW": 3, "OC": 14, "BC": 14},
    "depthwise_conv2d": {"N": 1, "IH": 10, "IW": 12, "C": 7, "KH": 3, "KW": 4, "M": 2, "BC": 14},
    "transpose_conv2d": {"N": 1, "IH": 7, "IW": 7, "IC": 4, "KH": 2, "KW": 3, "OC": 14, "BC": 14},
    "avg_pool2d": {"N": 1, "IH": 19, "IW": 30, "C": 2, "KH": 2, "KW": 3},
    "matmul": {"N": 1, "H": 28, "C": 27, "W": 36},
    "fft2d": {"N": 32, "H": 4, "W": 8},
    "rfft2d": {"N": 50, "H": 4, "W": 8},
    "reduce_sum": {"axis": 1},
}


def data_sets(case: Case) -> Iterator[Vector]:
    def add(draft: Draft) -> None:
        sized = case.shaped(112, 3, 9).but(**SIZES[case.operator.owner])
        for S in DATA_SETS:
            each = sized.but(local_bound=S % 2 == 1, inverse=S % 3 == 2)
            draft.add(each.but(**data_set(draft.call(each), S)), f"set{S}")

    yield valid(case, "data-sets", "dot-product", "The six data sets of Appendix A, a node for each.", add)
