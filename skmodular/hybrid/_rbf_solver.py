"""Fitting a radial basis function network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base import (
    Job,
    Result,
    SolverMemory,
    can_calibrate,
    finish_readout,
    input_noise_level,
    mean_error,
    power_and_offsets,
    sampled,
    shrinkage,
    shrunk,
    train,
    with_mean_kept,
    without_costs,
)
from .._data import AllRows, Rows, first_rows, stratified_head
from .._engine import (
    FEATURES,
    INPUT,
    READOUT,
    Descent,
    Graph,
    Weights,
    plain_step,
    warn_if_short,
)
from .._numerics import fit_ridge, fit_softmax, neighbor_widths, slopes_only, with_ones
from .._utils import Array
from ..modules import CrossEntropy, GaussianBasis, Linear, Softmax
from ._delta_rule import after_delta_rule
from ._kernel_solver import fit_kernel_network
from ._layer import LayerSettings, center_placer, for_first_batch, place_centers
from ._linear_units import linear_units
from ._local_means import off_the_rows
from ._refinement import broad_units, tile_units, with_cost, with_fixed_weights

# The default number of Gaussian units.
_REGRESSION_UNITS = 40
_CLASSIFICATION_UNITS = 96
_UNITS_PER_CLASS = 6
_MIN_ROWS_PER_UNIT = 4

_SOFTMAX_STEPS = 30
# Keeps the softmax's weights finite when alpha is 0.
_LEAST_PENALTY = 1e-8

# Refinement starts from a read-out that is fitted on these rows, with these penalties.
# On more rows than this, the read-out has too few weights to overfit.
_MOST_TRIAL_ROWS = 10_000
_START_ROWS = 1000
_START_RIDGE_ALPHA = 1
_START_SOFTMAX_ALPHA = 0.1
# Broad units in more columns than this all give the same, and leave nothing to learn.
_MANY_COLUMNS = 100
# A factor for the learning rate of the columns' scales.
_SCALES_RATE = 0.5
_LEAST_BALANCE = 0.1
# Linear units replace trained ones if they leave less than this share of the error.
_CLEARLY_LESS = 0.7

# With rows as centres: the default number, and a classifier's factor for alpha.
_KERNEL_UNITS = 2000
_KERNEL_CLASS_ALPHA = 10
# Their metric comes from a pilot: a small Gaussian network, briefly trained.
_PILOT_UNITS = 24
_PILOT_ROWS = 4000
_PILOT_EFFORT = 0.07
_PILOT_ALPHA = 0.1


class _Tuning(NamedTuple):
    """The settings of refinement. The rates are factors for the learning rate."""

    n_steps: int
    rate: float
    readout_rate: float
    width_penalty: float
    center_penalty: float


_CLASSIFICATION = _Tuning(
    n_steps=700, rate=1, readout_rate=3, width_penalty=4, center_penalty=0.1
)
_REGRESSION = _Tuning(
    n_steps=1200, rate=1.3, readout_rate=1, width_penalty=6, center_penalty=0.3
)


@dataclass(frozen=True)
class RBFSettings(LayerSettings):
    basis: str
    normalize: bool
    alpha: float
    max_iter: int | None
    learning_rate: float
    keeps_rows: bool = True  # whether a centre may be a training row


def fit_rbf(job: Job, settings: RBFSettings) -> Result:
    if settings.basis == "exponential":
        return _with_rows_as_centers(job, settings)
    job, settings = for_first_batch(job, settings, is_textbook=not settings.refine)
    size = _default_size(job.rows)
    if settings.refine:
        return _refined(job, settings, center_placer(job, settings, size))
    centers = place_centers(job, settings, job.rows, size)
    return Result(_moody_and_darken(job, settings, centers), {"n_iter_": 1})


def update_readout(
    job: Job, graph: Graph, memory: SolverMemory | None, rate: float
) -> Result:
    return Result(after_delta_rule(graph, job.rows, rate))


def with_calibrated_readout(job: Job, result: Result) -> Result:
    """Fold the calibration into the read-out, so that ``readout_coef_`` has it."""
    if not can_calibrate(job):
        return result
    power, offsets = power_and_offsets(job, result)
    readout = result.graph.weights_of(READOUT)
    weights = {
        "coef": power * readout["coef"],
        "intercept": power * readout["intercept"] + offsets,
    }
    graph = result.graph.extended(**{result.graph.roles[READOUT]: weights})
    return replace(result, graph=graph)


def _default_size(rows: Rows) -> int:
    if rows.has_classes:
        size = max(_CLASSIFICATION_UNITS, _UNITS_PER_CLASS * rows.y.shape[1])
    else:
        size = _REGRESSION_UNITS
    return min(size, _most_units(rows))


def _most_units(rows: Rows) -> int:
    return 1 + rows.n_observations // _MIN_ROWS_PER_UNIT


def _with_rows_as_centers(job: Job, settings: RBFSettings) -> Result:
    if settings.layer is not None:
        raise ValueError(
            "With basis='exponential' the centres are rows. Leave layer at None."
        )
    rows = job.rows
    n_pilot_units = min(_PILOT_UNITS, _most_units(rows))
    if job.is_batch:
        job = replace(job, rows=rows.subset(job.rng.permutation(len(rows))))
    pilot = _pilot(job, settings, n_pilot_units) if settings.refine else None
    alpha = settings.alpha * (_KERNEL_CLASS_ALPHA if rows.has_classes else 1)
    graph = fit_kernel_network(
        job, settings.n_units or _KERNEL_UNITS, alpha, pilot, settings.keeps_rows
    )
    return Result(graph, {"n_iter_": 1})


def _pilot(job: Job, settings: RBFSettings, n_units: int) -> Graph:
    job = replace(
        job,
        rows=first_rows(job.rows, _PILOT_ROWS),
        full=None,
        splits=(),
        refits=False,
        effort=_PILOT_EFFORT,
    )
    settings = replace(
        settings, n_units=None, normalize=True, max_iter=None, alpha=_PILOT_ALPHA
    )
    return _refined(job, settings, center_placer(job, settings, n_units)).graph


def _moody_and_darken(job: Job, settings: RBFSettings, centers: Array) -> Graph:
    """Units as wide as the gap to their nearest neighbour, and the best read-out."""
    basis = GaussianBasis.round_units(centers, neighbor_widths(centers))
    hidden = _hidden(settings, basis)
    if not job.rows.has_classes:
        return _with_ridge_readout(hidden, job.table, settings.alpha)
    job = sampled(job, width=2 * len(centers))
    graph = _with_softmax_readout(hidden, job.rows, settings.alpha, _SOFTMAX_STEPS)
    penalty = np.full(len(centers), settings.alpha)
    return finish_readout(job, graph, CrossEntropy(), penalty)


def _refined(job: Job, settings: RBFSettings, place: Callable[[Rows], Array]) -> Result:
    """Train the centres, the widths and the read-out together."""
    broad_start = partial(_start, settings, place, broad_units)
    local_start = partial(_start, settings, place, tile_units)
    training = train(job, broad_start, _descent(job, settings), local_start=local_start)
    warn_if_short(training.is_falling, settings.max_iter)
    graph = without_costs(training.graph)
    if settings.is_frozen:  # training rounded the centres to single precision
        graph.weights["basis"]["centers"] = place(job.rows)
    history = {"n_iter_": len(training.costs)}
    validated = training.validated
    if job.rows.has_classes or not job.refits:
        return Result(graph, history, validated)
    alpha = settings.alpha / 2 * min(training.noise, 1)
    graph, validated = _with_better_readout(job, settings, graph, validated, alpha)
    graph, validated = _linear_if_better(job, settings, graph, validated)
    graph = shrunk(graph, "readout", shrinkage(job, validated, "readout"))
    graph = with_mean_kept(graph, "readout", "intercept", job.rows)
    return Result(graph, history, validated)


def _with_better_readout(
    job: Job, settings: RBFSettings, graph: Graph, validated: list[Graph], alpha: float
) -> tuple[Graph, list[Graph]]:
    """Solve for the read-out, unless that undoes what early stopping has gained."""

    def solved(graph: Graph, rows: AllRows) -> Graph:
        hidden = _hidden(settings, graph.weights["basis"])
        return _with_ridge_readout(hidden, rows, alpha)

    if len(job.rows) <= _MOST_TRIAL_ROWS:
        trials = list(map(solved, validated, (s.training for s in job.splits)))
        if _error(job, trials) > _error(job, validated):
            return graph, validated
        validated = trials
    return solved(graph, job.table), validated


def _linear_if_better(
    job: Job, settings: RBFSettings, graph: Graph, validated: list[Graph]
) -> tuple[Graph, list[Graph]]:
    """Put units that make a linear function in place of clearly worse trained ones."""
    is_free = settings.layer is None and settings.normalize
    n_units = len(graph.weights["basis"]["centers"])
    if not (job.splits and is_free and job.rows.y.shape[1] == 1 and n_units > 1):
        return graph, validated

    def linear(rows: Rows) -> Graph:
        basis, readout = linear_units(rows, n_units)
        return _hidden(settings, basis).with_output("readout", Linear(1), readout)

    trials = [linear(split.training) for split in job.splits]
    if _error(job, trials) < _CLEARLY_LESS * _error(job, validated):
        return linear(job.rows), trials
    return graph, validated


def _error(job: Job, graphs: list[Graph]) -> float:
    return sum(map(mean_error, graphs, (split.validation for split in job.splits)))


def _start(
    settings: RBFSettings,
    place: Callable[[Rows], Array],
    units_around: Callable[[Array, Rows], Weights],
    rows: Rows,
) -> Graph:
    """A network to refine, with its cost."""
    centers = place(rows)
    if not settings.keeps_rows:
        centers = off_the_rows(centers, rows)
    rows = stratified_head(rows, _START_ROWS)
    basis = units_around(centers, rows)
    if rows.has_classes:
        basis["log_scales"] += 0.5 * np.log(min(1, _MANY_COLUMNS / rows.X.shape[1]))
        hidden = _hidden(settings, basis)
        graph = _with_softmax_readout(hidden, rows, _START_SOFTMAX_ALPHA, n_steps=1)
    else:
        graph = _with_ridge_readout(_hidden(settings, basis), rows, _START_RIDGE_ALPHA)
    return with_cost(graph, rows)


def _descent(job: Job, settings: RBFSettings) -> Descent:
    rows = job.rows
    n_rows = rows.n_observations
    tuning = _CLASSIFICATION if rows.has_classes else _REGRESSION
    descent = job.descent(
        tuning.n_steps,
        settings.max_iter,
        learning_rate=settings.learning_rate * tuning.rate,
        penalty={
            ("readout", "coef"): settings.alpha / n_rows,
            ("basis", "log_widths"): tuning.width_penalty / n_rows,
            ("basis", "centers"): tuning.center_penalty / n_rows,
        },
        rate_factors={
            ("basis", "log_scales"): _SCALES_RATE,
            ("readout", "coef"): tuning.readout_rate,
        },
        input_noise={INPUT: _input_noise(rows)} if rows.has_classes else {},
        follows_noise=True,
    )
    if settings.is_frozen:
        return with_fixed_weights(descent, "basis", "centers")
    return descent


def _input_noise(rows: Rows) -> float:
    """More where classes are unequal, since a unit could fit each row of a rare one."""
    shares = rows.class_mass / rows.class_mass.sum()
    balance = np.clip(2 * (1 - shares @ shares), _LEAST_BALANCE, 1)
    return input_noise_level(rows) / float(balance) ** 0.25


def _hidden(settings: RBFSettings, basis: Weights) -> Graph:
    module = GaussianBasis(len(basis["centers"]), normalize=settings.normalize)
    roles = {FEATURES: "basis", READOUT: "readout"}
    return Graph([plain_step("basis", module, INPUT)], "basis", {"basis": basis}, roles)


def _with_ridge_readout(hidden: Graph, rows: AllRows, alpha: float) -> Graph:
    n_units = len(hidden.weights["basis"]["centers"])
    coef, intercept = fit_ridge(partial(hidden.evaluate, "basis"), rows, alpha, n_units)
    weights = {"coef": coef, "intercept": intercept}
    return hidden.with_output("readout", Linear(coef.shape[1]), weights)


def _with_softmax_readout(
    hidden: Graph, rows: Rows, alpha: float, n_steps: int
) -> Graph:
    design = with_ones(hidden.evaluate("basis", rows.X))
    penalty = slopes_only(alpha, design.shape[1]) + _LEAST_PENALTY
    start = np.zeros((design.shape[1], rows.y.shape[1]))
    counts = rows.y * rows.weight[:, None]
    coef, _ = fit_softmax(design, counts, penalty, start, n_steps)
    weights = Linear.weights_from(coef)
    graph = hidden.with_output("readout", Linear(coef.shape[1]), weights)
    return graph.with_output("probabilities", Softmax(), {})
