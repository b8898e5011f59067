"""Counterpropagation for regression and classification."""

from functools import partial
from typing import Any

import numpy as np

from .._base import (
    Classifier,
    Holdout,
    Learner,
    Needs,
    NetworkEstimator,
    Regressor,
    classifier_partial_fit,
    regressor_partial_fit,
    row_by_row,
)
from .._data import DATE, class_positions, derived, read_values, refuse_dask
from .._engine import FEATURES, READOUT, VALIDATION_FRACTION
from .._numerics import distances_to_own, nearest
from .._utils import (
    CLASS_WEIGHT,
    RATE,
    SHARE,
    UNIT_INTERVAL,
    Array,
    Constraints,
    Seed,
    Table,
    one_of,
    settings_of,
)
from ..kohonen import Grid, KohonenMap
from ._competitive import CompetitiveSettings, fit_counterpropagation, update_units
from ._layer import CONSTRAINTS, centers_frame, decoded_centers


class _Counterpropagation(NetworkEstimator):
    domain_radius_: float
    grid_: Grid | None
    _mass: Array  # the total weight of each unit's training rows
    _scatter: Array  # the sum of their squared distances from it
    _has_fixed_units = True
    _parameter_constraints: Constraints = {
        **CONSTRAINTS,
        "target_weight": [SHARE, None],
        "tiling": [one_of("uniform", "adaptive")],
        "layer_rate": [UNIT_INTERVAL],
        "domain_quantile": [RATE],
    }
    _has_slopes = False
    centers_ = property(decoded_centers)
    centers_frame = centers_frame

    @row_by_row
    def winner_distance(self, X: Table) -> Array:
        """Return each row's distance from its winner, on the scaled columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._read(X)
        X = derived(self.encoder_.encode, X, width=self.encoder_.width)
        centers = self._graph.weights_of(FEATURES)["centers"]
        return np.sqrt(distances_to_own(X, centers, nearest(X, centers)))

    def _far_cells(self, cells: Array) -> Array:
        """Of a row that is near no unit, the cell farthest from its winner's."""
        encoder = self.encoder_
        is_date = np.equal(encoder.schema.kinds, DATE)
        is_later = is_date & (cells > encoder.marginals[-1])
        # A later date alone is in the domain, so it is left out of the distance.
        X = encoder.encode(np.where(is_later, np.nan, cells))
        centers = self._graph.weights_of(FEATURES)["centers"]
        winners = nearest(X, centers)
        is_far = np.sqrt(distances_to_own(X, centers, winners)) > self.domain_radius_
        farthest = np.nan_to_num(np.abs(X - centers[winners])).argmax(axis=1)
        is_blamed = encoder.sources[farthest, None] == np.arange(cells.shape[1])
        return is_blamed & is_far[:, None]

    @property
    def map_(self) -> KohonenMap:
        if self.grid_ is None:
            raise AttributeError("The layer is not a KohonenMap, so there is no map_.")
        centers = self._graph.weights_of(FEATURES)["centers"]
        return KohonenMap._of_centers(
            self.grid_, self.encoder_, centers, self._mass, self._scatter
        )

    def _learner(self) -> Learner:
        is_textbook = self.target_weight == 0 and not self.refine
        validates = self.early_stopping and not is_textbook
        columns = self._column_needs(
            is_linear=is_textbook, gaps="keep", categories="distance"
        )
        settings = settings_of(self, CompetitiveSettings, is_textbook=is_textbook)
        needs = Needs(
            columns, class_weight=self._class_weight, resists_outliers=not is_textbook
        )
        # The solver smooths the outputs itself, so nothing is left to calibrate.
        return Learner(
            needs,
            partial(fit_counterpropagation, settings=settings),
            folds=Holdout(VALIDATION_FRACTION) if validates else None,
            update=partial(
                update_units, rate=self.delta_rate, layer_rate=self.layer_rate
            ),
            is_textbook=is_textbook,
        )


class CounterpropagationRegressor(Regressor, _Counterpropagation):
    """Hecht-Nielsen's counterpropagation: one output for each tile of the inputs.

    A clustering layer tiles the input space. The nearest unit alone fires, and gives
    the mean target of its tile, which is where the delta rule of Rojas's section 16.2.3
    converges. A unit that wins no training row takes the output of the nearest one that
    does. Missing cells of ``X`` are left out of the distances. `transform` gives the
    winner, one-hot.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, a ``KohonenMap`` as nearly square as that number
        allows. None means about four times the square root of the number of rows, up to
        a third of them or 900.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    target_weight : float, default=None
        The targets' share, below 1, of the variance that the layer is trained on. At 0
        it sees ``X`` alone, as in the book; above, it is fused on ``X`` and ``y``. None
        means 0.18, or 0 for a frozen layer or adaptive tiling.
    tiling : {"uniform", "adaptive"}, default="uniform"
        "adaptive" puts more units where the target varies.
    refine : bool, default=False
        Whether to move the units further, to lower the error itself. That predicts
        better, but costs a map its order.
    domain_quantile : float, default=0.99
        The share of rows like the training ones that `in_domain` is to accept.
    delta_rate : float, default=0.1
        The learning constant of the delta rule, by which `partial_fit` trains the
        read-out. A first batch places the units, and is fitted without refinement.
    layer_rate : float, default=0.0
        The share of the way by which, in `partial_fit`, the winner's centre moves
        towards each row. Above 0, layer and read-out learn intermixed, as section
        16.2.3 allows.
    early_stopping : bool, default=True
        Whether validation rows decide how far the outputs are smoothed, and when
        refinement stops.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The threads that work on blocks of rows, in all but the refinement.
    random_state : int, RandomState or None, default=None
        Seeds the layer and the refinement.

    Attributes
    ----------
    centers_ : ndarray of shape (n_units, n_features)
        The units' positions, in the scale of ``X`` and the order of the layer's.
    outputs_ : ndarray of shape (n_units,) or (n_units, n_outputs)
        What each unit predicts.
    grid_ : Grid or None
        The grid of the layer, if that is a ``KohonenMap``.
    map_ : KohonenMap
        That layer as a fitted map of ``X``, with its segments and its U-matrix.
    domain_radius_ : float
        The greatest `winner_distance` that `in_domain` accepts.
    network_ : Network
        The fitted modules.
    feature_importances_ : ndarray of shape (n_features,)
        How much each column moves the prediction. They add up to 1.
    domain_ : Domain
        The limits that `in_domain` checks.
    intervals_ : Intervals or None
        What the validation rows showed of the errors. None if nothing was validated.
    encoder_ : Encoder
        How the columns are read and scaled.
    n_outputs_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    CounterpropagationClassifier : A map whose units predict classes.
    KohonenMap : Prototypes on a grid, for looking at a table.
    SplineNetRegressor : A polynomial in each tile.

    References
    ----------
    * R. Hecht-Nielsen (1987). Counterpropagation networks. *Applied Optics* 26.
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.2.3.

    Examples
    --------
    >>> from skmodular import CounterpropagationRegressor
    >>> X, y = [[0.0], [1.0], [10.0], [11.0]], [1.0, 3.0, 7.0, 9.0]
    >>> CounterpropagationRegressor(2, random_state=0).fit(X, y).predict([[2], [9]])
    array([2., 8.])
    """

    _validating_settings = "early_stopping=True and target_weight=None"
    partial_fit = regressor_partial_fit

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        target_weight: float | None = None,
        tiling: str = "uniform",
        refine: bool = False,
        domain_quantile: float = 0.99,
        delta_rate: float = 0.1,
        layer_rate: float = 0.0,
        early_stopping: bool = True,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.target_weight = target_weight
        self.tiling = tiling
        self.refine = refine
        self.domain_quantile = domain_quantile
        self.delta_rate = delta_rate
        self.layer_rate = layer_rate
        self.early_stopping = early_stopping
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    def inverse_predict(self, y: Table) -> Array:
        """Return, for each target, the centre of the unit whose output is nearest.

        Parameters
        ----------
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        self._require_fitted()
        refuse_dask(self, y)
        y = read_values(y, self.n_outputs_)
        occupied = np.flatnonzero(self._mass)
        outputs = self._graph.weights_of(READOUT)["coef"][occupied]
        return self.centers_[occupied[nearest(self._y_scaling.apply(y), outputs)]]

    @property
    def outputs_(self) -> Array:
        outputs = self._graph.weights_of(READOUT)["coef"]
        return self._like_y(self._y_scaling.undo(outputs))


class CounterpropagationClassifier(Classifier, _Counterpropagation):
    """Hecht-Nielsen's counterpropagation as a classifier: a supervised Kohonen map.

    A clustering layer tiles the input space. The nearest unit alone fires, and gives
    the classes' shares in its tile, which is where the delta rule of Rojas's section
    16.2.3 converges. A unit that wins no training row takes the output of the nearest
    one that does. Missing cells of ``X`` are left out of the distances. `transform`
    gives the winner, one-hot.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, a ``KohonenMap`` as nearly square as that number
        allows. None means about four times the square root of the number of rows, up to
        a third of them or 900.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    target_weight : float, default=None
        The targets' share, below 1, of the variance that the layer is trained on. At 0
        it sees ``X`` alone, as in the book; above, it is fused on ``X`` and ``y``. None
        means 0.18, or 0 for a frozen layer or adaptive tiling.
    tiling : {"uniform", "adaptive"}, default="uniform"
        "adaptive" puts more units where the target varies.
    refine : bool, default=False
        Whether to move the units further, to lower the error itself. That predicts
        better, but costs a map its order.
    domain_quantile : float, default=0.99
        The share of rows like the training ones that `in_domain` is to accept.
    delta_rate : float, default=0.1
        The learning constant of the delta rule, by which `partial_fit` trains the
        read-out. A first batch places the units, and is fitted without refinement.
    layer_rate : float, default=0.0
        The share of the way by which, in `partial_fit`, the winner's centre moves
        towards each row. Above 0, layer and read-out learn intermixed, as section
        16.2.3 allows.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    early_stopping : bool, default=True
        Whether validation rows decide how far the outputs are smoothed, and when
        refinement stops.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The threads that work on blocks of rows, in all but the refinement.
    random_state : int, RandomState or None, default=None
        Seeds the layer and the refinement.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    centers_ : ndarray of shape (n_units, n_features)
        The units' positions, in the scale of ``X`` and the order of the layer's.
    outputs_ : ndarray of shape (n_units, n_classes)
        What each unit predicts.
    grid_ : Grid or None
        The grid of the layer, if that is a ``KohonenMap``.
    map_ : KohonenMap
        That layer as a fitted map of ``X``, with its segments and its U-matrix.
    domain_radius_ : float
        The greatest `winner_distance` that `in_domain` accepts.
    network_ : Network
        The fitted modules.
    feature_importances_ : ndarray of shape (n_features,)
        How much each column moves the prediction. They add up to 1.
    domain_ : Domain
        The limits that `in_domain` checks.
    encoder_ : Encoder
        How the columns are read and scaled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    CounterpropagationRegressor : A map whose units predict numbers.
    KohonenMap : Prototypes on a grid, for looking at a table.
    LVQClassifier : A few prototypes for each class.

    References
    ----------
    * R. Hecht-Nielsen (1987). Counterpropagation networks. *Applied Optics* 26.
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.2.3.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmodular import CounterpropagationClassifier, KohonenMap
    >>> X, y = load_wine(return_X_y=True)
    >>> layer = KohonenMap((6, 6), topology="hexagonal", toroidal=True)
    >>> model = CounterpropagationClassifier(layer=layer, random_state=0)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.in_domain([X[0], 3 * X[0]])
    array([ True, False])
    """

    _parameter_constraints: Constraints = (
        _Counterpropagation._parameter_constraints | CLASS_WEIGHT
    )

    partial_fit = classifier_partial_fit

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        target_weight: float | None = None,
        tiling: str = "uniform",
        refine: bool = False,
        domain_quantile: float = 0.99,
        delta_rate: float = 0.1,
        layer_rate: float = 0.0,
        class_weight: Any = None,
        early_stopping: bool = True,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.target_weight = target_weight
        self.tiling = tiling
        self.refine = refine
        self.domain_quantile = domain_quantile
        self.delta_rate = delta_rate
        self.layer_rate = layer_rate
        self.class_weight = class_weight
        self.early_stopping = early_stopping
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    def inverse_predict(self, y: Table) -> Array:
        """Return, for each label, the centre of the unit that holds most of its class.

        Parameters
        ----------
        y : array-like of shape (n_samples,)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        self._require_fitted()
        refuse_dask(self, y)
        typical = np.argmax(self._mass[:, None] * self.outputs_**2, axis=0)
        return self.centers_[typical[class_positions(y, self.classes_)]]

    @property
    def outputs_(self) -> Array:
        return self._graph.weights_of(READOUT)["coef"]
