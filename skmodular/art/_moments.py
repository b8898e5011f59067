"""Running moments: for each class and column, the sums of 1, x and x squared."""

import numpy as np

from .._utils import Array

_N_MOMENTS = 3
# So that a class without rows has a mean of zero.
_LEAST_MASS = 1e-300


def no_moments(n_classes: int, width: int) -> Array:
    return np.zeros((n_classes, _N_MOMENTS, width))


def class_mass(moments: Array) -> Array:
    return moments[:, 0, 0]


def means_and_variances(moments: Array) -> tuple[Array, Array]:
    mass = np.maximum(moments[:, 0], _LEAST_MASS)
    means, mean_squares = moments[:, 1:].swapaxes(0, 1) / mass
    return means, np.maximum(mean_squares - means**2, 0)
