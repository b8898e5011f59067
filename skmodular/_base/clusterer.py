"""What all clusterers share: a spherical mixture on their centres, and its score."""

from typing import Any

import numpy as np

from .._data import check_weights, computed, map_blocks, to_mean_one
from .._numerics import Spheres
from .._utils import Array, Table
from .estimator import Estimator
from .methods import row_by_row


class Quantizer(Estimator):
    """An estimator that sums up its clusters by centre, share and radius."""

    cluster_centers_: Array
    cluster_shares_: Array
    cluster_radii_: Array
    _center_points: Array  # the centres, in the space of `_as_points`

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
        densities, sample_weight = computed(self._log_density(X), sample_weight)
        weight = to_mean_one(check_weights(sample_weight, len(densities)))
        return float(np.average(densities, weights=weight))

    def centers_frame(self) -> Any:
        """Return ``cluster_centers_`` as a data frame, with names, levels and dates.

        Returns
        -------
        DataFrame of shape (n_clusters, n_features)
            A categorical column has the level that is strongest there.
        """
        self._require_fitted()
        return self.encoder_.schema.to_frame(self.cluster_centers_)

    @row_by_row
    def _log_density(self, X: Table) -> Array:
        X = self._read(X)
        spheres = self._spheres
        return map_blocks(lambda X: spheres.log_density(self._as_points(X)), X)

    def _as_points(self, X: Array) -> Array:
        """A block of cells, in the space where the clusters are round."""
        return self.encoder_.expand(X) * self.encoder_.geometry

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _spheres(self) -> Spheres:
        return Spheres(self._center_points, self.cluster_shares_, self.cluster_radii_)

    def _publish_spheres(self, spheres: Spheres) -> None:
        self._center_points = spheres.centers
        self.cluster_shares_ = spheres.shares
        self.cluster_radii_ = spheres.radii
        encoder = self.encoder_
        geometry = encoder.geometry
        expanded = spheres.centers / np.where(geometry, geometry, 1)
        # A column that plays no part in the distances gets its mean.
        expanded = np.where(geometry, expanded, encoder.mean)
        self.cluster_centers_ = encoder.collapse(expanded)
