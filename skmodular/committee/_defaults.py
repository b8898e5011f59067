"""A committee's default members."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._base import Job, Learner, Result
from .._data import Monotone, Rows, Schema
from ..hybrid import RBFNetClassifier, RBFNetRegressor
from ..network import ModularNetworkClassifier, ModularNetworkRegressor
from ._linear import linear_learner
from ._plan import Plan

LINEAR = "linear"
DEFAULT_NAMES = "network", "rbf", "neighbors", LINEAR

# The exponential network's work grows with the rows times its units squared.
_KERNEL_WORK = 2e9
_FEWEST_UNITS = 200
_MOST_UNITS = 2000
# A large table can show a faint signal, which the noise of small batches would drown.
_BATCHES_PER_EPOCH = 250
_BATCH_SIZES = 128, 256
# In regression the time is better spent on the network, which fits fine detail.
_NETWORK_EFFORT = 2
_RBF_EFFORT = 0.75


def default_learners(job: Job, effort: float, plan: Plan) -> dict[str, Learner]:
    radial = _radial_learners(job.rows, effort)
    if plan.monotone:
        radial = _on_free_columns(radial, plan.monotone, job.encoder.schema)
    linear = linear_learner(plan.deviance, plan.monotone)
    return {"network": _network(job.rows, plan), **radial, LINEAR: linear}


def _on_free_columns(
    learners: dict[str, Learner], monotone: Monotone, schema: Schema
) -> dict[str, Learner]:
    """Radial units rise and then fall, so they must not read a constrained column."""
    if not monotone.are_free(schema).any():
        return {}

    def restricted(learner: Learner) -> Learner:
        columns = learner.needs.columns._replace(monotone=monotone, hides_monotone=True)
        return replace(learner, needs=replace(learner.needs, columns=columns))

    return {name: restricted(learner) for name, learner in learners.items()}


def _network(rows: Rows, plan: Plan) -> Learner:
    settings: dict[str, Any] = {
        "batch_size": int(np.clip(len(rows) // _BATCHES_PER_EPOCH, *_BATCH_SIZES)),
        "monotonic_cst": plan.monotone and plan.monotone.as_parameter(),
    }
    if rows.has_classes:
        return ModularNetworkClassifier(**settings)._learner()
    cost = plan.deviance.cost() if plan.deviance else None
    network = ModularNetworkRegressor(cost=cost, **settings)
    return _with_effort(network._learner(), _NETWORK_EFFORT)


def _radial_learners(rows: Rows, effort: float) -> dict[str, Learner]:
    if not rows.has_classes:
        rbf = RBFNetRegressor()._learner(keeps_rows=False)
        return {"rbf": _with_effort(rbf, _RBF_EFFORT)}
    affordable = np.sqrt(effort * _KERNEL_WORK / len(rows))
    n_units = int(np.clip(affordable, _FEWEST_UNITS, _MOST_UNITS))
    neighbors = RBFNetClassifier(n_units, basis="exponential")
    return {
        "rbf": RBFNetClassifier()._learner(keeps_rows=False),
        "neighbors": neighbors._learner(keeps_rows=False),
    }


def _with_effort(learner: Learner, factor: float) -> Learner:
    return replace(learner, solve=partial(_solve_with_effort, learner.solve, factor))


def _solve_with_effort(
    solve: Callable[[Job], Result], factor: float, job: Job
) -> Result:
    return solve(replace(job, effort=factor * job.effort))
