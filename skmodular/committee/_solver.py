"""Fitting a committee: its members, their weights, and the last stage."""

from dataclasses import replace

import numpy as np

from .._base import RawJob, Result
from .._data import joined_rows, require_two_classes
from .._engine import plain_step
from .._utils import seeded_clone
from ..modules import Concatenate
from ._averaging import averaged
from ._defaults import default_learners
from ._folds import leave_rows_out
from ._joining import node_of, side_by_side
from ._members import NamedEstimators, learner_of, train_members
from ._plan import Plan
from ._pooling import pooled
from ._table import TABLE_READER, table_readers

_JOINED = "members"


def fit_committee(
    job: RawJob, estimators: NamedEstimators, effort: float, plan: Plan
) -> Result:
    """The default members, if the plan has them, come before the user's estimators."""
    if plan.monotone:
        require_two_classes(job.rows)
    plan = replace(plan, has_final=plan.has_users_splits and leave_rows_out(job))
    learners = {}
    if plan.has_defaults:
        learners = default_learners(job, effort, plan)
    for name, estimator in estimators:
        learners[name] = learner_of(seeded_clone(estimator, job.rng), plan.monotone)
    members = train_members(replace(job, effort=effort), learners, plan.has_final)
    by_member = [
        np.concatenate([fold.predicted for fold in member.folds]) for member in members
    ]
    parts = [split.validation for split in job.splits] or [job.rows]
    # By row, output and member.
    rows = joined_rows(parts, np.stack(by_member, axis=2))
    combine = pooled if rows.has_classes else averaged
    result = combine(job, side_by_side(members), members, rows, plan)
    joined = plain_step(_JOINED, Concatenate(), *map(node_of, members))
    names = np.array([member.name for member in members], object)
    graph = result.graph.extended(joined).with_roles(features=_JOINED)
    if readers := table_readers(graph, _JOINED):
        graph = graph.with_roles(**{TABLE_READER: min(readers)})
    history = result.history | {"member_names_": names}
    return replace(result, graph=graph, history=history)
