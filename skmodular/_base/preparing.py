"""From the rows as given to a solver's job: weigh, split and encode."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from .._data import (
    AllRows,
    ColumnNeeds,
    Encoder,
    Given,
    Rows,
    Scaling,
    Source,
    Split,
    as_observations,
    class_factors,
    count_observations,
    encode_rows,
    find_copies,
    fit_encoder,
    fit_scaling,
    gather,
    mean_weight,
    merge_duplicates,
    n_splits_for,
    sides,
    to_mean_one,
    validation_shares,
    weigh_classes,
    with_content_groups,
    with_lines_that_fit,
    with_target_means,
)
from .._utils import Array, Rng
from .job import EncodedJob, Job, RawJob, ScaledJob

# Splits a job's rows into training and validation rows, in one way or in several.
Folds = Callable[[RawJob], list[Split]]

# The least scale of a target, as a share of its size, for a solver that needs a spread.
_LEAST_SPREAD = 1e-12


@dataclass(frozen=True)
class Needs:
    """How a solver wants its rows.

    Attributes
    ----------
    columns : ColumnNeeds
    form : type
        The kind of job, which says whether inputs are encoded and targets scaled.
    class_weight : dict, "balanced" or None
    keeps_order : bool
        Whether rows are taken as they come, as in a stream, and not shuffled or merged.
    needs_spread : bool
        Whether even a constant target needs a scale above zero, as a density does.
    """

    columns: ColumnNeeds
    form: type[Job] = ScaledJob
    class_weight: Any = None
    keeps_order: bool = False
    needs_spread: bool = False
    reweigh: Callable[[RawJob], RawJob] | None = None


class Past(NamedTuple):
    """What a fitted model that goes on learning keeps of its preparation."""

    encoder: Encoder
    y_scaling: Scaling | None = None
    mean_weight: float | None = None


def prepare(
    given: Given, needs: Needs, folds: Folds | None, rng: Rng, past: Past | None = None
) -> Job:
    """The job that a solver `needs`. A given validation set replaces the `folds`."""
    factors = class_factors(needs.class_weight, given.classes, given.rows.class_mass)
    given = replace(given, class_factors=factors)
    if needs.keeps_order:
        job = _in_order(given, needs.columns, rng, past)
    else:
        job = observed(given, needs.columns, rng, past and past.encoder)
    if given.validation:
        job = _with_validation_set(job, given.validation)
    else:
        job = needs.reweigh(job) if needs.reweigh else job
        job = replace(job, splits=folds(job) if folds else ())
    return encoded(job, needs, past)


@dataclass(frozen=True)
class Holdout:
    """Folds that each validate on a `fraction`; by default as many as a table needs."""

    fraction: float
    n_splits: int | None = None

    def __call__(self, job: RawJob) -> list[Split]:
        if not job.copies or job.copies.is_whole:
            return []
        rows = job.rows
        n_splits = self.n_splits or n_splits_for(rows, self.fraction)
        shares = validation_shares(
            rows, self.fraction, n_splits, job.copies.counts, job.rng
        )
        return [Split(*sides(rows, share), job.encoder) for share in shares]


def observed(
    given: Given, columns: ColumnNeeds, rng: Rng, encoder: Encoder | None
) -> RawJob:
    """A job of distinct raw rows, with the part of the encoder that needs no target."""
    table, class_factors = given.rows, given.class_factors
    local = gather(table, rng)
    rows, full = merge_duplicates(local, rng), None
    source = Source(float(rows.weight.sum()))
    n_given = count_observations(local.weight, rows.weight)
    if local.n_weighted < table.n_weighted:
        factors = class_factors * table.n_weighted / (class_factors @ table.class_mass)
        chunks: Any = table.map(
            lambda part: with_content_groups(weigh_classes(part, factors))
        )
        full = replace(chunks, n_rows=table.n_weighted)
    counted = replace(rows, weight=to_mean_one(rows.weight) * n_given / len(rows))
    encoder = encoder or fit_encoder(
        given.schema, counted, columns, full, given.is_batch
    )
    copies = find_copies(rows, encoder, n_given)
    observed = as_observations(rows, copies, n_given)
    if full:
        observed = replace(observed, groups=with_content_groups(rows).groups)
    weighted = weigh_classes(observed, class_factors)
    rows = replace(
        weighted,
        weight=weighted.weight * (observed.weight.sum() / weighted.weight.sum()),
    )
    return RawJob(
        rows=rows,
        source=source,
        encoder=encoder,
        rng=rng,
        full=full,
        is_batch=given.is_batch,
        given=given,
        copies=copies,
    )


def _in_order(
    given: Given, columns: ColumnNeeds, rng: Rng, past: Past | None
) -> RawJob:
    """A batch as it came. Its weights count in multiples of the first batch's mean."""
    rows = gather(given.rows, rng)
    source = Source(float(rows.weight.sum()))
    usual_weight = (past and past.mean_weight) or mean_weight(rows)
    rows = weigh_classes(rows, given.class_factors / usual_weight)
    if past:
        encoder = past.encoder
    else:
        encoder = fit_encoder(given.schema, rows, columns, is_batch=True)
    return RawJob(
        rows=rows, source=source, encoder=encoder, rng=rng, is_batch=True, given=given
    )


def _with_validation_set(job: RawJob, rows: Rows) -> RawJob:
    """Validate on the user's own rows, which no run on all rows may then follow."""
    rows = weigh_classes(merge_duplicates(rows, job.rng), job.given.class_factors)
    rows = replace(rows, weight=to_mean_one(rows.weight))
    return replace(job, splits=[Split(job.rows, rows, job.encoder)], refits=False)


def encoded(raw: RawJob, needs: Needs, past: Past | None = None) -> Job:
    """The last step of `prepare`, which a committee takes again for each member."""
    y_scaling = past.y_scaling if past else _target_scaling(raw, needs)
    job = replace(raw, y_scaling=y_scaling).as_kind(needs.form)
    if isinstance(job, EncodedJob):
        has_means = needs.columns.categories == "means" and not job.is_batch
        job = _with_encoded_rows(job, has_means, is_new=past is None)
    if job.refits:
        return job
    first = job.splits[0]
    return replace(job, rows=first.training, encoder=first.encoder, full=None)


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

    def with_means(encoder: Encoder, rows: AllRows) -> tuple[Encoder, dict[int, Array]]:
        return with_target_means(encoder, rows, is_new) if has_means else (encoder, {})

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
