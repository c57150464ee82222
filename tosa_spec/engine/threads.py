"""Share work among as many threads as BLAS has, so that whatever limits those limits these."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def in_threads(work: Callable[[Sequence[Any]], list[Any]], items: Sequence[Any]) -> list[Any]:
    """Give each thread a run of the items, and join the lists that they give in the order of the runs."""
    threads = min([library["num_threads"] for library in _blas().info()], default=1)
    share = -(-len(items) // threads)
    with ThreadPoolExecutor(threads) as pool:
        # The context carries numpy's error state.
        runs = [pool.submit(copy_context().run, work, items[at : at + share]) for at in range(0, len(items), share)]
    return [result for run in runs for result in run.result()]
