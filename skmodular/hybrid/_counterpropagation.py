"""Counterpropagation for regression and classification."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from .._core.classes import CLASS_WEIGHT
from .._core.inputs import refuse_dask
from .._core.params import Constraints
from .._core.prototypes import nearest
from .._core.types import Array, Seed, Table
from ..modules._stream import StreamingClassifier, StreamingRegressor
from ._competitive import CompetitiveNetwork


class CounterpropagationRegressor(StreamingRegressor, CompetitiveNetwork):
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
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The threads that work on blocks of rows, in all but the refinement.
    random_state : int, RandomState or None, default=None
        Seeds the layer and the refinement.

    Attributes
    ----------
    centers_ : ndarray of shape (n_units, n_features)
        The units' positions, in the units of ``X`` and the order of the layer's.
    outputs_ : ndarray of shape (n_units,) or (n_units, n_outputs)
        What each unit predicts.
    domain_radius_ : float
        The greatest `winner_distance` that `in_domain` accepts.
    network_ : Network
        The fitted modules.

    Examples
    --------
    >>> from skmodular import CounterpropagationRegressor
    >>> X, y = [[0.0], [1.0], [10.0], [11.0]], [1.0, 3.0, 7.0, 9.0]
    >>> CounterpropagationRegressor(2, random_state=0).fit(X, y).predict([[2], [9]])
    array([2., 8.])
    """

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
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        y = y.reshape(len(y), -1)
        if y.shape[1] != self.n_outputs_:
            raise ValueError(
                f"y needs {self.n_outputs_} columns, but has {y.shape[1]}."
            )
        occupied = np.flatnonzero(self._mass)
        outputs = self._weights["readout"]["coef"][occupied]
        return self.centers_[occupied[nearest(self._y_scaling.apply(y), outputs)]]

    @property
    def outputs_(self) -> Array:
        return self._like_y(self._y_scaling.undo(self._weights["readout"]["coef"]))


class CounterpropagationClassifier(StreamingClassifier, CompetitiveNetwork):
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
    centers_ : ndarray of shape (n_units, n_features)
        The units' positions, in the units of ``X`` and the order of the layer's.
    outputs_ : ndarray of shape (n_units, n_classes)
        What each unit predicts.
    domain_radius_ : float
        The greatest `winner_distance` that `in_domain` accepts.
    network_ : Network
        The fitted modules.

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
        CompetitiveNetwork._parameter_constraints | CLASS_WEIGHT
    )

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
        class_weight: Any = None,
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
        self.class_weight = class_weight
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
        return self.centers_[typical[self._places(column_or_1d(y))]]

    @property
    def outputs_(self) -> Array:
        return self._weights["readout"]["coef"]
