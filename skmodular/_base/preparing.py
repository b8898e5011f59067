"""From the rows as given to a solver's job: weigh, split and encode."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from .._data import (
    AllRows,
    Encoder,
    Given,
    Rows,
    Scaling,
    Split,
    class_factors,
    encode_rows,
    fit_scaling,
    n_splits_for,
    slopes_that_differ,
    validation_masks,
    with_lines_that_fit,
    with_target_means,
)
from .._utils import Array, Rng
from .job import EncodedJob, Job, RawJob
from .needs import Needs
from .observing import in_order, observed
from .outliers import Outliers

# Splits a job's rows into training and validation rows, in one way or in several.
Folds = Callable[[RawJob], list[Split]]

# The least scale of a target, as a share of its size, for a solver that needs a spread.
_LEAST_SPREAD = 1e-12


class Past(NamedTuple):
    """What a fitted model that goes on learning keeps of its preparation."""

    encoder: Encoder
    y_scaling: Scaling | None = None
    mean_weight: float | None = None


def prepare(
    given: Given, needs: Needs, folds: Folds | None, rng: Rng, past: Past | None = None
) -> RawJob:
    """Raw rows and their splits, for `encoded`. A validation set replaces `folds`."""
    factors = class_factors(needs.class_weight, given.classes, given.rows.class_mass)
    given = replace(given, class_factors=factors)
    encoder = past.encoder if past else None
    if needs.keeps_order:
        job = in_order(given, needs, rng, encoder, past.mean_weight if past else None)
    else:
        job = observed(given, needs, rng, encoder)
    if given.validation:
        return _with_validation_set(job, given.validation, needs)
    return replace(job, splits=folds(job)) if folds else job


@dataclass(frozen=True)
class Holdout:
    """Folds that each validate on a `fraction`; by default as many as a table needs."""

    fraction: float
    n_splits: int | None = None

    def __call__(self, job: RawJob) -> list[Split]:
        rows = job.rows
        n_splits = self.n_splits or n_splits_for(rows, self.fraction)
        return [
            Split(rows.subset(~mask), rows.subset(mask), job.encoder)
            for mask in validation_masks(rows, self.fraction, n_splits)
        ]


def _with_validation_set(job: RawJob, rows: Rows, needs: Needs) -> RawJob:
    """Validate on the user's own rows, which no run on all rows may then follow."""
    given = replace(job.given, rows=rows)
    validation = observed(given, needs, job.rng, job.encoder).rows
    split = Split(job.rows, validation, job.encoder, job.source)
    return replace(job, splits=[split], refits=False)


def encoded(raw: RawJob, needs: Needs, past: Past | None = None) -> Job:
    """The job that a solver `needs`. A committee makes one for each member."""
    if needs.resists_outliers:
        raw = _without_outliers(raw)
    y_scaling = past.y_scaling if past else _target_scaling(raw, needs)
    job = replace(raw, y_scaling=y_scaling).as_kind(needs.form)
    if isinstance(job, EncodedJob):
        has_means = needs.columns.categories == "means" and not job.is_batch
        job = _with_encoded_rows(job, has_means, is_new=past is None)
    if job.refits:
        return job
    first = job.splits[0]
    return replace(job, rows=first.training, encoder=first.encoder, full=None)


def _without_outliers(job: RawJob) -> RawJob:
    """A stream bounds its own targets, and a sample cannot tell which are alone."""
    outliers = None if job.is_batch or job.full else Outliers.of(job.rows, job.encoder)
    if outliers is None:
        return job
    splits = [
        split._replace(
            training=outliers.removed_from(split.training) or split.training,
            validation=outliers.removed_from(split.validation) or split.validation,
        )
        for split in job.splits
    ]
    rows = outliers.removed_from(job.rows)
    return replace(job, rows=rows, splits=splits, outliers=outliers)


def _target_scaling(job: RawJob, needs: Needs) -> Scaling | None:
    n_targets = job.rows.y.shape[1]
    if job.rows.has_classes or not n_targets:
        return None
    if needs.columns.scaling == "none":
        return Scaling.identity(n_targets)
    scaling = fit_scaling(job.table, lambda rows: rows.y)
    if needs.needs_spread:
        least = _LEAST_SPREAD * abs(scaling.mean).clip(min=1)
        scaling = scaling._replace(scale=scaling.scale + least * (scaling.scale == 0))
    return scaling.open_ended() if job.is_batch else scaling


def _with_encoded_rows(job: EncodedJob, has_means: bool, is_new: bool) -> EncodedJob:
    """Finish each split's encoder on its own training rows, and apply it.

    The encoder for all rows has the first split's curves, whose graph goes on with it.
    """
    encode = partial(_encoded_rows, job.applied_y_scaling)

    def straightened(rows: Rows) -> Encoder:
        return with_lines_that_fit(job.encoder, rows) if is_new else job.encoder

    # All splits need the same inputs, so the first one chooses.
    first_rows = job.splits[0].training if job.splits else job.rows
    slopes = slopes_that_differ(job.encoder, first_rows) if has_means and is_new else {}

    def with_means(encoder: Encoder, rows: AllRows) -> tuple[Encoder, dict[int, Array]]:
        return (
            with_target_means(encoder, rows, slopes, is_new)
            if has_means
            else (encoder, {})
        )

    def encoded_split(split: Split, encoder: Encoder) -> Split:
        encoder, means = with_means(encoder, split.training)
        return split._replace(
            training=encode(encoder, means, split.training),
            validation=encode(encoder, {}, split.validation),
            encoder=encoder,
        )

    encoders = [straightened(split.training) for split in job.splits]
    job = replace(job, splits=list(map(encoded_split, job.splits, encoders)))
    if not job.refits:
        return job
    encoder = encoders[0] if encoders else straightened(job.rows)
    encoder, means = with_means(encoder, job.table)
    encode_all = partial(encode, encoder, means)
    full = job.full and job.full.map(encode_all)
    return replace(job, rows=encode_all(job.rows), encoder=encoder, full=full)


def _encoded_rows(
    y_scaling: Scaling | None, encoder: Encoder, means: dict[int, Array], rows: Rows
) -> Rows:
    if y_scaling:
        rows = replace(rows, y=y_scaling.apply(rows.y))
    return encode_rows(encoder, rows, means)
