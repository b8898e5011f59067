"""Learning vector quantisation, alone or behind hidden layers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._base import Classifier, Learner, classifier_partial_fit
from .._engine import INPUT
from .._utils import (
    CLASS_WEIGHT,
    COUNT,
    REPEATS,
    Array,
    Constraints,
    Seed,
    one_of,
    settings_of,
)
from ..modules import Distance, LocalDistance
from ._base import GraphEstimator
from ._lvq_design import COSTS, DISTANCES, LVQSettings, assess_lvq, lvq_design


class LVQClassifier(Classifier, GraphEstimator):
    """Learning vector quantisation: a row takes its nearest prototype's class.

    With ``hidden_layer_sizes`` the prototypes live behind layers of rectified units,
    and both are trained together: Bottou and Gallinari's MLP-LVQ hybrid. `transform`
    gives the space in which the distances are Euclidean, after the layers and the
    metric.

    Parameters
    ----------
    prototypes_per_class : int or list of int, default=None
        A list has a number for each class, in the order of ``classes_``. None means
        from 1 to 8, growing with the rows per class.
    cost : {"soft", "glvq", "lvq1"}, default="soft"
        Robust soft LVQ, generalised LVQ, or Kohonen's LVQ1. LVQ1 has no lower bound,
        so its hidden layers have tanh units. It would also draw all rows to one point,
        so a softmax read-out on those layers is trained beside it. Soft LVQ adds up the
        probabilities of a class's prototypes, so near a boundary it may overrule the
        nearest one.
    metric : {"euclidean", "relevance", "matrix", "local"}, default="euclidean"
        Whether to learn a factor for each column, a whole linear map, or such a map for
        each prototype. With ``cost="glvq"`` these are GRLVQ, GMLVQ and LGMLVQ.
    init : array-like of shape (n_prototypes, n_features), default=None
        Starting prototypes, class after class. None means k-means within each class.
    hidden_layer_sizes : tuple of int, default=()
        The width of each hidden layer.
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
    alpha : float, default=3.0
        The weight decay of the hidden layers, against the sum of the rows' costs.
    early_stopping : bool, default=True
        Whether validation rows decide when to stop. A short run on all rows follows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out.
    n_iter_no_change : int, default=None
        The epochs to wait for a better validation cost. None means a third of them.
    shuffle : bool, default=True
        Whether to draw a new order of the rows for each epoch. With False,
        `partial_fit` takes them as they come.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows. `fit` then also offsets each
        class's distances, so that the borders follow the weights.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    random_state : int, RandomState or None, default=None
        Seeds the starting weights, the validation rows and the batches.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    prototypes_ : ndarray of shape (n_prototypes, n_features)
        In the units of ``X``; behind hidden layers, in those of the last layer.
    prototype_labels_ : ndarray of shape (n_prototypes,)
    relevances_ : ndarray of shape (n_features,)
        Each standardised column's share of the metric, or each unit's of the last
        hidden layer. They sum to one.
    local_metrics_ : ndarray of shape (n_prototypes, n_encoded, n_encoded)
        For ``metric="local"``, each prototype's map of the standardised columns.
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
    ARTMAPClassifier : A classifier that learns new classes from a stream.
    ModularNetworkClassifier : A classifier from modules of your choice.

    References
    ----------
    * T. Kohonen (2001). *Self-Organizing Maps*, third edition.
    * S. Seo and K. Obermayer (2003). Soft learning vector quantization. *Neural
      Computation* 15.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmodular import LVQClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> gmlvq = LVQClassifier(1, cost="glvq", metric="matrix", random_state=0).fit(X, y)
    >>> gmlvq.score(X, y) > 0.97
    True
    >>> print(gmlvq.relevances_[2:].sum() > 0.8)  # the petals tell the species apart
    True
    """

    _n_steps = 800
    _parameter_constraints: Constraints = {
        **GraphEstimator._parameter_constraints,
        **CLASS_WEIGHT,
        "prototypes_per_class": [REPEATS, "array-like", None],
        "cost": [one_of(*COSTS)],
        "metric": [one_of("euclidean", "relevance", "matrix", "local")],
        "init": ["array-like", None],
        "hidden_layer_sizes": [COUNT, tuple, list],
    }

    partial_fit = classifier_partial_fit

    def __init__(
        self,
        prototypes_per_class: Any = None,
        *,
        cost: str = "soft",
        metric: str = "euclidean",
        init: Any = None,
        hidden_layer_sizes: Sequence[int] = (),
        solver: str = "adam",
        learning_rate: float = 0.01,
        anneal: bool = True,
        batch_size: int = 256,
        max_iter: int | None = None,
        alpha: float = 3.0,
        early_stopping: bool = True,
        validation_fraction: float = 0.15,
        n_iter_no_change: int | None = None,
        shuffle: bool = True,
        class_weight: Any = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.cost = cost
        self.metric = metric
        self.init = init
        self.hidden_layer_sizes = hidden_layer_sizes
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
        self.class_weight = class_weight
        self.standardize = standardize
        self.random_state = random_state

    def prototypes_frame(self) -> Any:
        """Return ``prototypes_`` as a data frame, with names, levels and dates.

        Returns
        -------
        DataFrame of shape (n_prototypes, n_features)
            A categorical column has the level that is strongest there.
        """
        self._require_fitted()
        if self._has_hidden_layers:
            raise ValueError(
                "Behind hidden layers, the prototypes are not in your columns."
            )
        return self.encoder_.schema.to_frame(self.prototypes_)

    @property
    def prototypes_(self) -> Array:
        prototypes = self._graph.weights[DISTANCES]["prototypes"]
        if self._has_hidden_layers:
            return prototypes.copy()
        return self.encoder_.decode(prototypes)

    @property
    def prototype_labels_(self) -> Array:
        module = self._graph[DISTANCES].module
        assert isinstance(module, Distance | LocalDistance)
        return self.classes_.repeat(module.n_units)

    @property
    def local_metrics_(self) -> Array:
        weights = self._graph.weights[DISTANCES]
        if "metrics" not in weights:
            raise AttributeError("Only metric='local' has local_metrics_.")
        return LocalDistance.metrics_of(weights)

    @property
    def relevances_(self) -> Array:
        weights = self._graph.weights[DISTANCES]
        width = weights["prototypes"].shape[1]
        metric = Distance.metric_of(weights)
        squares = np.ones(width) if metric is None else metric**2
        if "metrics" in weights:
            squares = (self.local_metrics_**2).mean(axis=0)
        shares = squares.reshape(width, -1).sum(axis=1) / width
        if self._has_hidden_layers:
            return shares
        return np.bincount(self.encoder_.sources, shares, minlength=self.n_features_in_)

    @property
    def _has_hidden_layers(self) -> bool:
        graph = self._graph
        before_distances = graph[graph[DISTANCES].inputs[0]]
        return before_distances.inputs != (INPUT,)

    def _learner(self) -> Learner:
        has_textbook_cost = self.cost != "soft"
        columns = self._column_needs(has_user_parts=True, is_linear=has_textbook_cost)
        design = partial(lvq_design, settings=settings_of(self, LVQSettings))
        learner = self._graph_learner(columns, design)
        return replace(
            learner,
            assess=partial(assess_lvq, has_class_weight=self.class_weight is not None),
            is_textbook=learner.is_textbook or has_textbook_cost,
        )
