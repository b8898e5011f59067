"""A committee of classifiers: a weighted product of its members' probabilities.

Multiplying them, rather than adding them, keeps their confidence.
"""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from .._base import RawJob, Result, calibrated, log_shares
from .._data import Rows, discounted_for_groups
from .._engine import Graph, plain_step
from .._numerics import softmax
from .._utils import Array
from ..modules import Log, Softmax
from ._corrections import Pool, corrected
from ._defaults import LINEAR
from ._joining import COMMITTEE, equal_shares, fold_outputs, node_of, with_sum
from ._last_stage import with_effects
from ._losses import LogLoss
from ._members import Member
from ._plan import Plan
from ._weighing import FLOOR, pooling_factors


def pooled(
    job: RawJob, graph: Graph, members: list[Member], rows: Rows, plan: Plan
) -> Result:
    """`rows` have the out-of-fold probabilities as `X`, by row, class and member."""
    rows = discounted_for_groups(rows, rows.X.mean(axis=2))
    rows = replace(rows, X=rows.X + FLOOR)
    n_classes = rows.y.shape[1]
    nodes = []
    for member in members:
        graph = _with_mean_logarithm(graph, member, n_classes)
        nodes.append(graph.output)
        graph = graph.extended(plain_step(node_of(member), Softmax(), graph.output))
    prior = log_shares(job.rows.class_mass)
    is_fair = _had_their_class(job) if plan.has_final else np.ones(len(rows), bool)
    if job.splits and is_fair.any():
        is_linear = np.array([plan.has_defaults and m.name == LINEAR for m in members])
        factors, offsets = _factors_and_offsets(rows[is_fair], prior, is_linear)
        if not is_fair.all():  # offsets would count against the class that came late
            offsets = (1 - factors.sum()) * prior
    else:
        factors = equal_shares(len(members))
        offsets = np.zeros(n_classes)
    scorer = partial(_with_scores, graph, nodes)
    factors, offsets = corrected(job, plan, scorer, Pool(factors, offsets), rows)
    graph = scorer(factors, offsets)
    scored = replace(rows, X=np.log(rows.X) @ factors + offsets)
    graph, scores = with_effects(job, plan, graph, scored, LogLoss())
    graph = graph.with_output(COMMITTEE, Softmax(), {})
    history = {
        "weights_": factors / factors.sum(),
        "member_scores_": _shares_of_loss_removed(rows),
    }
    if not job.splits:
        return calibrated(job, Result(graph, history))
    return Result(graph, history, out_of_fold=replace(rows, X=softmax(scores)))


def _with_scores(
    graph: Graph, nodes: list[str], factors: Array, offsets: Array
) -> Graph:
    used = list(compress(nodes, factors))
    return with_sum(graph, "committee scores", used, factors[factors > 0], offsets)


def _factors_and_offsets(
    rows: Rows, prior: Array, is_linear: Array
) -> tuple[Array, Array]:
    """The linear member counts only if it is the best, or adds more than chance would.

    Averaging over the folds improves the networks but not it, so the folds overrate it.
    """
    factors, offsets = pooling_factors(rows, prior)
    is_best = is_linear[_shares_of_loss_removed(rows).argmax()]
    if is_best or not factors[is_linear].any():
        return factors, offsets
    others = np.zeros(len(factors))
    networks = replace(rows, X=rows.X[..., ~is_linear])
    others[~is_linear], their_offsets = pooling_factors(networks, prior)
    logs = np.log(rows.X)
    losses = LogLoss().of_rows(logs @ factors + offsets, rows.y)
    their_losses = LogLoss().of_rows(logs @ others + their_offsets, rows.y)
    gains = rows.weight * (their_losses - losses)
    if gains.sum() > np.linalg.norm(gains):
        return factors, offsets
    return others, their_offsets


def _shares_of_loss_removed(rows: Rows) -> Array:
    """One less each member's log loss over that of the classes' shares."""
    probabilities = rows.X / rows.X.sum(axis=1, keepdims=True)
    losses = -rows.weight @ np.log(probabilities[np.arange(len(rows)), rows.labels])
    constant_loss = -rows.class_mass @ log_shares(rows.class_mass)
    return 1 - losses / constant_loss if constant_loss > 0 else 0 * losses


def _had_their_class(job: RawJob) -> Array:
    """For each validation row, whether its fold trained on any row of its class."""
    masses = [s.validation.by_class(s.training.class_mass) for s in job.splits]
    return np.concatenate(masses) > 0


def _with_mean_logarithm(graph: Graph, member: Member, n_classes: int) -> Graph:
    steps = [
        plain_step(f"log of {node}", Log(FLOOR), node) for node in fold_outputs(member)
    ]
    return with_sum(
        graph.extended(*steps),
        f"scores of {node_of(member)}",
        [step.name for step in steps],
        equal_shares(len(steps)),
        np.zeros(n_classes),
    )
