"""Threads and processes, arranged so that a seed gives one model under any `n_jobs`."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import NamedTuple, TypeVar

from joblib import effective_n_jobs, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# The `n_jobs` of the running estimator. None defers to joblib's `parallel_config`.
_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=1)


class _BlasLibraries(NamedTuple):
    """The BLAS libraries, by what a limit on their threads applies to."""

    per_thread: ThreadpoolController
    per_process: ThreadpoolController


@cache
def _blas_libraries() -> _BlasLibraries:
    blas = ThreadpoolController().select(user_api="blas")
    per_thread: list[str] = []
    per_process: list[str] = []
    for info in blas.info():
        api = info["internal_api"]
        is_openmp = api == "openblas" and info["threading_layer"] == "openmp"
        paths = per_thread if is_openmp or api == "mkl" else per_process
        paths.append(info["filepath"])
    return _BlasLibraries(
        per_thread=blas.select(filepath=per_thread),
        per_process=blas.select(filepath=per_process),
    )


class _ProcessLimit:
    """The first fit to start sets the process's limit, and the last to end lifts it.

    threadpoolctl lets only the thread that set a limit change it, until that thread
    leaves a ``with`` block. Those two fits may run in different threads.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._n_users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_users:
                libraries = _blas_libraries().per_process
                self._limit = libraries.limit(limits=1)
                with libraries.limit():  # changes nothing, and gives up control
                    pass
            self._n_users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_users -= 1
            if not self._n_users:
                with self._limit:  # restores the limits, and gives up control
                    pass


_process_limit = _ProcessLimit()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that sums are always taken in one order."""
    with _process_limit, _blas_libraries().per_thread.limit(limits=1):
        yield


@contextmanager
def jobs_of(estimator: object) -> Iterator[None]:
    """Have `in_threads` and `in_processes` use the estimator's `n_jobs`, if any."""
    token = _n_jobs.set(getattr(estimator, "n_jobs", 1))
    try:
        yield
    finally:
        _n_jobs.reset(token)


def in_threads(task: Callable[[Item], Outcome], items: list[Item]) -> Iterator[Outcome]:
    """The task's result for each item, in order. For work that releases the GIL."""
    n_threads = _n_workers() if len(items) > 1 else 1
    if n_threads == 1:
        yield from map(task, items)
        return
    config = get_config()

    def configured(item: Item) -> Outcome:
        with config_context(**config):
            return run_serially(task, item)

    # Not joblib's pool, whose polling for results is slow beside short tasks.
    pool = ThreadPoolExecutor(n_threads)
    try:
        with serial_blas():
            yield from pool.map(configured, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_processes(tasks: Iterable[Callable[[], Outcome]]) -> Iterator[Outcome]:
    """Each task's result, in order, on joblib's active backend."""
    if _n_workers() == 1:
        return map(run_serially, tasks)
    backend, _ = get_active_backend()
    if backend.supports_return_generator:
        pool = Parallel(_n_jobs.get(), return_as="generator")
    else:
        # The multiprocessing backend neither streams results nor pickles closures.
        pool = Parallel(_n_jobs.get(), return_as="list")
        tasks = map(wrap_non_picklable_objects, tasks)
    return iter(pool(map(delayed(run_serially), tasks)))


def run_serially(task: Callable[..., Outcome], *arguments: object) -> Outcome:
    """Run a task as a worker must: on one thread, wherever that worker is."""
    with serial_blas(), jobs_of(None):
        return task(*arguments)


def _n_workers() -> int:
    return 1 if _n_jobs.get() == 1 else effective_n_jobs(_n_jobs.get())
