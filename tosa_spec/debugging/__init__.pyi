from .checking import Report, check
from .comparison import Comparison, Divergence
from .diffing import diff
from .explanation import Explanation
from .random_data import random_inputs
from .tracing import Trace, explain, trace

__all__ = [
    "Comparison", "Divergence", "Explanation", "Report", "Trace", "check", "diff", "explain", "random_inputs", "trace",
]  # fmt: skip
