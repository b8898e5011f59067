"""Training a committee's members, each on every fold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from sklearn.base import clone

from .._base import UNWATCHED, Holdout, Learner, NetworkEstimator, RawJob, encoded
from .._data import (
    ColumnNeeds,
    Encoder,
    Monotone,
    Rows,
    Split,
    class_factors,
    fit_encoder,
    weigh_classes,
)
from .._engine import Graph
from .._utils import Array, check_params, in_processes
from ._others import other_learner, picks_columns
from ._rare_classes import rare_class_factors, with_class_factors, without_class_factors
from ._table import output_on

NamedEstimators = list[tuple[str, Any]]

# Averaging over folds makes up for shorter training.
_EFFORT = 0.65
_VALIDATED_PER_TRAINED = 3


class Fold(NamedTuple):
    """A member's graph on the raw columns, and its output on the validation rows."""

    graph: Graph
    predicted: Array


class Member(NamedTuple):
    """The mean of its `graphs` predicts: those of its folds, or one for all rows."""

    name: str
    learner: Learner
    folds: list[Fold]
    graphs: list[Graph]


def train_members(
    job: RawJob, learners: dict[str, Learner], has_final: bool
) -> list[Member]:
    """With `has_final`, each member is one more model, which learns from all rows."""
    if has_final:
        job = replace(job, splits=[*job.splits, _split_of_all_rows(job)])
    encoders = {ColumnNeeds(): job.encoder}
    members = []
    tasks: list[Callable[[], list[Fold]]] = []
    owners: list[Member] = []
    for name, learner in learners.items():
        if learner.check_targets:
            learner.check_targets(job.rows)
        columns = learner.needs.columns
        if columns not in encoders:
            encoders[columns] = fit_encoder(job.encoder.schema, job.rows, columns)
        members.append(Member(name, learner, [], []))
        for task in _tasks(learner, _for_member(job, encoders[columns])):
            tasks.append(task)
            owners.append(members[-1])
    results = job.progress.collect("members", in_processes(tasks), len(tasks))
    for member, folds in zip(owners, results, strict=True):
        member.folds.extend(folds)
    for member in members:
        final = [member.folds.pop()] if has_final else member.folds
        member.graphs.extend(fold.graph for fold in final)
    return members


def _split_of_all_rows(job: RawJob) -> Split:
    """It trains in step with the folds, and so stops when they do.

    Where the folds extrapolate, an untrained network may validate best by luck. So its
    own training error has a small say too.
    """
    n_validated = sum(len(split.validation) for split in job.splits)
    sample = job.rows.subset(slice(1 + n_validated // _VALIDATED_PER_TRAINED))
    return Split(job.rows, sample, job.encoder, job.source)


def learner_of(estimator: Any, monotone: Monotone | None = None) -> Learner:
    if not _is_our_learner(estimator):
        return other_learner(estimator, monotone)
    if monotone:
        estimator = clone(estimator).set_params(monotonic_cst=monotone.as_parameter())
    check_params(estimator)
    return estimator._learner()


def reads_table(estimator: Any) -> bool:
    """Whether a member gets the user's own table, and not its cells."""
    return not _is_our_learner(estimator) and picks_columns(estimator)


def _is_our_learner(estimator: Any) -> bool:
    return isinstance(estimator, NetworkEstimator) and not estimator._has_members


def _for_member(job: RawJob, encoder: Encoder) -> RawJob:
    """A job that can go to another process."""
    splits = [split._replace(encoder=encoder) for split in job.splits]
    return replace(
        job,
        encoder=encoder,
        splits=splits,
        refits=not splits,
        outliers=None,  # the committee adds their share
        progress=UNWATCHED,
    )


def _tasks(learner: Learner, job: RawJob) -> list[Callable[[], list[Fold]]]:
    if learner.shares_folds and job.splits:
        (rng,) = job.rng.spawn(1)
        effort = job.effort * (_EFFORT if len(job.splits) > 1 else 1)
        job = replace(job, rng=rng, effort=effort)
        return [partial(_train_on_all_folds, learner, job)]
    splits = job.splits or [Split(job.rows, job.rows, job.encoder)]
    return [
        partial(
            _train_on_one_fold,
            learner,
            replace(job.on(split), rng=rng),
            split.validation,
        )
        for split, rng in zip(splits, job.rng.spawn(len(splits)), strict=True)
    ]


def _train_on_all_folds(learner: Learner, raw: RawJob) -> list[Fold]:
    weighted = [
        split._replace(training=_with_class_weights(learner, raw, split.training))
        for split in raw.splits
    ]
    factors = rare_class_factors(raw.rows.class_mass)
    reweighted = with_class_factors(replace(raw, splits=weighted), factors)
    job = encoded(reweighted, learner.needs)
    graphs = [
        without_class_factors(job.on(split).on_raw_columns(graph), factors)
        for graph, split in zip(learner.solve(job).validated, job.splits, strict=True)
    ]
    return [
        _fold(graph, raw, split.validation)
        for graph, split in zip(graphs, raw.splits, strict=True)
    ]


def _train_on_one_fold(learner: Learner, raw: RawJob, validation: Rows) -> list[Fold]:
    # The user's groups have made the folds. To EM they would mean a shared expert.
    rows = replace(_with_class_weights(learner, raw, raw.rows), subjects=None)
    raw = replace(raw, rows=rows)
    if isinstance(learner.folds, Holdout):
        raw = replace(raw, splits=replace(learner.folds, n_splits=1)(raw))
    job = encoded(raw, learner.needs)
    return [_fold(job.on_raw_columns(learner.solve(job).graph), raw, validation)]


def _with_class_weights(learner: Learner, job: RawJob, rows: Rows) -> Rows:
    class_weight = learner.needs.class_weight
    factors = class_factors(class_weight, job.given.classes, rows.class_mass)
    return weigh_classes(rows, factors)


def _fold(graph: Graph, job: RawJob, validation: Rows) -> Fold:
    steps = graph.upstream([graph.output])
    owners = {step.owner for step in steps}
    weights = {name: arrays for name, arrays in graph.weights.items() if name in owners}
    given = job.given
    X = given.X_val if given.validation else given.X
    predicted = output_on(graph, validation, X, given.schema)
    return Fold(Graph(steps, graph.output, weights), predicted)
