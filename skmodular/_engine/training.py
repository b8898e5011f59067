"""The one training loop, which every gradient-trained estimator runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from .._data import AllRows, Rows, Split
from .._utils import Array, Rng, warn_unconverged
from .finishing import N_PASSES, finish_on_all_rows
from .graph import Graph
from .objective import Objective
from .optimizers import BATCH_SIZE, Descent, Optimizer
from .stacking import Batch, blocks_of

# Opens a stage of so many steps; the last argument gives the graph as it stands.
Stage = Callable[[str, int, Callable[[], Graph]], AbstractContextManager[Iterator[int]]]

# The share of the rows in the validation set, where no parameter sets it.
VALIDATION_FRACTION = 0.15

# After early stopping, `Training.settle` gets these shares of the epochs and the rate.
_SETTLING_SHARE = 0.3
_SETTLING_RATE = 0.7

# By default, the patience is the number of epochs over this divisor.
_PATIENCE_DIVISOR = 3
_MIN_PATIENCE = 3
_MIN_ANNEALING_PATIENCE = 15
# The weights that are validated are averaged over about this share of the epochs.
_AVERAGED_SHARE = 0.1
# At first, the interval between validations grows by one every so many epochs.
_EPOCHS_PER_INTERVAL = 8

# Training has diverged once the cost has grown by this factor.
_DIVERGENCE_FACTOR = 1e6
# Keeps the logarithm of a cost of zero finite.
_TINY = 1e-30

# A cost is still falling if the last tenth of its curve lowered it by this share.
_STILL_FALLING = 0.02
_TAIL_DIVISOR = 10
_MIN_TAIL = 3
_NEGLIGIBLE_COST = 1e-3

# The default number of steps grows as this power of the number of rows.
_STEPS_EXPONENT = 0.55
_REFERENCE_ROWS = 1000
_MIN_EPOCHS = 4
_MAX_MEAN_REPEATS = 4


@dataclass(frozen=True)
class EarlyStopping:
    """How validation rows decide the length of training.

    `patience` is a number of epochs, or None for a third of them. `n_checks` is about
    how often to validate, or None for every epoch. With `may_repeat`, a search that is
    still catching up with its start when the epochs run out gets as many again.
    """

    patience: int | None = None
    n_checks: int | None = 30
    may_repeat: bool = False

    def patience_for(self, n_epochs: int, anneals: bool) -> int:
        """In a short run, a faint signal shows only once the rate has fallen."""
        least = _MIN_ANNEALING_PATIENCE if anneals else _MIN_PATIENCE
        return self.patience or max(least, n_epochs // _PATIENCE_DIVISOR)

    def validates_at(self, epoch: int, n_epochs: int) -> bool:
        """Checks are more frequent at first, where small tables are at their best."""
        full_interval = max(1, n_epochs // (self.n_checks or n_epochs))
        interval = min(full_interval, 1 + epoch // _EPOCHS_PER_INTERVAL)
        return epoch % interval == 0 or epoch >= n_epochs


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
        self._rng = rng
        self._stage = stage
        self._dtype = dtype
        self._best_epoch = 0
        self._n_extra_epochs = 0
        self.optimizer = Optimizer(self._objective, rng)
        self.costs: list[float] = []
        self.validation_costs: list[float] = []
        self.validated: list[Graph] = []
        self.noise = 1.0
        self.score = 0.0
        self.stopped_early = False

    @property
    def graph(self) -> Graph:
        return self._objective.graphs_at(self._objective.point)[0]

    @property
    def is_falling(self) -> bool:
        """Whether the epochs ran out while the cost was falling fast."""
        curve = self.validation_costs or self.costs
        if self.stopped_early or not curve:
            return False
        n_recent = max(_MIN_TAIL, len(curve) // _TAIL_DIVISOR)
        earlier_best = min(curve[:-n_recent], default=np.inf)
        best = min(curve)
        return best < earlier_best - _STILL_FALLING * max(abs(best), _NEGLIGIBLE_COST)

    def run(
        self, rows: Rows, descent: Descent, weight_unit: float | None = None
    ) -> Graph:
        """Train on `rows` to the end, and return the trained graph.

        Sample weights are divided by their mean, or by a stream's `weight_unit`.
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
        """Train with early stopping, and leave the weights where they validate best.

        If `settle` is to follow, the rate is constant and some epochs are left for it.
        """
        objective = self._objective
        if settles:
            n_epochs = max(1, round(descent.n_epochs * (1 - _SETTLING_SHARE)))
            descent = replace(descent, n_epochs=n_epochs, anneal=False)
        if not len(objective.point):
            self.validated = objective.graphs_at(objective.point)
            return
        validation = objective.prepare([split.validation for split in splits])
        patience = stopping.patience_for(descent.n_epochs, descent.anneal)
        average = objective.point.copy()
        best = objective.point.copy()
        self.noise, self.score = self._validate(validation, best, descent)
        # Patience counts from the best of the trained weights. A pretrained start may
        # have seen the validation rows, and then takes long to beat.
        trained_score = -np.inf
        last_gain = 0

        def should_stop(cost: float) -> bool:
            nonlocal trained_score, last_gain
            self.costs.append(cost)
            epoch = len(self.costs)
            # A running average of the weights removes the noise of the mini-batches.
            share = 1 / (1 + _AVERAGED_SHARE * epoch) if descent.is_stochastic else 1
            average[:] += share * (objective.point - average)
            if not stopping.validates_at(epoch, descent.n_epochs):
                return False
            noise, score = self._validate(validation, average, descent)
            self.validation_costs.append(noise)
            if score > trained_score:
                trained_score = score
                last_gain = epoch
            if score > self.score:
                self.noise = noise
                self.score = score
                self._best_epoch = epoch
                best[:] = average
            self.optimizer.adapt(noise)
            self.stopped_early = epoch - last_gain >= patience
            return self.stopped_early

        data = objective.prepare([split.training for split in splits])
        self._descend("search", data, descent, should_stop)
        ran_out = len(self.costs) == descent.n_epochs and not self.stopped_early
        if stopping.may_repeat and ran_out and not self._best_epoch:
            self._n_extra_epochs = descent.n_epochs
            self._descend("search", data, descent, should_stop)
        objective.point[:] = best
        self.validated = objective.graphs_at(best)

    def settle(self, rows: Rows, descent: Descent) -> None:
        """After a search, train its first graph on all `rows`, so that none is wasted.

        The run is shorter than the useful part of the search, and its rate falls.
        """
        self._keep_first_graph()
        n_epochs = ceil(self._best_epoch * _SETTLING_SHARE / (1 - _SETTLING_SHARE))
        n_left = descent.n_epochs + self._n_extra_epochs - len(self.costs)
        descent = replace(
            descent,
            n_epochs=min(n_epochs, n_left),
            learning_rate=descent.learning_rate * _SETTLING_RATE,
        )
        self.optimizer.follow(descent)
        self.optimizer.adapt(self.noise)
        self.run(rows, descent)

    def finish(self, rows: Rows, full: AllRows | None, descent: Descent) -> Graph:
        """If `rows` are only a sample of the `full` table, fine-tune on all of it."""
        objective = self._objective
        if full and len(objective.point):
            self.optimizer.follow(descent)
            penalty = self.optimizer.penalty
            is_free = self.optimizer.rate_factors > 0
            with self._stage("all rows", N_PASSES, lambda: self.graph) as passes:
                finish_on_all_rows(objective, rows, full, penalty, is_free, passes)
        return self.graph

    def _keep_first_graph(self) -> None:
        """Drop the other graphs. Keep Adam's second moment, and reset its first."""
        _, squares = self.optimizer.moments
        n_steps = self.optimizer.n_steps
        stacks = self._objective.views(squares)
        self._objective = Objective(self.validated[:1], self._dtype)
        if len(self.validated) > 1:
            squares = self._objective.per_weight(
                lambda owner, name: stacks[owner][name][0]
            )
        self.optimizer = Optimizer(self._objective, self._rng)
        self.optimizer.remember(np.array([0 * squares, squares]), n_steps)

    def _validate(
        self, data: list[Batch], point: Array, descent: Descent
    ) -> tuple[float, float]:
        """The validation cost, and the score that early stopping maximises."""
        blocks = blocks_of(data, self._objective.width)
        costs = self._objective.mean_costs(blocks, point)
        auxiliary = sum(costs.pop(name) for name in descent.auxiliary)
        cost = sum(costs.values())
        if not descent.auxiliary:
            return cost, -cost
        # Training scales the auxiliary costs by the others, and so minimises this sum.
        return cost, -(np.log(cost + _TINY) + auxiliary)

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
    n_batches = ceil(len(rows) / batch_size)
    # A few rows that are repeated very often give no more to learn.
    n_rows = min(rows.n_observations, _MAX_MEAN_REPEATS * len(rows))
    total_steps = n_steps * (n_rows / _REFERENCE_ROWS) ** _STEPS_EXPONENT
    return max(_MIN_EPOCHS, round(total_steps / n_batches))
