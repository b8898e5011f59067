"""Radial basis function networks."""

from typing import Any

import numpy as np

from .._core.params import COUNT, NON_NEGATIVE, POSITIVE, Constraints
from .._core.ridge import fit_ridge
from .._core.rows import Rows
from .._core.types import Array, Seed
from ..modules._base import Weights
from ..modules._basis import GaussianBasis, basis_weights, neighbor_widths, widths_of
from ..modules._costs import SquaredError
from ..modules._estimator import NetworkRegressor
from ..modules._graph import INPUT, TARGET, Graph, plain_step
from ..modules._job import Job
from ..modules._linear import Linear
from ..modules._solvers import Descent
from ..modules._training import EarlyStopping, Training, epochs_for, warn_if_short
from ._layer import HybridNetwork

_BATCH_SIZE = 256


class RBFNetRegressor(NetworkRegressor, HybridNetwork):
    """A radial basis function network whose parts are trained together.

    A clustering layer places Gaussian units, and a linear read-out combines them, as
    in Rojas's section 16.2.5. By default the centres, a width for each unit and column,
    and the read-out then go on to be trained together, which learns irrelevant columns
    away. `transform` gives the activations of the units.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means 48, or a quarter of the
        rows if that is less.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    normalize : bool, default=True
        Whether to divide the activations by their sum.
    refine : bool, default=True
        Whether to train all parts together. False is Moody and Darken's network: each
        width is the distance to the nearest other centre.
    alpha : float, default=0.1
        The ridge penalty on the read-out. With ``refine`` it is multiplied by the share
        of the variance that is left unexplained on held-out rows.
    max_iter : int, default=None
        The most epochs of refinement. None sizes them to the data.
    learning_rate : float, default=0.06
        The step size of refinement.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    random_state : int, RandomState or None, default=None
        Seeds the layer, the held-out rows and the batches.

    Attributes
    ----------
    centers_, widths_ : ndarray of shape (n_units, n_features)
        Each unit's position and its standard deviation along each column, in the
        units of ``X``. A constant column has infinite widths.
    coef_ : ndarray of shape (n_units,) or (n_units, n_outputs)
    intercept_ : float or ndarray of shape (n_outputs,)
        The read-out: the prediction is ``transform(X) @ coef_ + intercept_``.
    n_iter_ : int
        The passes over the data.
    network_ : Network
        The fitted modules.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skmodular import RBFNetRegressor
    >>> X, y = make_friedman1(500, random_state=0)
    >>> model = RBFNetRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.95
    True
    """

    _transform_node = "basis"
    _parameter_constraints: Constraints = {
        **HybridNetwork._parameter_constraints,
        "normalize": ["boolean"],
        "refine": ["boolean"],
        "alpha": [NON_NEGATIVE],
        "max_iter": [COUNT, None],
        "learning_rate": [POSITIVE],
    }

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        normalize: bool = True,
        refine: bool = True,
        alpha: float = 0.1,
        max_iter: int | None = None,
        learning_rate: float = 0.06,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.normalize = normalize
        self.refine = refine
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.standardize = standardize
        self.random_state = random_state

    @property
    def centers_(self) -> Array:
        return self._scalings()[0].undo(self._weights["basis"]["centers"])

    @property
    def widths_(self) -> Array:
        return widths_of(self._weights["basis"]) * self._scalings()[0].divisor

    @property
    def coef_(self) -> Array:
        return self._like_y(self._weights["readout"]["coef"] * self._y_scaling.scale)

    @property
    def intercept_(self) -> Array:
        intercept = self._y_scaling.undo(self._weights["readout"]["intercept"])
        return self._like_y(intercept[None])[0]

    def _solve(self, job: Job) -> Graph:
        n_units = min(48, 1 + job.rows.n_observations // 4)
        self.n_iter_ = 1
        if self.refine:
            return self._refined(job, self._centers(job, n_units, n_iter=3))
        centers = self._centers(job, n_units)
        basis = basis_weights(centers, neighbor_widths(centers))
        return self._with_readout(basis, job.rows, self.alpha)

    def _with_readout(self, basis: Weights, rows: Rows, alpha: float) -> Graph:
        module = GaussianBasis(len(basis["centers"]), normalize=self.normalize)
        coef, intercept = fit_ridge(
            lambda X: module.forward(basis, X), rows, alpha, module.n_units
        )
        graph = Graph([plain_step("basis", module, INPUT)], "basis", {"basis": basis})
        readout = {"coef": coef, "intercept": intercept}
        return graph.with_output("readout", Linear(coef.shape[1]), readout)

    def _refined(self, job: Job, centers: Array) -> Graph:
        rows, stopping = job.rows.tempered(), EarlyStopping()
        # Broad units give every row a gradient. Training narrows them where it pays.
        basis = basis_weights(centers, np.ones(len(centers)))
        spread = np.sqrt(np.vdot(rows.X[:2000], rows.X[:2000]) / len(rows[:2000]))
        basis["log_scales"] += np.log(spread or 1)
        graph = self._with_readout(basis, rows.hold_out(stopping.fraction)[0][:2000], 1)
        cost = plain_step("cost", SquaredError(), "readout", TARGET)
        training = Training(graph.extended(cost), job.rng, job.stage, np.float32)
        trained = training.run(rows, self._descent(rows), stopping)
        self.n_iter_ = len(training.costs)
        warn_if_short(training, self.max_iter)

        basis = trained.weights["basis"]
        if self._layer_is_frozen:
            basis["centers"] = centers
        return self._with_readout(basis, rows, self.alpha * min(training.noise, 1) / 2)

    def _descent(self, rows: Rows) -> Descent:
        n_rows = rows.n_observations
        return Descent(
            self.max_iter or epochs_for(1500, rows, _BATCH_SIZE),
            learning_rate=self.learning_rate,
            batch_size=_BATCH_SIZE,
            penalty={
                ("readout", "coef"): self.alpha / n_rows,
                ("basis", "log_widths"): 2 / n_rows,
                ("basis", "centers"): 0.1 / n_rows,
            },
            pace={
                ("basis", "log_scales"): 0.5,
                ("basis", "centers"): 0 if self._layer_is_frozen else 1,
            },
            follows_noise=True,
        )
