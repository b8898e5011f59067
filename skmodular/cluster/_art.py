"""Adaptive resonance theory as a clusterer."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from .._core.base import fit_method
from .._core.blocks import map_blocks
from .._core.clustering import Clusterer
from .._core.moments import add_moments, spheres_from
from .._core.params import COUNT, POSITIVE, RATE, UNIT_INTERVAL, Constraints
from .._core.progress import Progress
from .._core.scaling import Scaling
from .._core.types import Array, Table
from ._fuzzy import FuzzyCategories
from ._resonance import Categories, TooManyCategories, classify, learning_pass, settle
from ._vigilance import useful_vigilance, vigilance_for

# The default vigilance is chosen on this many rows, evenly spaced.
_SAMPLE_SIZE = 3000


class ARTClusterer(Clusterer):
    """Fuzzy ART: clusters that are boxes, opened as rows arrive that fit no other.

    A row joins the category that it fits best among those whose match with it reaches
    the vigilance, and otherwise starts a new one. The result depends on the order of
    the rows. Scaling and complement coding happen inside. `transform` gives the match
    with each category.

    Parameters
    ----------
    vigilance : float, default=None
        The least match, from 0 to 1. The mean side of a box can reach
        ``1 - vigilance`` of the columns' ranges. None chooses one from the data, for
        between 2 and about 20 clusters.
    n_clusters : int, default=None
        If given, the vigilance is searched for that gives most clusters up to this
        number, and ``vigilance`` is not used.
    choice : float, default=0.001
        The choice parameter. Higher values favour small boxes over those that need to
        grow least.
    learning_rate : float, default=1.0
        How far a box moves towards taking in a row. 1 is fast learning.
    bounds : tuple (lower, upper), default=None
        The range of the columns, as numbers or one for each. None takes them from
        `fit` or the first batch. Later rows may lie outside.
    max_categories : int, default=10000
        Needing more categories than this is an error.
    max_iter : int, default=100
        The most passes that `fit` makes.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        After `fit`, the same as `predict` on the training rows. After `partial_fit`,
        the winners of the last batch as its rows arrived.
    vigilance_ : float
    n_clusters_ : int
    boxes_ : ndarray of shape (n_clusters_, 2, n_features)
        The lower and upper corner of each category, in the units of ``X``.
    bounds_ : ndarray of shape (2, n_features)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        The mean of each category's rows.
    cluster_shares_, cluster_radii_ : ndarray of shape (n_clusters_,)
        Each category's share of the rows, and their root mean square distance from its
        centre.
    n_iter_ : int
        The passes that were made.

    Examples
    --------
    >>> from skmodular import ARTClusterer
    >>> X = [[0, 100], [1, 110], [9, 900], [10, 880]]
    >>> model = ARTClusterer(vigilance=0.8).fit(X)
    >>> model.labels_
    array([0, 0, 1, 1])
    >>> model.predict([[9, 890], [0, 900]])
    array([ 1, -1])
    """

    _parameter_constraints: Constraints = {
        "vigilance": [UNIT_INTERVAL, None],
        "n_clusters": [COUNT, None],
        "choice": [POSITIVE],
        "learning_rate": [RATE],
        "bounds": ["array-like", None],
        "max_categories": [COUNT],
        "max_iter": [COUNT],
    }

    def __init__(
        self,
        *,
        vigilance: float | None = None,
        n_clusters: int | None = None,
        choice: float = 1e-3,
        learning_rate: float = 1.0,
        bounds: Any = None,
        max_categories: int = 10_000,
        max_iter: int = 100,
    ) -> None:
        self.vigilance = vigilance
        self.n_clusters = n_clusters
        self.choice = choice
        self.learning_rate = learning_rate
        self.bounds = bounds
        self.max_categories = max_categories
        self.max_iter = max_iter

    @fit_method
    def fit(self, X: Table, y: Table = None) -> Self:
        """Present the rows in order, again and again until their labels repeat.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        with Progress(self, X, y) as progress:
            X = self._start(validate_data(self, X, dtype=np.float64))
            with progress.stage("pass", self.max_iter) as passes, self._within_limit():
                settled = settle(self._categories(), X, self.max_categories, passes)
            self._templates, self.labels_, self.n_iter_, is_stable = settled
            self._summarize(X)
        if not is_stable:
            self._warn(
                f"The labels still changed after {self.n_iter_} passes. Raise max_iter."
            )
        if self.n_clusters_ < (self.n_clusters or 0):
            self._warn(
                f"No vigilance was found that gives {self.n_clusters} clusters. The "
                f"model has {self.n_clusters_}."
            )
        return self

    @fit_method
    def partial_fit(self, X: Table, y: Table = None) -> Self:
        """Present the rows once, in order. Categories keep their numbers.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        with Progress(self, X, y):
            if self.__sklearn_is_fitted__():
                X = self._frame.apply(self._checked(X))
                if self.vigilance is not None and self.n_clusters is None:
                    self.vigilance_ = float(self.vigilance)
            else:
                X = self._start(self._first_batch(X))
            categories = self._categories()
            with self._within_limit():
                self.labels_, _ = learning_pass(categories, X, self.max_categories)
            self._templates, self.n_iter_ = categories.templates.copy(), 1
            self._summarize(X)
        return self

    def predict(self, X: Table) -> Array:
        """Return each row's category, or -1 if it resonates with none.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._checked(X)
        categories, frame = self._categories(), self._frame
        return map_blocks(
            lambda X: classify(categories, frame.apply(X)), X, width=X.shape[1]
        )

    def transform(self, X: Table) -> Array:
        """Return the match of each row with each category, which vigilance tests.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters_)
        """
        X = self._checked(X)
        categories, frame = self._categories(), self._frame
        return map_blocks(
            lambda X: categories.matches(frame.apply(X)), X, width=categories.count
        )

    @property
    def boxes_(self) -> Array:
        lower, complement = np.split(self._templates, 2, axis=1)
        return self._frame.undo(np.stack([lower, 1 - complement], axis=1))

    @property
    def _frame(self) -> Scaling:
        return Scaling(self.bounds_[0], self.bounds_[1] - self.bounds_[0])

    def _categories(self, vigilance: float | None = None) -> Categories:
        vigilance = self.vigilance_ if vigilance is None else vigilance
        return FuzzyCategories(
            self._templates, vigilance, self.choice, self.learning_rate
        )

    def _first_batch(self, X: Table) -> Array:
        X = validate_data(self, X, dtype=np.float64)
        if (self.bounds is None or self.vigilance is None) and (X[0] == X).all():
            raise ValueError(
                "The first batch has only one distinct row, so it cannot show the "
                "columns' ranges or a good vigilance. Give bounds and vigilance, or "
                "start with a larger batch."
            )
        return X

    def _start(self, X: Array) -> Array:
        """Fix the bounds and the vigilance, forget all categories, and scale `X`."""
        self.bounds_ = _check_bounds(self.bounds, X)
        X = self._frame.apply(X)
        self._templates = np.empty((0, 2 * X.shape[1]))
        self._moments = np.zeros((0, 3, X.shape[1]))
        rows = (
            X
            if self.n_clusters
            else np.ascontiguousarray(X[:: 1 + len(X) // _SAMPLE_SIZE])
        )

        def cluster(vigilance: float, limit: int) -> Array:
            limit = min(limit, self.max_categories)
            return settle(
                self._categories(vigilance), rows, limit, range(self.max_iter)
            ).labels

        if self.n_clusters:
            self.vigilance_ = vigilance_for(self.n_clusters, cluster, rows)
        elif self.vigilance is None:
            self.vigilance_ = useful_vigilance(cluster, rows)
        else:
            self.vigilance_ = float(self.vigilance)
        return X

    def _summarize(self, X: Array) -> None:
        """Add the newly labelled rows to the categories' centres, shares and radii."""
        n_categories, weight = len(self._templates), np.ones(len(X))
        self._moments = add_moments(
            self._moments, n_categories, X, weight, self.labels_
        )
        self._publish_spheres(spheres_from(self._moments, self._frame))

    @contextmanager
    def _within_limit(self) -> Iterator[None]:
        try:
            yield
        except TooManyCategories:
            raise ValueError(
                f"At vigilance={self.vigilance_:g} the data needs more than "
                f"max_categories={self.max_categories} categories. Lower the vigilance "
                "or raise max_categories."
            ) from None

    def _warn(self, message: str) -> None:
        warnings.warn(message, ConvergenceWarning, stacklevel=5)


def _check_bounds(bounds: Any, X: Array) -> Array:
    """The lower and upper bound of each column."""
    if bounds is None:
        lower, upper = X.min(axis=0), X.max(axis=0)
        # A constant column needs some range, for later rows to be measured in.
        fallback = lower + np.where(lower == 0, 1, np.abs(lower))
        return np.array([lower, np.where(upper > lower, upper, fallback)])
    try:
        lower, upper = (
            np.broadcast_to(np.asarray(b, float), X.shape[1]) for b in bounds
        )
        if np.isfinite([lower, upper]).all() and (lower < upper).all():
            return np.array([lower, upper])
    except (TypeError, ValueError):
        pass
    raise ValueError(
        "bounds must be (lower, upper) with lower < upper, each a finite number or one "
        f"for each of the {X.shape[1]} columns. Got {bounds!r}."
    )
