"""Fitting a radial basis function network."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._base import (
    Job,
    Result,
    finish_readout,
    input_noise_level,
    noise_to_signal,
    sampled,
    with_noise_penalty,
    without_outliers,
)
from .._data import AllRows, Rows, first_rows, split
from .._engine import (
    FEATURES,
    INPUT,
    READOUT,
    Descent,
    Graph,
    Training,
    Weights,
    epochs_for,
    plain_step,
)
from .._numerics import fit_ridge, fit_softmax, neighbor_widths, slopes_only, with_ones
from .._utils import Array
from ..modules import CrossEntropy, GaussianBasis, Linear, Softmax
from ._layer import LayerSettings, for_first_batch, place_centers
from ._refinement import broad_units, refine, with_cost, with_fixed_weights

# Narrow units can memorise any label. At these odds of noise, no decay will do alone.
_NOISY = 0.5

_MANY_COLUMNS = 100


@dataclass(frozen=True)
class RBFSettings(LayerSettings):
    normalize: bool
    alpha: float
    max_iter: int | None
    learning_rate: float


def fit_rbf(job: Job, settings: RBFSettings) -> Result:
    job, settings = for_first_batch(job, settings)
    rows = job.rows
    size = max(64, 6 * rows.y.shape[1]) if rows.has_classes else 48
    size = min(size, 1 + rows.n_observations // 4)
    centers = place_centers(job, settings, rows, size, 3 if settings.refine else 20)
    if not settings.refine:
        return Result(_moody_and_darken(job, settings, centers), {"n_iter_": 1})
    train = _refined_classifier if rows.has_classes else _refined_regressor
    graph, training = train(job, settings, broad_units(centers, rows))
    if settings.is_frozen:  # as they were before single precision
        graph.weights["basis"]["centers"] = centers
    return Result(graph, {"n_iter_": len(training.costs)})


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


def _refined_regressor(
    job: Job, settings: RBFSettings, basis: Weights
) -> tuple[Graph, Training]:
    n_rows, job = job.rows.n_observations, without_outliers(job)
    rows = job.rows
    start = _with_ridge_readout(
        _hidden(settings, basis), first_rows(split(rows)[0], 2000), 1
    )
    descent = _descent(
        settings,
        epochs_for(1500, rows),
        penalty={
            ("readout", "coef"): settings.alpha / n_rows,
            ("basis", "log_widths"): 2 / n_rows,
            ("basis", "centers"): 0.1 / n_rows,
        },
        rate_factors={("basis", "log_scales"): 0.5},
        follows_noise=True,
    )
    training = refine(job, start, descent, settings.max_iter)
    alpha = settings.alpha * min(training.noise, 1) / 2
    basis = training.finish(rows, job.full, descent).weights["basis"]
    return _with_ridge_readout(_hidden(settings, basis), job.table, alpha), training


def _refined_classifier(
    job: Job, settings: RBFSettings, basis: Weights
) -> tuple[Graph, Training]:
    rows, n_rows = job.rows, job.rows.n_observations
    # Broad units in many columns all give the same, and leave nothing to learn from.
    narrowing = 0.5 * np.log(min(1, _MANY_COLUMNS / rows.X.shape[1]))
    hidden = _hidden(settings, basis | {"log_scales": basis["log_scales"] + narrowing})
    start = _with_softmax_readout(
        hidden, first_rows(split(rows)[0], 1000), 0.1, n_steps=1
    )
    descent = _descent(
        settings,
        epochs_for(650, rows),
        penalty={
            ("readout", "coef"): settings.alpha / n_rows,
            ("basis", "log_widths"): 1 / n_rows,
            ("basis", "centers"): 0.03 / n_rows,
        },
        rate_factors={("basis", "log_scales"): 0.5, ("readout", "coef"): 3},
        input_noise={INPUT: input_noise_level(rows)},
    )
    odds = noise_to_signal(job, with_cost(start, rows), descent)
    descent = with_noise_penalty(descent, odds)
    training = refine(job, start, descent, settings.max_iter, stops_early=odds > _NOISY)
    weights = training.finish(rows, job.full, descent).weights
    return replace(start, weights=weights), training


def _descent(settings: RBFSettings, n_epochs: int, **others: Any) -> Descent:
    descent = Descent(
        settings.max_iter or n_epochs, "adam", settings.learning_rate, **others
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
