"""A committee of regressors: the weighted mean of its members."""

from dataclasses import replace
from itertools import compress

import numpy as np

from .._base import RawJob, Result, total_ratio
from .._data import Rows, Scaling, discounted_for_groups
from .._engine import Graph
from .._utils import Array
from ..modules import Exp, Log, ReLU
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
    predicted = rows.X
    deviance = plan.deviance
    discounted = discounted_for_groups(rows, predicted.mean(axis=2))
    scaling = Scaling.of(job.rows.y, job.rows.weight).open_ended()
    for j, member in enumerate(members):
        shift = np.zeros(rows.y.shape[1])
        # Networks that stop early fall short of rare, large targets. Folds that lacked
        # the latest rows also lag behind a trend, which a member of all rows does not.
        falls_short = member.learner.shares_folds and member.learner.estimates_mean
        if falls_short and not plan.has_final and not deviance:
            shift = np.average(rows.y - predicted[..., j], axis=0, weights=rows.weight)
        predicted[..., j] += shift
        folds = fold_outputs(member)
        name = f"mean of {node_of(member)}" if deviance else node_of(member)
        graph = with_sum(graph, name, folds, equal_shares(len(folds)), shift)
        if deviance:
            floor = _LEAST_AMOUNT * scaling.mean
            graph = _with_floor(graph, node_of(member), floor)
            predicted[..., j] = np.maximum(predicted[..., j], floor)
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


def _with_floor(graph: Graph, name: str, floor: Array) -> Graph:
    excess = f"excess of {name}"
    graph = with_sum(graph, excess, [graph.output], np.ones(1), -floor)
    graph = graph.with_output(f"positive {excess}", ReLU(), {})
    return with_sum(graph, name, [graph.output], np.ones(1), floor)


def _in_deviance(rows: Rows, deviance: Deviance) -> Rows:
    """Errors in standard deviations, whose squares are the deviance to second order."""
    deviations = rows.X.mean(axis=2) ** (deviance.power / 2)
    return replace(rows, X=rows.X / deviations[..., None], y=rows.y / deviations)


def _with_factors(
    job: RawJob, graph: Graph, rows: Rows, plan: Plan, deviance: Deviance
) -> tuple[Graph, Array]:
    """Effects multiply an amount, and so does the factor that keeps the total."""
    mean = np.average(job.rows.y, axis=0, weights=job.rows.weight)
    graph = graph.with_output("logarithm", Log(), {})
    scored = replace(rows, X=np.log(rows.X / mean), y=rows.y / mean)
    graph, scores = with_effects(job, plan, graph, scored, deviance)
    ratio = total_ratio(graph.with_output("amount", Exp(), {}), job.rows)
    graph = with_sum(graph, "balanced", [graph.output], np.ones(1), np.log(ratio))
    return graph.with_output("amount", Exp(), {}), ratio * mean * np.exp(scores)


def _r_squared(rows: Rows) -> Array:
    scale = Scaling.of(rows.y, rows.weight).open_ended().scale
    errors = (rows.X - rows.y[..., None]) / scale[:, None]
    return 1 - np.average((errors**2).mean(axis=1), axis=0, weights=rows.weight)
