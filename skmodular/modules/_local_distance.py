"""Distances with a metric for each prototype."""

from collections.abc import Sequence

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._utils import UNITS, Array, Constraints, require_at_most
from ._distance import Distance

_MAX_WEIGHTS = 10**7


class LocalDistance(Module):
    """The squared distance from each prototype, after a linear map of its own.

    This is the distance of localised matrix LVQ. Each of the ``metrics`` is scaled to
    the size of the identity, so that it cannot shrink its distances away.

    Parameters
    ----------
    n_units : int or list of int, default=1
        The number of prototypes of each class. They come class after class.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import LocalDistance
    >>> weights = {"prototypes": np.zeros((1, 2)), "metrics": np.diag([1.0, 0])[None]}
    >>> LocalDistance().forward(weights, np.array([[3.0, 4.0]])).round()
    array([[18.]])
    """

    _parameter_constraints: Constraints = {"n_units": [UNITS, list, tuple]}

    def __init__(self, n_units: int | Sequence[int] = 1) -> None:
        self.n_units = n_units

    def initialize(self, start: Start, x: Array) -> Weights:
        euclidean = Distance(self.n_units, per_class=True).initialize(start, x)
        return self.around(euclidean["prototypes"])

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "prototypes", None, x.shape[1])

    def forward(self, weights: Weights, x: Array) -> Array:
        mapped = _offsets(weights, x) @ self.metrics_of(weights)
        return np.vecdot(mapped, mapped).T.copy()

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        metrics = self.metrics_of(weights)
        at_mapped = _at_mapped(_offsets(weights, x), metrics, grad)
        return (at_mapped @ metrics.mT).sum(axis=0)

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        metrics = self.metrics_of(weights)
        offsets = _offsets(weights, x)
        at_mapped = _at_mapped(offsets, metrics, grad)
        at_prototypes = -(at_mapped.sum(axis=1, keepdims=True) @ metrics.mT)[:, 0]
        at_metrics = offsets.mT @ at_mapped
        # The part that would only rescale a metric does not count.
        along_metrics = (at_metrics * metrics).sum(axis=(1, 2), keepdims=True)
        at_metrics -= metrics * along_metrics / x.shape[1]
        return {
            "prototypes": at_prototypes,
            "metrics": at_metrics * _normalizers(weights["metrics"]),
        }

    @staticmethod
    def around(prototypes: Array) -> Weights:
        """Return the weights that measure plain distances from some prototypes."""
        n_units, width = prototypes.shape
        n_weights = n_units * width**2
        require_at_most(n_weights, _MAX_WEIGHTS, "The size of the local metrics")
        identities = np.tile(np.eye(width), (n_units, 1, 1))
        return {"prototypes": prototypes, "metrics": identities}

    @staticmethod
    def metrics_of(weights: Weights) -> Array:
        """Return the matrix that each prototype applies."""
        return weights["metrics"] * _normalizers(weights["metrics"])


def _offsets(weights: Weights, x: Array) -> Array:
    """Each row less each prototype, with shape (n_units, n_rows, n_columns)."""
    return x - weights["prototypes"][:, None]


def _at_mapped(offsets: Array, metrics: Array, grad: Array) -> Array:
    """The gradient at ``offsets @ metrics``."""
    return (offsets @ metrics) * (2 * grad.T[..., None])


def _normalizers(metrics: Array) -> Array:
    return np.sqrt(metrics.shape[1] / (metrics**2).sum(axis=(1, 2), keepdims=True))
