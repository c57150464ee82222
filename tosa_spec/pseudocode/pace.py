"""The limit on a run's time. A few bytes can ask for more arithmetic than any machine could finish."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import monotonic, thread_time

from tosa_spec.refusal import Refusal

SAMPLE = 1 / 200  # of the limit: how long an operator is watched before its pace is trusted
MARGIN = 4  # how many times the limit it must be heading for, since its parts need not take equally long

_limit: ContextVar[tuple[float, float]] = ContextVar("limit", default=(inf, inf))  # the seconds, and when they end


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    token = _limit.set((seconds, monotonic() + seconds))
    try:
        yield
    finally:
        _limit.reset(token)


def check_time() -> None:
    seconds, end = _limit.get()
    if monotonic() > end:
        raise Refusal(f"the run had not ended after {seconds:g} s, which is the limit on seconds")


class Pace:
    """Follows work that grows faster than its tensors, and refuses it early if it is far from ending in time."""

    def __init__(self, total: float) -> None:
        self.total, self.done = total, 0
        self.first: tuple[int, float] | None = None  # the first part pays for fresh memory, and is not timed

    def advance(self, amount: int) -> None:
        check_time()
        self.done += amount
        if self.done >= self.total:
            return
        # Processor time, so that a busy machine or a paused process does not look like slow work.
        now, (seconds, _) = thread_time(), _limit.get()
        untimed, began = self.first = self.first or (self.done, now)
        if now - began > SAMPLE * seconds and self.done > untimed:
            needed = (now - began) * self.total / (self.done - untimed)
            if needed > MARGIN * seconds:
                raise Refusal(f"an operator would take about {needed:,.0f} s, and the limit on seconds is {seconds:g}")
