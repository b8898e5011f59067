"""Growing a cascade: how its units are made, and when it stops."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._base import Job, Result, finish_readout, in_memory, sampled, shrinkage, shrunk
from .._data import Rows, weighted_sample
from .._engine import FEATURES, INPUT, READOUT, Graph, plain_step
from .._numerics import ACTIVATIONS
from .._utils import Array, Rng, warn_unconverged
from ..modules import Cascade, Linear, Softmax
from ._growth import Growth, Pool, Unit
from ._output import Output, Readout
from ._row_space import RowSpace

# An error below this is an exact fit.
_EXACT = 1e-10

# The weight decay without early stopping, which only keeps the weights finite.
_LEAST_ALPHA = 1e-4
_LEAST_CANDIDATE_DECAY = 1e-3

# A pool trains on this many rows, and one more for every so many rows of the table.
_POOL_ROWS = 3000
_TABLE_ROWS_PER_POOL_ROW = 50

# The best of many useless units still removes about this many rows' worth of error.
# A gain of the second share of the cost is never put down to chance.
_CHANCE_ROWS = 4
_MAX_CHANCE_GAIN = 0.1

# Some problems, such as spirals, repay no unit until there are several. So the patience
# is longer by this factor until the validation cost has fallen to this share.
_EARLY_PATIENCE_FACTOR = 3
_PROGRESS_SHARE = 0.9

# A gain of less than this share of the validation cost does not count.
_RELATIVE_TOLERANCE = 1e-4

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

    @classmethod
    def empty(cls) -> Self:
        return cls(units=[], stages=[], loss_curve=[], validation_curve=[])


class _PoolDefaults(NamedTuple):
    n_candidates: int
    n_steps: int
    scales: tuple[float, float]
    lateral: float


_SMOOTH_UNITS = _PoolDefaults(
    n_candidates=12, n_steps=30, scales=(0.7, 1.7), lateral=0.4
)
_SHARP_UNITS = _PoolDefaults(n_candidates=32, n_steps=150, scales=(2, 8), lateral=1.0)


def grow_cascade(job: Job, settings: Settings, old: Grown) -> Result:
    """Add units to `old` for as long as they help.

    A cascade grows on each split, all in step. The first is cut to the size that
    validates best, and its output layer is refitted on all rows.
    """
    if settings.early_stopping:
        job = sampled(job)
    else:
        job = in_memory(job, "early_stopping=False")
    n_old = len(old.units)
    space = RowSpace(job.rows.X)
    rows = space.rows(job.rows)
    growths = _starting_growths(job, settings, old, space, rows)

    def graph_of(units: list[Unit], readout: Readout) -> Graph:
        units = old.units + _mapped(units[n_old:], space.restore)
        return _graph(units, space.restore(readout.coef), rows.has_classes)

    def current_graph() -> Graph:
        return graph_of(growths[0].units, growths[0].readout)

    pool = _pool(settings, len(job.table), space.variance_ratio)
    n_rounds = settings.max_hidden_units - n_old
    if job.splits:  # so few validation rows would find a gain in every new unit
        n_rounds = min(n_rounds, rows.n_observations // _ROWS_PER_UNIT)
    with job.stage("grow", n_rounds, current_graph) as rounds:
        costs = _grow(settings, growths, pool, rounds, job.rng)

    units = growths[0].units
    readouts = growths[0].readouts
    output = growths[0].output
    loss_curve = old.loss_curve[:n_old] + [readout.cost for readout in readouts]
    validated = []
    if job.splits:
        n_new = _best_size(costs, job)
        validated = [
            graph_of(growth.units[: n_old + n_new], growth.readouts[n_new])
            for growth in growths
        ]
        units = units[: n_old + n_new]
        readouts = readouts[: n_new + 1]
        growths.clear()  # frees their caches, before another is made
        if job.refits:
            refitted = _growth(settings, rows, rows[:0], units, readouts[-1])
            readouts[-1] = refitted.readout
            output = refitted.output

    penalty = np.repeat(output.precisions, [job.encoder.width, len(units)])
    graph = graph_of(units, readouts[-1])
    graph = finish_readout(job, graph, output.as_cost(), penalty)
    if not rows.has_classes:
        graph = shrunk(graph, "readout", shrinkage(job, validated, "readout"))
    history = {
        "activations_": [unit.activation for unit in units],
        "loss_curve_": loss_curve,
        "validation_curve_": old.validation_curve[:n_old] + costs,
        "_stages": old.stages[:n_old] + _new_stages(readouts, space, graph),
    }
    return Result(graph, history, validated)


def _starting_growths(
    job: Job, settings: Settings, old: Grown, space: RowSpace, rows: Rows
) -> list[Growth]:
    """The `old` cascade on each split or, if there are none, on all `rows`."""
    last = None
    if old.stages:
        cost = old.loss_curve[len(old.units)]
        last = Readout(space.reduce(old.stages[-1]), cost, error=1)
    parts = []
    for split in job.splits:
        validation = weighted_sample(split.validation, len(rows), job.rng)
        parts.append((space.rows(split.training), space.rows(validation)))
    return [
        _growth(settings, training, validation, _mapped(old.units, space.reduce), last)
        for training, validation in parts or [(rows, rows[:0])]
    ]


def _new_stages(readouts: list[Readout], space: RowSpace, graph: Graph) -> list[Array]:
    """The output weights at each size. The last are those of the finished `graph`."""
    earlier = [space.restore(readout.coef) for readout in readouts[:-1]]
    final = graph.weights_of(READOUT)
    return [*earlier, np.vstack([final["intercept"], final["coef"]])]


def _growth(
    settings: Settings,
    training: Rows,
    validation: Rows,
    units: list[Unit],
    last: Readout | None,
) -> Growth:
    alpha = settings.alpha
    if alpha is None:
        alpha = (
            settings.output.default_alpha if settings.early_stopping else _LEAST_ALPHA
        )
    training = training[:]  # slicing reads lazy rows into memory
    validation = validation[:]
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
        by_split = [growth.validation_cost() for growth in growths]
        return [float(np.average(by_split, weights=mass))]

    costs = validation_cost()
    for _ in rounds:
        if _is_grown(settings, growths[0].readout, costs):
            break
        for growth in growths:
            growth.recruit(pool, rng)
        costs += validation_cost()
    _warn_if_short(settings, growths[0])
    return costs


def _pool(settings: Settings, n_rows: int, input_variance: float) -> Pool:
    """Smooth units to generalise or, without early stopping, sharp ones to fit."""
    if settings.early_stopping:
        defaults = _SMOOTH_UNITS
        decay = settings.output.default_decay
        suitable = settings.output.smooth_activation
    else:
        defaults = _SHARP_UNITS
        decay = _LEAST_CANDIDATE_DECAY
        suitable = "tanh"
    choices = {"mixed": ACTIVATIONS, "auto": (suitable,)}
    kinds = choices.get(settings.activation, (settings.activation,))
    n_candidates = settings.n_candidates or defaults.n_candidates
    return Pool(
        activations=[kinds[i % len(kinds)] for i in range(n_candidates)],
        criterion=settings.criterion,
        n_steps=settings.candidate_steps or defaults.n_steps,
        decay=decay if settings.candidate_decay is None else settings.candidate_decay,
        scales=defaults.scales,
        lateral=defaults.lateral,
        is_thorough=not settings.early_stopping,
        n_rows=_POOL_ROWS + n_rows // _TABLE_ROWS_PER_POOL_ROW,
        input_variance=input_variance,
    )


def _is_grown(
    settings: Settings, readout: Readout, validation_costs: list[float]
) -> bool:
    if settings.error_goal is not None and readout.error <= settings.error_goal:
        return True
    if not validation_costs:
        return settings.error_goal is None and readout.error <= _EXACT
    n_outputs = readout.coef.shape[1]
    return readout.cost <= _EXACT or _has_stalled(settings, validation_costs, n_outputs)


def _has_stalled(settings: Settings, costs: list[float], n_outputs: int) -> bool:
    """Whether the latest units have all failed to lower the validation cost."""
    best = min(costs)
    patience = settings.n_iter_no_change
    has_begun = best < _PROGRESS_SHARE * costs[0]
    if not has_begun:
        patience *= _EARLY_PATIENCE_FACTOR
    earlier_best = min(costs[:-patience], default=np.inf)
    least_gain = settings.output.resolution / n_outputs + _RELATIVE_TOLERANCE * best
    return best > earlier_best - least_gain


def _best_size(costs: list[float], job: Job) -> int:
    """The size of least cost, unless that beats no new unit only by chance."""
    best = int(np.argmin(costs))
    n_rows = sum(split.validation.n_observations for split in job.splits)
    chance_gain = min(_CHANCE_ROWS / n_rows, _MAX_CHANCE_GAIN)
    is_clear = costs[best] < costs[0] * (1 - chance_gain)
    return best if is_clear or job.rows.has_classes else 0


def _warn_if_short(settings: Settings, growth: Growth) -> None:
    error = growth.readout.error
    goal = settings.error_goal
    is_full = len(growth.units) == settings.max_hidden_units
    if is_full and goal is not None and error > goal:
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
    steps = [
        plain_step("cascade", Cascade([unit.activation for unit in units]), INPUT),
        plain_step("readout", Linear(output_coef.shape[1]), "cascade"),
    ]
    weights = {
        "cascade": {"coef": coef[:, 1:].copy(), "intercept": coef[:, 0].copy()},
        "readout": {"coef": output_coef[1:], "intercept": output_coef[0]},
    }
    graph = Graph(steps, "readout", weights, {FEATURES: "cascade", READOUT: "readout"})
    return graph.with_output("probabilities", Softmax(), {}) if has_classes else graph
