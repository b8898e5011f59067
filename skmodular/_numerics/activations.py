"""Activation functions, for single layers and for a cascade of units."""

from collections.abc import Sequence

import numpy as np

from .._utils import Array, kernel

ACTIVATIONS = ("tanh", "sigmoid", "gaussian")

_SIGMOID = ACTIVATIONS.index("sigmoid")
_GAUSSIAN = ACTIVATIONS.index("gaussian")

# exp(x) is computed as the Taylor series at x / 64, squared six times. That is exact to
# rounding, and it vectorises.
_SERIES_ORDER = 8
_N_SQUARINGS = 6
_REDUCTION = 1 / 2**_N_SQUARINGS
# Beyond this, exp(-x) is lost in rounding next to 1.
_MAX_EXPONENT = 36


def activation_codes(activations: Sequence[str]) -> Array:
    return np.array([ACTIVATIONS.index(name) for name in activations], dtype=np.intp)


@kernel
def activate(net: Array, codes: Array, slopes: Array) -> None:
    """Turn each row of `net` into its unit's output, and write the derivatives."""
    for i in range(len(net)):
        _activate_unit(net[i], codes[i], slopes[i])


@kernel
def activate_cascade(
    units: Array, lateral: Array, offsets: Array, codes: Array
) -> None:
    """Turn what each unit gets from outside its group into the unit's output."""
    slopes = np.empty(units.shape[1], units.dtype)
    for i in range(len(units)):
        unit = units[i]
        for row in range(len(unit)):
            unit[row] += offsets[i]
        for j in range(i):
            earlier = units[j]
            weight = lateral[i, j]
            for row in range(len(unit)):
                unit[row] += weight * earlier[row]
        _activate_unit(unit, codes[i], slopes)


@kernel
def _activate_unit(net: Array, code: int, slopes: Array) -> None:
    number = net.dtype.type
    one = number(1)
    half = number(0.5)
    is_gaussian = code == _GAUSSIAN
    # The sigmoid is a tanh at half the scale, lifted by a half.
    gain = half if code == _SIGMOID else one
    for row in range(len(net)):
        value = net[row]
        exponent = (
            half * value * value if is_gaussian else number(2) * gain * abs(value)
        )
        reduced = min(exponent, number(_MAX_EXPONENT)) * number(_REDUCTION)
        exp = one
        for order in range(_SERIES_ORDER, 0, -1):
            exp = one + exp * reduced * number(1 / order)
        for _ in range(_N_SQUARINGS):
            exp *= exp
        ratio = one / (exp if is_gaussian else exp + one)
        tanh = np.copysign(one - number(2) * ratio, value)
        net[row] = ratio if is_gaussian else gain * tanh + (one - gain)
        slopes[row] = (
            -value * ratio if is_gaussian else gain * gain * (one - tanh * tanh)
        )
