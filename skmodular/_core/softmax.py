"""The softmax and its derivative."""

import numpy as np

from .jit import kernel
from .types import Array


def softmax(scores: Array, scale: float = 1.0) -> Array:
    """The softmax of each row of `scale * scores`. No entry is ever zero.

    Logarithms and quotients of the result are therefore finite, and products with
    it stay clear of the slow subnormal numbers.
    """
    result, _ = shifted_exp(scores, scale)
    _normalize_rows(result)
    return result


def shifted_exp(scores: Array, scale: float = 1.0) -> tuple[Array, Array]:
    """``exp(scale * scores - top)``, and `top`, the highest exponent in each row."""
    scores = np.ascontiguousarray(scores)
    number = scores.dtype.type
    floor = -40 if scores.dtype == np.float32 else -300
    result, tops = np.empty_like(scores), np.empty(len(scores), scores.dtype)
    _shift_rows(scores, number(scale), number(floor), result, tops)
    return np.exp(result, out=result), tops


@kernel
def _shift_rows(
    scores: Array, scale: float, floor: float, shifted: Array, tops: Array
) -> None:
    for i in range(scores.shape[0]):
        # Shift before scaling: a fused multiply would not give exactly 0 at the top.
        sign = np.sign(scale)
        top = sign * scores[i, 0]
        for j in range(scores.shape[1]):
            top = max(top, sign * scores[i, j])
        for j in range(scores.shape[1]):
            shifted[i, j] = max(abs(scale) * (sign * scores[i, j] - top), floor)
        tops[i] = abs(scale) * top


@kernel
def _normalize_rows(values: Array) -> None:
    for i in range(values.shape[0]):
        total = values.dtype.type(0)
        for j in range(values.shape[1]):
            total += values[i, j]
        for j in range(values.shape[1]):
            values[i, j] /= total


def softmax_backward(grad: Array, output: Array, scale: float = 1.0) -> Array:
    """The gradient at the scores, from `grad` at the `output` of `softmax`."""
    result = np.empty_like(output)
    _through_softmax(grad, output, output.dtype.type(scale), result)
    return result


@kernel
def _through_softmax(grad: Array, output: Array, scale: float, result: Array) -> None:
    for i in range(grad.shape[0]):
        expected = output.dtype.type(0)
        for j in range(grad.shape[1]):
            expected += grad[i, j] * output[i, j]
        for j in range(grad.shape[1]):
            result[i, j] = scale * output[i, j] * (grad[i, j] - expected)
