"""What the cascade's regressor and classifier share: when to grow and when to stop."""

import warnings
from collections.abc import Callable, Iterator
from operator import itemgetter

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core.params import (
    COUNT,
    COUNT_OR_ZERO,
    FRACTION,
    NON_NEGATIVE,
    Constraints,
    one_of,
)
from .._core.rows import Rows
from .._core.types import Array, Rng, Table
from ..modules._activations import Softmax
from ..modules._cascade import ACTIVATIONS, Cascade
from ..modules._estimator import NetworkEstimator
from ..modules._graph import INPUT, Graph, plain_step
from ..modules._job import Job
from ..modules._linear import Linear
from ._candidates import CRITERIA
from ._growth import Growth, Pool, Unit
from ._output import Output, Readout
from ._row_space import RowSpace

_EXACT = 1e-10
# A pool trains on this many rows, and a fiftieth of the table beyond that.
_POOL_ROWS = 3000

# The best of many useless units still removes about this many rows' worth of error.
_CHANCE = 4


class CascadeCorrelation(NetworkEstimator):
    """A network that grows one frozen hidden unit at a time."""

    max_hidden_units: int
    n_candidates: int | None
    activation: str
    criterion: str
    candidate_steps: int | None
    candidate_decay: float | None
    alpha: float | None
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    error_goal: float | None
    warm_start: bool
    activations_: list[str]
    loss_curve_: list[float]
    validation_curve_: list[float]
    _stages: list[Array]  # the output weights at each size
    _output_layer: type[Output]
    _smooth_activation: str
    _default_alpha: float
    _default_decay: float
    # A held-out cost, summed over the outputs, that gains less has not improved.
    _resolution: float
    _transform_node = "cascade"
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        "max_hidden_units": [COUNT_OR_ZERO],
        "n_candidates": [COUNT, None],
        "activation": [one_of(*ACTIVATIONS, "mixed", "auto")],
        "criterion": [one_of(*CRITERIA)],
        "candidate_steps": [COUNT, None],
        "candidate_decay": [NON_NEGATIVE, None],
        "alpha": [NON_NEGATIVE, None],
        "early_stopping": ["boolean"],
        "validation_fraction": [FRACTION],
        "n_iter_no_change": [COUNT],
        "error_goal": [NON_NEGATIVE, None],
        "warm_start": ["boolean"],
    }

    @property
    def n_hidden_units_(self) -> int:
        return len(self.activations_)

    def _continues(self) -> bool:
        return self.warm_start and self.__sklearn_is_fitted__()

    def _solve(self, job: Job) -> Graph:
        if self.early_stopping:
            job = job.tempered().sampled()
        else:
            job = job.whole("early_stopping=False")
        old_units, space = self._units_to_keep(), RowSpace(job.rows.X)
        n_old, rows = len(old_units), space.rows(job.rows)
        training, held_out = rows, rows[:0]
        if self.early_stopping:
            training, held_out = rows.hold_out(self.validation_fraction)

        def graph_of(growth: Growth) -> Graph:
            units = old_units + _mapped(growth.units[n_old:], space.restore)
            return _graph(units, space.restore(growth.readout.coef), rows.has_classes)

        last = None
        if self._stages:
            last = Readout(space.reduce(self._stages[-1]), self.loss_curve_[n_old], 1)
        growth = self._growth(
            training, held_out, _mapped(old_units, space.reduce), last
        )
        pool = self._pool(len(job.table) - len(held_out))
        n_rounds = self.max_hidden_units - n_old
        with job.stage("grow", n_rounds, lambda: graph_of(growth)) as rounds:
            readouts, costs = self._grow(growth, pool, rounds, job.rng, bool(held_out))
        self.loss_curve_ = self.loss_curve_[:n_old] + [r.cost for r in readouts]
        self.validation_curve_ = self.validation_curve_[:n_old] + costs

        if held_out:
            n_kept = self._best_size(costs, held_out)
            units = growth.units[: n_old + n_kept]
            del growth  # and its cache, before another is made
            growth = self._growth(rows, rows[:0], units, readouts[n_kept])
            readouts[n_kept:] = [growth.readout]
        self.activations_ = [unit.activation for unit in growth.units]
        output, sizes = growth.output, [self.n_features_in_, self.n_hidden_units_]
        graph = job.with_finished_readout(
            graph_of(growth), output.as_cost(), np.repeat(output.precisions, sizes)
        )
        final = graph.weights["readout"]
        self._stages = [
            *self._stages[:n_old],
            *(space.restore(readout.coef) for readout in readouts[:-1]),
            np.vstack([final["intercept"], final["coef"]]),
        ]
        return graph

    def _units_to_keep(self) -> list[Unit]:
        """The fitted units under a warm start. Otherwise none, and no history."""
        if not (self.warm_start and hasattr(self, "network_")):
            self.activations_, self._stages = [], []
            self.loss_curve_, self.validation_curve_ = [], []
            return []
        if self.max_hidden_units < self.n_hidden_units_:
            raise ValueError(
                f"max_hidden_units={self.max_hidden_units} is less than the "
                f"{self.n_hidden_units_} units already grown. Raise it, or set "
                "warm_start=False."
            )
        coef, intercept = itemgetter("coef", "intercept")(self._weights["cascade"])
        return [
            Unit(activation, np.r_[intercept[i], coef[i, : self.n_features_in_ + i]])
            for i, activation in enumerate(self.activations_)
        ]

    def _growth(
        self, training: Rows, held_out: Rows, units: list[Unit], last: Readout | None
    ) -> Growth:
        alpha = self.alpha
        if alpha is None:
            alpha = self._default_alpha if self.early_stopping else 1e-4
        training, held_out = training[:], held_out[:]
        output = self._output_layer(training, alpha)
        return Growth(training, held_out, output, units, last)

    def _grow(
        self,
        growth: Growth,
        pool: Pool,
        rounds: Iterator[int],
        rng: Rng,
        has_held_out: bool,
    ) -> tuple[list[Readout], list[float]]:
        """Recruit units; give the output layer and the held-out cost at each size."""
        readouts = [growth.readout]
        costs = [growth.held_out_cost()] if has_held_out else []
        for _ in rounds:
            if self._is_grown(growth.readout, costs):
                break
            growth.recruit(pool, rng)
            readouts.append(growth.readout)
            if has_held_out:
                costs.append(growth.held_out_cost())
        self._warn_if_short(growth)
        return readouts, costs

    def _pool(self, n_rows: int) -> Pool:
        """Smooth units to generalise or, without early stopping, sharp ones to fit."""
        n_candidates, n_steps, decay, scales, lateral = (
            (12, 30, self._default_decay, (0.7, 1.7), 0.4)
            if self.early_stopping
            else (32, 150, 1e-3, (2, 8), 1.0)
        )
        suitable = self._smooth_activation if self.early_stopping else "tanh"
        choices = {"mixed": ACTIVATIONS, "auto": (suitable,)}
        kinds = choices.get(self.activation, (self.activation,))
        return Pool(
            [kinds[i % len(kinds)] for i in range(self.n_candidates or n_candidates)],
            self.criterion,
            self.candidate_steps or n_steps,
            decay if self.candidate_decay is None else self.candidate_decay,
            scales,
            lateral,
            is_thorough=not self.early_stopping,
            n_rows=_POOL_ROWS + n_rows // 50,
        )

    def _is_grown(self, readout: Readout, held_out_costs: list[float]) -> bool:
        if self.error_goal is not None and readout.error <= self.error_goal:
            return True
        if not held_out_costs:
            return self.error_goal is None and readout.error <= _EXACT
        # Some problems, such as spirals, repay no unit until there are several.
        has_begun = min(held_out_costs) < 0.9 * held_out_costs[0]
        earlier = held_out_costs[: -self.n_iter_no_change * (1 if has_begun else 3)]
        n_outputs = readout.coef.shape[1]
        least_gain = self._resolution / n_outputs + 1e-4 * min(held_out_costs)
        return (
            readout.cost <= _EXACT
            or min(held_out_costs) > min(earlier, default=np.inf) - least_gain
        )

    def _best_size(self, costs: list[float], held_out: Rows) -> int:
        """The size of least cost, unless that beats no new unit only by chance."""
        best = int(np.argmin(costs))
        is_clear = costs[best] < costs[0] * (
            1 - min(_CHANCE / held_out.n_observations, 0.1)
        )
        return best if is_clear or held_out.has_classes else 0

    def _warn_if_short(self, growth: Growth) -> None:
        is_full = len(growth.units) == self.max_hidden_units
        if (
            is_full
            and self.error_goal is not None
            and growth.readout.error > self.error_goal
        ):
            warnings.warn(
                f"With max_hidden_units={self.max_hidden_units} the training error is "
                f"{growth.readout.error:.3g}, above error_goal. Raise either.",
                ConvergenceWarning,
                stacklevel=7,
            )

    def _staged_outputs(self, X: Table) -> Iterator[Array]:
        features = self._evaluate(X, "cascade")
        return (
            features[:, : len(coef) - 1] @ coef[1:] + coef[0] for coef in self._stages
        )


def _mapped(units: list[Unit], change: Callable[[Array], Array]) -> list[Unit]:
    return [unit._replace(weights=change(unit.weights)) for unit in units]


def _graph(units: list[Unit], output_coef: Array, has_classes: bool) -> Graph:
    coef = np.zeros((len(units), len(output_coef)))
    for row, unit in zip(coef, units, strict=True):
        row[: len(unit.weights)] = unit.weights
    graph = Graph(
        [
            plain_step("cascade", Cascade([unit.activation for unit in units]), INPUT),
            plain_step("readout", Linear(output_coef.shape[1]), "cascade"),
        ],
        "readout",
        {
            "cascade": {"coef": coef[:, 1:].copy(), "intercept": coef[:, 0].copy()},
            "readout": {"coef": output_coef[1:], "intercept": output_coef[0]},
        },
    )
    return graph.with_output("probabilities", Softmax(), {}) if has_classes else graph
