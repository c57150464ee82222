"""Spreading work over processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, RLock, Thread
from typing import TypeVar

import joblib
import psutil
from threadpoolctl import ThreadpoolController

from tosa_spec.runner.processes import ENDING_SIGNALS, unwinding_on_signals

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_starting = RLock()  # processes that are forked at the same moment inherit each other's pipes


def in_parallel(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    jobs: int,
    if_killed: Callable[[Item], Answer] | None = None,
) -> Generator[Answer, None, None]:
    """`map`, on several processes. If one dies, `if_killed` answers for its item and another takes its place.

    Each of joblib's threads hands its item to a pool of one process. joblib's own pool would lose every waiting item
    with a dead process, and starts fresh interpreters, whose imports take as long as hundreds of tests.
    """
    threads = max(1, joblib.cpu_count() // jobs)  # the workers share the cores, so BLAS must not take them all
    workers = [_Worker(threads) for _ in range(jobs)]
    idle: SimpleQueue[int] = SimpleQueue()
    for index in range(jobs):
        idle.put(index)
    stopping = Event()

    def call(item: Item) -> Answer:
        index = idle.get()
        try:
            return workers[index].pool.submit(function, item).result()
        except BrokenProcessPool:
            with _starting:
                if if_killed is None or stopping.is_set():
                    raise
                workers[index] = _Worker(threads)
            return if_killed(item)
        finally:
            idle.put(index)

    with unwinding_on_signals():
        try:
            run = joblib.Parallel(jobs, backend="threading", return_as="generator")
            yield from run(map(joblib.delayed(call), items))
        except BaseException:
            with _starting:
                stopping.set()
            for worker in workers:
                with suppress(psutil.Error):
                    worker.process.terminate()
            raise
        finally:
            for worker in workers:
                worker.pool.shutdown()


class _Worker:
    def __init__(self, threads: int) -> None:
        with _starting:
            self.pool = ProcessPoolExecutor(1)
            self.process = psutil.Process(self.pool.submit(_prepare, threads).result())


def _prepare(threads: int) -> int:
    if os.name == "posix":
        os.setsid()  # so that it outlives the killing of its parent's group, and can end what it has started
    # Ctrl-C is the parent's to act on. A signal that was ignored outright would be ignored by commands too.
    signal.signal(signal.SIGINT, lambda *_: None)
    for each in ENDING_SIGNALS:
        if each == signal.SIGTERM or signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, signal.SIG_DFL)
    for pool in ThreadpoolController().lib_controllers:
        pool.set_num_threads(min(threads, pool.num_threads))
    Thread(target=_exit_with_parent, daemon=True).start()
    return os.getpid()


def _exit_with_parent() -> None:
    """A worker whose parent is killed would wait for ever, and hold its output open."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
