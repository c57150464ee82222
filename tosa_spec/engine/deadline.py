"""The limit on a run's time. A few bytes can ask for more arithmetic than any machine could finish."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from math import inf
from time import monotonic, thread_time

from tosa_spec.refusal import Refusal

SAMPLE = 1 / 200  # of the limit: how long an operator is watched before its pace is trusted
MARGIN = 4  # how many times the limit it must be heading for, since its parts need not take equally long


@dataclass(frozen=True)
class Deadline:
    """So many seconds from when it was made."""

    seconds: float
    subject: str = "the run"
    limit: str = "seconds"
    began: float = field(default_factory=monotonic)

    @property
    def end(self) -> float:
        return self.began + self.seconds

    def check(self) -> None:
        if monotonic() > self.end:
            raise Refusal(f"{self.subject} had not ended after {self.seconds:g} s, which is the limit on {self.limit}")

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Hold the work within to this deadline, unless it has an earlier one."""
        token = _deadline.set(min(_deadline.get(), self, key=lambda deadline: deadline.end))
        try:
            yield
        finally:
            _deadline.reset(token)


_NEVER = Deadline(inf)
_deadline = ContextVar("deadline", default=_NEVER)


def check_time() -> None:
    _deadline.get().check()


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
        now, deadline = thread_time(), _deadline.get()
        untimed, began = self.first = self.first or (self.done, now)
        if now - began > SAMPLE * deadline.seconds and self.done > untimed:
            needed = (now - began) * self.total / (self.done - untimed)
            if needed > MARGIN * deadline.seconds:
                limit = f"the limit on {deadline.limit} is {deadline.seconds:g}"
                raise Refusal(f"an operator would take about {needed:,.0f} s, and {limit}")
