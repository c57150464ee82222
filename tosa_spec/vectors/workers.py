"""Spreading work over processes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class _Processes(joblib.ParallelBackendBase):  # type: ignore[misc]
    """Python's own process pool, which forks where it can.

    joblib's default starts fresh interpreters, and their imports take as long as hundreds of tests.
    """

    supports_retrieve_callback = True

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def configure(self, n_jobs: int = 1, parallel: Any = None, **_: Any) -> int:
        threads = max(1, joblib.cpu_count() // n_jobs)  # the workers share the cores, so BLAS must not take them all
        self.pool = ProcessPoolExecutor(n_jobs, initializer=threadpool_limits, initargs=(threads,))
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        future = self.pool.submit(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future[Any]) -> Any:
        return future.result()

    def terminate(self) -> None:
        self.pool.shutdown(cancel_futures=True)


def in_parallel(function: Callable[[Item], Answer], items: Iterable[Item], jobs: int) -> Iterator[Answer]:
    """`map`, on several processes."""
    parallel = joblib.Parallel(jobs, backend=_Processes(), return_as="generator", pre_dispatch="8*n_jobs", batch_size=1)
    yield from parallel(map(joblib.delayed(function), items))
