"""Adaptive resonance theory as a clusterer."""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import ClusterMixin

from .._base import (
    UNWATCHED,
    Progress,
    Quantizer,
    fit_method,
    partial_fit_method,
    row_by_row,
)
from .._data import (
    Chunks,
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
)
from .._utils import (
    COUNT,
    NUMBER,
    POSITIVE,
    RATE,
    UNIT_INTERVAL,
    UNITS,
    Array,
    Constraints,
    Table,
    one_of,
    settings_of,
    warn_unconverged,
)
from ._resonance import NO_LABELS, Categories, classify, relabelled
from ._solver import Settings, find_clusters
from ._stream import Memory, present
from ._variants import VARIANTS, Variant


class ARTClusterer(ClusterMixin, Quantizer):
    """Adaptive resonance theory (ART): clusters that can grow with a stream.

    A row joins the category that fits it best, or opens a new one if none matches it
    well enough. By default `fit` learns many small categories and joins them into
    clusters. With a ``vigilance`` and no ``n_clusters``, each category is a cluster, as
    in the textbook. `predict` gives -1 to a row that is unlike any seen. `transform`
    gives the match with each category.

    Parameters
    ----------
    variant : {"fuzzy", "gaussian", "hypersphere", "art1", "art2", "art3"}, \
            default="fuzzy"
        The shape of a category: a box, a normal distribution or a ball. ART-1 is for
        bits, dense or sparse. ART 2 and ART 3 cluster directions from the origin. To
        those three an all-zero row matches nothing and opens no category.
    vigilance : float, default=None
        The least match, from 0 to 1, with which a row may join a category. Higher
        values make more and smaller categories. None chooses it from the data.
    n_clusters : int, default=None
        The number of clusters that the categories are joined into. None chooses the
        number if ``vigilance`` is None too.
    choice : float, default=0.001
        The choice parameter. Higher values favour specific categories over those that
        need to change least. In ART 2 and 3 it is the weight of an unused node.
    learning_rate : float, default=None
        How far a category moves towards a row. For boxes and balls, None means 1, or
        0.1 without a ``vigilance``. For ART 2 and 3 it means 0.05.
    initial_std : float, default=0.15
        For Gaussian ART, a new category's standard deviation, as a share of each
        column's range.
    bounds : tuple (lower, upper), default=None
        The range of the columns, as numbers or one for each. None takes them from `fit`
        or the first batch. Later rows may lie outside. ART 2 and 3 divide each column
        by its larger bound in size, so ``(0, 1)`` leaves their rows as they are.
    binarize : float or None, default=0.0
        For ART-1, values above this count as 1. None refuses anything but 0 and 1.
    unmatched : {"outlier", "nearest"}, default="outlier"
        Whether a novel row gets -1, or the cluster of its best match.
    max_age : int, default=None
        Forget a category that has won none of this many latest rows, so that a drifting
        stream stays bounded. A forgotten cluster's number is never used again.
    max_categories : int, default=10000
        Needing more categories than this is an error.
    max_iter : int, default=100
        The most passes that `fit` makes with a given ``vigilance``.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        After `fit`, the same as `predict` on the training rows. After `partial_fit`,
        the clusters of the last batch as its rows arrived.
    category_labels_ : ndarray of shape (n_categories,)
        The cluster of each category.
    n_clusters_ : int
    vigilance_ : float
        The match below which a row is novel.
    category_vigilance_ : float
        The match below which a row opens a category. It is higher than ``vigilance_``
        where categories are joined.
    boxes_ : ndarray of shape (n_categories, 2, n_features)
        For fuzzy ART, the lower and upper corner of each category, in the scale of
        ``X``.
    templates_ : ndarray of shape (n_categories, n_features)
        For the other variants: the category's centre, the bits that its rows share, or
        a row in its direction.
    bounds_ : ndarray of shape (2, n_features)
        For all but ART-1.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean of each cluster's rows. Once clusters have been forgotten, these are in
        the order of ``np.unique(category_labels_)``.
    cluster_shares_, cluster_radii_ : ndarray of shape (n_clusters,)
        Each cluster's share of the rows, and their root mean square distance from its
        centre.
    n_iter_ : int
        The passes that were made.
    encoder_ : Encoder
        How the columns are read and scaled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    ARTMAPClassifier : A classifier that learns new classes from a stream.
    KohonenMap : Prototypes on a grid, for looking at a table.
    MaxEntropyClusterer : Clusters of equal or limited size.

    References
    ----------
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.2.1.
    * G. Carpenter, S. Grossberg and D. Rosen (1991). Fuzzy ART. *Neural Networks* 4.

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
        "n_clusters": [UNITS, None],
        "choice": [POSITIVE],
        "learning_rate": [RATE, None],
        "initial_std": [POSITIVE],
        "max_age": [COUNT, None],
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
        initial_std: float = 0.15,
        bounds: Table = None,
        binarize: float | None = 0.0,
        unmatched: str = "outlier",
        max_age: int | None = None,
        max_categories: int = 10_000,
        max_iter: int = 100,
    ) -> None:
        self.variant = variant
        self.vigilance = vigilance
        self.n_clusters = n_clusters
        self.choice = choice
        self.learning_rate = learning_rate
        self.initial_std = initial_std
        self.bounds = bounds
        self.binarize = binarize
        self.unmatched = unmatched
        self.max_age = max_age
        self.max_categories = max_categories
        self.max_iter = max_iter

    @fit_method
    def fit(self, X: Table, y: Table = None) -> Self:
        """Learn categories and clusters from the rows, starting from none.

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
                self._fit_chunks_in_turn(schema, X)
            else:
                self._fit_in_memory(schema, self._read_by(schema, X), progress)
        if self.n_clusters_ < (self.n_clusters or 0):
            warn_unconverged(
                f"Only {self.n_clusters_} of the {self.n_clusters} clusters were "
                "found. Lower n_clusters, or raise the vigilance."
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
        with Progress(self, X, y) as progress:
            is_first = not self.__sklearn_is_fitted__()
            schema = self._batch_schema(X)
            if is_first:
                self._learn_first_batch(schema, X, progress)
            else:
                self._learn_later_batch(schema, X)
        return self

    @row_by_row
    def predict(self, X: Table) -> Array:
        """Return each row's cluster; by default -1 if the row is novel.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._per_row(X, self._clusters_of, is_wide=False)

    @row_by_row
    def transform(self, X: Table) -> Array:
        """Return the match of each row with each category, which vigilance tests.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_categories)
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

        def best_match(categories: Categories, patterns: Array) -> Array:
            return categories.matches(patterns).max(axis=1)

        return self._per_row(X, best_match)

    @property
    def boxes_(self) -> Array:
        if not self._variant.has_boxes:
            raise AttributeError("Only fuzzy ART has boxes_. Read templates_.")
        return self._variant.readable(self._templates)

    @property
    def templates_(self) -> Array:
        if self._variant.has_boxes:
            raise AttributeError("Fuzzy ART's templates are in boxes_.")
        return self._variant.readable(self._templates)

    @property
    def _n_features_out(self) -> int:
        return len(self.category_labels_)

    @property
    def _takes_gaps(self) -> bool:  # type: ignore[override]
        # The tags are read before the parameters have been checked.
        variant = VARIANTS.get(str(self.variant))
        return variant is None or variant.takes_gaps

    @property
    def _variant(self) -> Variant:
        kind = VARIANTS[self._variant_name]
        return kind(self.encoder_, self.binarize, self.initial_std)

    @property
    def _settings(self) -> Settings:
        variant = self._variant
        rate = self.learning_rate
        if rate is None and self.vigilance is None:
            rate = variant.slow_rate
        return settings_of(self, Settings, variant=variant, learning_rate=rate)

    @property
    def _is_textbook(self) -> bool:
        return self.vigilance is not None and self.n_clusters is None

    def _categories(self) -> Categories:
        return self._settings.categories(self.vigilance_, self._templates)

    def _read(self, X: Table) -> Table:
        self._require_fitted()
        return self._read_by(self.encoder_.schema, X)

    def _read_by(self, schema: Schema, X: Table) -> Table:
        cells = self._read_unconverted(X, schema)
        return VARIANTS[self._variant_name].converted(cells)

    def _per_row(
        self,
        X: Table,
        measure: Callable[[Categories, Array], Array],
        is_wide: bool = True,
    ) -> Array:
        X = self._read(X)
        categories = self._categories()
        variant = self._variant
        return map_blocks(
            lambda X: measure(categories, variant.patterns(X)[:]),
            X,
            width=categories.count if is_wide else 0,
        )

    def _as_points(self, X: Table) -> Array:
        return self._variant.seen_as(X)

    def _check_first_batch(self, X: Table) -> None:
        needs_bounds = self.bounds is None and VARIANTS[self.variant].needs_bounds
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
        """Fix the bounds, forget all categories, and encode `X`."""
        is_linear = self.vigilance is not None or self.bounds is not None
        self.encoder_, bounds = VARIANTS[self.variant].fit_encoder(
            schema, X, chunks, self.bounds, is_linear, is_batch
        )
        if bounds is not None:
            self.bounds_ = bounds
        variant = self._variant
        patterns = variant.patterns(X)
        if variant.ignores_zero_rows and _is_all_zero(patterns):
            raise ValueError(
                f"To {self.variant} every row of X is all zero, so there is nothing to "
                "cluster. Check binarize, or start with other rows."
            )
        self._use_given_vigilance()
        self._remember(Memory.start(variant.no_templates(), clusters=NO_LABELS))
        return patterns

    def _use_given_vigilance(self) -> None:
        self.vigilance_ = float(self.vigilance or 0)
        self.category_vigilance_ = self.vigilance_

    def _learn_first_batch(self, schema: Schema, X: Table, progress: Progress) -> None:
        self._variant_name = self.variant
        X = self._read_by(schema, X)
        self._check_first_batch(X)
        patterns = self._start(schema, X, is_batch=True)
        if self._is_textbook:
            self._present(X)
        else:
            self._learn_clusters(X, patterns, progress)

    def _learn_later_batch(self, schema: Schema, X: Table) -> None:
        if self.variant != self._variant_name:
            raise ValueError(
                f"The model is {self._variant_name!r}. Call fit to change it."
            )
        X = self._read_by(schema, X)
        if self._is_textbook:
            self._use_given_vigilance()  # it may have been changed between batches
        if self.encoder_.categories:
            self.encoder_ = after_batch(self.encoder_, schema, X)
        self._present(X)

    def _fit_in_memory(self, schema: Schema, X: Table, progress: Progress) -> None:
        patterns = self._start(schema, X)
        if self._is_textbook and self.max_age:
            self._present(X)
            self.labels_ = self._clusters_of(self._categories(), patterns)
        else:
            self._learn_clusters(X, patterns, progress)

    def _fit_chunks_in_turn(self, schema: Schema, X: Table) -> None:
        """One pass over Dask chunks; a sample first finds the clusters."""
        chunks = self._read_rows(schema, X, None, None, reset=True)
        sample = gather(chunks, np.random.default_rng(0)).X
        patterns = self._start(schema, sample, chunks)
        if not self._is_textbook:
            self._learn_clusters(sample, patterns, UNWATCHED)
        if self._is_textbook or len(sample) < len(chunks):
            for (batch,) in in_turn(X):
                cells = self._read_by(schema, batch)
                self._present(cells, only_novel=not self._is_textbook)
        self.labels_ = np.asarray(self.predict(X))

    def _learn_clusters(self, X: Table, patterns: Readable, progress: Progress) -> None:
        settings = self._settings
        with progress.stage("pass", self.max_iter) as passes:
            found = find_clusters(patterns, self.vigilance, settings, passes)
        self.category_vigilance_ = found.vigilance
        self.vigilance_ = found.novelty
        self.n_iter_ = found.n_passes
        memory = Memory.start(found.templates, found.clusters)
        memory.record(settings.variant, X, patterns, found.labels)
        if self.max_age:
            memory.forget(self.max_age)
        self._remember(memory)
        if self.max_age or self.unmatched == "nearest":
            self.labels_ = self._clusters_of(self._categories(), patterns)
        else:
            self.labels_ = relabelled(found.labels, found.clusters)

    def _present(self, X: Table, only_novel: bool = False) -> None:
        """One pass that goes on from the categories that there are."""
        memory = Memory(self._templates, self.category_labels_, self._history)
        is_joined = (
            self.n_clusters is not None or self.vigilance_ < self.category_vigilance_
        )
        vigilance = self.vigilance_ if only_novel else self.category_vigilance_
        novelty = self.vigilance_ if is_joined else None
        labels = present(memory, X, self._settings, vigilance, novelty, self.max_age)
        self._remember(memory)
        if self.unmatched == "nearest":
            labels[labels < 0] = memory.clusters[0]  # an all-zero row is near nothing
        self.labels_ = labels
        self.n_iter_ = 1

    def _remember(self, memory: Memory) -> None:
        self._templates = memory.templates
        self.category_labels_ = memory.clusters
        self._history = memory.history
        totals = memory.history.totals
        if totals is not None and len(memory.clusters):
            _, places = np.unique(memory.clusters, return_inverse=True)
            self._publish_spheres(self._variant.spheres(totals).joined(places))

    def _clusters_of(self, categories: Categories, patterns: Readable) -> Array:
        labels = classify(categories, patterns)
        is_outlier = labels < 0
        if self.unmatched == "nearest" and is_outlier.any():
            labels[is_outlier] = map_blocks(
                lambda rows: categories.matches(rows).argmax(axis=1),
                picked(patterns, is_outlier),
                width=categories.count,
            )
        return relabelled(labels, self.category_labels_)


def _is_all_zero(patterns: Readable) -> bool:
    return not map_blocks(lambda rows: rows.any(axis=1), patterns).any()
