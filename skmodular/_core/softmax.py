"""The softmax, and weighted softmax regression."""

import numpy as np

from .jit import kernel
from .types import Array


def softmax(scores: Array, scale: float = 1.0) -> Array:
    """The softmax of each row of `scale * scores`. No entry is ever zero.

    Logarithms and quotients of the result are therefore finite, and products with
    it stay clear of the slow subnormal numbers.
    """
    scores = np.ascontiguousarray(scores)
    number = scores.dtype.type
    floor = -40 if scores.dtype == np.float32 else -300
    result = np.empty_like(scores)
    _shift_rows(scores, number(scale), number(floor), result)
    np.exp(result, out=result)
    _normalize_rows(result)
    return result


@kernel
def _shift_rows(scores: Array, scale: float, floor: float, shifted: Array) -> None:
    for i in range(scores.shape[0]):
        top = scale * scores[i, 0]
        for j in range(scores.shape[1]):
            top = max(top, scale * scores[i, j])
        for j in range(scores.shape[1]):
            shifted[i, j] = max(scale * scores[i, j] - top, floor)


@kernel
def _normalize_rows(values: Array) -> None:
    for i in range(values.shape[0]):
        total = values.dtype.type(0)
        for j in range(values.shape[1]):
            total += values[i, j]
        for j in range(values.shape[1]):
            values[i, j] /= total
