"""How much a run may use before it is refused. These are this program's limits, and no part of TOSA."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    memory: int = 8 << 30  # bytes of the tensors that are alive at once
    depth: int = 64  # of sub-graphs within sub-graphs
    iterations: int = 1_000_000  # loop passes and branches taken, in one run
    loop_seconds: float = 45.0  # of an outermost loop
    seconds: float = 600.0  # of a whole run


DEFAULT_LIMITS = Limits()
