"""The clustering layer that counterpropagation, spline and RBF networks share."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from .._core.base import seeded_clone
from .._core.kmeans import kmeans
from .._core.params import COUNT, ESTIMATOR, Constraints
from .._core.types import Array
from ..modules._estimator import NetworkEstimator
from ..modules._job import Job

# The default layer's k-means sees this many rows for each unit.
_ROWS_PER_UNIT = 100


class HybridNetwork(NetworkEstimator):
    """A network whose hidden units sit at the centres of a clustering."""

    layer: Any
    n_units: int | None
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        "layer": [ESTIMATOR, None],
        "n_units": [COUNT, None],
    }

    def _centers(self, job: Job, default_n_units: int, n_iter: int = 20) -> Array:
        """The layer's centres on the scaled columns."""
        if self.layer is None:
            n_units = self.n_units or default_n_units
            rows = job.rows[: max(2000, _ROWS_PER_UNIT * n_units)]
            return kmeans(rows.X, rows.weight, n_units, job.rng, n_iter)
        if self._layer_is_frozen:
            return job.x_scaling.apply(_frozen_centers(self.layer, job))
        layer = seeded_clone(self.layer, job.rng)
        takes_weights = has_fit_parameter(layer, "sample_weight")
        layer.fit(
            job.rows.X, **{"sample_weight": job.rows.weight} if takes_weights else {}
        )
        return _centers_of(layer)

    @property
    def _layer_is_frozen(self) -> bool:
        return isinstance(self.layer, FrozenEstimator)


def _centers_of(layer: Any) -> Array:
    if not hasattr(layer, "cluster_centers_"):
        raise ValueError(
            f"layer={layer!r} has no cluster_centers_ once fitted. Use a clusterer "
            "that has, such as KMeans, ARTClusterer or MaxEntropyClusterer."
        )
    return np.array(layer.cluster_centers_, dtype=np.float64, order="C")


def _frozen_centers(layer: FrozenEstimator, job: Job) -> Array:
    centers = _centers_of(layer)
    if centers.shape[1] != job.rows.X.shape[1]:
        raise ValueError(
            f"The frozen layer has {centers.shape[1]} columns, but X has "
            f"{job.rows.X.shape[1]}. Fit the layer on the same columns."
        )
    names = list(getattr(layer, "feature_names_in_", []))
    if names and job.feature_names and names != job.feature_names:
        raise ValueError(
            f"The frozen layer was fitted on the columns {names}, but X has "
            f"{job.feature_names}. Pass the same columns in the same order."
        )
    return centers
