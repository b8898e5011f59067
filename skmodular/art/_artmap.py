"""ARTMAP (Carpenter, Grossberg, Markuzon, Reynolds and Rosen, 1992)."""

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import unique_labels

from .._base import (
    Classifier,
    Holdout,
    Needs,
    Past,
    Progress,
    RawJob,
    TargetReader,
    fit_method,
    log_shares,
    partial_fit_method,
    prepare,
    row_by_row,
    warm_up,
)
from .._data import (
    AllRows,
    ColumnNeeds,
    Domain,
    Given,
    Readable,
    Rows,
    Schema,
    after_batch,
    as_floats,
    class_factors,
    find_classes,
    fit_domain,
    gather,
    in_turn,
    is_dask,
    is_one_row,
    map_blocks,
    one_hot,
    read_groups,
    read_labels,
    require_target,
    unlabelled,
)
from .._engine import VALIDATION_FRACTION
from .._numerics import add_moments, softmax
from .._utils import (
    CLASS_WEIGHT,
    COUNT,
    N_JOBS,
    POSITIVE,
    RATE,
    REPEATS,
    UNIT_INTERVAL,
    Array,
    Constraints,
    Seed,
    Table,
    make_rng,
    one_of,
    settings_of,
)
from ._bounds import fit_art_encoder
from ._continuous import InUnitCube
from ._evidence import Pooling, evidence, fit_pooling, smoothed, with_rehearsal
from ._moments import class_mass, no_moments
from ._resonance import Categories
from ._variants import VOTING_VARIANTS, VotingVariant
from ._voters import SEED_LIMIT, Voter, VoterSettings, mean_over_voters, train_voters


class ARTMAPClassifier(Classifier):
    """ARTMAP: a classifier that learns in one pass, and takes new classes at any time.

    Each category stands for a class. When the winning one has the wrong class, the
    search goes on among better matches, or opens a new category. The result depends on
    the order of the rows, so several networks learn different orders and vote, and the
    votes are calibrated on validation rows. With ``n_voters=1`` it is the textbook's
    network and its plain outputs. `transform` gives the best match with each class.

    Parameters
    ----------
    variant : {"fuzzy", "gaussian", "hypersphere"}, default="fuzzy"
        The shape of a category: a box, a normal distribution or a ball. Choose
        "gaussian" for noisy labels and large tables.
    vigilance : float, default=0.0
        The least match before any tracking. Higher values make more and smaller boxes.
    n_voters : int, default=15
        The number of networks. The first takes the rows as they come.
    choice : float, default=None
        The choice parameter. Higher values favour small boxes. None means a fifth of
        the size of the whole space; the paper has 0.001.
    learning_rate : float, default=1.0
        How far a box moves towards taking in a row.
    initial_std : float, default=0.15
        For "gaussian", a new category's standard deviation, as a share of each column's
        range.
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
        For "fuzzy", the lower and upper corners of each voter's boxes, in the scale of
        ``X``.
    templates_ : list of ndarray of shape (n_categories, n_features)
        For the other variants, the centres of each voter's categories.
    box_classes_ : list of ndarray of shape (n_categories,)
    bounds_ : ndarray of shape (2, n_features)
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
    ARTClusterer : Clusters that a stream can add to, and novel rows.
    LVQClassifier : A few prototypes for each class.

    References
    ----------
    * G. Carpenter et al. (1992). Fuzzy ARTMAP. *IEEE Transactions on Neural Networks*
      3.
    * J. Williamson (1996). Gaussian ARTMAP. *Neural Networks* 9.

    Examples
    --------
    >>> from skmodular import ARTMAPClassifier
    >>> model = ARTMAPClassifier(random_state=0).fit([[0], [1], [9]], ["a", "a", "b"])
    >>> model.partial_fit([[5]], ["c"]).predict([[0.5], [5.5], [12]]).tolist()
    ['a', 'c', 'b']
    """

    _takes_new_classes = True
    domain_: Domain | None
    _parameter_constraints: Constraints = {
        **CLASS_WEIGHT,
        "variant": [one_of(*VOTING_VARIANTS)],
        "initial_std": [POSITIVE],
        "vigilance": [UNIT_INTERVAL],
        "n_voters": [REPEATS],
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
        variant: str = "fuzzy",
        *,
        vigilance: float = 0.0,
        n_voters: int = 15,
        choice: float | None = None,
        learning_rate: float = 1.0,
        initial_std: float = 0.15,
        bounds: Table = None,
        max_categories: int = 10_000,
        n_passes: int = 1,
        class_weight: dict | str | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.variant = variant
        self.vigilance = vigilance
        self.n_voters = n_voters
        self.choice = choice
        self.learning_rate = learning_rate
        self.initial_std = initial_std
        self.bounds = bounds
        self.max_categories = max_categories
        self.n_passes = n_passes
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_method
    def fit(
        self,
        X: Table,
        y: Table,
        *,
        groups: Table = None,
        X_val: Table = None,
        y_val: Table = None,
    ) -> Self:
        """Learn the rows, starting from no category.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), default=None
            Labels of rows that calibration must not divide between its two sides.
        X_val, y_val : array-like, default=None
            A validation set of your own, for calibration.

        Returns
        -------
        self
        """
        with Progress(self, X, y) as progress:
            schema = self._training_schema(X, reset=True)
            require_target(self, y)
            if (X_val is None) != (y_val is None):
                raise ValueError("A validation set needs both X_val and y_val.")
            if is_dask(X):
                self._start(schema, self._read_rows(schema, X, y, None, reset=True))
                for batch, labels, batch_groups in in_turn(X, y, groups):
                    cells = self._read(batch)
                    self._learn(cells, labels, progress)
                    if self._pooling is None and len(np.unique(labels)) > 1:
                        self._calibrate(cells, labels, batch_groups, X_val, y_val)
            else:
                X = as_floats(self._read_unconverted(X, schema))
                self._start(schema, _labelled(X, y))
                self._learn(X, y, progress, n_passes=self.n_passes)
                self._calibrate(X, y, groups, X_val, y_val)
        return self

    @partial_fit_method
    def partial_fit(self, X: Table, y: Table, classes: Table = None) -> Self:
        """Present the rows once to each voter. New classes may turn up at any time.

        Unless `fit` came before, several voters keep the first 1,000 rows until they
        have learned the columns' ranges from them.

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
            y = read_labels(y)
            check_consistent_length(range(len(X)), y)
            anew = Rows(X, y, np.ones(len(y))) if is_first else None
            if self._warms_up:
                self._stream, schema, anew = warm_up(
                    self._stream_so_far(n_fitted_rows=0),
                    schema,
                    Rows(X, y, np.ones(len(y))),
                    must_start=self._has_other_kinds(schema),
                )
            elif is_first and self.bounds is None and is_one_row(X):
                raise ValueError(
                    "The first batch has only one distinct row, so it cannot show the "
                    "columns' ranges. Give bounds, or start with a larger batch."
                )
            if anew:
                self._start(schema, _labelled(anew.X, anew.y), is_batch=True)
                self._learn(anew.X, anew.y, progress, classes)
                self._calibrate(anew.X, anew.y)
            else:
                self.encoder_ = after_batch(self.encoder_, schema, X)
                if self.domain_:
                    self.domain_ = self.domain_.after_batch(schema, unlabelled(X))
                self._learn(X, y, progress, classes, rehearses=self.n_voters > 1)
        return self

    @row_by_row
    def predict_proba(self, X: Table) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._outputs(self._read(X))

    def _outputs(self, X: Readable) -> Array:
        settings = self._settings
        votes = mean_over_voters(self._voters, settings, settings.variant.votes)

        def of_block(X: Array) -> Array:
            X = settings.variant.patterns(X)[:]
            shares = smoothed(votes(X), self._voters)
            if self._pooling is None:
                return shares
            mass = class_mass(self._moments)
            scores = evidence(shares, self._moments, X) @ self._pooling.factors
            scores += self._pooling.offsets
            return softmax(scores + log_shares(mass)) * (mass > 0)

        shares = map_blocks(of_block, X, width=len(self.classes_)) * self._factors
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
        X = self._read(X)
        settings = self._settings
        matches = mean_over_voters(self._voters, settings, _best_match_by_class)
        return map_blocks(
            lambda X: matches(settings.variant.patterns(X)[:]),
            X,
            width=self.n_categories_.max(),
        )

    @property
    def n_categories_(self) -> Array:
        return np.array([len(voter.templates) for voter in self._voters])

    @property
    def boxes_(self) -> list[Array]:
        if not self._variant.has_boxes:
            raise AttributeError("Only fuzzy ARTMAP has boxes_. Read templates_.")
        return [self._variant.readable(voter.templates) for voter in self._voters]

    @property
    def templates_(self) -> list[Array]:
        if self._variant.has_boxes:
            raise AttributeError("Fuzzy ARTMAP's templates are in boxes_.")
        return [self._variant.readable(voter.templates) for voter in self._voters]

    @property
    def box_classes_(self) -> list[Array]:
        return [self.classes_[voter.classes] for voter in self._voters]

    @property
    def _variant(self) -> VotingVariant:
        kind = VOTING_VARIANTS[self._variant_name]
        return kind(self.encoder_, initial_std=self.initial_std)

    @property
    def _settings(self) -> VoterSettings:
        variant = self._variant
        choice = self.choice or variant.voting_choice
        return settings_of(self, VoterSettings, variant=variant, choice=choice)

    @property
    def _warms_up(self) -> bool:
        return self.n_voters > 1

    def _target_reader(self, y: Table, reset: bool) -> tuple[TargetReader, int]:
        """For the encoder alone. Learning reads each batch's labels as they turn up."""
        classes = find_classes(y)
        return partial(one_hot, classes=classes), len(classes)

    def _start(self, schema: Schema, rows: AllRows, is_batch: bool = False) -> None:
        """Take the bounds from the rows, and forget all categories."""
        is_linear = self.bounds is not None or self.n_voters == 1
        needs = ColumnNeeds(InUnitCube.scaling, is_linear, categories="distance")
        self.encoder_, self.bounds_ = fit_art_encoder(
            schema, rows, needs, self.bounds, is_batch
        )
        self.domain_ = fit_domain(schema, gather(rows, make_rng(self.random_state)))
        self._variant_name = self.variant
        # Without any classes yet, `_numbered` starts from the first row's.
        n_classes = len(self.classes_) if hasattr(self, "classes_") else 1
        self._voters = [self._settings.empty_voter(n_classes)] * self.n_voters
        self._moments = no_moments(n_classes, self.encoder_.width)
        self._pooling: Pooling | None = None

    def _numbered(self, y: Array, classes: Table) -> Array:
        """Each label's place in `classes_`, to which any new class is added."""
        labels, inverse = np.unique(y, return_inverse=True)
        if not hasattr(self, "classes_"):
            self.classes_ = y[:1].copy()
        if classes is not None or not np.isin(labels, self.classes_).all():
            announced = labels if classes is None else classes
            self._extend_classes(unique_labels(self.classes_, labels, announced))
        self._n_features_out = len(self.classes_)
        return self.classes_.searchsorted(labels)[inverse]

    def _extend_classes(self, classes: Array) -> None:
        """Move all that is kept by class to its place among more `classes`."""
        places = classes.searchsorted(self.classes_)
        spread = np.eye(len(classes), dtype=np.int32)[places]
        self.classes_ = classes
        self._voters = [
            Voter(voter.templates, places[voter.classes], voter.counts @ spread)
            for voter in self._voters
        ]
        self._moments = np.tensordot(spread.T, self._moments, axes=1)
        if self._pooling is not None:
            offsets = self._pooling.offsets @ spread
            self._pooling = replace(self._pooling, offsets=offsets)

    def _learn(
        self,
        X: Readable,
        y: Table,
        progress: Progress,
        classes: Table = None,
        n_passes: int = 1,
        rehearses: bool = False,
    ) -> None:
        y = self._numbered(read_labels(y), classes)
        check_consistent_length(range(len(X)), y)
        settings = replace(self._settings, n_passes=n_passes)
        rng = make_rng(self.random_state)
        patterns = settings.variant.patterns(X)
        before = self._moments
        self._moments = add_moments(before, len(before), patterns, np.ones(len(y)), y)
        if rehearses and self._has_late_class(y, class_mass(before)):
            votes = mean_over_voters(self._voters, settings, settings.variant.votes)
            # The number of rows so far gives each batch different synthetic rows.
            n_seen = int(class_mass(before).sum())
            batch_rng = np.random.default_rng([int(rng.integers(SEED_LIMIT)), n_seen])
            patterns, y = with_rehearsal(patterns[:], y, before, votes, batch_rng)
        voters = train_voters(self._voters, patterns, y, settings, rng)
        self._voters = progress.collect("voters", voters, len(self._voters))
        mass = class_mass(self._moments)
        self._factors = class_factors(self._class_weight, self.classes_, mass)

    def _has_late_class(self, y: Array, mass: Array) -> bool:
        """Whether a batch has a class that came after the start, and is still small."""
        assert self._stream
        new = self.classes_[np.unique(y[mass[y] == 0])].tolist()
        late = self._stream.late_classes + new
        self._stream = replace(self._stream, late_classes=late)
        is_late = np.isin(self.classes_, late) if late else np.zeros(len(mass), bool)
        return bool((is_late & (mass < mass.mean()))[y].any())

    def _calibrate(
        self,
        X: Readable,
        y: Table,
        groups: Table = None,
        X_val: Table = None,
        y_val: Table = None,
    ) -> None:
        if self.n_voters == 1 or len(self.classes_) == 1:
            return

        def rows_of(X: Readable, y: Table, groups: Table = None) -> Rows:
            return Rows(
                X,
                one_hot(y, self.classes_),
                np.ones(len(X)),
                True,
                read_groups(groups, len(X)),
            )

        validation = None if X_val is None else rows_of(self._read(X_val), y_val)
        job = prepare(
            Given(self.encoder_.schema, rows_of(X, y, groups), validation=validation),
            Needs(ColumnNeeds(), RawJob),
            Holdout(VALIDATION_FRACTION),
            make_rng(self.random_state),
            Past(self.encoder_),
        )
        self._pooling = fit_pooling(job, self._settings, self.n_voters)


def _best_match_by_class(categories: Categories, counts: Array, X: Array) -> Array:
    """Each row's best match among the categories that have won rows of each class."""
    matches = categories.matches(X)
    best = np.zeros((len(X), counts.shape[1]))
    for k, has_class in enumerate(counts.T > 0):
        if has_class.any():
            best[:, k] = matches[:, has_class].max(axis=1)
    return best


def _labelled(X: Readable, y: Table) -> Rows:
    labels = read_labels(y)
    check_consistent_length(range(len(X)), labels)
    return Rows(
        X, one_hot(labels, np.unique(labels)), np.ones(len(X)), has_classes=True
    )
