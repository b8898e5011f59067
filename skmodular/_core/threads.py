"""BLAS on one thread, so that a seed gives one model under any `n_jobs`."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_limit = ExitStack()
_n_holders = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread.

    The limit is process-wide. Fits that overlap in threads therefore share it, and
    the last one to finish lifts it.
    """
    global _n_holders
    with _lock:
        if _n_holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if _n_holders == 0:
                _limit.close()
