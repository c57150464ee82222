"""Test vectors: generating them, and running them on an implementation."""

from tosa_spec.runner.implementations import Command
from tosa_spec.runner.reports import Outcome, Summary
from tosa_spec.vectors.digests import check
from tosa_spec.vectors.suite import Example, example, generate
from tosa_spec.vectors.testing import run_tests
from tosa_spec.vectors.vector import Vector

__all__ = ["Command", "Example", "Outcome", "Summary", "Vector", "check", "example", "generate", "run_tests"]
