"""A committee of regressors: the weighted mean of its members."""

from dataclasses import replace
from itertools import compress

import numpy as np

from .._base import RawJob, Result, total_ratio
from .._data import Rows, Scaling, discounted_for_groups
from .._engine import Graph
from .._utils import Array
from ..modules import Exp, Log, ReLU, Rescale, Standardize
from ._joining import COMMITTEE, equal_shares, fold_outputs, node_of, with_sum
from ._last_stage import with_effects
from ._losses import Deviance, SquaredLoss
from ._members import Member
from ._plan import Plan
from ._weighing import least_squares_weights

# Under a deviance, no member predicts less than this share of the mean amount.
_LEAST_AMOUNT = 1e-6


def averaged(
    job: RawJob, graph: Graph, members: list[Member], rows: Rows, plan: Plan
) -> Result:
    """`rows` have the out-of-fold predictions as `X`, by row, output and member."""
    deviance = plan.deviance
    discounted = discounted_for_groups(rows, rows.X.mean(axis=2))
    scaling = Scaling.of(job.rows.y, job.rows.weight).open_ended()
    predicted = rows.X.copy()
    for j, member in enumerate(members):
        shift = _shift(member, replace(rows, X=predicted[..., j]), plan)
        predicted[..., j] += shift
        folds = fold_outputs(member)
        name = f"mean of {node_of(member)}" if deviance else node_of(member)
        graph = with_sum(graph, name, folds, equal_shares(len(folds)), shift)
        if deviance:
            graph = _with_floor(graph, node_of(member), scaling.mean)
    if deviance:
        predicted = np.maximum(predicted, _LEAST_AMOUNT * scaling.mean[:, None])
    rows = replace(rows, X=predicted)
    discounted = replace(discounted, X=predicted)
    weights = equal_shares(len(members))
    if job.splits:
        weighed = _in_deviance(discounted, deviance) if deviance else discounted
        weights = least_squares_weights(weighed)
    used = list(compress(map(node_of, members), weights))
    graph = with_sum(graph, COMMITTEE, used, weights[weights > 0], 0 * scaling.mean)
    out_of_fold = replace(rows, X=predicted @ weights)
    if deviance:
        graph, amounts = _with_factors(job, graph, out_of_fold, plan, deviance)
    else:
        scored = replace(rows, X=scaling.apply(out_of_fold.X), y=scaling.apply(rows.y))
        graph, scores = with_effects(
            job, plan, graph, scored, SquaredLoss(), scaling.scale
        )
        amounts = out_of_fold.X + scaling.scale * (scores - scored.X)
    history = {"weights_": weights, "member_scores_": _r_squared(rows)}
    return Result(graph, history, out_of_fold=replace(rows, X=amounts))


def _shift(member: Member, rows: Rows, plan: Plan) -> Array:
    """Networks that stop early fall short of rare, large targets.

    Folds that lacked the latest rows also lag behind a trend, which a member of all
    rows does not. A deviance keeps the total by a factor instead.
    """
    falls_short = member.learner.shares_folds and member.learner.estimates_mean
    if plan.has_final or plan.deviance or not falls_short:
        return np.zeros(rows.y.shape[1])
    return np.average(rows.y - rows.X, axis=0, weights=rows.weight)


def _with_floor(graph: Graph, name: str, mean: Array) -> Graph:
    from_floor = {"mean": _LEAST_AMOUNT * mean, "scale": mean}
    graph = graph.with_output(f"excess of {name}", Standardize(), from_floor)
    graph = graph.with_output(f"positive excess of {name}", ReLU(), {})
    return graph.with_output(name, Rescale(), from_floor)


def _in_deviance(rows: Rows, deviance: Deviance) -> Rows:
    """Errors in standard deviations, whose squares are the deviance to second order."""
    deviations = rows.X.mean(axis=2) ** (deviance.power / 2)
    return replace(rows, X=rows.X / deviations[..., None], y=rows.y / deviations)


def _with_factors(
    job: RawJob, graph: Graph, rows: Rows, plan: Plan, deviance: Deviance
) -> tuple[Graph, Array]:
    """Effects multiply an amount, and so does the factor that keeps the total."""
    mean = np.average(job.rows.y, axis=0, weights=job.rows.weight)
    by_mean = {"mean": 0 * mean, "scale": mean}
    graph = graph.with_output("relative amount", Standardize(), by_mean)
    graph = graph.with_output("logarithm", Log(), {})
    scored = replace(rows, X=np.log(rows.X / mean), y=rows.y / mean)
    graph, scores = with_effects(job, plan, graph, scored, deviance)
    graph = graph.with_output("exponential", Exp(), {})
    scale = total_ratio(graph, job.rows)
    graph = graph.with_output("amount", Rescale(), {"mean": 0 * mean, "scale": scale})
    return graph, scale * np.exp(scores)


def _r_squared(rows: Rows) -> Array:
    scale = Scaling.of(rows.y, rows.weight).open_ended().scale
    errors = (rows.X - rows.y[..., None]) / scale[:, None]
    return 1 - np.average((errors**2).mean(axis=1), axis=0, weights=rows.weight)
