"""A competitive layer, and a stored output for each of its units."""

from dataclasses import astuple, dataclass, replace
from functools import partial
from math import isqrt
from typing import Any

import numpy as np
from sklearn.base import clone

from .._base import Job, Result, first_best, sampled
from .._data import AllRows, Rows, Scaling, downweight_outliers, first_rows
from .._engine import (
    FEATURES,
    INPUT,
    READOUT,
    Descent,
    Graph,
    Module,
    Step,
    Weights,
    epochs_for,
    plain_step,
)
from .._numerics import (
    cell_sums,
    distances_to_own,
    fill_from_nearest,
    lloyd,
    masked_distances,
    nearest,
)
from .._utils import Array, check_params
from ..kohonen import Grid, KohonenMap
from ..modules import GaussianBasis, Linear, Winner
from ._layer import LayerSettings, adaptive_centers, for_first_batch, place_centers
from ._refinement import refine, tile_units, with_fixed_weights

# The classes' frequencies count as one of these many rows of each tile.
_PRIOR_ROWS = (0.5, 1, 2, 4, 8, 16, 32)

# A map is trained on at most this many rows. Its outputs come from all.
_MAP_ROWS = 50_000
_IDLE_ROUNDS = 4
_LEAVE_ONE_OUT_ROWS = 3000


@dataclass(frozen=True)
class CompetitiveSettings(LayerSettings):
    target_weight: float | None
    tiling: str
    domain_quantile: float
    n_jobs: int | None


def fit_counterpropagation(job: Job, settings: CompetitiveSettings) -> Result:
    job, settings = for_first_batch(job, settings)
    job = sampled(job)
    rows, (layer, lattice) = job.rows, _layer(job.rows, settings)
    place = partial(_fused_centers, job, replace(settings, layer=layer))
    if settings.tiling == "adaptive":
        settings.refuse_if_frozen("tiling='adaptive'")
        centers = adaptive_centers(
            rows,
            place,
            lambda centers: _tile_outputs(rows, rows, centers)[0][
                nearest(rows.X, centers)
            ],
        )
    else:
        centers = place(rows)
    if settings.refine and not settings.is_frozen:
        centers = _refined(job, centers)
    outputs, mass = _tile_outputs(job.table, rows, centers)
    sample = first_rows(rows, _LEAVE_ONE_OUT_ROWS)
    radius = _domain_radius(sample, centers, mass, settings.domain_quantile)
    graph = _graph(Winner(len(centers)), {"centers": centers}, outputs)
    gaps = np.isnan(sample.X).sum(axis=1) / job.encoder.schema.n_columns
    history = {
        "domain_radius_": radius,
        "_gap_limit": max(0.5, float(np.quantile(gaps, settings.domain_quantile))),
        "_mass": mass,
        "_lattice": lattice,
    }
    return Result(graph, history)


def _graph(
    units: Module, weights: Weights, outputs: Array, frozen: bool = False
) -> Graph:
    readout = Linear(outputs.shape[1], intercept=False)
    return Graph(
        [
            plain_step("winner", units, INPUT),
            Step("readout", readout, ("winner",), "readout", frozen),
        ],
        "readout",
        {"winner": weights, "readout": {"coef": outputs}},
        {FEATURES: "winner", READOUT: "readout"},
    )


def _layer(rows: Rows, settings: CompetitiveSettings) -> tuple[Any, Any]:
    """The layer to fit, and the fields of its `Grid` if it is a map."""
    layer = settings.layer
    if not (layer is None or isinstance(layer, KohonenMap)):
        grid = getattr(layer, "grid_", None)  # a frozen map's
        return layer, grid and astuple(grid)
    n_rows = rows.n_observations
    n_units = settings.n_units or (
        round(np.sqrt(min(4 * np.sqrt(n_rows), 1 + n_rows / 3, 900))) ** 2
    )
    side = max(n for n in range(1, isqrt(n_units) + 1) if n_units % n == 0)
    layer = clone(layer or KohonenMap((side, n_units // side)))
    check_params(layer)
    grid = Grid.of(
        layer.shape, layer.topology, layer.toroidal, min(len(rows), _MAP_ROWS)
    )
    # The winner alone will answer, so by the end the winner alone should learn.
    layer.set_params(
        shape=(grid.n_rows, grid.n_columns),
        final_radius=layer.final_radius or 0.05,
        n_jobs=layer.n_jobs or settings.n_jobs,
    )
    return layer, astuple(grid)


def _fused_centers(job: Job, settings: CompetitiveSettings, rows: Rows) -> Array:
    """The input side of a layer that is trained on the inputs and the targets."""
    share, width = settings.target_weight, rows.X.shape[1]
    if share is None:
        share = 0 if settings.is_frozen or settings.tiling == "adaptive" else 0.18
    if share:
        settings.refuse_if_frozen("A target_weight above 0")
        x_variance, y_variance = (
            np.sum(Scaling.of(part, rows.weight).scale ** 2)
            for part in (rows.X, rows.y)
        )
        factor = np.sqrt(share / (1 - share) * x_variance / (y_variance or 1))
        rows = replace(rows, X=np.hstack([rows.X, factor * rows.y]))
    is_map = isinstance(settings.layer, KohonenMap)
    rows = rows[:_MAP_ROWS] if is_map else rows
    centers = place_centers(job, settings, rows, default_size=0)
    if is_map and settings.layer.final_radius < 0.3:
        centers = _move_idle_units(rows, centers)
    return centers[:, :width].copy()


def _move_idle_units(rows: Rows, centers: Array) -> Array:
    """Move each unit that wins no rows to a nearby row with a large distance."""
    X = fill_from_nearest(rows.X, centers)
    for _ in range(_IDLE_ROUNDS):
        labels = nearest(X, centers)
        gaps = distances_to_own(X, centers, labels)
        is_idle = np.bincount(labels, minlength=len(centers)) == 0
        # The farthest row of each tile, the worst first. Rounding must not order ties.
        order = np.argsort(-np.round(gaps / (gaps.max() + 1e-12), 9), kind="stable")
        farthest = order[np.sort(np.unique(labels[order], return_index=True)[1])]
        before = is_idle.sum()
        for row in farthest[gaps[farthest] > 1e-12]:
            if not len(idle := np.flatnonzero(is_idle)):
                break
            unit = idle[nearest(X[row : row + 1], centers[idle])[0]]
            if np.sum((centers[unit] - X[row]) ** 2) < 4 * gaps[row]:
                centers[unit], is_idle[unit] = X[row], False
        if is_idle.sum() == before:
            break
        centers = lloyd(X, rows.weight, centers, n_iter=3)
    return centers


def _tile_outputs(table: AllRows, rows: Rows, centers: Array) -> tuple[Array, Array]:
    """Each unit's output, and the weight that it wins. `rows` are some of `table`."""
    sums, mass = table.total(
        lambda part: cell_sums(
            part.y, part.weight, nearest(part.X, centers), len(centers)
        )
    )
    donors, occupied = np.arange(len(centers)), np.flatnonzero(mass)
    if len(occupied) < len(centers):
        donors[mass == 0] = occupied[nearest(centers[mass == 0], centers[occupied])]
    if not rows.has_classes:
        return sums[donors] / mass[donors, None], mass
    shares, sample = (
        sums.sum(axis=0) / mass.sum(),
        first_rows(rows, _LEAVE_ONE_OUT_ROWS),
    )
    winners = _left_out_distances(sample, centers, mass).argmin(axis=1)
    own = np.minimum(sample.weight, 1) * (winners == nearest(sample.X, centers))
    winners, classes = donors[winners], sample.y.argmax(axis=1)

    def left_out_likelihood(n_prior: float) -> float:
        hits = np.maximum(sums[winners, classes] - own, 0) + n_prior * shares[classes]
        return sample.weight @ np.log(hits / (mass[winners] - own + n_prior))

    n_prior = first_best(_PRIOR_ROWS, left_out_likelihood)
    return (sums[donors] + n_prior * shares) / (mass[donors, None] + n_prior), mass


def _refined(job: Job, centers: Array) -> Array:
    """The centres after soft competition has moved them down the error."""
    rows = downweight_outliers(
        replace(job.rows, X=fill_from_nearest(job.rows.X, centers))
    )
    outputs, _ = _tile_outputs(rows, rows, centers)
    units = GaussianBasis(len(centers))
    graph = _graph(units, tile_units(centers, rows), outputs, frozen=rows.has_classes)
    width = np.exp(graph.weights["winner"]["log_scales"][0])
    descent = Descent(epochs_for(200, rows), learning_rate=0.05 * width)
    descent = with_fixed_weights(descent, "winner", "log_widths", "log_scales")
    training = refine(
        replace(job, rows=rows), graph, descent, None, not rows.has_classes
    )
    return training.graph.weights["winner"]["centers"]


def _domain_radius(rows: Rows, centers: Array, mass: Array, quantile: float) -> float:
    distances = _left_out_distances(rows, centers, mass).min(axis=1)
    return float(
        np.quantile(distances, quantile, weights=rows.weight, method="inverted_cdf")
        * (1 + 1e-9)
        + 1e-6
    )


def _left_out_distances(rows: Rows, centers: Array, mass: Array) -> Array:
    """The distances to the units, had each row not pulled its winner towards it."""
    distances = np.sqrt(masked_distances(rows.X, centers))
    own = np.arange(len(rows)), distances.argmin(axis=1)
    others = mass[own[1]] - np.minimum(rows.weight, 1)
    distances[own] *= mass[own[1]] / np.maximum(others, 0.5)
    if len(centers) > 1:  # a unit of one row would not be there at all
        distances[own] = np.where(others > 0.5, distances[own], np.inf)
    return distances
