"""Spreading work over processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_starting = Lock()  # processes that are forked at the same moment inherit each other's pipes


def in_parallel(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    jobs: int,
    if_killed: Callable[[Item], Answer] | None = None,
) -> Iterator[Answer]:
    """`map`, on several processes. If one dies, `if_killed` answers for its item and another takes its place.

    Each of joblib's threads hands its item to a pool of one process. joblib's own pool would lose every waiting item
    with a dead process, and starts fresh interpreters, whose imports take as long as hundreds of tests.
    """
    threads = max(1, joblib.cpu_count() // jobs)  # the workers share the cores, so BLAS must not take them all
    workers = [_worker(threads) for _ in range(jobs)]
    idle: SimpleQueue[int] = SimpleQueue()
    for index in range(jobs):
        idle.put(index)

    def call(item: Item) -> Answer:
        index = idle.get()
        try:
            return workers[index].submit(_interruptible, function, item).result()
        except BrokenProcessPool:
            if if_killed is None:
                raise
            workers[index] = _worker(threads)
            return if_killed(item)
        finally:
            idle.put(index)

    try:
        yield from joblib.Parallel(jobs, backend="threading", return_as="generator")(map(joblib.delayed(call), items))
    finally:
        for worker in workers:
            worker.shutdown()


def _worker(threads: int) -> ProcessPoolExecutor:
    worker = ProcessPoolExecutor(1)
    with _starting:
        worker.submit(_prepare, threads).result()
    return worker


def _prepare(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for pool in ThreadpoolController().lib_controllers:
        pool.set_num_threads(min(threads, pool.num_threads))
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker whose parent is killed would wait for ever, and hold its output open."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _interruptible(function: Callable[[Item], Answer], item: Item) -> Answer:
    """Ctrl-C ends the work in hand. An idle worker would only print a traceback."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return function(item)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
