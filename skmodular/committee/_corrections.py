"""What the training rows correct in pooled scores, where validation says too little."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base import ASSESSED_ROWS, RawJob, class_shifts, log_shares
from .._data import Rows, first_rows, stratified_head
from .._engine import Graph
from .._utils import Array
from ._plan import Plan
from ._table import output_on
from ._weighing import fit_present_classes

_ROWS_PER_VALIDATED_ROW = 5


class Pool(NamedTuple):
    """A factor for each member's log probabilities, and an offset for each class."""

    factors: Array
    offsets: Array


def corrected(
    job: RawJob,
    plan: Plan,
    scorer: Callable[[Array, Array], Graph],
    pool: Pool,
    validated: Rows,
) -> Pool:
    """Folds that validate on every row and class leave the `pool` as it is."""

    def scored(pool: Pool, rows: Rows) -> Rows:
        scores = output_on(scorer(*pool), rows, job.given.X, job.given.schema)
        return replace(rows, X=scores)

    prior = log_shares(job.rows.class_mass)
    validates_on_minority = 2 * len(validated) < len(job.rows)
    if validates_on_minority and not plan.has_users_splits:
        sample = first_rows(job.rows, _ROWS_PER_VALIDATED_ROW * len(validated))
        pool = _softened(pool, scored(pool, sample), prior)
    is_unvalidated = (validated.class_mass == 0) & (job.rows.class_mass > 0)
    if is_unvalidated.any():
        sample = stratified_head(job.rows, ASSESSED_ROWS)
        pool = _with_classes_shifted(pool, scored(pool, sample), prior, is_unvalidated)
    return pool


def _softened(pool: Pool, rows: Rows, prior: Array) -> Pool:
    """No sharper than the scores in `X` call for.

    A small validation set may ask for sharp scores by chance. The training rows flatter
    a model, so what is too sharp even for them is too sharp.
    """
    scores = (rows.X - prior)[..., None]
    (power,), base = fit_present_classes(scores, rows, prior, np.ones(1), trust=0)
    if power >= 1:
        return pool
    return Pool(power * pool.factors, power * (pool.offsets - prior) + base)


def _with_classes_shifted(
    pool: Pool, rows: Rows, prior: Array, is_unvalidated: Array
) -> Pool:
    """Validation favours members that ignore a class it lacks, as one of a single row.

    So the training rows say how likely such a class is.
    """
    shifts = class_shifts(rows, prior)
    shifts -= np.median(shifts[~is_unvalidated])
    return Pool(pool.factors, pool.offsets + np.where(is_unvalidated, shifts, 0))
