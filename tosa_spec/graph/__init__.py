"""Graphs: building, checking and running them."""

from tosa_spec.graph.builder import Builder, Handle
from tosa_spec.graph.execution import Computed
from tosa_spec.graph.graph import Graph, Result
from tosa_spec.graph.limits import DEFAULT_LIMITS, Limits
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.graph.rules import GRAPH_RULES

__all__ = [
    "DEFAULT_LIMITS", "GRAPH_RULES", "Block", "Builder", "Computed", "Graph", "Handle", "Limits", "Node", "Result",
    "TensorInfo",
]  # fmt: skip
