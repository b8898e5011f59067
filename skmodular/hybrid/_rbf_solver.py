"""Fitting a radial basis function network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._base import (
    Job,
    Result,
    SolverMemory,
    can_calibrate,
    finish_readout,
    input_noise_level,
    power_and_offsets,
    sampled,
    train,
    without_costs,
)
from .._data import AllRows, Rows, first_rows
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
from ._refinement import broad_units, tile_units, with_cost, with_fixed_weights

# Broad units in more columns than this all give the same, and leave nothing to learn.
_MANY_COLUMNS = 100
_START_ROWS = 1000
# With rows as centres: how many, and the small network that finds their metric.
_MANY_UNITS = 2000
_GUIDE_UNITS, _GUIDE_ROWS, _GUIDE_EFFORT = 24, 4000, 0.07


@dataclass(frozen=True)
class RBFSettings(LayerSettings):
    basis: str
    normalize: bool
    alpha: float
    max_iter: int | None
    learning_rate: float


def fit_rbf(job: Job, settings: RBFSettings) -> Result:
    if settings.basis == "exponential":
        return _with_rows_as_centers(job, settings)
    job, settings = for_first_batch(job, settings, is_textbook=not settings.refine)
    rows = job.rows
    size = int(max(96, 6 * rows.y.shape[1]) if rows.has_classes else 40)
    size = min(size, 1 + rows.n_observations // 4)
    if settings.refine:
        return _refined(job, settings, center_placer(job, settings, size))
    centers = place_centers(job, settings, rows, size)
    return Result(_moody_and_darken(job, settings, centers), {"n_iter_": 1})


def update_readout(
    job: Job, graph: Graph, memory: SolverMemory | None, rate: float
) -> Result:
    return Result(after_delta_rule(graph, job.rows, rate))


def with_calibrated_readout(job: Job, result: Result) -> Result:
    """The calibration goes into the read-out, so ``readout_coef_`` tells all."""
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


def _with_rows_as_centers(job: Job, settings: RBFSettings) -> Result:
    if settings.layer is not None:
        raise ValueError(
            "With basis='exponential' the centres are rows. Leave layer at None."
        )
    guide, rows = None, job.rows
    if job.is_batch:
        job = replace(job, rows=rows.subset(job.rng.permutation(len(rows))))
    if settings.refine:
        quick = replace(
            job,
            rows=first_rows(job.rows, _GUIDE_ROWS),
            full=None,
            splits=(),
            effort=_GUIDE_EFFORT,
        )
        own = replace(settings, n_units=None, normalize=True, max_iter=None, alpha=0.1)
        size = min(_GUIDE_UNITS, 1 + rows.n_observations // 4)
        guide = _refined(
            replace(quick, refits=False), own, center_placer(quick, own, size)
        ).graph
    alpha = settings.alpha * (10 if rows.has_classes else 1)
    return Result(
        fit_kernel_network(job, settings.n_units or _MANY_UNITS, alpha, guide),
        {"n_iter_": 1},
    )


def _moody_and_darken(job: Job, settings: RBFSettings, centers: Array) -> Graph:
    """Units as wide as the gap to their nearest neighbour, and the best read-out."""
    hidden = _hidden(
        settings, GaussianBasis.round_units(centers, neighbor_widths(centers))
    )
    if not job.rows.has_classes:
        return _with_ridge_readout(hidden, job.table, settings.alpha)
    job = sampled(job, 2 * len(centers))
    graph = _with_softmax_readout(hidden, job.rows, settings.alpha, n_steps=30)
    return finish_readout(
        job, graph, CrossEntropy(), np.full(len(centers), settings.alpha)
    )


def _refined(job: Job, settings: RBFSettings, place: Callable[[Rows], Array]) -> Result:
    def start(rows: Rows, is_local: bool = False) -> Graph:
        centers, rows = place(rows), first_rows(rows, _START_ROWS)
        basis = (tile_units if is_local else broad_units)(centers, rows)
        if not rows.has_classes:
            return with_cost(
                _with_ridge_readout(_hidden(settings, basis), rows, 1), rows
            )
        basis["log_scales"] += 0.5 * np.log(min(1, _MANY_COLUMNS / rows.X.shape[1]))
        return with_cost(
            _with_softmax_readout(_hidden(settings, basis), rows, 0.1, 1), rows
        )

    descent, local = _descent(job, settings), partial(start, is_local=True)
    training = train(job, start, descent, local_start=local)
    warn_if_short(training.is_falling, settings.max_iter)
    graph = without_costs(training.graph)
    if settings.is_frozen:  # as they were before single precision
        graph.weights["basis"]["centers"] = place(job.rows)
    if job.refits and not job.rows.has_classes:
        hidden, alpha = _hidden(settings, graph.weights["basis"]), settings.alpha / 2
        graph = _with_ridge_readout(hidden, job.table, alpha * min(training.noise, 1))
    return Result(graph, {"n_iter_": len(training.costs)}, training.validated)


def _descent(job: Job, settings: RBFSettings) -> Descent:
    rows = job.rows
    n_rows, has_classes = rows.n_observations, rows.has_classes
    descent = job.descent(
        700 if has_classes else 1200,
        settings.max_iter,
        learning_rate=settings.learning_rate * (1 if has_classes else 1.3),
        penalty={
            ("readout", "coef"): settings.alpha / n_rows,
            ("basis", "log_widths"): (4 if has_classes else 6) / n_rows,
            ("basis", "centers"): (0.1 if has_classes else 0.3) / n_rows,
        },
        rate_factors={
            ("basis", "log_scales"): 0.5,
            ("readout", "coef"): 3 if has_classes else 1,
        },
        input_noise={INPUT: input_noise_level(rows)} if has_classes else {},
        follows_noise=True,
    )
    return (
        with_fixed_weights(descent, "basis", "centers")
        if settings.is_frozen
        else descent
    )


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
    penalty = slopes_only(alpha, design.shape[1]) + 1e-8
    start = np.zeros((design.shape[1], rows.y.shape[1]))
    coef, _ = fit_softmax(
        design, rows.y * rows.weight[:, None], penalty, start, n_steps
    )
    graph = hidden.with_output(
        "readout", Linear(coef.shape[1]), Linear.weights_from(coef)
    )
    return graph.with_output("probabilities", Softmax(), {})
