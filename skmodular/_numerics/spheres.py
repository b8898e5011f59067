"""Clusters as a mixture of round Gaussians, by which all clusterers are scored."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.blas import dnrm2 as norm  # which does not overflow

from .._data import Readable, Scaling, map_blocks
from .._utils import Array
from .prototypes import cell_sums, distances_to_own, squared_distances
from .softmax import shifted_exp

# A cluster of one row has no radius, and would have unbounded likelihood.
_MIN_SHARE_OF_POOLED_RADIUS = 0.25
_MIN_SHARE_OF_TOTAL_RADIUS = 1e-3
# The weight of an empty cluster, so that it still has a mean.
_TINY = 1e-300


class Spheres(NamedTuple):
    """Clusters as a mixture of round Gaussians.

    A radius is the root mean square distance of a cluster's rows from its centre.
    """

    centers: Array
    shares: Array
    radii: Array

    @classmethod
    def of(cls, X: Readable, weight: Array, centers: Array, labels: Array) -> Self:
        mass = np.bincount(labels, weight, len(centers))
        squares = weight * distances_to_own(X, centers, labels)
        scatter = np.bincount(labels, squares, len(centers))
        radii = np.sqrt(scatter / np.where(mass, mass, 1))
        return cls(centers, mass / mass.sum(), radii)

    @property
    def pooled_radius(self) -> float:
        return float(norm(np.sqrt(self.shares) * self.radii))

    @property
    def frame(self) -> Scaling:
        """The origin and scale in which the clusters' distances are safe to square."""
        mean = self.shares @ self.centers
        offsets = np.sqrt(self.shares)[:, None] * (self.centers - mean)
        total_radius = np.hypot(norm(offsets.ravel()), self.pooled_radius)
        return Scaling(mean, np.full_like(mean, total_radius or 1.0))

    def joined(self, labels: Array) -> "Spheres":
        """The clusters that these make up, given a label from 0 for each."""
        if np.array_equal(labels, np.arange(len(labels))):
            return self
        frame = self.frame
        scale = frame.scale[0]
        centers = frame.apply(self.centers)
        weight = self.shares + _TINY
        sums, mass = cell_sums(centers, weight, labels, labels.max() + 1)
        means = sums / mass[:, None]
        squares = (self.radii / scale) ** 2 + distances_to_own(centers, means, labels)
        radii = scale * np.sqrt(np.bincount(labels, weight * squares) / mass)
        return Spheres(frame.undo(means), np.bincount(labels, self.shares), radii)

    def floored_radii(self) -> Array:
        floor = max(
            _MIN_SHARE_OF_TOTAL_RADIUS * self.frame.scale[0],
            _MIN_SHARE_OF_POOLED_RADIUS * self.pooled_radius,
        )
        return np.maximum(self.radii, floor)

    def log_density(self, X: Array) -> Array:
        frame = self.frame
        width = X.shape[1]
        is_used = self.shares > 0
        centers = frame.apply(self.centers[is_used])
        deviations = self.floored_radii()[is_used] / np.sqrt(width)
        offsets = np.log(self.shares[is_used])
        offsets -= width * np.log(np.sqrt(2 * np.pi) * deviations)
        factors = -0.5 * (frame.scale[0] / deviations) ** 2

        def of_block(X: Array) -> Array:
            distances = squared_distances(frame.apply(X), centers)
            terms, tops = shifted_exp(offsets + factors * distances)
            return tops + np.log(terms.sum(axis=1))

        return map_blocks(of_block, X, width=len(centers))
