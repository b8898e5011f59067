"""The steps from the rows as given to a solver's job: merge, split and encode."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

from .._data import (
    AllRows,
    ColumnNeeds,
    Copies,
    Encoder,
    Rows,
    Schema,
    Split,
    as_observations,
    count_observations,
    encode_rows,
    find_copies,
    fit_encoder,
    gather,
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
from .job import Job


def raw_job(
    schema: Schema,
    given: AllRows,
    encoding: ColumnNeeds,
    class_factors: Array,
    rng: Rng,
    encoder: Encoder | None = None,
    is_batch: bool = False,
) -> Job:
    """A job of distinct raw rows, with the part of the encoder that needs no target."""
    local = gather(given, rng)
    rows, full = merge_duplicates(local, rng), None
    total_weight = float(rows.weight.sum())
    n_given = count_observations(local.weight, rows.weight)
    if local.n_weighted < given.n_weighted:
        factors = class_factors * given.n_weighted / (class_factors @ given.class_mass)
        chunks: Any = given.map(
            lambda part: with_content_groups(weigh_classes(part, factors))
        )
        full = replace(chunks, n_rows=given.n_weighted)
    counted = replace(rows, weight=to_mean_one(rows.weight) * n_given / len(rows))
    encoder = encoder or fit_encoder(schema, counted, encoding, full, is_batch)
    copies = find_copies(rows, encoder, n_given)
    observed = as_observations(rows, copies, n_given)
    if full:
        observed = replace(observed, groups=with_content_groups(rows).groups)
    weighted = weigh_classes(observed, class_factors)
    rows = replace(
        weighted,
        weight=weighted.weight * (observed.weight.sum() / weighted.weight.sum()),
    )
    return Job(
        rows,
        encoder,
        None,
        rng,
        full,
        copies=copies,
        total_weight=total_weight,
        is_batch=is_batch,
    )


def with_splits(job: Job, fraction: float, n_splits: int | None = None) -> Job:
    """Hold out a `fraction` of the rows, in as many ways as a small table needs."""
    rows, copies = job.rows, cast(Copies, job.copies)
    if not fraction or copies.is_whole:
        return job
    n_splits = n_splits or n_splits_for(rows, fraction)
    shares = validation_shares(rows, fraction, n_splits, copies.counts, job.rng)
    return replace(
        job, splits=[Split(*sides(rows, share), job.encoder) for share in shares]
    )


def with_validation_set(job: Job, rows: Rows, class_factors: Array) -> Job:
    """Validate on the user's own rows, which no run on all rows may then follow."""
    rows = weigh_classes(merge_duplicates(rows, job.rng), class_factors)
    rows = replace(rows, weight=to_mean_one(rows.weight))
    return replace(job, splits=[Split(job.rows, rows, job.encoder)], refits=False)


def encoded_job(job: Job, has_means: bool, is_new: bool) -> Job:
    """Finish each split's encoder on its own training rows, and apply it.

    The encoder for all rows has the first split's curves, whose graph goes on with it.
    """

    def straightened(rows: Rows) -> Encoder:
        return with_lines_that_fit(job.encoder, rows) if is_new else job.encoder

    def with_means(encoder: Encoder, rows: AllRows) -> tuple[Encoder, dict[int, Array]]:
        return with_target_means(encoder, rows, is_new) if has_means else (encoder, {})

    y_scaling, raw_inputs = None if job.raw_target else job.y_scaling, job.raw_inputs

    def encoded(encoder: Encoder, means: dict[int, Array], rows: Rows) -> Rows:
        rows = replace(rows, y=y_scaling.apply(rows.y)) if y_scaling else rows
        return rows if raw_inputs else encode_rows(encoder, rows, means)

    encoders = [straightened(split.training) for split in job.splits]
    splits = []
    for (training, validation, _), own in zip(job.splits, encoders, strict=True):
        own, means = with_means(own, training)
        splits.append(
            Split(encoded(own, means, training), encoded(own, {}, validation), own)
        )
    if splits and not job.refits:
        return replace(
            job,
            rows=splits[0].training,
            encoder=splits[0].encoder,
            full=None,
            splits=splits,
        )
    encoder, means = with_means(
        encoders[0] if encoders else straightened(job.rows), job.table
    )
    encode = partial(encoded, encoder, means)
    full = job.full and job.full.map(encode)
    return replace(
        job, rows=encode(job.rows), encoder=encoder, full=full, splits=splits
    )
