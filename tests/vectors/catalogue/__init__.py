"""Plausible bugs in a TOSA back end, as a measure of a test suite.

The back end is a second, plain numpy implementation of some operators, in which each bug is a switch. With every
switch off it is correct, so a test that it fails with one switch on has found that bug and nothing else.
"""

from tests.vectors.catalogue import checks, elementwise, quantized, tensors, windows
from tests.vectors.catalogue.backend import BUGS, failure

__all__ = ["BUGS", "checks", "elementwise", "failure", "quantized", "tensors", "windows"]
