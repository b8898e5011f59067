"""The softmax and its derivative."""

from math import factorial
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .._utils import Array, finite_kernel, kernel

_SERIES = np.array([1 / factorial(order) for order in range(12)])


def softmax(scores: Array, scale: float = 1.0) -> Array:
    """The softmax of each row of `scale * scores`. No entry is ever zero.

    Logarithms and quotients of the result are therefore finite, and products with
    it stay clear of the slow subnormal numbers.
    """
    scores, number = np.ascontiguousarray(scores), scores.dtype.type
    result = np.empty_like(scores)
    _softmax(scores, number(scale), number(_limit(scores)), result)
    return result


def shifted_exp(scores: Array, scale: float = 1.0) -> tuple[Array, Array]:
    """``exp(scale * scores - top)``, and `top`, the highest exponent in each row."""
    scores = np.ascontiguousarray(scores)
    result, tops = np.empty_like(scores), np.empty(len(scores), scores.dtype)
    _shift_rows(scores, scores.dtype.type(scale), result, tops)
    return exp_in_place(result), tops


def exp_in_place(exponents: Array) -> Array:
    """The exponential of a contiguous array, held far from zero and from infinity."""
    _exp(exponents.reshape(-1), exponents.dtype.type(_limit(exponents)))
    return exponents


def _limit(exponents: Array) -> int:
    return 40 if exponents.itemsize == 4 else 300


@kernel
def _softmax(scores: Array, scale: float, limit: float, result: Array) -> None:
    # A few rows at a time, so that they stay in the fastest cache.
    size = 1 + 2048 // scores.shape[1]
    tops = np.empty(size, scores.dtype)
    for start in range(0, len(scores), size):
        rows = result[start : start + size]
        _shift_rows(scores[start : start + size], scale, rows, tops)
        _exp(rows.reshape(-1), limit)
        _normalize_rows(rows)


@finite_kernel
def _shift_rows(scores: Array, scale: float, shifted: Array, tops: Array) -> None:
    sign = np.sign(scale)
    for i in range(scores.shape[0]):
        top = sign * scores[i, 0]
        for j in range(scores.shape[1]):
            top = sign * scores[i, j] if sign * scores[i, j] > top else top
        # Shift before scaling: a fused multiply would not give exactly 0 at the top.
        for j in range(scores.shape[1]):
            shifted[i, j] = abs(scale) * (sign * scores[i, j] - top)
        tops[i] = abs(scale) * top


@kernel
def _exp(values: Array, limit: float) -> None:
    """``2 ** k`` times a short series, which vectorises as NumPy's doubles do not."""
    number = values.dtype.type
    n_terms = 12 if np.finfo(values.dtype).bits == 64 else 8
    for i in range(len(values)):
        x = -limit if values[i] < -limit else values[i]
        x = limit if x > limit else x
        k = np.floor(x * number(1 / np.log(2)) + number(0.5))
        rest, even, odd = x - k * number(np.log(2)), number(0), number(0)
        # Two short chains of multiplications run side by side.
        for order in range(n_terms - 2, -1, -2):
            even = even * (rest * rest) + number(_SERIES[order])
            odd = odd * (rest * rest) + number(_SERIES[order + 1])
        values[i] = (even + odd * rest) * _power_of_two(k)


@kernel
def _normalize_rows(values: Array) -> None:
    for i in range(values.shape[0]):
        total = values.dtype.type(0)
        for j in range(values.shape[1]):
            total += values[i, j]
        for j in range(values.shape[1]):
            values[i, j] /= total


@intrinsic
def _power_of_two(_: Any, k: Any) -> Any:
    """Write the whole number `k` into the exponent of a float."""
    info = np.finfo(k.name)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # After this addition, the lowest bits hold the biased exponent.
        offset = args[0].type(2.0**info.nmant + info.maxexp - 1)
        word = context.get_value_type(types.Integer.from_bitwidth(k.bitwidth))
        bits = builder.bitcast(builder.fadd(args[0], offset), word)
        return builder.bitcast(builder.shl(bits, word(info.nmant)), args[0].type)

    return k(k), emit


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


def are_probabilities(x: Array) -> bool:
    return bool(x.min() >= 0 and np.allclose(x.sum(axis=1), 1))


def above_zero(x: Array) -> Array:
    """`x`, held where its logarithm and reciprocal are finite."""
    return np.maximum(x, 1e-30 if x.itemsize == 4 else 1e-300)
