"""Figures drawn from actual tensors. Each takes its caption first."""

from tosa_spec.display.flow import flow
from tosa_spec.display.grids import arrows, bits, broadcast, grid, grids, sampling, windows
from tosa_spec.display.plots import allowed_error, curve, staircase

__all__ = [
    "allowed_error",
    "arrows",
    "bits",
    "broadcast",
    "curve",
    "flow",
    "grid",
    "grids",
    "sampling",
    "staircase",
    "windows",
]
