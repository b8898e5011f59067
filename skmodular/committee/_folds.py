"""A committee's folds: its own, or those of the user's ``cv``."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._base import Job, raw_job, with_splits
from .._data import ColumnNeeds, Rows, Split
from .._utils import Array

# Up to each number of rows: the share that a fold validates on, and how many are used.
_DEFAULT_FOLDS = ((20_000, 0.2, 5), (100_000, 0.15, 2), (np.inf, 0.05, 1))


def with_folds(job: Job, given: Rows, cv: Any, class_factors: Array) -> Job:
    """`given` are the rows before merging, which a splitter's positions refer to."""
    if cv is None:
        _, fraction, n_folds = next(
            row for row in _DEFAULT_FOLDS if len(job.rows) <= row[0]
        )
        return with_splits(job, fraction, n_folds)
    if isinstance(cv, Integral):
        return with_splits(job, 1 / int(cv), int(cv))

    def side(index: Array) -> Rows:
        rows = given.subset(np.asarray(index))
        if not rows.weight.any():
            raise ValueError(
                "A split of cv has a side with no row of positive weight. Change cv."
            )
        return raw_job(
            job.encoder.schema, rows, ColumnNeeds(), class_factors, job.rng, job.encoder
        ).rows

    y = given.labels if given.has_classes else given.y.squeeze()
    X = given.X if isinstance(given.X, np.ndarray) else np.empty((len(given), 1))
    splits = [
        Split(side(a), side(b), job.encoder)
        for a, b in check_cv(cv).split(X, y, given.subjects)
    ]
    if not splits:
        raise ValueError("cv gave no split. If it is a generator, pass a list instead.")
    return replace(job, splits=splits)
