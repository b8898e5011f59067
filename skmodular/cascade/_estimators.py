"""Cascade correlation for regression and classification."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from .._base import CALIBRATION, Classifier, Regressor, floored
from .._numerics import softmax
from .._utils import CLASS_WEIGHT, Array, Constraints, Seed, Table
from ..modules import Linear
from ._base import CascadeCorrelation
from ._output import LeastSquaresOutput, SoftmaxOutput


class CascadeCorrelationRegressor(Regressor, CascadeCorrelation):
    """Cascade correlation: a regressor that grows its own hidden units.

    Fahlman and Lebiere's network starts with no hidden unit. Each round trains a pool
    of candidates on the remaining error, freezes the best and retrains the output
    layer. A unit reads the inputs and all earlier units. `transform` gives what the
    output layer reads: the scaled inputs, then each hidden unit.

    Parameters
    ----------
    max_hidden_units : int, default=100
        The most hidden units.
    n_candidates : int, default=None
        The size of the pool. None means 12, or 32 without early stopping.
    activation : {"auto", "tanh", "sigmoid", "gaussian", "mixed"}, default="auto"
        "auto" is "tanh". With "mixed", the pool holds all three and the best candidate
        wins.
    criterion : {"projection", "covariance"}, default="projection"
        What a candidate maximises. "covariance" is Rojas's equation 16.1. "projection"
        is the drop in cost that the unit would bring, which gives no credit for
        repeating the units already there.
    candidate_steps : int, default=None
        The Rprop steps of each pool. None means 30, or 150 without early stopping.
    candidate_decay : float, default=None
        The candidates' weight decay, which eases whenever a new unit fails to help.
        None means 4, or next to none without early stopping.
    alpha : float, default=None
        The output layer's weight decay. None means 2, or next to none without early
        stopping.
    early_stopping : bool, default=True
        Whether validation rows choose the size; the output layer is then refitted on
        all rows. With False, the network grows until it fits its training rows.
    validation_fraction : float, default=0.12
        The share of the rows that is held out.
    n_iter_no_change : int, default=12
        How many units in a row may fail to help the validation rows; three times as
        many while none has cut their cost by a tenth.
    error_goal : float, default=None
        Growth stops when this share of the training targets' variance is left
        unexplained. None means an exact fit.
    warm_start : bool, default=False
        Whether `fit` keeps the units and the scaling that it has, and grows further.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    random_state : int, RandomState or None, default=None
        Seeds the candidates and the validation rows.

    Attributes
    ----------
    n_hidden_units_ : int
    activations_ : list of str
        The activation of each hidden unit.
    loss_curve_, validation_curve_ : list of float
        The learning curve: the cost on the training and on the validation rows with no
        hidden unit, then with each one that was tried. The cost is the unexplained
        share of the variance.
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
    CascadeCorrelationClassifier : A classifier that grows its own hidden units.
    CommitteeRegressor : Several networks together; usually the most accurate.

    References
    ----------
    * S. Fahlman and C. Lebiere (1990). The cascade-correlation learning architecture.
      *NIPS 2*.
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.1.1.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skmodular import CascadeCorrelationRegressor
    >>> X, y = make_friedman1(500, random_state=0)
    >>> model = CascadeCorrelationRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.95
    True
    """

    _output_layer = LeastSquaresOutput

    def __init__(
        self,
        max_hidden_units: int = 100,
        *,
        n_candidates: int | None = None,
        activation: str = "auto",
        criterion: str = "projection",
        candidate_steps: int | None = None,
        candidate_decay: float | None = None,
        alpha: float | None = None,
        early_stopping: bool = True,
        validation_fraction: float = 0.12,
        n_iter_no_change: int = 12,
        error_goal: float | None = None,
        warm_start: bool = False,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.max_hidden_units = max_hidden_units
        self.n_candidates = n_candidates
        self.activation = activation
        self.criterion = criterion
        self.candidate_steps = candidate_steps
        self.candidate_decay = candidate_decay
        self.alpha = alpha
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.error_goal = error_goal
        self.warm_start = warm_start
        self.standardize = standardize
        self.random_state = random_state

    def staged_predict(self, X: Table) -> Iterator[Array]:
        """Yield the predictions with no hidden unit, then with each further one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Yields
        ------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
        """
        stages = map(self._y_scaling.undo, self._staged_outputs(X))
        return (self._like_y(floored(self._graph, y)) for y in stages)


class CascadeCorrelationClassifier(Classifier, CascadeCorrelation):
    """Cascade correlation: a classifier that grows its own hidden units.

    Fahlman and Lebiere's network starts with no hidden unit. Each round trains a pool
    of candidates on the remaining error, freezes the best and retrains the output
    layer. A unit reads the inputs and all earlier units. `transform` gives what the
    output layer reads: the scaled inputs, then each hidden unit.

    Parameters
    ----------
    max_hidden_units : int, default=100
        The most hidden units.
    n_candidates : int, default=None
        The size of the pool. None means 12, or 32 without early stopping.
    activation : {"auto", "tanh", "sigmoid", "gaussian", "mixed"}, default="auto"
        "auto" is "gaussian", or "tanh" without early stopping. With "mixed", the pool
        holds all three and the best candidate wins.
    criterion : {"projection", "covariance"}, default="projection"
        What a candidate maximises. "covariance" is Rojas's equation 16.1. "projection"
        is the drop in cost that the unit would bring, which gives no credit for
        repeating the units already there.
    candidate_steps : int, default=None
        The Rprop steps of each pool. None means 30, or 150 without early stopping.
    candidate_decay : float, default=None
        The candidates' weight decay, which eases whenever a new unit fails to help.
        None means 2, or next to none without early stopping.
    alpha : float, default=None
        The output layer's weight decay. None means 0.3, or next to none without early
        stopping.
    early_stopping : bool, default=True
        Whether validation rows choose the size; the output layer is then refitted on
        all rows. With False, the network grows until it fits its training rows.
    validation_fraction : float, default=0.12
        The share of the rows that is held out.
    n_iter_no_change : int, default=12
        How many units in a row may fail to help the validation rows; three times as
        many while none has cut their cost by a tenth.
    error_goal : float, default=None
        Growth stops when this share of the training rows is misclassified. None
        means no row, or with early stopping no goal.
    warm_start : bool, default=False
        Whether `fit` keeps the units and the scaling that it has, and grows further.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    random_state : int, RandomState or None, default=None
        Seeds the candidates and the validation rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_hidden_units_ : int
    activations_ : list of str
        The activation of each hidden unit.
    loss_curve_, validation_curve_ : list of float
        The learning curve: the cost on the training and on the validation rows with no
        hidden unit, then with each one that was tried. The first is the cross-entropy,
        and the second the mean squared error of the probabilities.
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
    CascadeCorrelationRegressor : A regressor that grows its own hidden units.
    CommitteeClassifier : Several networks together; usually the most accurate.

    References
    ----------
    * S. Fahlman and C. Lebiere (1990). The cascade-correlation learning architecture.
      *NIPS 2*.
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.1.1.

    Examples
    --------
    >>> from skmodular import CascadeCorrelationClassifier
    >>> from skmodular.datasets import make_two_spirals
    >>> X, y = make_two_spirals()
    >>> model = CascadeCorrelationClassifier(early_stopping=False, random_state=0)
    >>> model.fit(X, y).score(X, y)
    1.0
    """

    _output_layer = SoftmaxOutput
    _parameter_constraints: Constraints = (
        CascadeCorrelation._parameter_constraints | CLASS_WEIGHT
    )

    def __init__(
        self,
        max_hidden_units: int = 100,
        *,
        n_candidates: int | None = None,
        activation: str = "auto",
        criterion: str = "projection",
        candidate_steps: int | None = None,
        candidate_decay: float | None = None,
        alpha: float | None = None,
        early_stopping: bool = True,
        validation_fraction: float = 0.12,
        n_iter_no_change: int = 12,
        error_goal: float | None = None,
        warm_start: bool = False,
        class_weight: Any = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.max_hidden_units = max_hidden_units
        self.n_candidates = n_candidates
        self.activation = activation
        self.criterion = criterion
        self.candidate_steps = candidate_steps
        self.candidate_decay = candidate_decay
        self.alpha = alpha
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.error_goal = error_goal
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.standardize = standardize
        self.random_state = random_state

    def staged_predict_proba(self, X: Table) -> Iterator[Array]:
        """Yield the probabilities with no hidden unit, then with each further one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Yields
        ------
        ndarray of shape (n_samples, n_classes)
        """
        stages = self._staged_outputs(X)
        graph = self._graph
        if CALIBRATION in graph.weights:
            stages = map(partial(Linear().forward, graph.weights[CALIBRATION]), stages)
        return map(softmax, stages)

    def staged_predict(self, X: Table) -> Iterator[Array]:
        """Yield the classes with no hidden unit, then with each further one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Yields
        ------
        ndarray of shape (n_samples,)
        """
        stages = self.staged_predict_proba(X)
        return (self.classes_[proba.argmax(axis=1)] for proba in stages)
