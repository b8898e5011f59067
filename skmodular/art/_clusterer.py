"""Adaptive resonance theory as a clusterer."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from .._base import Progress, Quantizer, fit_method, partial_fit_method, row_by_row
from .._data import (
    Chunks,
    Encoding,
    Readable,
    Schema,
    after_batch,
    as_floats,
    gather,
    in_turn,
    is_dask,
    is_one_row,
    map_blocks,
    picked,
    unlabelled,
)
from .._utils import (
    COUNT,
    NUMBER,
    POSITIVE,
    RATE,
    UNIT_INTERVAL,
    Array,
    Constraints,
    Table,
    one_of,
    settings_of,
    warn_unconverged,
)
from ._binary import bit_encoder
from ._bounds import fit_art_encoder
from ._resonance import Categories, classify, explaining_the_limit, learning_pass
from ._solver import Settings, learn_until_stable, search_vigilance
from ._variants import VARIANTS, Variant


class ARTClusterer(ClusterMixin, Quantizer):
    """Adaptive resonance theory: a row that fits no cluster opens a new one.

    A row joins the category that it fits best among those whose match with it reaches
    the vigilance, and otherwise starts a new one. The result depends on the order of
    the rows. Scaling and complement coding happen inside. `transform` gives the match
    with each category.

    Parameters
    ----------
    variant : {"fuzzy", "art1", "art2", "art3"}, default="fuzzy"
        Fuzzy ART's categories are boxes, and its match is one minus the mean side of
        the box that would hold the row, in units of the columns' ranges. ART-1 takes
        bits, dense or sparse; its match is the share of the row's bits that the
        template has. ART 2 and ART 3 cluster directions from the origin, and their
        match is a cosine. To those three an all-zero row matches nothing and opens no
        category.
    vigilance : float, default=None
        The least match, from 0 to 1. None chooses one from the data, for between 2 and
        about 20 clusters.
    n_clusters : int, default=None
        If given, the vigilance is searched for that gives most clusters up to this
        number, and ``vigilance`` is not used.
    choice : float, default=0.001
        The choice parameter. In fuzzy ART and ART-1, higher values favour specific
        categories over those that need to change least. In ART 2 and 3 it is the weight
        of an unused node.
    learning_rate : float, default=None
        How far a category moves towards a row. None means 1, fast learning, but 0.05
        for ART 2 and 3.
    bounds : tuple (lower, upper), default=None
        The range of the columns, as numbers or one for each. None takes them from `fit`
        or the first batch. Later rows may lie outside. ART 2 and 3 divide each column
        by its larger bound in size, so ``(0, 1)`` leaves their rows as they are.
    binarize : float or None, default=0.0
        For ART-1, values above this count as 1. None refuses anything but 0 and 1.
    unmatched : {"outlier", "nearest"}, default="outlier"
        Whether a row that resonates with nothing gets -1, or its best match.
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
    boxes_ : ndarray of shape (n_clusters, 2, n_features)
        For fuzzy ART, the lower and upper corner of each category, in the units of
        ``X``.
    templates_ : ndarray of shape (n_clusters, n_features)
        For ART-1, the bits that a category's rows share. For ART 2 and 3, a row in the
        category's direction, in the scale of ``X``.
    bounds_ : ndarray of shape (2, n_features)
        For all but ART-1.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean of each category's rows.
    cluster_shares_, cluster_radii_ : ndarray of shape (n_clusters,)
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
        "variant": [one_of(*VARIANTS)],
        "vigilance": [UNIT_INTERVAL, None],
        "n_clusters": [COUNT, None],
        "choice": [POSITIVE],
        "learning_rate": [RATE, None],
        "bounds": ["array-like", None],
        "binarize": [NUMBER, None],
        "unmatched": [one_of("outlier", "nearest")],
        "max_categories": [COUNT],
        "max_iter": [COUNT],
    }

    def __init__(
        self,
        variant: str = "fuzzy",
        *,
        vigilance: float | None = None,
        n_clusters: int | None = None,
        choice: float = 1e-3,
        learning_rate: float | None = None,
        bounds: Any = None,
        binarize: float | None = 0.0,
        unmatched: str = "outlier",
        max_categories: int = 10_000,
        max_iter: int = 100,
    ) -> None:
        self.variant = variant
        self.vigilance = vigilance
        self.n_clusters = n_clusters
        self.choice = choice
        self.learning_rate = learning_rate
        self.bounds = bounds
        self.binarize = binarize
        self.unmatched = unmatched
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
            schema = self._training_schema(X, reset=True)
            self._variant_name = self.variant
            if is_dask(X):
                self._fit_stream(schema, X)
            else:
                self._fit_until_stable(schema, self._read_by(schema, X), progress)
        if self.n_clusters not in (None, self.n_clusters_):
            warn_unconverged(
                f"No vigilance was found that gives {self.n_clusters} clusters. The "
                f"model has {self.n_clusters_}."
            )
        return self

    @partial_fit_method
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
            is_first = not self.__sklearn_is_fitted__()
            schema = self._batch_schema(X)
            if is_first:
                self._variant_name = self.variant
            elif self.variant != self._variant_name:
                raise ValueError(
                    f"The model is {self._variant_name!r}. Call fit to change it."
                )
            X = self._read_by(schema, X)
            if is_first:
                self._check_first_batch(X)
                self._start(schema, X, is_batch=True)
            elif self.vigilance is not None and self.n_clusters is None:
                self.vigilance_ = float(self.vigilance)
            if not is_first and self.encoder_.categories:
                self.encoder_ = after_batch(self.encoder_, schema, X)
            self._present(X)
        return self

    @row_by_row
    def predict(self, X: Table) -> Array:
        """Return each row's category; by default -1 if it resonates with none.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._per_row(
            X, lambda c, rows: self._placed(rows, classify(c, rows)), is_wide=False
        )

    @row_by_row
    def transform(self, X: Table) -> Array:
        """Return the match of each row with each category, which vigilance tests.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
        """
        return self._per_row(X, lambda categories, rows: categories.matches(rows))

    @row_by_row
    def score_samples(self, X: Table) -> Array:
        """Return each row's best match. Below ``vigilance_``, the row is novel.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._per_row(
            X, lambda categories, rows: categories.matches(rows).max(axis=1)
        )

    @property
    def boxes_(self) -> Array:
        if self._variant_name != "fuzzy":
            raise AttributeError("Only fuzzy ART has boxes_. Read templates_.")
        return self._variant.readable(self._templates)

    @property
    def templates_(self) -> Array:
        if self._variant_name == "fuzzy":
            raise AttributeError("Fuzzy ART's templates are in boxes_.")
        return self._variant.readable(self._templates)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    @property
    def _takes_gaps(self) -> bool:  # type: ignore[override]
        return self.variant != "art1"  # a missing bit is neither 0 nor 1

    @property
    def _variant(self) -> Variant:
        return VARIANTS[self._variant_name](self.encoder_, self.binarize)

    @property
    def _settings(self) -> Settings:
        return settings_of(self, Settings, variant=self._variant)

    def _categories(self) -> Categories:
        return self._settings.categories(self.vigilance_, self._templates)

    def _read(self, X: Table) -> Any:
        self._require_fitted()
        return self._read_by(self.encoder_.schema, X)

    def _read_by(self, schema: Schema, X: Table) -> Any:
        cells = self._read_unconverted(X, schema)
        # Bits are packed straight from the dtype that they came in, which is faster.
        return cells if self._variant_name == "art1" else as_floats(cells)

    def _fit_until_stable(self, schema: Schema, X: Table, progress: Progress) -> None:
        patterns = self._start(schema, X)
        with progress.stage("pass", self.max_iter) as passes:
            settled = learn_until_stable(
                patterns, self.vigilance_, self._settings, passes
            )
        self._templates, self.n_iter_ = settled.templates, settled.n_passes
        self._summarize(X, patterns, settled.labels)

    def _fit_stream(self, schema: Schema, X: Table) -> None:
        """One pass over the chunks of a Dask array."""
        if self.n_clusters:
            raise ValueError(
                "n_clusters takes many passes over the rows, and a Dask array gets "
                "one. Find the vigilance_ on a sample of X, and give that."
            )
        chunks = self._read_rows(schema, X, None, None, reset=True)
        self._start(schema, gather(chunks, np.random.default_rng(0)).X, chunks)
        for (batch,) in in_turn(X):
            self._present(self._read_by(schema, batch))
        self.labels_ = np.asarray(self.predict(X))

    def _present(self, X: Table) -> None:
        categories, patterns = self._categories(), self._variant.patterns(X)
        with explaining_the_limit(self.vigilance_, self.max_categories):
            labels, _ = learning_pass(categories, patterns, self.max_categories)
        self._templates, self.n_iter_ = categories.templates.copy(), 1
        self._summarize(X, patterns, labels)

    def _per_row(
        self,
        X: Table,
        measure: Callable[[Categories, Array], Array],
        is_wide: bool = True,
    ) -> Array:
        X = self._read(X)
        categories, variant = self._categories(), self._variant
        return map_blocks(
            lambda X: measure(categories, variant.patterns(X)[:]),
            X,
            width=categories.count * is_wide,
        )

    def _placed(self, patterns: Readable, labels: Array) -> Array:
        if self.unmatched == "nearest" and (is_outlier := labels < 0).any():
            categories = self._categories()
            labels[is_outlier] = map_blocks(
                lambda rows: categories.matches(rows).argmax(axis=1),
                picked(patterns, is_outlier),
                width=categories.count,
            )
        return labels

    def _as_points(self, X: Table) -> Array:
        return self._variant.seen_as(X)

    def _check_first_batch(self, X: Table) -> None:
        needs_bounds = self.bounds is None and self.variant != "art1"
        if (needs_bounds or self.vigilance is None) and is_one_row(as_floats(X)):
            raise ValueError(
                "The first batch has only one distinct row, so it cannot show the "
                "columns' ranges or a good vigilance. Give bounds and vigilance, or "
                "start with a larger batch."
            )

    def _start(
        self,
        schema: Schema,
        X: Table,
        chunks: Chunks | None = None,
        is_batch: bool = False,
    ) -> Readable:
        """Fix the bounds and the vigilance, forget all categories, and encode `X`."""
        is_given = self.vigilance is not None and self.n_clusters is None
        is_linear = is_given or self.bounds is not None
        encoding = Encoding(
            VARIANTS[self.variant].scaling, is_linear, "fill", "distance"
        )
        if self.variant == "art1":
            self.encoder_ = bit_encoder(schema, X, is_batch)
        else:
            rows = chunks or unlabelled(X)
            self.encoder_, self.bounds_ = fit_art_encoder(
                schema, rows, encoding, self.bounds, is_batch
            )
        patterns = self._variant.patterns(X)
        if (
            self.variant != "fuzzy"
            and not map_blocks(lambda rows: rows.any(axis=1), patterns).any()
        ):
            raise ValueError(
                f"To {self.variant} every row of X is all zero, so there is nothing to "
                "cluster. Check binarize, or start with other rows."
            )
        self._templates = self._variant.no_templates()
        self._totals: Array | None = None
        self.vigilance_ = (
            float(self.vigilance or 0)
            if is_given
            else search_vigilance(patterns, self._settings)
        )
        return patterns

    def _summarize(self, X: Table, patterns: Readable, labels: Array) -> None:
        self._totals, spheres = self._variant.summarize(
            self._totals, len(self._templates), X, patterns, labels
        )
        self._publish_spheres(spheres)
        self.labels_ = self._placed(patterns, labels)
