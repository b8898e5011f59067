"""Carrying a network that was trained on a sample over to all rows.

Each block of rows gives the cost's gradient, and the blocks are added up wherever they
are: Bottou and Gallinari's equation 2. Unlike a stream of batches, the sum does not
depend on the order of the rows, so a table that is sorted by time or class does no
harm.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._data import AllRows, Rows, first_rows
from .._utils import Array
from .objective import Objective
from .optimizers import lbfgs

N_PASSES = 20
# Passes end when two in a row gain less than this share of the cost for each row of the
# sample: 0.01% at its largest. A smaller one leaves more to gain, in slower directions.
_TOLERANCE = 5e-10
_N_PROBES, _PROBE_ROWS = 128, 32
_BLOCKS_PER_SUM = 8


def finish_on_all_rows(
    objective: Objective,
    sample: Rows,
    table: AllRows,
    penalty: Array,
    is_free: Array,
    passes: Iterator[int],
) -> None:
    """Move the free weights by L-BFGS on `table`. `penalty` is that for the sample."""
    start, costs = objective.point.astype(np.float64), []
    penalty = penalty * (sample.n_observations / len(table))
    tolerance = _TOLERANCE * len(sample)
    steps = is_free * _standard_errors(objective, sample, penalty)

    def cost_and_gradient(moves: Array) -> tuple[float, Array]:
        point = start + steps * moves
        statistics = partial(_cost_and_slope, objective, point)
        cost, slope = table.sum(statistics, objective.width // _BLOCKS_PER_SUM)
        decay = penalty * point
        return cost / len(table) + decay @ point / 2, steps * (
            slope / len(table) + decay
        )

    def should_stop(moves: Array, cost: float) -> bool:
        objective.point[:] = start + steps * moves
        costs.append(cost)
        return len(costs) > 2 and costs[-3] - cost < tolerance * abs(cost)

    # A step on which the cost overflows is simply not taken.
    with np.errstate(all="ignore"):
        lbfgs(cost_and_gradient, 0 * start, passes, should_stop, N_PASSES)


def _cost_and_slope(
    objective: Objective, point: Array, X: Array, y: Array, weight: Array
) -> tuple[float, Array]:
    own = objective.at(point)
    cost = own.backpropagate_all(own.prepare([Rows(X, y, weight)], 1.0), 1.0)
    return cost, own.slope.astype(np.float64)


def _standard_errors(objective: Objective, sample: Rows, penalty: Array) -> Array:
    """About how far each weight has to move, by the spread of its gradient."""
    probed = first_rows(sample, _N_PROBES * _PROBE_ROWS)
    (data,), information = objective.prepare([probed]), np.zeros(len(penalty))
    for start in range(0, len(probed), _PROBE_ROWS):
        batch = {name: x[start : start + _PROBE_ROWS] for name, x in data.items()}
        objective.backpropagate(batch, 1.0)
        information += objective.slope.astype(np.float64) ** 2 / len(probed)
        objective.slope.fill(0)
    floor = 0.01 * np.median(information) + 1e-6 * information.mean() + 1e-30
    return np.sqrt(len(penalty) / len(sample) / (information + penalty + floor))
