from .builder import Builder, Handle
from .execution import Computed
from .limits import DEFAULT_LIMITS, Limits
from .model import Block, Node, TensorInfo
from .rules import GRAPH_RULES
from .running import Graph, Result

__all__ = [
    "DEFAULT_LIMITS", "GRAPH_RULES", "Block", "Builder", "Computed", "Graph", "Handle", "Limits", "Node", "Result",
    "TensorInfo",
]  # fmt: skip
