"""What each operator must give, worked out one element at a time in plain Python. Nothing here imports tosa_spec.

An oracle takes a source of random values and a type row, and makes up one Case.
"""

from tests.ops.oracle import elementwise, layout, quantized, reductions, windows  # noqa: F401  (they fill ORACLES)
from tests.ops.oracle.cases import ORACLES

__all__ = ["ORACLES"]
