"""Radial basis function networks."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._base import (
    Classifier,
    Holdout,
    Learner,
    Needs,
    NetworkEstimator,
    Regressor,
    classifier_partial_fit,
    regressor_partial_fit,
)
from .._engine import FEATURES, READOUT, VALIDATION_FRACTION
from .._utils import (
    CLASS_WEIGHT,
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Array,
    Constraints,
    Seed,
    one_of,
    settings_of,
)
from ..modules import GaussianBasis
from ._layer import CONSTRAINTS, centers_frame, decoded_centers
from ._rbf_solver import RBFSettings, fit_rbf, update_readout, with_calibrated_readout


class _RBFNet(NetworkEstimator):
    _has_fixed_units = True
    _parameter_constraints: Constraints = {
        **CONSTRAINTS,
        "basis": [one_of("gaussian", "exponential")],
        "normalize": ["boolean"],
        "alpha": [NON_NEGATIVE],
        "max_iter": [COUNT, None],
        "learning_rate": [POSITIVE],
    }
    centers_ = property(decoded_centers)
    centers_frame = centers_frame

    @property
    def widths_(self) -> Array:
        encoder = self.encoder_
        weights = self._graph.weights_of(FEATURES)
        centers = encoder.unscale(weights["centers"])
        slopes, *_ = replace(encoder, clips=False).tangents(centers)
        with np.errstate(divide="ignore"):
            if "scales" in weights:
                scaled_widths = 1 / weights["scales"]
            else:
                scaled_widths = GaussianBasis.widths(weights)
            widths = scaled_widths / slopes
        # A column that is encoded as several has their least width, unless numeric.
        by_column = np.full((len(widths), self.n_features_in_), np.inf)
        np.minimum.at(by_column.T, encoder.sources, widths.T)
        n_numeric = len(encoder.numeric_columns)
        by_column[:, encoder.numeric_columns] = widths[:, :n_numeric]
        return by_column

    def _learner(self, keeps_rows: bool = True) -> Learner:
        validates = self.refine and self.early_stopping
        calibrates = validates and is_classifier(self)
        columns = self._column_needs(is_linear=not self.refine)
        needs = Needs(
            columns, class_weight=self._class_weight, resists_outliers=self.refine
        )
        return Learner(
            needs,
            partial(
                fit_rbf, settings=settings_of(self, RBFSettings, keeps_rows=keeps_rows)
            ),
            folds=Holdout(VALIDATION_FRACTION) if validates else None,
            assess=with_calibrated_readout if calibrates else None,
            update=partial(update_readout, rate=self.delta_rate),
            shares_folds=validates and self.basis == "gaussian",
            is_textbook=not self.refine,
        )


class RBFNetRegressor(Regressor, _RBFNet):
    """A radial basis function regressor whose parts are trained together.

    A clustering layer places Gaussian units, and a linear read-out combines them, as
    in Rojas's section 16.2.5. By default the centres, a width for each unit and column,
    and the read-out then go on to be trained together, which learns irrelevant columns
    away. `transform` gives the activations of the units.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means 40, up to a quarter of the
        rows.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    basis : {"gaussian", "exponential"}, default="gaussian"
        "exponential" takes ``n_units`` training rows as centres, by default up to
        2,000, and each unit is ``exp(-distance / width)``. That is best where a row's
        nearest neighbours matter. ``refine`` then learns how much each column counts in
        the distance. The fitted model contains those rows.
    normalize : bool, default=True
        Whether to divide the activations of Gaussian units by their sum.
    refine : bool, default=True
        Whether to train all parts together. False is Moody and Darken's network: each
        width is the distance to the nearest other centre.
    alpha : float, default=0.1
        The ridge penalty on the read-out. With ``refine`` it grows with the noise that
        validation rows show.
    max_iter : int, default=None
        The most epochs of refinement. None sizes them to the data.
    learning_rate : float, default=0.06
        The step size of refinement.
    delta_rate : float, default=0.1
        The learning constant of the delta rule, by which `partial_fit` trains the
        read-out. A first batch places the units, and is fitted without refinement.
    early_stopping : bool, default=True
        Whether validation rows decide when training stops, and calibrate the result.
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
    readout_coef_ : ndarray of shape (n_units,) or (n_units, n_outputs)
    intercept_ : float or ndarray of shape (n_outputs,)
        The read-out: the prediction is ``transform(X) @ readout_coef_ + intercept_``.
    n_iter_ : int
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
    RBFNetClassifier : A classifier of radial units.
    SplineNetRegressor : A polynomial in each tile.
    CommitteeRegressor : Several networks together; usually the most accurate.

    References
    ----------
    * J. Moody and C. Darken (1989). Fast learning in networks of locally-tuned
      processing units. *Neural Computation* 1.
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.2.5.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skmodular import RBFNetRegressor
    >>> X, y = make_friedman1(500, random_state=0)
    >>> model = RBFNetRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.95
    True
    """

    _validating_settings = "refine=True and early_stopping=True"
    partial_fit = regressor_partial_fit

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        basis: str = "gaussian",
        normalize: bool = True,
        refine: bool = True,
        alpha: float = 0.1,
        max_iter: int | None = None,
        learning_rate: float = 0.06,
        delta_rate: float = 0.1,
        early_stopping: bool = True,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.basis = basis
        self.normalize = normalize
        self.refine = refine
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.delta_rate = delta_rate
        self.early_stopping = early_stopping
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def readout_coef_(self) -> Array:
        coef = self._graph.weights_of(READOUT)["coef"]
        return self._like_y(coef * self._y_scaling.scale)

    @property
    def intercept_(self) -> Array:
        intercept = self._y_scaling.undo(self._graph.weights_of(READOUT)["intercept"])
        return self._like_y(intercept[None])[0]


class RBFNetClassifier(Classifier, _RBFNet):
    """A radial basis function classifier whose parts are trained together.

    A clustering layer places Gaussian units, and a softmax read-out combines them, as
    in Rojas's section 16.2.5. By default the centres, a width for each unit and column,
    and the read-out then go on to be trained together, which learns irrelevant columns
    away. `transform` gives the activations of the units.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means 96 or six per class, up to a
        quarter of the rows.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    basis : {"gaussian", "exponential"}, default="gaussian"
        "exponential" takes ``n_units`` training rows as centres, by default up to
        2,000, and each unit is ``exp(-distance / width)``. That is best where a row's
        nearest neighbours matter. ``refine`` then learns how much each column counts in
        the distance. The fitted model contains those rows.
    normalize : bool, default=True
        Whether to divide the activations of Gaussian units by their sum.
    refine : bool, default=True
        Whether to train all parts together. False is Moody and Darken's network: each
        width is the distance to the nearest other centre.
    alpha : float, default=0.01
        The ridge penalty on the read-out. With ``refine`` it grows with the noise that
        validation rows show.
    max_iter : int, default=None
        The most epochs of refinement. None sizes them to the data.
    learning_rate : float, default=0.06
        The step size of refinement.
    delta_rate : float, default=0.1
        The learning constant of the delta rule, by which `partial_fit` trains the
        read-out. A first batch places the units, and is fitted without refinement.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    early_stopping : bool, default=True
        Whether validation rows decide when training stops, and calibrate the result.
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
    readout_coef_ : ndarray of shape (n_units, n_classes)
    intercept_ : ndarray of shape (n_classes,)
        The read-out: the scores are ``transform(X) @ readout_coef_ + intercept_``.
    n_iter_ : int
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
    RBFNetRegressor : A regressor of radial units.
    CommitteeClassifier : Several networks together; usually the most accurate.

    References
    ----------
    * J. Moody and C. Darken (1989). Fast learning in networks of locally-tuned
      processing units. *Neural Computation* 1.
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.2.5.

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

    partial_fit = classifier_partial_fit

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        basis: str = "gaussian",
        normalize: bool = True,
        refine: bool = True,
        alpha: float = 0.01,
        max_iter: int | None = None,
        learning_rate: float = 0.06,
        delta_rate: float = 0.1,
        class_weight: Any = None,
        early_stopping: bool = True,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.basis = basis
        self.normalize = normalize
        self.refine = refine
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.delta_rate = delta_rate
        self.class_weight = class_weight
        self.early_stopping = early_stopping
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def readout_coef_(self) -> Array:
        return self._graph.weights_of(READOUT)["coef"]

    @property
    def intercept_(self) -> Array:
        return self._graph.weights_of(READOUT)["intercept"]
