"""Running a program so that nothing it starts is left behind."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO
from uuid import uuid4

import psutil

ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A signal that would end this process at once first runs every `finally` within, as Ctrl-C does."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second would cut the cleaning short
            raise KeyboardInterrupt

    may_handle = threading.current_thread() is threading.main_thread()
    taken = [each for each in ENDING_SIGNALS if may_handle and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for each in taken:
            signal.signal(each, unwind)
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def run_to_the_end(words: list[str], log: IO[bytes], timeout: float) -> int:
    """The program's exit code. However it ends, the processes that it has started end with it.

    An orphan is known by its session, and a daemon, which leaves the session, by a mark in its environment.
    """
    mark, older, process = f"TOSA_SPEC_{uuid4().hex}", set(psutil.pids()), None
    try:
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, mark: "1"},
            start_new_session=True,
        )
        return process.wait(timeout)
    finally:
        # One may fork as it is killed, and one that waits on a device may never die.
        deadline, session = time.monotonic() + 5, process.pid if process else None
        while _kill_family(set(psutil.pids()) - older, session, mark) and time.monotonic() < deadline:
            time.sleep(0.001)
        if process:
            process.poll()


def _kill_family(pids: set[int], session: int | None, mark: str) -> bool:
    """Whether any was still running."""
    family, killed = [], False
    for pid in pids:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid == session or (os.name == "posix" and os.getsid(pid) == session) or mark in process.environ():
                family += [process, *process.children(recursive=True)]
    for process in family:
        with suppress(psutil.Error):
            process.kill()
            killed |= process.status() != psutil.STATUS_ZOMBIE
    return killed
