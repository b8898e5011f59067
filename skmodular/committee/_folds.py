"""A committee's folds: its own, or those of the user's ``cv``."""

from dataclasses import replace
from itertools import starmap
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from .._base import Holdout, Needs, RawJob, observed
from .._data import ColumnNeeds, Rows, Source, Split
from .._utils import Array


class _Default(NamedTuple):
    most_rows: float
    folds: Holdout


_LARGEST_FRACTION = 0.2
_ENOUGH_RARE_ROWS = 1500
_DEFAULTS = (
    _Default(20_000, Holdout(_LARGEST_FRACTION, n_splits=5)),
    _Default(100_000, Holdout(0.15, n_splits=2)),
    _Default(np.inf, Holdout(0.05, n_splits=1)),
)


def committee_folds(job: RawJob, cv: Any) -> list[Split]:
    if cv is None:
        default = next(d for d in _DEFAULTS if len(job.rows) <= d.most_rows)
        return _enough_of_rare_classes(default.folds, job.rows)(job)
    if isinstance(cv, Integral):
        return Holdout(1 / int(cv), n_splits=int(cv))(job)
    return _users_splits(job, cv)


def leave_rows_out(job: RawJob) -> bool:
    """Whether some rows are on no training side, as the latest of a time series are."""
    trained = [job.on(split).source.positions for split in job.splits]
    return bool(trained) and not np.isin(job.source.positions, np.hstack(trained)).all()


def _enough_of_rare_classes(folds: Holdout, rows: Rows) -> Holdout:
    """What a large table can validate is limited by the rows of its rarer classes."""
    if not rows.has_classes:
        return folds
    mass = rows.class_mass
    n_rare = max(len(rows) * (1 - mass.max() / mass.sum()), 1)
    fraction = np.clip(_ENOUGH_RARE_ROWS / n_rare, folds.fraction, _LARGEST_FRACTION)
    return replace(folds, fraction=float(fraction))


def _users_splits(job: RawJob, cv: Any) -> list[Split]:
    """A splitter's positions refer to the rows as the user gave them."""
    rows = job.given.rows
    assert isinstance(rows, Rows)
    rows = rows.numbered()

    def side(positions: Array) -> RawJob:
        chosen = rows.subset(np.asarray(positions))
        if not chosen.weight.any():
            raise ValueError(
                "A split of cv has a side with no row of positive weight. Change cv."
            )
        given = replace(job.given, rows=chosen)
        return observed(given, Needs(ColumnNeeds()), job.rng, job.encoder)

    def split(training: Array, validation: Array) -> Split:
        trained = side(training)
        # In the user's order, which may matter to another library's estimator.
        order = np.argsort(trained.source.positions, kind="stable")
        source = Source(*(column[order] for column in trained.source))
        return Split(trained.rows, side(validation).rows, job.encoder, source)

    X = rows.X if isinstance(rows.X, np.ndarray) else np.empty((len(rows), 1))
    y = rows.labels if rows.has_classes else rows.y.squeeze()
    splits = list(starmap(split, check_cv(cv).split(X, y, rows.subjects)))
    if not splits:
        raise ValueError("cv gave no split. If it is a generator, pass a list instead.")
    return splits
