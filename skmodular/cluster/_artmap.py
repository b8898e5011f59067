"""Fuzzy ARTMAP (Carpenter, Grossberg, Markuzon, Reynolds and Rosen, 1992)."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from .._core.base import Estimator, fit_method, make_rng
from .._core.blocks import map_blocks, with_room
from .._core.classes import CLASS_WEIGHT, Classifier, class_factors
from .._core.dask_arrays import in_turn, is_dask
from .._core.inputs import row_by_row
from .._core.params import COUNT, N_JOBS, POSITIVE, RATE, UNIT_INTERVAL, Constraints
from .._core.progress import Progress
from .._core.scaling import is_one_row
from .._core.threads import in_threads
from .._core.types import Array, Seed, Table
from .._core.views import Readable, picked
from ._fuzzy import FuzzyCategories
from ._resonance import classify, explaining_the_limit, learning_pass
from ._variants import Fuzzy, check_bounds, extremes

# A voter's templates, each one's class, and how many rows of each class it has won.
Voter = tuple[Array, Array, Array]

# The classes' frequencies count as this share of a vote: no probability is zero.
_PRIOR_VOTES = 0.1


class ARTMAPClassifier(Classifier, Estimator):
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
        For each voter, the lower and upper corners of its boxes in the units of ``X``.
    box_classes_ : list of ndarray of shape (n_categories,)
    bounds_ : ndarray of shape (2, n_features)

    Examples
    --------
    >>> from skmodular import ARTMAPClassifier
    >>> model = ARTMAPClassifier(random_state=0).fit([[0], [1], [9]], ["a", "a", "b"])
    >>> model.partial_fit([[5]], ["c"]).predict([[0.5], [5.5], [12]]).tolist()
    ['a', 'c', 'b']
    """

    _fits_chunks = True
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
            if is_dask(X):
                self._fit_stream(X, y, progress)
            else:
                X, y = self._validated(X, reset=True, y=y)
                self._start(X, y)
                self._learn(X, y, None, self.n_passes, progress)
        return self

    @fit_method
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
            X, y = self._validated(X, reset=is_first, y=y)
            if is_first and self.bounds is None and is_one_row(X):
                raise ValueError(
                    "The first batch has only one distinct row, so it cannot show the "
                    "columns' ranges. Give bounds, or start with a larger batch."
                )
            if is_first:
                self._start(X, y)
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
            Fuzzy(self.bounds_).readable(templates) for templates, _, _ in self._voters
        ]

    @property
    def box_classes_(self) -> list[Array]:
        return [self.classes_[classes] for _, classes, _ in self._voters]

    def _fit_stream(self, X: Table, y: Table, progress: Progress) -> None:
        """One pass over the chunks of a Dask array."""
        corners = extremes(self._read_all(X, None, None, reset=True))
        for i, (rows, labels) in enumerate(in_turn(X, y)):
            rows, labels = self._validated(rows, reset=False, y=labels)
            if i == 0:
                self._start(corners, labels)
            self._learn(rows, labels, None, 1, progress)

    def _start(self, X: Readable, y: Array) -> None:
        """Take the bounds from `X`, and forget all categories."""
        self.bounds_, self.classes_ = check_bounds(self.bounds, X), y[:1].copy()
        no_templates = Fuzzy(self.bounds_).no_templates()
        empty = no_templates, np.empty(0, np.intp), np.empty((0, 1), np.int32)
        self._voters: list[Voter] = [empty] * self.n_voters

    def _numbered(self, y: Array, classes: Table) -> Array:
        """Each label's place in `classes_`. The voters are told of any new class."""
        check_classification_targets(y)
        (labels, inverse), old = np.unique(y, return_inverse=True), self.classes_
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
        self, X: Readable, y: Array, classes: Table, n_passes: int, progress: Progress
    ) -> None:
        X, y = Fuzzy(self.bounds_).encode(X), self._numbered(y, classes)
        old = self._voters
        seeds = make_rng(self.random_state).integers(2**31, size=len(old))
        voters = in_threads(
            lambda i: self._trained(old[i], X, y, n_passes, seeds[i] if i else None),
            list(range(len(old))),
        )
        self._voters = progress.collect("voters", voters, len(old))
        mass = self._voters[0][2].sum(axis=0)
        self._factors = np.ones(len(mass))
        if self.class_weight is not None:
            self._factors = class_factors(self.class_weight, self.classes_, mass)

    def _trained(
        self, voter: Voter, X: Readable, y: Array, n_passes: int, seed: int | None
    ) -> Voter:
        if seed is not None:
            order = np.random.default_rng(seed).permutation(len(X))
            X, y = picked(X, order), y[order]
        categories = self._categories(voter, self.vigilance)
        counts = voter[2]
        for _ in range(n_passes):
            with explaining_the_limit(self.vigilance, self.max_categories):
                winners, changed = learning_pass(categories, X, self.max_categories, y)
            counts = with_room(counts, categories.count)
            np.add.at(counts, (winners, y), np.int32(1))
            if not changed:
                break
        return categories.templates.copy(), categories.classes.copy(), counts

    def _categories(self, voter: Voter, vigilance: float) -> FuzzyCategories:
        choice = self.choice or self.n_features_in_ / 5
        return FuzzyCategories(
            voter[0], vigilance, choice, self.learning_rate, voter[1]
        )

    def _mean_over_voters(
        self,
        X: Table,
        measure: Callable[[FuzzyCategories, Array, Array], Array],
        is_wide: bool,
    ) -> Array:
        X = self._checked(X)
        # Every row gets a class, however poor its best match.
        voters = [(self._categories(voter, -1e300), voter[2]) for voter in self._voters]

        def of_block(X: Array) -> Array:
            X = Fuzzy(self.bounds_).encode(X)[:]
            return np.mean([measure(*voter, X) for voter in voters], axis=0)

        return map_blocks(of_block, X, width=self.n_categories_.max() * is_wide)
