"""The one training loop, which every gradient-trained estimator runs."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from .._data import MAX_REPEATED, AllRows, Rows, split
from .._utils import Array, Rng, warn_unconverged
from .finishing import N_PASSES, finish_on_all_rows
from .graph import Graph
from .objective import Batch, Objective
from .optimizers import BATCH_SIZE, Descent, Optimizer

# Opens a stage of so many steps; the last argument gives the graph as it stands.
Stage = Callable[[str, int, Callable[[], Graph]], AbstractContextManager[Iterator[int]]]

# With early stopping: the share of the epochs that settles, and its share of the rate.
_SETTLING_SHARE, _SETTLING_RATE = 0.3, 0.7
# The share of the rows that stops training, where the user has no say.
VALIDATION_FRACTION = 0.15
_DIVERGENCE_FACTOR = 1e6

# The share of the cost that the last tenth of the epochs must gain to count as falling.
_STILL_FALLING = 0.02


@dataclass(frozen=True)
class EarlyStopping:
    """How validation rows decide the length of training.

    `patience` is a number of epochs, or None for a third of them. `monitor` names a
    cost that alone is watched, and is not trained on. `tolerance` gives, from the
    lowest cost so far and the number of rows, how much worse later weights may be and
    still win.
    """

    patience: int | None = None
    monitor: str | None = None
    tolerance: Callable[[float, int], float] = lambda lowest, n_rows: 0.0


class Training:
    """Trains a graph, and records how it went.

    Attributes
    ----------
    costs, validation_costs : list of float
        The mean cost in each epoch, and on the validation rows after it.
    training_rows, validation : Rows or None
        The rows that the search trained on, and those that stopped it.
    validated : Graph
        The best graph that had not seen the latter.
    noise, score : float
        Its validation cost, and a measure by which to compare it with other starts.
    stopped_early : bool
        Whether training ended before its epochs ran out.
    """

    def __init__(self, graph: Graph, rng: Rng, stage: Stage, dtype: type) -> None:
        self._objective = Objective(graph, dtype)
        self._rng, self._stage = rng, stage
        self.optimizer = Optimizer(self._objective, rng)
        self.costs: list[float] = []
        self.validation_costs: list[float] = []
        self.training_rows: Rows | None = None
        self.validation: Rows | None = None
        self.validated = graph
        self.noise, self.score = 1.0, 0.0
        self.stopped_early = False

    @property
    def graph(self) -> Graph:
        return self._objective.graph_at(self._objective.point)

    @property
    def is_falling(self) -> bool:
        """Whether the epochs ran out while the cost was falling fast."""
        curve = self.validation_costs or self.costs
        if self.stopped_early or not curve:
            return False
        earlier = min(curve[: -max(3, len(curve) // 10)], default=np.inf)
        return min(curve) < earlier - _STILL_FALLING * max(abs(min(curve)), 1e-3)

    def run(
        self,
        rows: Rows,
        descent: Descent,
        stopping: EarlyStopping | None,
        weight_unit: float | None = None,
    ) -> Graph:
        """Train on `rows`, and return the trained graph.

        With early stopping, a search at a constant rate finds how long training
        helps on validation rows. From its best weights, a shorter run with a falling
        rate then settles on all rows, so that none is wasted.

        Weights count in units of their mean, unless a stream has its own `weight_unit`.
        """
        if not len(self._objective.point):
            return self.graph
        if stopping and (n_useful := self.search(rows, descent, stopping)) is not None:
            descent = replace(
                descent,
                n_epochs=int(n_useful * _SETTLING_SHARE / (1 - _SETTLING_SHARE)),
                learning_rate=descent.learning_rate * _SETTLING_RATE,
            )
        if descent.n_epochs:
            n_before = len(self.costs)
            self._descend(
                "train",
                self._objective.prepare(rows, weight_unit),
                descent,
                self.costs.append,
            )
            if self.validation is None:
                self.score = -self.costs[-1] if self.costs else 0.0
            self.stopped_early |= len(self.costs) - n_before < descent.n_epochs
        return self.graph

    def finish(self, rows: Rows, full: AllRows | None, descent: Descent) -> Graph:
        """Go on from the weights that suit the sample `rows` to those that suit all."""
        objective = self._objective
        if full and len(objective.point):
            self.optimizer.follow(descent)
            penalty, is_free = self.optimizer.penalty, self.optimizer.rate_factors > 0
            with self._stage("all rows", N_PASSES, lambda: self.graph) as passes:
                finish_on_all_rows(objective, rows, full, penalty, is_free, passes)
        return self.graph

    def search(
        self, rows: Rows, descent: Descent, stopping: EarlyStopping
    ) -> int | None:
        """Leave the weights at their held-out best, and return the epochs to it.

        Returns None if there are too few rows to hold any out.
        """
        training, validation = split(rows)
        if not validation:
            return None
        self.training_rows, self.validation = training, validation
        self._objective.scale_costs([stopping.monitor] if stopping.monitor else [], 0.0)
        objective, data = self._objective, self._objective.prepare(validation)
        n_epochs = max(1, round(descent.n_epochs * (1 - _SETTLING_SHARE)))
        patience = stopping.patience or max(3, n_epochs // 3)
        average, best = objective.point.copy(), objective.point.copy()
        self.noise, self.score = self._validate(data, best, descent, stopping)
        best_epoch, highest = 0, self.score

        def should_stop(cost: float) -> bool:
            nonlocal best_epoch, highest
            self.costs.append(cost)
            epoch = len(self.costs)
            # The mean of the last tenth of the epochs is free of the batches' noise.
            share = 1 / (1 + 0.1 * epoch) if descent.is_stochastic else 1
            average[:] += share * (objective.point - average)
            noise, score = self._validate(data, average, descent, stopping)
            self.validation_costs.append(noise)
            margin = stopping.tolerance(-highest, validation.n_observations)
            if score > highest - margin:
                highest = max(highest, score)
                self.noise, self.score = noise, score
                best_epoch, best[:] = epoch, average
            self.optimizer.adapt(noise)
            self.stopped_early = epoch - best_epoch >= patience
            return self.stopped_early

        search = replace(descent, n_epochs=n_epochs, anneal=False)
        self._descend("search", objective.prepare(training), search, should_stop)
        objective.point[:] = best
        self.optimizer.adapt(self.noise)
        self.optimizer.moments[0] = 0
        self.validated = self.graph
        return best_epoch

    def _validate(
        self, data: Batch, point: Array, descent: Descent, stopping: EarlyStopping
    ) -> tuple[float, float]:
        """The validation cost, and the score that early stopping maximises."""
        costs = self._objective.mean_costs(data, point)
        auxiliary = sum(costs.pop(name) for name in descent.auxiliary)
        cost = costs[stopping.monitor] if stopping.monitor else sum(costs.values())
        # Training scales the auxiliary costs by the others, which is to descend this.
        return cost, -(np.log(cost + 1e-30) + auxiliary if descent.auxiliary else cost)

    def _descend(
        self,
        name: str,
        data: Batch,
        descent: Descent,
        should_stop: Callable[[float], bool | None],
    ) -> None:
        objective = self._objective

        def sampled_cost() -> float:
            return sum(
                objective.mean_costs(
                    next(objective.blocks(data)), objective.point
                ).values()
            )

        limit = _DIVERGENCE_FACTOR * (abs(sampled_cost()) + 1)

        def after_epoch(cost: float) -> bool:
            _refuse_divergence(cost, limit, objective.point, descent)
            return bool(should_stop(cost))

        with (
            self._stage(name, descent.n_epochs, lambda: self.graph) as epochs,
            np.errstate(all="ignore"),
        ):
            self.optimizer.run(data, descent, epochs, after_epoch)
            # An epoch's cost comes from before its steps, so the last is unchecked.
            _refuse_divergence(sampled_cost(), limit, objective.point, descent)


def _refuse_divergence(
    cost: float, limit: float, point: Array, descent: Descent
) -> None:
    if not (abs(cost) < limit and np.isfinite(point).all()):
        raise ValueError(
            f"Training diverged: the cost reached {cost:.3g}. Lower learning_rate from "
            f"{descent.learning_rate:g}, standardise the data, or use a cost that has "
            "a lower bound."
        )


def warn_if_short(is_falling: bool, max_iter: int | None) -> None:
    """Warn if the user's limit ended training while the cost was falling fast."""
    if is_falling and max_iter is not None:
        warn_unconverged(
            f"The cost was still falling when max_iter={max_iter} ended training. "
            "Raise max_iter, or leave it at None."
        )


def epochs_for(n_steps: float, rows: Rows, batch_size: int = BATCH_SIZE) -> int:
    """The epochs that make about `n_steps` steps on 1,000 rows; more rows get more."""
    n_batches = -(-len(rows) // batch_size)
    # A few rows that are repeated very often give no more to learn.
    n_rows = min(rows.n_observations, max(MAX_REPEATED, 4 * len(rows)))
    return max(4, round(n_steps * (n_rows / 1000) ** 0.55 / n_batches))
