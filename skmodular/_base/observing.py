"""The first step of `prepare`: a job of raw rows, whose weights count observations."""

from dataclasses import replace

from .._data import (
    Chunks,
    Encoder,
    Given,
    Observations,
    Rows,
    Source,
    fit_encoder,
    gather,
    mean_weight,
    to_mean_one,
    weigh_classes,
    with_chunk_groups,
)
from .._utils import Array, Rng
from .job import RawJob
from .needs import Needs, WeightMeaning


def observed(given: Given, needs: Needs, rng: Rng, encoder: Encoder | None) -> RawJob:
    """Shuffled observations, with the part of the encoder that needs no target."""
    table = given.rows.map(Rows.numbered)
    local = gather(table, rng)
    # To inference, each row of a group is evidence, and no weight is a count by itself.
    models_groups = bool(needs.weights) and local.subjects is not None
    found = Observations.of(
        local,
        given.schema,
        rng,
        merges_copies=not models_groups,
        divides_counts=not needs.weights,
    )
    full = None
    if isinstance(table, Chunks) and local.n_weighted < given.rows.n_weighted:
        full = _all_rows(table, given, found.has_repeats)
    encoder = encoder or fit_encoder(
        given.schema, found.rows, needs.columns, full, given.is_batch
    )
    rows, source = _as_sample(found, given) if full else found.grouped(encoder)
    if needs.weights:
        total = _total_for_inference(rows, source, needs.weights)
        rows = replace(rows, weight=to_mean_one(rows.weight) * (total / len(rows)))
    return RawJob(
        rows=_with_class_factors(rows, given.class_factors),
        source=source,
        encoder=encoder,
        rng=rng,
        full=full,
        is_batch=given.is_batch,
        given=given,
    )


def in_order(
    given: Given,
    needs: Needs,
    rng: Rng,
    encoder: Encoder | None,
    usual_weight: float | None,
) -> RawJob:
    """A batch as it came. Its weights count in multiples of the first batch's mean."""
    rows = gather(given.rows, rng)
    source = Source.of(rows)
    rows = weigh_classes(
        rows, given.class_factors / (usual_weight or mean_weight(rows))
    )
    encoder = encoder or fit_encoder(given.schema, rows, needs.columns, is_batch=True)
    return RawJob(
        rows=rows, source=source, encoder=encoder, rng=rng, is_batch=True, given=given
    )


def _total_for_inference(rows: Rows, source: Source, weights: WeightMeaning) -> float:
    """What the weights sum to, against the prior. Survey weights add no evidence."""
    if weights == "frequency":
        return source.weight.sum()
    return min(rows.n_observations, len(rows)) if rows.subjects is None else len(rows)


def _all_rows(table: Chunks, given: Given, has_repeats: bool) -> Chunks:
    """The rows of a Dask collection that is too large to gather, at mean weight 1."""
    n_rows = given.rows.n_weighted
    factors = given.class_factors
    factors = factors * n_rows / (factors @ given.rows.class_mass)

    def prepared(part: Rows) -> Rows:
        return with_chunk_groups(weigh_classes(part, factors), has_repeats)

    return replace(table.map(prepared), n_rows=n_rows)


def _as_sample(found: Observations, given: Given) -> tuple[Rows, Source]:
    """A sample has the groups and the total weight of the chunks that it is from."""
    groups = with_chunk_groups(found.rows, found.has_repeats).groups
    source = found.source_in(groups)
    weight = source.weight * (given.rows.class_mass.sum() / source.weight.sum())
    return replace(found.rows, groups=groups), source._replace(weight=weight)


def _with_class_factors(rows: Rows, factors: Array) -> Rows:
    """Weigh the classes, and keep the number of observations."""
    weighted = weigh_classes(rows, factors)
    scale = rows.weight.sum() / weighted.weight.sum()
    return replace(weighted, weight=weighted.weight * scale)
