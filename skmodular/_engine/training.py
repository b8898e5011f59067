"""The one training loop, which every gradient-trained estimator runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from .._data import MAX_REPEATED, AllRows, Rows, Split
from .._utils import Array, Rng, warn_unconverged
from .finishing import N_PASSES, finish_on_all_rows
from .graph import Graph
from .objective import Objective
from .optimizers import BATCH_SIZE, Descent, Optimizer
from .stacking import Batch, blocks_of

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

    `patience` is a number of epochs, or None for a third of them. `n_checks` is about
    how often to validate, or None for every epoch.
    """

    patience: int | None = None
    n_checks: int | None = 30


class Training:
    """Trains a graph, or one for each split, and records how it went.

    Attributes
    ----------
    costs, validation_costs : list of float
        The mean cost in each epoch, and on the validation rows at each check.
    validated : list of Graph
        For each split, the best graph that had not seen its validation rows.
    noise, score : float
        Their validation cost, and a measure by which to compare them with other starts.
    stopped_early : bool
        Whether training ended before its epochs ran out.
    """

    def __init__(
        self, graphs: list[Graph], rng: Rng, stage: Stage, dtype: type
    ) -> None:
        self._objective = Objective(graphs, dtype)
        self._rng, self._stage, self._dtype = rng, stage, dtype
        self.optimizer = Optimizer(self._objective, rng)
        self.costs: list[float] = []
        self.validation_costs: list[float] = []
        self.validated: list[Graph] = []
        self.noise, self.score = 1.0, 0.0
        self.stopped_early, self._best_epoch = False, 0

    @property
    def graph(self) -> Graph:
        return self._objective.graphs_at(self._objective.point)[0]

    @property
    def is_falling(self) -> bool:
        """Whether the epochs ran out while the cost was falling fast."""
        curve = self.validation_costs or self.costs
        if self.stopped_early or not curve:
            return False
        earlier = min(curve[: -max(3, len(curve) // 10)], default=np.inf)
        return min(curve) < earlier - _STILL_FALLING * max(abs(min(curve)), 1e-3)

    def run(
        self, rows: Rows, descent: Descent, weight_unit: float | None = None
    ) -> Graph:
        """Train on `rows` to the end, and return the trained graph.

        Weights count in units of their mean, unless a stream has its own `weight_unit`.
        """
        if descent.n_epochs and len(self._objective.point):
            n_before = len(self.costs)
            data = self._objective.prepare([rows], weight_unit)
            self._descend("train", data, descent, self.costs.append)
            if not self.validated:
                self.score = -self.costs[-1] if self.costs else 0.0
            self.stopped_early |= len(self.costs) - n_before < descent.n_epochs
        return self.graph

    def search(
        self,
        splits: Sequence[Split],
        descent: Descent,
        stopping: EarlyStopping,
        settles: bool,
    ) -> None:
        """Leave the weights where they validate best.

        If training `settles` afterwards, the rate is constant and epochs are kept for
        that.
        """
        objective = self._objective
        if settles:
            n_epochs = max(1, round(descent.n_epochs * (1 - _SETTLING_SHARE)))
            descent = replace(descent, n_epochs=n_epochs, anneal=False)
        if not len(objective.point):
            self.validated = objective.graphs_at(objective.point)
            return
        validation = objective.prepare([split.validation for split in splits])
        patience = stopping.patience or max(3, descent.n_epochs // 3)
        interval = max(1, descent.n_epochs // (stopping.n_checks or descent.n_epochs))
        average, best = objective.point.copy(), objective.point.copy()
        self.noise, self.score = self._validate(validation, best, descent)

        def should_stop(cost: float) -> bool:
            self.costs.append(cost)
            epoch = len(self.costs)
            # The mean of the last tenth of the epochs is free of the batches' noise.
            share = 1 / (1 + 0.1 * epoch) if descent.is_stochastic else 1
            average[:] += share * (objective.point - average)
            # Checks are more frequent at first, where small tables are at their best.
            if epoch % min(interval, 1 + epoch // 8) and epoch < descent.n_epochs:
                return False
            noise, score = self._validate(validation, average, descent)
            self.validation_costs.append(noise)
            if score > self.score:
                self.noise, self.score = noise, score
                self._best_epoch, best[:] = epoch, average
            self.optimizer.adapt(noise)
            self.stopped_early = epoch - self._best_epoch >= patience
            return self.stopped_early

        data = objective.prepare([split.training for split in splits])
        self._descend("search", data, descent, should_stop)
        objective.point[:] = best
        self.validated = objective.graphs_at(best)

    def settle(self, rows: Rows, descent: Descent) -> None:
        """After a search, train its first graph on all `rows`, so that none is wasted.

        The run is shorter than the useful part of the search, and its rate falls.
        """
        self._keep_first_graph()
        n_epochs = np.ceil(self._best_epoch * _SETTLING_SHARE / (1 - _SETTLING_SHARE))
        descent = replace(
            descent,
            n_epochs=min(int(n_epochs), descent.n_epochs - len(self.costs)),
            learning_rate=descent.learning_rate * _SETTLING_RATE,
        )
        self.optimizer.follow(descent)
        self.optimizer.adapt(self.noise)
        self.run(rows, descent)

    def finish(self, rows: Rows, full: AllRows | None, descent: Descent) -> Graph:
        """Go on from the weights that suit the sample `rows` to those that suit all."""
        objective = self._objective
        if full and len(objective.point):
            self.optimizer.follow(descent)
            penalty, is_free = self.optimizer.penalty, self.optimizer.rate_factors > 0
            with self._stage("all rows", N_PASSES, lambda: self.graph) as passes:
                finish_on_all_rows(objective, rows, full, penalty, is_free, passes)
        return self.graph

    def _keep_first_graph(self) -> None:
        """With Adam's memory of the gradients' size, and none of their direction."""
        squares, n_steps = self.optimizer.moments[1], self.optimizer.n_steps
        by_name = self._objective.views(squares)
        self._objective = Objective(self.validated[:1], self._dtype)
        if len(self.validated) > 1:
            squares = self._objective.per_weight(lambda o, name: by_name[o][name][0])
        self.optimizer = Optimizer(self._objective, self._rng)
        self.optimizer.remember(np.array([0 * squares, squares]), n_steps)

    def _validate(
        self, data: list[Batch], point: Array, descent: Descent
    ) -> tuple[float, float]:
        """The validation cost, and the score that early stopping maximises."""
        costs = self._objective.mean_costs(
            blocks_of(data, self._objective.width), point
        )
        auxiliary = sum(costs.pop(name) for name in descent.auxiliary)
        cost = sum(costs.values())
        # Training scales the auxiliary costs by the others, which is to descend this.
        return cost, -(np.log(cost + 1e-30) + auxiliary if descent.auxiliary else cost)

    def _descend(
        self,
        name: str,
        data: list[Batch],
        descent: Descent,
        should_stop: Callable[[float], bool | None],
    ) -> None:
        objective = self._objective
        sample = [next(blocks_of(data, objective.width))]

        def sampled_cost() -> float:
            return sum(objective.mean_costs(sample, objective.point).values())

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
