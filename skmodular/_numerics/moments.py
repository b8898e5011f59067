"""Running sums from which a stream's clusters get their centres, shares and radii."""

import numpy as np

from .._data import Readable, Scaling, row_blocks, zero_padded
from .._utils import Array, exact_kernel
from .spheres import Spheres

# The second axis of the moments: sums of the weights, the values and their squares.
_MASS = 0
_SUMS = 1
_SQUARES = 2


def add_moments(
    moments: Array, n_clusters: int, X: Readable, weight: Array, labels: Array
) -> Array:
    """New totals of shape (n_clusters, 3, n_features), less the rows labelled -1."""
    totals = zero_padded(moments, n_clusters)
    for block in row_blocks(*X.shape):
        _accumulate(X[block], weight[block], labels[block], totals)
    return totals


def spheres_from(moments: Array, frame: Scaling, geometry: Array) -> Spheres:
    """The clusters, from the moments of expanded rows that were scaled by `frame`."""
    frame = Scaling(frame.mean * geometry, frame.scale * geometry)
    mass = moments[:, _MASS, 0]
    divisor = np.where(mass, mass, 1)[:, None]
    means = moments[:, _SUMS] / divisor
    squares = moments[:, _SQUARES] / divisor
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    radii = np.hypot.reduce(deviations * frame.scale, axis=1)
    return Spheres(frame.undo(means), mass / mass.sum(), radii)


@exact_kernel
def _accumulate(X: Array, weight: Array, labels: Array, moments: Array) -> None:
    """Row by row, so that the sums do not depend on where a stream was cut."""
    for i in range(len(X)):
        if labels[i] >= 0:
            totals = moments[labels[i]]
            for j in range(X.shape[1]):
                totals[_MASS, j] += weight[i]
                totals[_SUMS, j] += weight[i] * X[i, j]
                totals[_SQUARES, j] += weight[i] * X[i, j] * X[i, j]
