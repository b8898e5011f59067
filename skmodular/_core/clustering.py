"""What all clusterers share: a spherical mixture on their centres, and its score."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.blas import dnrm2 as norm  # which does not overflow
from sklearn.base import ClusterMixin

from .base import Estimator
from .blocks import map_blocks
from .inputs import row_by_row
from .prototypes import distances_to_own, squared_distances
from .scaling import Scaling
from .softmax import shifted_exp
from .types import Array, Table
from .views import Readable
from .weights import check_weights, relative

# A cluster of one row has no radius, and would have unbounded likelihood.
_MIN_SHARE_OF_POOLED_RADIUS = 0.25
_MIN_SHARE_OF_TOTAL_RADIUS = 1e-3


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
        return cls(
            centers, mass / mass.sum(), np.sqrt(scatter / np.where(mass, mass, 1))
        )

    @property
    def pooled_radius(self) -> float:
        return float(norm(np.sqrt(self.shares) * self.radii))

    @property
    def frame(self) -> Scaling:
        """The origin and unit in which the clusters' distances are safe to square."""
        mean = self.shares @ self.centers
        offsets = np.sqrt(self.shares)[:, None] * (self.centers - mean)
        total_radius = np.hypot(norm(offsets.ravel()), self.pooled_radius)
        return Scaling(mean, np.full_like(mean, total_radius or 1.0))

    def floored_radii(self) -> Array:
        floor = _MIN_SHARE_OF_TOTAL_RADIUS * self.frame.scale[0]
        return np.maximum(
            self.radii, max(floor, _MIN_SHARE_OF_POOLED_RADIUS * self.pooled_radius)
        )

    def log_density(self, X: Array) -> Array:
        frame, width, is_used = self.frame, X.shape[1], self.shares > 0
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


class Quantizer(Estimator):
    """An estimator that sums up its clusters by centre, share and radius."""

    cluster_centers_: Array
    cluster_shares_: Array
    cluster_radii_: Array

    def score(self, X: Table, y: Table = None, sample_weight: Table = None) -> float:
        """Return the mean log-likelihood under a spherical mixture on the centres.

        Each cluster has its training share and radius. The score is the same for
        every clusterer, and on new rows it does not favour ever more clusters, so a
        search can use it without labels. Every row counts, whatever its label.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        float
        """
        densities = np.asarray(self._log_density(X))
        weight = relative(check_weights(sample_weight, len(densities)))
        return float(np.average(densities, weights=weight))

    @row_by_row
    def _log_density(self, X: Table) -> Array:
        X, spheres = self._checked(X), self._spheres
        return map_blocks(lambda X: spheres.log_density(self._as_points(X)), X)

    def _as_points(self, X: Array) -> Array:
        """A block of checked rows, in the space that the centres are in."""
        return X

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _spheres(self) -> Spheres:
        return Spheres(self.cluster_centers_, self.cluster_shares_, self.cluster_radii_)

    def _publish_spheres(self, spheres: Spheres) -> None:
        self.cluster_centers_, self.cluster_shares_, self.cluster_radii_ = spheres
        self._n_features_out = len(spheres.centers)


class Clusterer(ClusterMixin, Quantizer):
    """A quantiser whose labels have no gaps."""
