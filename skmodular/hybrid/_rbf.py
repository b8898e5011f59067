"""Radial basis function networks."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.chunks import AllRows
from .._core.classes import CLASS_WEIGHT
from .._core.logistic import fit_softmax
from .._core.params import COUNT, NON_NEGATIVE, POSITIVE, Constraints
from .._core.ridge import fit_ridge, slopes_only, with_ones
from .._core.rows import Rows
from .._core.types import Array, Seed
from ..modules._activations import Softmax
from ..modules._base import Weights
from ..modules._basis import GaussianBasis, basis_weights, neighbor_widths, widths_of
from ..modules._costs import CrossEntropy
from ..modules._graph import INPUT, Graph, plain_step
from ..modules._job import Job
from ..modules._linear import Linear, linear_weights
from ..modules._smoothing import input_noise, noise_odds, smoothed
from ..modules._solvers import Descent
from ..modules._stream import StreamingClassifier, StreamingRegressor
from ..modules._training import EarlyStopping, epochs_for
from ._base import HybridNetwork
from ._refinement import broad_units, holding, refine, with_cost

# Narrow units can memorise any label. At these odds of noise, no decay will do alone.
_NOISY = 0.5
_MANY_COLUMNS = 100


class _RBFNet(HybridNetwork):
    normalize: bool
    alpha: float
    max_iter: int | None
    learning_rate: float
    _transform_node = "basis"
    _parameter_constraints: Constraints = {
        **HybridNetwork._parameter_constraints,
        "normalize": ["boolean"],
        "alpha": [NON_NEGATIVE],
        "max_iter": [COUNT, None],
        "learning_rate": [POSITIVE],
    }

    @property
    def widths_(self) -> Array:
        return widths_of(self._weights["basis"]) * self._scalings()[0].divisor

    def _solved(self, job: Job, basis: Weights) -> Graph:
        """The network on `basis`, with the read-out that suits all rows best."""
        raise NotImplementedError

    def _refined(self, job: Job, basis: Weights) -> Graph:
        raise NotImplementedError

    def _train(self, job: Job, refine: bool) -> Graph:
        self.n_iter_, centers = (
            1,
            self._place(job, job.rows, n_iter=3 if refine else 20),
        )
        if not refine:
            basis = basis_weights(centers, neighbor_widths(centers))
            return self._solved(job, basis)
        graph = self._refined(job, broad_units(centers, job.rows))
        if self._layer_is_frozen:  # as they were before single precision
            graph.weights["basis"]["centers"] = centers
        return graph

    def _hidden(self, basis: Weights) -> Graph:
        module = GaussianBasis(len(basis["centers"]), normalize=self.normalize)
        return Graph([plain_step("basis", module, INPUT)], "basis", {"basis": basis})

    def _descent(self, rows: Rows, n_steps: int, **settings: Any) -> Descent:
        n_epochs = self.max_iter or epochs_for(n_steps, rows)
        descent = Descent(n_epochs, "adam", self.learning_rate, **settings)
        return (
            holding(descent, "basis", "centers") if self._layer_is_frozen else descent
        )


class RBFNetRegressor(StreamingRegressor, _RBFNet):
    """A radial basis function regressor whose parts are trained together.

    A clustering layer places Gaussian units, and a linear read-out combines them, as
    in Rojas's section 16.2.5. By default the centres, a width for each unit and column,
    and the read-out then go on to be trained together, which learns irrelevant columns
    away. `transform` gives the activations of the units.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means 48, up to a
        quarter of the rows.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    normalize : bool, default=True
        Whether to divide the activations by their sum.
    refine : bool, default=True
        Whether to train all parts together. False is Moody and Darken's network: each
        width is the distance to the nearest other centre.
    alpha : float, default=0.1
        The ridge penalty on the read-out. With ``refine`` it grows with the noise that
        held-out rows show.
    max_iter : int, default=None
        The most epochs of refinement. None sizes them to the data.
    learning_rate : float, default=0.06
        The step size of refinement.
    delta_rate : float, default=0.1
        The learning constant of the delta rule, by which `partial_fit` trains the
        read-out. A first batch places the units, and is fitted without refinement.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The threads that work on blocks of rows, in all but the refinement.
    random_state : int, RandomState or None, default=None
        Seeds the layer and the refinement.

    Attributes
    ----------
    centers_, widths_ : ndarray of shape (n_units, n_features)
        Each unit's position and its standard deviation along each column, in the
        units of ``X``. A constant column has infinite widths.
    coef_ : ndarray of shape (n_units,) or (n_units, n_outputs)
    intercept_ : float or ndarray of shape (n_outputs,)
        The read-out: the prediction is ``transform(X) @ coef_ + intercept_``.
    n_iter_ : int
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
        delta_rate: float = 0.1,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.normalize = normalize
        self.refine = refine
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.delta_rate = delta_rate
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def coef_(self) -> Array:
        return self._like_y(self._weights["readout"]["coef"] * self._y_scaling.scale)

    @property
    def intercept_(self) -> Array:
        intercept = self._y_scaling.undo(self._weights["readout"]["intercept"])
        return self._like_y(intercept[None])[0]

    def _suitable_size(self, rows: Rows) -> int:
        return min(48, 1 + rows.n_observations // 4)

    def _solved(self, job: Job, basis: Weights) -> Graph:
        return self._with_readout(basis, job.table, self.alpha)

    def _with_readout(self, basis: Weights, rows: AllRows, alpha: float) -> Graph:
        hidden = self._hidden(basis)
        coef, intercept = fit_ridge(
            lambda X: hidden.evaluate("basis", X), rows, alpha, len(basis["centers"])
        )
        return hidden.with_output(
            "readout", Linear(coef.shape[1]), {"coef": coef, "intercept": intercept}
        )

    def _refined(self, job: Job, basis: Weights) -> Graph:
        n_rows, job = job.rows.n_observations, job.tempered()
        rows = job.rows
        start = self._with_readout(
            basis, rows.hold_out(EarlyStopping.fraction)[0].first(2000), 1
        )
        descent = self._descent(
            rows,
            1500,
            penalty={
                ("readout", "coef"): self.alpha / n_rows,
                ("basis", "log_widths"): 2 / n_rows,
                ("basis", "centers"): 0.1 / n_rows,
            },
            pace={("basis", "log_scales"): 0.5},
            follows_noise=True,
        )
        training = refine(job, start, descent, self.max_iter)
        self.n_iter_ = len(training.costs)
        alpha = self.alpha * min(training.noise, 1) / 2
        basis = training.finish(rows, job.larger, descent).weights["basis"]
        return self._with_readout(basis, job.table, alpha)


class RBFNetClassifier(StreamingClassifier, _RBFNet):
    """A radial basis function classifier whose parts are trained together.

    A clustering layer places Gaussian units, and a softmax read-out combines them, as
    in Rojas's section 16.2.5. By default the centres, a width for each unit and column,
    and the read-out then go on to be trained together, which learns irrelevant columns
    away. `transform` gives the activations of the units.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means 64 or six per class, up to a
        quarter of the rows.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    normalize : bool, default=True
        Whether to divide the activations by their sum.
    refine : bool, default=True
        Whether to train all parts together. False is Moody and Darken's network: each
        width is the distance to the nearest other centre.
    alpha : float, default=0.01
        The ridge penalty on the read-out. With ``refine`` it grows with the noise that
        held-out rows show.
    max_iter : int, default=None
        The most epochs of refinement. None sizes them to the data.
    learning_rate : float, default=0.06
        The step size of refinement.
    delta_rate : float, default=0.1
        The learning constant of the delta rule, by which `partial_fit` trains the
        read-out. A first batch places the units, and is fitted without refinement.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The threads that work on blocks of rows, in all but the refinement.
    random_state : int, RandomState or None, default=None
        Seeds the layer and the refinement.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    centers_, widths_ : ndarray of shape (n_units, n_features)
        Each unit's position and its standard deviation along each column, in the
        units of ``X``. A constant column has infinite widths.
    coef_ : ndarray of shape (n_units, n_classes)
    intercept_ : ndarray of shape (n_classes,)
        The read-out: the scores are ``transform(X) @ coef_ + intercept_``.
    n_iter_ : int
    network_ : Network
        The fitted modules.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skmodular import RBFNetClassifier
    >>> X, y = make_moons(400, noise=0.15, random_state=0)
    >>> model = RBFNetClassifier(random_state=0).fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.95
    True
    """

    _parameter_constraints: Constraints = _RBFNet._parameter_constraints | CLASS_WEIGHT

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        normalize: bool = True,
        refine: bool = True,
        alpha: float = 0.01,
        max_iter: int | None = None,
        learning_rate: float = 0.06,
        delta_rate: float = 0.1,
        class_weight: Any = None,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.normalize = normalize
        self.refine = refine
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.delta_rate = delta_rate
        self.class_weight = class_weight
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def coef_(self) -> Array:
        return self._weights["readout"]["coef"]

    @property
    def intercept_(self) -> Array:
        return self._weights["readout"]["intercept"]

    def _suitable_size(self, rows: Rows) -> int:
        return min(max(64, 6 * rows.y.shape[1]), 1 + rows.n_observations // 4)

    def _solved(self, job: Job, basis: Weights) -> Graph:
        n_units = len(basis["centers"])
        job = job.sampled(2 * n_units)
        graph = self._with_readout(basis, job.rows, self.alpha)
        penalty = np.full(n_units, self.alpha)
        return job.with_finished_readout(graph, CrossEntropy(), penalty)

    def _with_readout(
        self, basis: Weights, rows: Rows, alpha: float, n_steps: int = 30
    ) -> Graph:
        hidden = self._hidden(basis)
        design = with_ones(hidden.evaluate("basis", rows.X))
        penalty, start = (
            slopes_only(alpha, design.shape[1]) + 1e-8,
            np.zeros((design.shape[1], rows.y.shape[1])),
        )
        coef, _ = fit_softmax(
            design, rows.y * rows.weight[:, None], penalty, start, n_steps
        )
        graph = hidden.with_output(
            "readout", Linear(coef.shape[1]), linear_weights(coef)
        )
        return graph.with_output("probabilities", Softmax(), {})

    def _refined(self, job: Job, basis: Weights) -> Graph:
        rows, n_rows = job.rows, job.rows.n_observations
        # Broad units in many columns all give the same, and leave nothing to learn
        # from.
        narrowing = 0.5 * np.log(min(1, _MANY_COLUMNS / rows.X.shape[1]))
        basis = basis | {"log_scales": basis["log_scales"] + narrowing}
        start = self._with_readout(
            basis, rows.hold_out(EarlyStopping.fraction)[0].first(1000), 0.1, n_steps=1
        )
        descent = self._descent(
            rows,
            650,
            penalty={
                ("readout", "coef"): self.alpha / n_rows,
                ("basis", "log_widths"): 1 / n_rows,
                ("basis", "centers"): 0.03 / n_rows,
            },
            pace={("basis", "log_scales"): 0.5, ("readout", "coef"): 3},
            jitter={INPUT: input_noise(rows)},
        )
        odds = noise_odds(job, with_cost(start, rows), descent)
        descent = smoothed(descent, odds)
        training = refine(job, start, descent, self.max_iter, stops_early=odds > _NOISY)
        self.n_iter_ = len(training.costs)
        return replace(
            start, weights=training.finish(rows, job.larger, descent).weights
        )
