"""A drop-in for Arm's `tosa_reference_model` module."""

from tosa_spec.reference_model.binding import GraphStatus, ThreadingPolicy, run

__all__ = ["GraphStatus", "ThreadingPolicy", "run"]
