"""The softmax and its derivative."""

from math import factorial
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .._utils import Array, finite_kernel, kernel

# For each precision: the terms of the Taylor series of exp that reach it, the largest
# size of an exponent, and a small number whose reciprocal is finite.
_SINGLE_TERMS = 8
_SINGLE_LIMIT = 40
_SINGLE_TINY = 1e-30
_DOUBLE_TERMS = 12
_DOUBLE_LIMIT = 300
_DOUBLE_TINY = 1e-300

_SERIES = np.array([1 / factorial(order) for order in range(_DOUBLE_TERMS)])
# The softmax works on this many cells at a time, which stay in the fastest cache.
_CACHED_CELLS = 2048


def softmax(scores: Array, scale: float = 1.0) -> Array:
    """The softmax of each row of `scale * scores`. No entry is ever zero.

    Logarithms and quotients of the result are therefore finite, and products with
    it stay clear of the slow subnormal numbers.
    """
    scores = np.ascontiguousarray(scores)
    number = scores.dtype.type
    result = np.empty_like(scores)
    _softmax(scores, number(scale), number(_limit(scores)), result)
    return result


def shifted_exp(scores: Array, scale: float = 1.0) -> tuple[Array, Array]:
    """``exp(scale * scores - top)``, and `top`, the highest exponent in each row."""
    scores = np.ascontiguousarray(scores)
    result = np.empty_like(scores)
    tops = np.empty(len(scores), scores.dtype)
    _shift_rows(scores, scores.dtype.type(scale), result, tops)
    return exp_in_place(result), tops


def exp_in_place(exponents: Array) -> Array:
    """The exponential of a contiguous array, held far from zero and from infinity."""
    _exp(exponents.reshape(-1), exponents.dtype.type(_limit(exponents)))
    return exponents


def _limit(exponents: Array) -> int:
    return _SINGLE_LIMIT if _is_single(exponents) else _DOUBLE_LIMIT


def _is_single(values: Array) -> bool:
    return values.itemsize == 4


@kernel
def _softmax(scores: Array, scale: float, limit: float, result: Array) -> None:
    size = 1 + _CACHED_CELLS // scores.shape[1]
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
    """exp in place, as a power of two times a series. NumPy's is slow on doubles."""
    number = values.dtype.type
    n_terms = _DOUBLE_TERMS if np.finfo(values.dtype).bits == 64 else _SINGLE_TERMS
    for i in range(len(values)):
        exponent = -limit if values[i] < -limit else values[i]
        exponent = limit if exponent > limit else exponent
        power = np.floor(exponent * number(1 / np.log(2)) + number(0.5))
        rest = exponent - power * number(np.log(2))
        # Two short chains of multiplications run side by side.
        even = number(0)
        odd = number(0)
        for order in range(n_terms - 2, -1, -2):
            even = even * (rest * rest) + number(_SERIES[order])
            odd = odd * (rest * rest) + number(_SERIES[order + 1])
        values[i] = (even + odd * rest) * _power_of_two(power)


@kernel
def _normalize_rows(values: Array) -> None:
    for i in range(values.shape[0]):
        total = values.dtype.type(0)
        for j in range(values.shape[1]):
            total += values[i, j]
        for j in range(values.shape[1]):
            values[i, j] /= total


@intrinsic
def _power_of_two(_: Any, float_type: Any) -> Any:
    """Two to the power of a whole number, written straight into a float's exponent."""
    info = np.finfo(float_type.name)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (power,) = args
        # After this addition, the lowest bits hold the biased exponent.
        offset = power.type(2.0**info.nmant + info.maxexp - 1)
        word = context.get_value_type(types.Integer.from_bitwidth(float_type.bitwidth))
        bits = builder.bitcast(builder.fadd(power, offset), word)
        return builder.bitcast(builder.shl(bits, word(info.nmant)), power.type)

    return float_type(float_type), emit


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
    return np.maximum(x, _SINGLE_TINY if _is_single(x) else _DOUBLE_TINY)
