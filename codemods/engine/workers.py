"""Runs one function on many items, in several processes."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

CAN_FORK = sys.platform == "linux"
"""Elsewhere a process starts anew, and has to import all and be sent its data."""
_MOST_PROCESSES = 32

_work: list[Callable[[Any], Any]] = []
"""In a worker, the function. It may hold a whole project, so it is not sent with each item."""


def results_of(
    function: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int | None, chunk: int = 1
) -> Generator[_Result]:
    """Yields the function's result for each item, in order. `jobs` is None for one process per core."""
    jobs, done = min(jobs or _cores(), len(items), _MOST_PROCESSES), 0
    if jobs > 1:
        from concurrent.futures import BrokenExecutor

        # A sandbox may forbid processes, or memory may not suffice for so many.
        with contextlib.suppress(OSError, NotImplementedError, BrokenExecutor):
            for result in _from_workers(function, items, jobs, chunk):
                done += 1
                yield result
    yield from map(function, items[done:])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _from_workers(
    function: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int, chunk: int
) -> Iterator[_Result]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    setup, others = (function, sys.getrecursionlimit(), gc.get_threshold()), multiprocessing.active_children()
    with ProcessPoolExecutor(jobs, context, _start, setup) as pool:
        futures = []
        try:
            futures += [pool.submit(_call, items[at : at + chunk]) for at in range(0, len(items), chunk)]
            for future in futures:
                yield from future.result()
        finally:
            # Else Ctrl-C would wait for all the items.
            if not (futures and all(future.done() for future in futures)):
                for worker in set(multiprocessing.active_children()).difference(others):
                    worker.terminate()


def _start(function: Callable[[Any], Any], recursion_limit: int, thresholds: tuple[int, int, int]) -> None:
    import threading

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.setrecursionlimit(recursion_limit)
    gc.set_threshold(*thresholds)
    gc.freeze()  # a collection would copy the pages that are shared with the parent
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _work[:] = [function]


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(items: Sequence[object]) -> list[Any]:
    return list(map(_work[0], items))
