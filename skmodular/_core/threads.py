"""BLAS on one thread, so that a seed gives one model under any `n_jobs`."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def serial_blas() -> AbstractContextManager[object]:
    """Hold BLAS to one thread, which is also fastest for matrices this small."""
    # A fit that began under another thread's limit would "restore" that limit for good.
    if all(library.num_threads == 1 for library in _blas().lib_controllers):
        return nullcontext()
    return _blas().limit(limits=1)
