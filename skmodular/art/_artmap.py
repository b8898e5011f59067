"""Fuzzy ARTMAP (Carpenter, Grossberg, Markuzon, Reynolds and Rosen, 1992)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import unique_labels

from .._base import Classifier, Progress, fit_method, partial_fit_method, row_by_row
from .._data import (
    AllRows,
    Encoding,
    Readable,
    Schema,
    after_batch,
    as_floats,
    in_turn,
    is_dask,
    is_one_row,
    map_blocks,
    read_labels,
    require_target,
    unlabelled,
)
from .._utils import (
    CLASS_WEIGHT,
    COUNT,
    N_JOBS,
    POSITIVE,
    RATE,
    UNIT_INTERVAL,
    Array,
    Constraints,
    Seed,
    Table,
    make_rng,
    settings_of,
)
from ._bounds import fit_art_encoder
from ._fuzzy import Fuzzy, FuzzyCategories
from ._resonance import classify
from ._voters import Voter, VoterSettings, train_voters

# The classes' frequencies count as this share of a vote: no probability is zero.
_PRIOR_VOTES = 0.1


class ARTMAPClassifier(Classifier):
    """Fuzzy ARTMAP: boxes that each stand for a class, learned in one pass.

    When the winning box has the wrong class, match tracking raises the vigilance just
    above its match, and the search goes on or opens a new box. The result depends on
    the order of the rows, so several networks learn different orders and vote. A row
    that comes again with another label opens nothing: its box counts both. `transform`
    gives the best match with each class's boxes, averaged over the voters.

    Parameters
    ----------
    vigilance : float, default=0.0
        The least match before any tracking. Higher values make more and smaller boxes.
    n_voters : int, default=15
        The number of networks. The first takes the rows as they come.
    choice : float, default=None
        The choice parameter. Higher values favour small boxes. None means a fifth of
        the number of columns; the paper has 0.001.
    learning_rate : float, default=1.0
        How far a box moves towards taking in a row.
    bounds : tuple (lower, upper), default=None
        The range of the columns, as numbers or one for each. None takes them from `fit`
        or the first batch. Later rows may lie outside.
    max_categories : int, default=10000
        A voter that needs more categories than this is an error.
    n_passes : int, default=1
        The most passes that `fit` makes. It stops when a pass changes nothing.
    class_weight : dict or "balanced", default=None
        A factor for each class's votes.
    n_jobs : int, default=None
        The threads that train the voters, and that predict blocks of rows.
    random_state : int, RandomState or None, default=None
        Seeds the orders of the other voters.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_categories_ : ndarray of shape (n_voters,)
    boxes_ : list of ndarray of shape (n_categories, 2, n_features)
        For each voter, the lower and upper corners of its boxes in the scale of ``X``.
    box_classes_ : list of ndarray of shape (n_categories,)
    bounds_ : ndarray of shape (2, n_features)

    Examples
    --------
    >>> from skmodular import ARTMAPClassifier
    >>> model = ARTMAPClassifier(random_state=0).fit([[0], [1], [9]], ["a", "a", "b"])
    >>> model.partial_fit([[5]], ["c"]).predict([[0.5], [5.5], [12]]).tolist()
    ['a', 'c', 'b']
    """

    _takes_new_classes = True
    _parameter_constraints: Constraints = {
        **CLASS_WEIGHT,
        "vigilance": [UNIT_INTERVAL],
        "n_voters": [COUNT],
        "choice": [POSITIVE, None],
        "learning_rate": [RATE],
        "bounds": ["array-like", None],
        "max_categories": [COUNT],
        "n_passes": [COUNT],
        "n_jobs": N_JOBS,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        vigilance: float = 0.0,
        n_voters: int = 15,
        choice: float | None = None,
        learning_rate: float = 1.0,
        bounds: Any = None,
        max_categories: int = 10_000,
        n_passes: int = 1,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.vigilance = vigilance
        self.n_voters = n_voters
        self.choice = choice
        self.learning_rate = learning_rate
        self.bounds = bounds
        self.max_categories = max_categories
        self.n_passes = n_passes
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_method
    def fit(self, X: Table, y: Table) -> Self:
        """Learn the rows, starting from no category.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        self
        """
        with Progress(self, X, y) as progress:
            schema = self._training_schema(X, reset=True)
            require_target(self, y)
            if is_dask(X):
                self._start(schema, self._read_rows(schema, X, None, None, True))
                for batch, labels in in_turn(X, y):
                    self._learn(self._read(batch), labels, None, 1, progress)
            else:
                X = as_floats(self._read_unconverted(X, schema))
                self._start(schema, unlabelled(X))
                self._learn(X, y, None, self.n_passes, progress)
        return self

    @partial_fit_method
    def partial_fit(self, X: Table, y: Table, classes: Table = None) -> Self:
        """Present the rows once to each voter. New classes may turn up at any time.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), default=None
            Classes to add to ``classes_`` before any row has them.

        Returns
        -------
        self
        """
        with Progress(self, X, y) as progress:
            is_first = not self.__sklearn_is_fitted__()
            schema = self._batch_schema(X)
            require_target(self, y)
            X = as_floats(self._read_unconverted(X, schema))
            if is_first and self.bounds is None and is_one_row(X):
                raise ValueError(
                    "The first batch has only one distinct row, so it cannot show the "
                    "columns' ranges. Give bounds, or start with a larger batch."
                )
            if is_first:
                self._start(schema, unlabelled(X), is_batch=True)
            else:
                self.encoder_ = after_batch(self.encoder_, schema, X)
            self._learn(X, y, classes, 1, progress)
        return self

    @row_by_row
    def predict_proba(self, X: Table) -> Array:
        """Predict each class's share of the votes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """

        def votes(categories: FuzzyCategories, counts: Array, X: Array) -> Array:
            winners = counts[classify(categories, X)]
            return winners / winners.sum(axis=1, keepdims=True)

        shares = self._mean_over_voters(X, votes, is_wide=False)
        mass = self._voters[0][2].sum(axis=0)
        shares += _PRIOR_VOTES / len(self._voters) * mass / mass.sum()
        shares *= self._factors
        return shares / shares.sum(axis=1, keepdims=True)

    @row_by_row
    def transform(self, X: Table) -> Array:
        """Return each row's best match with each class; 0 for a class without a box.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """

        def best_matches(categories: FuzzyCategories, counts: Array, X: Array) -> Array:
            matches = categories.matches(X)
            return np.column_stack(
                [
                    matches[:, has_class].max(axis=1)
                    if has_class.any()
                    else np.zeros(len(X))
                    for has_class in counts.T > 0
                ]
            )

        return self._mean_over_voters(X, best_matches, is_wide=True)

    @property
    def n_categories_(self) -> Array:
        return np.array([len(templates) for templates, _, _ in self._voters])

    @property
    def boxes_(self) -> list[Array]:
        return [
            Fuzzy(self.encoder_).readable(templates) for templates, _, _ in self._voters
        ]

    @property
    def box_classes_(self) -> list[Array]:
        return [self.classes_[classes] for _, classes, _ in self._voters]

    @property
    def _settings(self) -> VoterSettings:
        return settings_of(
            self, VoterSettings, choice=self.choice or self.n_features_in_ / 5
        )

    def _target_reader(self, y: Table, reset: bool) -> tuple[None, int]:
        return None, 0  # labels are read a batch at a time, as new classes turn up

    def _start(self, schema: Schema, rows: AllRows, is_batch: bool = False) -> None:
        """Take the bounds from the rows, and forget all categories."""
        is_linear = self.bounds is not None or self.n_voters == 1
        encoding = Encoding(Fuzzy.scaling, is_linear, categories="distance")
        self.encoder_, self.bounds_ = fit_art_encoder(
            schema, rows, encoding, self.bounds, is_batch
        )
        no_templates = Fuzzy(self.encoder_).no_templates()
        empty = no_templates, np.empty(0, np.intp), np.empty((0, 1), np.int32)
        self._voters: list[Voter] = [empty] * self.n_voters

    def _numbered(self, y: Array, classes: Table) -> Array:
        """Each label's place in `classes_`. The voters are told of any new class."""
        labels, inverse = np.unique(y, return_inverse=True)
        old = self.classes_ = getattr(self, "classes_", y[:1].copy())
        if classes is not None or not np.isin(labels, old).all():
            self.classes_ = unique_labels(
                old, labels, labels if classes is None else classes
            )
            places = self.classes_.searchsorted(old)
            spread = np.eye(len(self.classes_), dtype=np.int32)[places]
            self._voters = [
                (t, places[c], counts @ spread) for t, c, counts in self._voters
            ]
        self._n_features_out = len(self.classes_)
        return self.classes_.searchsorted(labels)[inverse]

    def _learn(
        self, X: Readable, y: Table, classes: Table, n_passes: int, progress: Progress
    ) -> None:
        y = self._numbered(read_labels(y), classes)
        check_consistent_length(range(len(X)), y)
        voters = train_voters(
            self._voters,
            Fuzzy(self.encoder_).patterns(X),
            y,
            replace(self._settings, n_passes=n_passes),
            make_rng(self.random_state),
        )
        self._voters = progress.collect("voters", voters, len(self._voters))
        self._factors = self._class_factors(self._voters[0][2].sum(axis=0))

    def _mean_over_voters(
        self,
        X: Table,
        measure: Callable[[FuzzyCategories, Array, Array], Array],
        is_wide: bool,
    ) -> Array:
        X = self._read(X)
        # Every row gets a class, however poor its best match.
        settings = replace(self._settings, vigilance=-1e300)
        voters = [(settings.categories(voter), voter[2]) for voter in self._voters]

        def of_block(X: Array) -> Array:
            X = Fuzzy(self.encoder_).patterns(X)[:]
            return np.mean([measure(*voter, X) for voter in voters], axis=0)

        return map_blocks(of_block, X, width=self.n_categories_.max() * is_wide)
