"""The last step of a regressor's fit: its intervals, and a floor under amounts."""

from dataclasses import replace

import numpy as np

from .._data import Rows, column_bounds, first_rows, joined_rows, sample_size
from .._engine import Graph
from .._utils import Array
from .floors import Floor
from .future import with_future
from .intervals import Intervals, Sample, fit_intervals
from .job import Job, RawJob, Result
from .learner import ASSESSED_ROWS, Learner
from .nonnegative import with_floor

_MOST_ROWS = 20_000
_ENOUGH_ROWS = 3000
# A target that is never negative gets a floor if this share of these quantiles are.
_LOW_LEVEL = 0.05
_NEGATIVE_SHARE = 0.01


def assured(
    learner: Learner, raw: RawJob, job: Job, result: Result, graph: Graph
) -> tuple[Graph, Intervals | None]:
    """The published `graph` with its last steps, and its intervals if it has any."""
    is_validated = bool(job.splits or result.out_of_fold)
    if job.is_batch or not (is_validated and learner.has_intervals):
        return graph, None
    cells, unseen = validated = _out_of_fold(learner, raw, job, result)
    unshifted = job.with_scaling(result.graph)
    trained = _training_sample(raw, job, unshifted, n_validated=len(cells))
    intervals = fit_intervals(unshifted, raw.encoder, validated, trained)
    intervals = with_future(intervals, unshifted, learner, raw)
    noise_scales, scales = intervals.scales(cells, unseen.X)
    lower = intervals.quantiles(np.hstack([unseen.X, scales]), np.array([_LOW_LEVEL]))
    is_amount = _are_amounts(raw.rows, lower[..., 0], unseen.weight)
    is_amount &= not learner.needs.columns.is_linear
    least = np.where(is_amount, 0, learner.least_target)
    outputs = range(len(least))
    intervals = replace(
        intervals,
        shift=_shift_between(unshifted, graph, cells[:1]),
        floors=[Floor.of(raw.rows, unseen, k, least[k]) for k in outputs],
    )
    if learner.widen_density:
        graph = learner.widen_density(graph, intervals, noise_scales, scales)
    if is_amount.any() and learner.least_target < 0:
        sample = first_rows(raw.rows, ASSESSED_ROWS) if learner.estimates_mean else None
        graph = with_floor(graph, is_amount, sample)
    return graph, intervals


def _are_amounts(rows: Rows, lower: Array, weight: Array) -> Array:
    """For each output, whether no target is negative, yet `lower` quantiles are."""
    lowest, _ = column_bounds(rows.y)
    negative_shares = np.average(lower < 0, axis=0, weights=weight)
    return (lowest >= 0) & (negative_shares > _NEGATIVE_SHARE)


def _shift_between(before: Graph, after: Graph, row: Array) -> Array:
    return (after.evaluate(after.output, row) - before.evaluate(before.output, row))[0]


def _out_of_fold(learner: Learner, raw: RawJob, job: Job, result: Result) -> Sample:
    """The cells of some rows of each split, and those rows with their predictions."""
    parts = [split.validation for split in raw.splits] or [raw.rows]
    if job.outliers:
        parts = [job.outliers.removed_from(part) or part for part in parts]
    size = max(1, sample_size(4 * raw.encoder.width, _MOST_ROWS) // len(parts))
    samples = [part[:size] for part in parts]
    cells = np.concatenate([sample.X for sample in samples])
    if result.out_of_fold:
        is_sampled = np.concatenate([np.arange(len(part)) < size for part in parts])
        return Sample(cells, result.out_of_fold[is_sampled])
    graphs = learner.validated_graphs(job, result)
    predicted = []
    for graph, split, sample in zip(graphs, job.splits, samples, strict=True):
        scaled = replace(job, encoder=split.encoder).with_scaling(graph)
        predicted.append(scaled.evaluate(scaled.output, sample.X))
    return Sample(cells, joined_rows(samples, np.concatenate(predicted)))


def _training_sample(
    raw: RawJob, job: Job, graph: Graph, n_validated: int
) -> Sample | None:
    """None if the validation rows are many, or are most of the table."""
    n_wanted = sample_size(4 * raw.encoder.width, _ENOUGH_ROWS) - n_validated
    if n_wanted <= 0 or 2 * n_validated > len(raw.rows) or not raw.splits:
        return None
    rows = raw.splits[0].training[:n_wanted]
    if job.outliers:
        rows = job.outliers.removed_from(rows) or rows
    return Sample(rows.X, replace(rows, X=graph.evaluate(graph.output, rows.X)))
