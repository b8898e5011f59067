"""Fine-tuning on all rows a network that was trained on a sample of them.

The gradient is summed over blocks of rows, wherever they are stored (Bottou and
Gallinari's equation 2). Unlike mini-batches, the sum does not depend on the order of
the rows, so a table that is sorted by time or class does no harm.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._data import AllRows, Rows, first_rows
from .._utils import Array
from .objective import Objective
from .optimizers import lbfgs

N_PASSES = 20
# Stop when two passes lower the cost by less than this share for each row of the
# sample, which is 0.01% for the largest sample. A smaller one leaves more to gain.
_TOLERANCE = 5e-10
_BLOCKS_PER_SUM = 8

# The mini-batches from which the Fisher information is estimated.
_N_PROBES = 128
_PROBE_ROWS = 32
# A floor under the information bounds the steps of weights that have no gradient.
_FLOOR_SHARE_OF_MEDIAN = 0.01
_FLOOR_SHARE_OF_MEAN = 1e-6
_TINY = 1e-30


def finish_on_all_rows(
    objective: Objective,
    sample: Rows,
    table: AllRows,
    penalty: Array,
    is_free: Array,
    passes: Iterator[int],
) -> None:
    """Move the free weights by L-BFGS on `table`. `penalty` is that for the sample."""
    start = objective.point.astype(np.float64)
    penalty = penalty * (sample.n_observations / len(table))
    tolerance = _TOLERANCE * len(sample)
    # As a preconditioner, L-BFGS moves each weight in multiples of its standard error.
    steps = is_free * _standard_errors(objective, sample, penalty)
    costs: list[float] = []

    def cost_and_gradient(moves: Array) -> tuple[float, Array]:
        point = start + steps * moves
        statistics = partial(_cost_and_slope, objective, point)
        cost, slope = table.sum(statistics, objective.width // _BLOCKS_PER_SUM)
        decay = penalty * point
        penalized_cost = cost / len(table) + decay @ point / 2
        gradient = slope / len(table) + decay
        return penalized_cost, steps * gradient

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
    """The total cost of one block of rows at `point`, and its gradient."""
    moved = objective.at(point)
    data = moved.prepare([Rows(X, y, weight)], weight_unit=1.0)
    cost = moved.backpropagate_all(data, factor=1.0)
    return cost, moved.slope.astype(np.float64)


def _standard_errors(objective: Objective, sample: Rows, penalty: Array) -> Array:
    """About how far each weight has to move, from the diagonal Fisher information."""
    probed = first_rows(sample, _N_PROBES * _PROBE_ROWS)
    (data,) = objective.prepare([probed])
    information = np.zeros(len(penalty))
    for start in range(0, len(probed), _PROBE_ROWS):
        window = slice(start, start + _PROBE_ROWS)
        batch = {name: values[window] for name, values in data.items()}
        objective.backpropagate(batch, factor=1.0)
        information += objective.slope.astype(np.float64) ** 2 / len(probed)
        objective.slope.fill(0)
    floor = (
        _FLOOR_SHARE_OF_MEDIAN * np.median(information)
        + _FLOOR_SHARE_OF_MEAN * information.mean()
        + _TINY
    )
    return np.sqrt(len(penalty) / len(sample) / (information + penalty + floor))
