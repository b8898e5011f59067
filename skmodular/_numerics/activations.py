"""Activation functions, for single layers and for a cascade of units."""

from collections.abc import Sequence

import numpy as np

from .._utils import Array, kernel

ACTIVATIONS = ("tanh", "sigmoid", "gaussian")

_SIGMOID, _GAUSSIAN = 1, 2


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
            earlier, weight = units[j], lateral[i, j]
            for row in range(len(unit)):
                unit[row] += weight * earlier[row]
        _activate_unit(unit, codes[i], slopes)


@kernel
def _activate_unit(net: Array, code: int, slopes: Array) -> None:
    number = net.dtype.type
    one, half = number(1), number(0.5)
    is_gaussian = code == _GAUSSIAN
    # The sigmoid is a tanh at half the scale, lifted by a half.
    gain = half if code == _SIGMOID else one
    for row in range(len(net)):
        z = net[row]
        exponent = half * z * z if is_gaussian else number(2) * gain * abs(z)
        # exp() as the 64th power of its series: exact to rounding, and it vectorises.
        u, grown = min(exponent, number(36)) * number(1 / 64), one
        for order in range(8, 0, -1):
            grown = one + grown * u * number(1 / order)
        for _ in range(6):
            grown *= grown
        ratio = one / (grown if is_gaussian else grown + one)
        tanh = np.copysign(one - number(2) * ratio, z)
        net[row] = ratio if is_gaussian else gain * tanh + (one - gain)
        slopes[row] = -z * ratio if is_gaussian else gain * gain * (one - tanh * tanh)
