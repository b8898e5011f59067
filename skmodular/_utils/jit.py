"""The decorators that turn inner loops into machine code.

Kernels are serial and release the GIL, so they are safe under threads and after a fork.
A kernel and the kernels it calls share a file, because numba's cache does not notice a
change in another one.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def _compile(function: Callable[..., Any], fastmath: set[str] | bool) -> Any:
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # numba found nowhere to write its cache
        return njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function`, free to reorder sums so that they vectorise."""
    return _compile(function, fastmath=_REORDERING)


def finite_kernel(function: Callable[..., Any]) -> Any:
    """As `kernel`, for input without NaN, so that maxima vectorise too."""
    return _compile(function, fastmath=_REORDERING | {"nnan"})


def exact_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` with its arithmetic exactly as written."""
    return _compile(function, fastmath=False)
