"""Fitting a committee: its members, and then their weights."""

from dataclasses import replace
from itertools import compress

import numpy as np

from .._base import RawJob, Result, calibrated, log_shares
from .._data import Rows, Scaling, discounted_for_groups, joined_rows
from .._engine import Graph, plain_step
from .._numerics import softmax
from .._utils import Array
from ..modules import Concatenate, Log, Softmax
from ._folds import leave_rows_out
from ._joining import fold_outputs, node_of, side_by_side, with_sum
from ._members import Member, NamedEstimators, default_members, train_members
from ._table import TABLE_READER, table_readers
from ._weighing import FLOOR, least_squares_weights, pooling_factors

_COMMITTEE = "committee"
_JOINED = "members"


def fit_committee(
    job: RawJob, estimators: NamedEstimators | None, has_users_splits: bool
) -> Result:
    has_final = has_users_splits and leave_rows_out(job)
    members = train_members(job, estimators or default_members(job.rows), has_final)
    by_member = [
        np.concatenate([fold.predicted for fold in member.folds]) for member in members
    ]
    parts = [split.validation for split in job.splits] or [job.rows]
    # By row, output and member.
    rows = joined_rows(parts, np.stack(by_member, axis=2))
    combine = _pooled if rows.has_classes else _averaged
    result = combine(job, side_by_side(members), members, rows, has_final)
    joined = plain_step(_JOINED, Concatenate(), *map(node_of, members))
    names = np.array([member.name for member in members], object)
    graph = result.graph.extended(joined).with_roles(features=_JOINED)
    if readers := table_readers(graph, _JOINED):
        graph = graph.with_roles(**{TABLE_READER: min(readers)})
    history = result.history | {"member_names_": names}
    return replace(result, graph=graph, history=history)


def _averaged(
    job: RawJob, graph: Graph, members: list[Member], rows: Rows, has_final: bool
) -> Result:
    predicted = rows.X
    discounted = discounted_for_groups(rows, predicted.mean(axis=2))
    no_shift = np.zeros(rows.y.shape[1])
    for j, member in enumerate(members):
        shift = no_shift
        # Networks that stop early fall short of rare, large targets. Folds that lacked
        # the latest rows also lag behind a trend, which a member of all rows does not.
        if (
            member.learner.shares_folds
            and member.learner.estimates_mean
            and not has_final
        ):
            shift = np.average(rows.y - predicted[..., j], axis=0, weights=rows.weight)
        predicted[..., j] += shift
        folds = fold_outputs(member)
        graph = with_sum(graph, node_of(member), folds, _equal(len(folds)), shift)
    weights = _equal(len(members))
    if job.splits:
        weights = least_squares_weights(discounted)
    used = list(compress(map(node_of, members), weights))
    graph = with_sum(graph, _COMMITTEE, used, weights[weights > 0], no_shift)
    out_of_fold = replace(rows, X=predicted @ weights)
    history = {"weights_": weights, "member_scores_": _r_squared(rows)}
    return Result(graph, history, out_of_fold=out_of_fold)


def _r_squared(rows: Rows) -> Array:
    scale = Scaling.of(rows.y, rows.weight).open_ended().scale
    errors = (rows.X - rows.y[..., None]) / scale[:, None]
    return 1 - np.average((errors**2).mean(axis=1), axis=0, weights=rows.weight)


def _pooled(
    job: RawJob, graph: Graph, members: list[Member], rows: Rows, has_final: bool
) -> Result:
    """Probabilities are multiplied rather than added, which keeps their confidence."""
    rows = discounted_for_groups(rows, rows.X.mean(axis=2))
    rows = replace(rows, X=rows.X + FLOOR)
    n_classes = rows.y.shape[1]
    scores = []
    for member in members:
        graph = _with_mean_logarithm(graph, member, n_classes)
        scores.append(graph.output)
        graph = graph.extended(plain_step(node_of(member), Softmax(), graph.output))
    prior = log_shares(job.rows.class_mass)
    is_fair = _had_their_class(job) if has_final else np.ones(len(rows), bool)
    if job.splits and is_fair.any():
        factors, offsets = pooling_factors(rows[is_fair], prior)
        if not is_fair.all():  # offsets would count against the class that came late
            offsets = (1 - factors.sum()) * prior
    else:
        factors = _equal(len(members))
        offsets = np.zeros(n_classes)
    used = list(compress(scores, factors))
    graph = with_sum(graph, "committee scores", used, factors[factors > 0], offsets)
    graph = graph.with_output(_COMMITTEE, Softmax(), {})
    is_right = rows.X.argmax(axis=1) == rows.labels[:, None]
    history = {
        "weights_": factors / factors.sum(),
        "member_scores_": np.average(is_right, axis=0, weights=rows.weight),
    }
    if not job.splits:
        return calibrated(job, Result(graph, history))
    probabilities = softmax(np.log(rows.X) @ factors + offsets)
    return Result(graph, history, out_of_fold=replace(rows, X=probabilities))


def _had_their_class(job: RawJob) -> Array:
    """For each validation row, whether its fold trained on any row of its class."""
    return np.concatenate(
        [
            split.validation.by_class(split.training.class_mass) > 0
            for split in job.splits
        ]
    )


def _with_mean_logarithm(graph: Graph, member: Member, n_classes: int) -> Graph:
    steps = [
        plain_step(f"log of {node}", Log(FLOOR), node) for node in fold_outputs(member)
    ]
    return with_sum(
        graph.extended(*steps),
        f"scores of {node_of(member)}",
        [step.name for step in steps],
        _equal(len(steps)),
        np.zeros(n_classes),
    )


def _equal(count: int) -> Array:
    return np.full(count, 1 / count)
