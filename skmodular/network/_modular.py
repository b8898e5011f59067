"""Estimators that train a network of the user's own."""

from dataclasses import replace
from functools import partial
from typing import Any

from .._base import (
    Classifier,
    Learner,
    Regressor,
    classifier_partial_fit,
    regressor_partial_fit,
)
from .._engine import Cost
from .._utils import CLASS_WEIGHT, MONOTONIC_CST, Constraints, Seed, Signs
from ..modules import Network, SquaredError
from ._base import USER_NETWORK, GraphEstimator
from ._calibration import assess_classifier


class ModularNetworkRegressor(Regressor, GraphEstimator):
    """A regressor that trains any network of modules.

    `transform` gives the output of one node.

    Parameters
    ----------
    network : Network, default=None
        The modules. Its output needs a column for each target. None means a curve for
        each column, and hidden layers of 64 and 32 rectified units.
    cost : Cost, default=None
        A cost on the network's output. None means ``SquaredError()``, unless the
        network holds costs that train all its parts.
    monotonic_cst : list of int or dict, default=None
        1 for a column with which the prediction may only rise, -1 if it may
        only fall, and 0 for a free one. A dictionary goes by name.
        It needs the default network.
    solver : {"adam", "sgd", "gd", "lbfgs"}, default="adam"
        "sgd" and "gd" are Bottou and Gallinari's stochastic and full-batch gradient.
        Adam works in single precision, and the others in double.
    learning_rate : float, default=0.01
        The step size; L-BFGS finds its own.
    anneal : bool, default=True
        Whether the step size falls to zero over the second half of the last run.
    batch_size : int, default=256
        The most rows in a step of "adam" or "sgd".
    max_iter : int, default=None
        The most epochs. None sizes them to the data.
    alpha : float, default=1.0
        The weight decay of matrix products, against the sum of the rows' costs.
    early_stopping : bool, default=True
        Whether validation rows decide when to stop. A short run on all rows follows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out.
    n_iter_no_change : int, default=None
        The epochs to wait for a better validation cost. None means a third of them.
    shuffle : bool, default=True
        Whether to draw a new order of the rows for each epoch. With False,
        `partial_fit` takes them as they come.
    transform_node : str, default=None
        The node that `transform` gives. None means the last module's input.
    standardize : bool, default=True
        Whether to standardise the inputs and targets. Fitted models within the network
        get the raw columns either way.
    random_state : int, RandomState or None, default=None
        Seeds the starting weights, the validation rows and the batches.

    Attributes
    ----------
    network_ : Network
        The trained modules with their ``weights``, and the scaling and costs around
        them.
    loss_curve_, validation_curve_ : list of float
        The mean cost in each epoch, and on the validation rows after it.
    n_iter_ : int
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
    ModularNetworkClassifier : A classifier from modules of your choice.
    CommitteeRegressor : Several networks together; usually the most accurate.

    References
    ----------
    * L. Bottou and P. Gallinari (1990). A framework for the cooperation of learning
      algorithms. *NIPS 3*.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skmodular import ModularNetworkRegressor
    >>> from skmodular.modules import Linear, Network, Tanh
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> mlp = Network([("hidden", Linear(20)), ("tanh", Tanh()), ("out", Linear())])
    >>> model = ModularNetworkRegressor(mlp, random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.9
    True
    """

    _parameter_constraints: Constraints = USER_NETWORK | MONOTONIC_CST
    partial_fit = regressor_partial_fit

    def __init__(
        self,
        network: Network | None = None,
        *,
        cost: Cost | None = None,
        monotonic_cst: Signs | None = None,
        solver: str = "adam",
        learning_rate: float = 0.01,
        anneal: bool = True,
        batch_size: int = 256,
        max_iter: int | None = None,
        alpha: float = 1.0,
        early_stopping: bool = True,
        validation_fraction: float = 0.15,
        n_iter_no_change: int | None = None,
        shuffle: bool = True,
        transform_node: str | None = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.network = network
        self.cost = cost
        self.monotonic_cst = monotonic_cst
        self.solver = solver
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.alpha = alpha
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.transform_node = transform_node
        self.standardize = standardize
        self.random_state = random_state

    def _learner(self) -> Learner:
        costs = (
            [s.module for s in self.network.to_graph().costs] if self.network else []
        )
        costs += [self.cost] if self.cost else []
        is_squared = all(cost._behaves_as(SquaredError) for cost in costs)
        learner = self._supervised_learner(self.monotonic_cst)
        # The user's own network may be meant as plain least squares.
        resists = is_squared and self.network is None and not learner.is_textbook
        needs = replace(learner.needs, resists_outliers=resists)
        return replace(learner, needs=needs, estimates_mean=is_squared)


class ModularNetworkClassifier(Classifier, GraphEstimator):
    """A classifier that trains any network of modules.

    `transform` gives the output of one node.

    Parameters
    ----------
    network : Network, default=None
        The modules. Its output is a score or a probability for each class or, for an
        LVQ cost, the distances to each class's prototypes. None means a curve for each
        column, and hidden layers of 64 and 32 rectified units.
    cost : Cost, default=None
        A cost on the network's output, which sees the classes one-hot. None means
        ``CrossEntropy()``, or after a ``Distance`` ``SoftLVQError()``, unless the
        network holds costs that train all its parts.
    monotonic_cst : list of int or dict, default=None
        1 for a column with which the second of two classes may only rise, -1 if it may
        only fall, and 0 for a free one. A dictionary goes by name.
        It needs the default network.
    solver : {"adam", "sgd", "gd", "lbfgs"}, default="adam"
        "sgd" and "gd" are Bottou and Gallinari's stochastic and full-batch gradient.
        Adam works in single precision, and the others in double.
    learning_rate : float, default=0.01
        The step size; L-BFGS finds its own.
    anneal : bool, default=True
        Whether the step size falls to zero over the second half of the last run.
    batch_size : int, default=256
        The most rows in a step of "adam" or "sgd".
    max_iter : int, default=None
        The most epochs. None sizes them to the data.
    alpha : float, default=1.0
        The weight decay of matrix products, against the sum of the rows' costs.
    early_stopping : bool, default=True
        Whether validation rows decide when to stop. A short run on all rows follows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out.
    n_iter_no_change : int, default=None
        The epochs to wait for a better validation cost. None means a third of them.
    shuffle : bool, default=True
        Whether to draw a new order of the rows for each epoch. With False,
        `partial_fit` takes them as they come.
    transform_node : str, default=None
        The node that `transform` gives. None means the last module's input.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    standardize : bool, default=True
        Whether to standardise the inputs. Fitted models within the network get the raw
        columns either way.
    random_state : int, RandomState or None, default=None
        Seeds the starting weights, the validation rows and the batches.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    network_ : Network
        The trained modules with their ``weights``, and the scaling and costs around
        them.
    loss_curve_, validation_curve_ : list of float
        The mean cost in each epoch, and on the validation rows after it.
    n_iter_ : int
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
    ModularNetworkRegressor : A regressor from modules of your choice.
    LVQClassifier : A few prototypes for each class.
    CommitteeClassifier : Several networks together; usually the most accurate.

    References
    ----------
    * L. Bottou and P. Gallinari (1990). A framework for the cooperation of learning
      algorithms. *NIPS 3*.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmodular import ModularNetworkClassifier
    >>> from skmodular.modules import Linear, Network, PerceptronError
    >>> X, y = load_wine(return_X_y=True)
    >>> perceptron = ModularNetworkClassifier(
    ...     Network([("sum", Linear())]), cost=PerceptronError(), random_state=0
    ... )
    >>> perceptron.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    _parameter_constraints: Constraints = USER_NETWORK | MONOTONIC_CST | CLASS_WEIGHT

    partial_fit = classifier_partial_fit

    def __init__(
        self,
        network: Network | None = None,
        *,
        cost: Cost | None = None,
        monotonic_cst: Signs | None = None,
        solver: str = "adam",
        learning_rate: float = 0.01,
        anneal: bool = True,
        batch_size: int = 256,
        max_iter: int | None = None,
        alpha: float = 1.0,
        early_stopping: bool = True,
        validation_fraction: float = 0.15,
        n_iter_no_change: int | None = None,
        shuffle: bool = True,
        transform_node: str | None = None,
        class_weight: Any = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.network = network
        self.cost = cost
        self.monotonic_cst = monotonic_cst
        self.solver = solver
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.alpha = alpha
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.transform_node = transform_node
        self.class_weight = class_weight
        self.standardize = standardize
        self.random_state = random_state

    def _learner(self) -> Learner:
        assess = partial(
            assess_classifier,
            has_class_weight=self.class_weight is not None,
            validates=self.early_stopping,
        )
        return replace(self._supervised_learner(self.monotonic_cst), assess=assess)
