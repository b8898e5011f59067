"""Spline networks: a polynomial on each tile."""

from functools import partial
from typing import Any

import numpy as np

from .._base import (
    Holdout,
    Learner,
    Needs,
    Regressor,
    regressor_partial_fit,
    row_by_row,
)
from .._data import map_blocks
from .._engine import READOUT, VALIDATION_FRACTION
from .._utils import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Array,
    Constraints,
    Seed,
    Table,
    between,
    one_of,
    settings_of,
)
from ._expansion import local_expansion, terms_of
from ._layer import CONSTRAINTS, centers_frame, decoded_centers
from ._spline_solver import SplineSettings, fit_spline, update_polynomials

# Blocks of rows are sized as if this many coefficients were one cell of a row.
_COEFFICIENTS_PER_CELL = 16


class SplineNetRegressor(Regressor):
    """A spline network: a clustering layer, and a local polynomial on each tile.

    With ``blend=False, refine=False`` the nearest unit alone answers, as in Rojas's
    figure 16.8. By default Gaussian weights join the polynomials smoothly, and the
    tiles are trained together with them. `transform` gives each tile's weight.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means one for every eight rows, up
        to 32.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    degree : {1, 2, 3}, default=1
        The degree of the polynomials. More than 1,000 terms is an error, except for the
        default, refined planes.
    blend : bool, default=True
        Whether the tiles overlap.
    refine : bool, default=True
        Whether to train the tiles together with the polynomials.
    tiling : {"uniform", "adaptive"}, default="uniform"
        "adaptive" puts more units where the target varies.
    alpha : float, default=0.1
        How strongly the polynomials are held back, which steadies a tile of few rows.
        Without refinement they are drawn towards one polynomial for all rows.
    max_iter : int, default=None
        The most epochs of refinement. None sizes them to the data.
    learning_rate : float, default=0.05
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
    centers_ : ndarray of shape (n_units, n_features)
        The tiles' centres, in the scale of ``X``.
    local_term_names_ : ndarray of str
        The name of each term of `local_coefficients`.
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
    CounterpropagationRegressor : A map whose units predict numbers.
    MixtureOfExperts : Local regressions, with intervals and standard errors.
    RBFNetRegressor : A regressor of radial units.

    References
    ----------
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.2.4.

    Examples
    --------
    >>> from skmodular import SplineNetRegressor
    >>> X, y = [[0], [1], [2], [10], [11], [12]], [0, 2, 4, 30, 29, 28]
    >>> model = SplineNetRegressor(2, blend=False, refine=False, alpha=0).fit(X, y)
    >>> model.local_coefficients([[11]]).round(6)  # y = 40 - x
    array([[40., -1.]])
    """

    centers_ = property(decoded_centers)
    centers_frame = centers_frame
    _validating_settings = "refine=True and early_stopping=True"
    partial_fit = regressor_partial_fit
    _parameter_constraints: Constraints = {
        **CONSTRAINTS,
        "degree": [between(1, 3)],
        "blend": ["boolean"],
        "tiling": [one_of("uniform", "adaptive")],
        "alpha": [NON_NEGATIVE],
        "max_iter": [COUNT, None],
        "learning_rate": [POSITIVE],
    }

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        degree: int = 1,
        blend: bool = True,
        refine: bool = True,
        tiling: str = "uniform",
        alpha: float = 0.1,
        max_iter: int | None = None,
        learning_rate: float = 0.05,
        delta_rate: float = 0.1,
        early_stopping: bool = True,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.degree = degree
        self.blend = blend
        self.refine = refine
        self.tiling = tiling
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.delta_rate = delta_rate
        self.early_stopping = early_stopping
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @row_by_row
    def local_coefficients(self, X: Table) -> Array:
        """Return the Taylor polynomial of the prediction at each row, in your scale.

        It has the prediction's value there, its slopes, and so on up to ``degree``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_terms) or (n_samples, n_outputs, n_terms)
            The intercept, the slopes, then the products, as in ``local_term_names_``.
        """
        X = self._read(X)
        graph = self._graph
        n_coefficients = self.n_outputs_ * len(graph.weights_of(READOUT)["coef"])
        width = max(n_coefficients // _COEFFICIENTS_PER_CELL, graph.width)
        expand = partial(local_expansion, graph, self.encoder_)
        return self._like_y(map_blocks(expand, X, width=width))

    @property
    def local_term_names_(self) -> Array:
        columns = self.encoder_.get_feature_names_out()
        degree = self._graph["terms"].module.get_params()["degree"]
        names = [
            " * ".join(columns[list(term)]) or "(intercept)"
            for term in terms_of(len(columns), degree)
        ]
        return np.array(names, dtype=object)

    def _learner(self) -> Learner:
        validates = self.refine and self.early_stopping
        columns = self._column_needs(is_linear=not self.refine)
        return Learner(
            Needs(columns, resists_outliers=self.refine),
            partial(fit_spline, settings=settings_of(self, SplineSettings)),
            folds=Holdout(VALIDATION_FRACTION) if validates else None,
            update=partial(update_polynomials, rate=self.delta_rate),
            shares_folds=validates and self.blend,
            is_textbook=not self.refine,
        )
