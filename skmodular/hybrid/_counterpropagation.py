"""Counterpropagation: a competitive layer, and a stored output for each unit."""

from typing import Any

import numpy as np

from .._core.prototypes import cell_sums, nearest
from .._core.rows import Rows
from .._core.types import Array, Seed
from ..modules._distance import Winner
from ..modules._estimator import NetworkRegressor
from ..modules._graph import INPUT, Graph, plain_step
from ..modules._job import Job
from ..modules._linear import Linear
from ._layer import HybridNetwork


class CounterpropagationRegressor(NetworkRegressor, HybridNetwork):
    """Hecht-Nielsen's counterpropagation: one output for each tile of the inputs.

    A clustering layer tiles the input space. The nearest unit alone fires, and
    gives the mean target of its tile, which is where the delta rule of Rojas's
    section 16.2.3 converges. A unit that wins no training row takes the output of
    the nearest one that does. `transform` gives the winner, one-hot.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means four times the square root
        of the number of rows, up to a third of them or 1,000.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` are used as they are.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    random_state : int, RandomState or None, default=None
        Seeds the layer.

    Attributes
    ----------
    centers_ : ndarray of shape (n_units, n_features)
        The units' positions, in the units of ``X``.
    outputs_ : ndarray of shape (n_units,) or (n_units, n_outputs)
        What each unit predicts.
    network_ : Network
        The fitted modules.

    Examples
    --------
    >>> from skmodular import CounterpropagationRegressor
    >>> X, y = [[0.0], [1.0], [10.0], [11.0]], [1.0, 3.0, 7.0, 9.0]
    >>> CounterpropagationRegressor(2, random_state=0).fit(X, y).predict([[2], [9]])
    array([2., 8.])
    """

    _transform_node = "winner"

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.standardize = standardize
        self.random_state = random_state

    @property
    def centers_(self) -> Array:
        return self._scalings()[0].undo(self._weights["winner"]["centers"])

    @property
    def outputs_(self) -> Array:
        return self._like_y(self._y_scaling.undo(self._weights["readout"]["coef"]))

    def _solve(self, job: Job) -> Graph:
        n_rows = job.rows.n_observations
        n_units = min(int(4 * np.sqrt(n_rows)), 1 + n_rows // 3, 1000)
        centers = self._centers(job, n_units)
        outputs = _tile_means(job.rows, centers)
        return Graph(
            [
                plain_step("winner", Winner(len(centers)), INPUT),
                plain_step(
                    "readout", Linear(outputs.shape[1], intercept=False), "winner"
                ),
            ],
            "readout",
            {"winner": {"centers": centers}, "readout": {"coef": outputs}},
        )


def _tile_means(rows: Rows, centers: Array) -> Array:
    sums, mass = cell_sums(rows.y, rows.weight, nearest(rows.X, centers), len(centers))
    donors, occupied = np.arange(len(centers)), np.flatnonzero(mass)
    if len(occupied) < len(centers):
        donors[mass == 0] = occupied[nearest(centers[mass == 0], centers[occupied])]
    return sums[donors] / mass[donors, None]
