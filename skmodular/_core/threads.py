"""Threads and processes, arranged so that a seed gives one model under any `n_jobs`."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

# The `n_jobs` of the estimator whose method is running. A new thread starts at None.
_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Holds BLAS to one thread, which is also fastest for matrices this small.

    The limit is the whole process's, so the last fit to end is the one to lift it.
    """

    def __init__(self) -> None:
        self._lock, self._n_users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_users:
                self._limit = _blas().limit(limits=1)
            self._n_users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_users -= 1
            if not self._n_users:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


@contextmanager
def jobs_of(estimator: Any) -> Iterator[None]:
    """Have `in_threads` and `in_processes` use the estimator's `n_jobs`."""
    token = _n_jobs.set(getattr(estimator, "n_jobs", None))
    try:
        yield
    finally:
        _n_jobs.reset(token)


def in_threads(task: Callable[[Any], Result], items: list[Any]) -> Iterator[Result]:
    """The task's result for each item, in order. For work that releases the GIL."""
    if len(items) == 1 or _n_jobs.get() in (None, 1):
        yield from map(task, items)
        return
    # joblib polls for results, which would cost a tenth of a map's epoch.
    pool = ThreadPoolExecutor(effective_n_jobs(_n_jobs.get()))
    try:
        with serial_blas:
            yield from pool.map(task, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_processes(tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Each task's result, in order. For work that is mostly Python."""
    pool = Parallel(_n_jobs.get() or 1, backend="loky", return_as="generator")
    return pool(map(delayed(serially), tasks))


def serially(task: Callable[..., Result], *arguments: Any) -> Result:
    """Run a task as a worker must: on one thread, wherever that worker is."""
    with serial_blas, jobs_of(None):
        return task(*arguments)
