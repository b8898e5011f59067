"""Growing a cascade: how its units are made, and when it stops."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base import Job, Result, finish_readout, in_memory, sampled
from .._data import Rows, weighted_sample
from .._engine import FEATURES, INPUT, READOUT, Graph, plain_step
from .._numerics import ACTIVATIONS
from .._utils import Array, Rng, warn_unconverged
from ..modules import Cascade, Linear, Softmax
from ._growth import Growth, Pool, Unit
from ._output import Output, Readout
from ._row_space import RowSpace

_EXACT = 1e-10

# A pool trains on this many rows, and a fiftieth of the table beyond that.
_POOL_ROWS = 3000

# The best of many useless units still removes about this many rows' worth of error.
_CHANCE = 4

# With early stopping, a fit adds at most one unit for this many rows.
_ROWS_PER_UNIT = 4


@dataclass(frozen=True)
class Settings:
    output: type[Output]
    max_hidden_units: int
    n_candidates: int | None
    activation: str
    criterion: str
    candidate_steps: int | None
    candidate_decay: float | None
    alpha: float | None
    early_stopping: bool
    n_iter_no_change: int
    error_goal: float | None


class Grown(NamedTuple):
    """A cascade to go on from. `stages` has the output weights at each size."""

    units: list[Unit]
    stages: list[Array]
    loss_curve: list[float]
    validation_curve: list[float]


def grow_cascade(job: Job, settings: Settings, old: Grown) -> Result:
    """Add units to `old` for as long as they help.

    A cascade grows on each split, all in step. The first is cut to the size that
    validates best, and its output layer is refitted on all rows.
    """
    job = (
        sampled(job)
        if settings.early_stopping
        else in_memory(job, "early_stopping=False")
    )
    n_old, space = len(old.units), RowSpace(job.rows.X)
    rows = space.rows(job.rows)

    def graph_of(units: list[Unit], readout: Readout) -> Graph:
        units = old.units + _mapped(units[n_old:], space.restore)
        return _graph(units, space.restore(readout.coef), rows.has_classes)

    last = None
    if old.stages:
        last = Readout(space.reduce(old.stages[-1]), old.loss_curve[n_old], 1)
    parts = [
        (
            space.rows(s.training),
            space.rows(weighted_sample(s.validation, len(rows), job.rng)),
        )
        for s in job.splits
    ]
    growths = [
        _growth(settings, *part, _mapped(old.units, space.reduce), last)
        for part in parts or [(rows, rows[:0])]
    ]
    pool, n_rounds = _pool(settings, len(job.table)), settings.max_hidden_units - n_old
    if job.splits:  # so few validation rows would find a gain in every new unit
        n_rounds = min(n_rounds, rows.n_observations // _ROWS_PER_UNIT)
    with job.stage(
        "grow", n_rounds, lambda: graph_of(growths[0].units, growths[0].readout)
    ) as rounds:
        costs = _grow(settings, growths, pool, rounds, job.rng)
    units, readouts, output = growths[0].units, growths[0].readouts, growths[0].output
    loss_curve = old.loss_curve[:n_old] + [readout.cost for readout in readouts]
    validated = []
    if job.splits:
        n_kept = _best_size(costs, job)
        validated = [
            graph_of(g.units[: n_old + n_kept], g.readouts[n_kept]) for g in growths
        ]
        units, readouts = units[: n_old + n_kept], readouts[: n_kept + 1]
        growths.clear()  # and their caches, before another is made
        if job.refits:
            growth = _growth(settings, rows, rows[:0], units, readouts[-1])
            readouts[-1], output = growth.readout, growth.output
    penalty = np.repeat(output.precisions, [job.encoder.width, len(units)])
    graph = finish_readout(
        job, graph_of(units, readouts[-1]), output.as_cost(), penalty
    )
    final = graph.weights_of(READOUT)
    history = {
        "activations_": [unit.activation for unit in units],
        "loss_curve_": loss_curve,
        "validation_curve_": old.validation_curve[:n_old] + costs,
        "_stages": [
            *old.stages[:n_old],
            *(space.restore(readout.coef) for readout in readouts[:-1]),
            np.vstack([final["intercept"], final["coef"]]),
        ],
    }
    return Result(graph, history, validated)


def _growth(
    settings: Settings,
    training: Rows,
    validation: Rows,
    units: list[Unit],
    last: Readout | None,
) -> Growth:
    alpha = settings.alpha
    if alpha is None:
        alpha = settings.output.default_alpha if settings.early_stopping else 1e-4
    training, validation = training[:], validation[:]
    return Growth(training, validation, settings.output(training, alpha), units, last)


def _grow(
    settings: Settings,
    growths: list[Growth],
    pool: Pool,
    rounds: Iterator[int],
    rng: Rng,
) -> list[float]:
    """Recruit units; give the validation cost at each size, if there are such rows."""

    def validation_cost() -> list[float]:
        if not growths[0].validation:
            return []
        mass = [growth.validation.weight.sum() for growth in growths]
        return [float(np.average([g.validation_cost() for g in growths], weights=mass))]

    costs = validation_cost()
    for _ in rounds:
        if _is_grown(settings, growths[0].readout, costs):
            break
        for growth in growths:
            growth.recruit(pool, rng)
        costs += validation_cost()
    _warn_if_short(settings, growths[0])
    return costs


def _pool(settings: Settings, n_rows: int) -> Pool:
    """Smooth units to generalise or, without early stopping, sharp ones to fit."""
    n_candidates, n_steps, decay, scales, lateral = (
        (12, 30, settings.output.default_decay, (0.7, 1.7), 0.4)
        if settings.early_stopping
        else (32, 150, 1e-3, (2, 8), 1.0)
    )
    suitable = settings.output.smooth_activation if settings.early_stopping else "tanh"
    choices = {"mixed": ACTIVATIONS, "auto": (suitable,)}
    kinds = choices.get(settings.activation, (settings.activation,))
    return Pool(
        [kinds[i % len(kinds)] for i in range(settings.n_candidates or n_candidates)],
        settings.criterion,
        settings.candidate_steps or n_steps,
        decay if settings.candidate_decay is None else settings.candidate_decay,
        scales,
        lateral,
        is_thorough=not settings.early_stopping,
        n_rows=_POOL_ROWS + n_rows // 50,
    )


def _is_grown(
    settings: Settings, readout: Readout, validation_costs: list[float]
) -> bool:
    if settings.error_goal is not None and readout.error <= settings.error_goal:
        return True
    if not validation_costs:
        return settings.error_goal is None and readout.error <= _EXACT
    # Some problems, such as spirals, repay no unit until there are several.
    has_begun = min(validation_costs) < 0.9 * validation_costs[0]
    earlier = validation_costs[: -settings.n_iter_no_change * (1 if has_begun else 3)]
    n_outputs = readout.coef.shape[1]
    least_gain = settings.output.resolution / n_outputs + 1e-4 * min(validation_costs)
    return (
        readout.cost <= _EXACT
        or min(validation_costs) > min(earlier, default=np.inf) - least_gain
    )


def _best_size(costs: list[float], job: Job) -> int:
    """The size of least cost, unless that beats no new unit only by chance."""
    best = int(np.argmin(costs))
    n_rows = sum(split.validation.n_observations for split in job.splits)
    is_clear = costs[best] < costs[0] * (1 - min(_CHANCE / n_rows, 0.1))
    return best if is_clear or job.rows.has_classes else 0


def _warn_if_short(settings: Settings, growth: Growth) -> None:
    error, goal = growth.readout.error, settings.error_goal
    if (
        len(growth.units) == settings.max_hidden_units
        and goal is not None
        and error > goal
    ):
        warn_unconverged(
            f"With max_hidden_units={len(growth.units)} the training error is "
            f"{error:.3g}, above error_goal. Raise either."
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
        {FEATURES: "cascade", READOUT: "readout"},
    )
    return graph.with_output("probabilities", Softmax(), {}) if has_classes else graph
