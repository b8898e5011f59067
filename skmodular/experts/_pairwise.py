"""A network of two-class modules, one for each pair of classes."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import unique_labels

from .._base import (
    Classifier,
    Holdout,
    Learner,
    Needs,
    NetworkEstimator,
    Progress,
    RawJob,
    calibrated,
    fit_method,
)
from .._data import Schema
from .._engine import VALIDATION_FRACTION
from .._utils import (
    CLASS_WEIGHT,
    ESTIMATOR,
    N_JOBS,
    POSITIVE,
    Constraints,
    Seed,
    Table,
    one_of,
    settings_of,
)
from ..modules import Fitted
from ._pair_network import Pairs, PairSettings, fit_pairs


class PairwiseModuleClassifier(Classifier, NetworkEstimator):
    """One two-class module for each pair of classes, and an output layer over them.

    This is the network of Rojas's section 16.1.2. Unlike one-against-one voting, a
    trained softmax layer reads the modules and the inputs, and gives probabilities.
    `add_classes` extends it without touching the modules that it has. `transform` gives
    each module's output: the probability of the second class of its pair.

    Parameters
    ----------
    estimator : classifier, default=None
        The module. Its clones are fitted on the scaled columns, with the classes 0 and
        1. None means one logistic unit. One that takes no ``sample_weight``
        gets whole weights as repeated rows; other weights reach only the output layer.
    alpha : float, default=1.0
        The weight decay of the logistic units, per 16 columns, and how strongly the
        output layer is held to plain voting.
    output_layer : {"softmax", "sigmoid"}, default="softmax"
        "softmax" trains the output units together, starting from voting, and calibrates
        them. "sigmoid" is the book's: each class's unit is trained alone, and their
        outputs are divided by their sum.
    n_jobs : int, default=None
        The threads that train the modules, or for your own ``estimator`` the processes.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    random_state : int, RandomState or None, default=None
        Seeds the order of the rows, and the clones of ``estimator``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pairs_ : ndarray of shape (n_pairs, 2)
        The classes of each module. Pairs that are added later come after the old ones.
    estimators_ : list of estimator
        The fitted clones of ``estimator``, one for each pair.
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
    MixtureOfExpertsClassifier : Local classifiers under a gate.
    ARTMAPClassifier : A classifier that learns new classes from a stream.

    References
    ----------
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.1.2.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skmodular import PairwiseModuleClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = PairwiseModuleClassifier(random_state=0).fit(X[y < 3], y[y < 3])
    >>> model.add_classes(X[y < 4], y[y < 4]).pairs_.tolist()
    [[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [2, 3]]
    """

    _takes_new_classes = True
    _fits_chunks = False
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        **CLASS_WEIGHT,
        "estimator": [ESTIMATOR, None],
        "alpha": [POSITIVE],
        "output_layer": [one_of("softmax", "sigmoid")],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        alpha: float = 1.0,
        output_layer: str = "softmax",
        n_jobs: int | None = None,
        class_weight: Any = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.output_layer = output_layer
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.standardize = standardize
        self.random_state = random_state

    @fit_method
    def add_classes(self, X: Table, y: Table, sample_weight: Table = None) -> Self:
        """Train modules for the pairs that hold a new class, and a new output layer.

        The old modules, and their scaling, stay exactly as they are.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Rows of every old class as well as the new ones. The output layer takes the
            classes' frequencies from these rows.
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        self._require_fitted()
        with Progress(self, X, y, sample_weight) as progress:
            self.classes_ = unique_labels(self.classes_, column_or_1d(y))
            self._check_names(X)
            schema = Schema.of(X, known=[self.encoder_.schema])
            self.encoder_.schema.require_width(schema.n_columns, type(self).__name__)
            rows = self._read_rows(schema, X, y, sample_weight, reset=False)
            old = Pairs(self._graph, self.pairs_)
            settings = settings_of(self, PairSettings)
            solve = partial(fit_pairs, settings=settings, old=old)
            learner = replace(self._learner(), solve=solve)
            self._fit(learner, self._given(schema, rows), progress)
        return self

    @property
    def estimators_(self) -> list[BaseEstimator]:
        modules = (module for _, module, _ in self.network_.nodes)
        return [module.estimator for module in modules if isinstance(module, Fitted)]

    def _learner(self) -> Learner:
        has_user_parts = self.estimator is not None
        columns = self._column_needs(has_user_parts, categories="all")
        validates = self.output_layer == "softmax"
        return Learner(
            # Each generation of modules keeps the encoder that it was trained with.
            Needs(columns, RawJob, self._class_weight),
            partial(fit_pairs, settings=settings_of(self, PairSettings)),
            folds=Holdout(VALIDATION_FRACTION) if validates else None,
            assess=calibrated if validates else None,
        )
