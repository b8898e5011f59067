"""A competitive layer, and a stored output for each of its units."""

from dataclasses import astuple, dataclass, replace
from functools import partial
from math import isqrt
from typing import Any

import numpy as np
from sklearn.base import clone

from .._base import Job, Result, SolverMemory, sampled, train
from .._data import Rows, Scaling, first_rows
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
from ._delta_rule import after_delta_rule, after_intermixed_rules
from ._layer import LayerSettings, adaptive_centers, for_first_batch, place_centers
from ._refinement import tile_units, with_cost, with_fixed_weights
from ._tile_outputs import Tiles, best_smoothing

# A map is trained on at most this many rows. Its outputs come from all.
_MAP_ROWS = 50_000
# With nothing to validate on, the classes' shares count as this much of a row.
_MODEST_PRIOR = 0.5
_IDLE_ROUNDS = 4
_LEAVE_ONE_OUT_ROWS = 3000


@dataclass(frozen=True)
class CompetitiveSettings(LayerSettings):
    target_weight: float | None
    tiling: str
    domain_quantile: float
    n_jobs: int | None
    is_textbook: bool


def fit_counterpropagation(job: Job, settings: CompetitiveSettings) -> Result:
    job, settings = for_first_batch(job, settings, settings.is_textbook)
    job = sampled(job)
    rows, (layer, lattice) = job.rows, _layer(job.rows, settings)
    settings = replace(settings, layer=layer)
    of_splits = [_centers(job.on(split), settings) for split in job.splits]
    if settings.refine and not settings.is_frozen:
        centers, of_splits = _refined(job, of_splits or [_centers(job, settings)])
    else:
        centers = _centers(job, settings) if job.refits else of_splits[0]
    smoothing = best_smoothing(job.splits, of_splits) if job.splits else (0, 0)
    if not job.splits and job.rows.has_classes and not settings.is_textbook:
        smoothing = _MODEST_PRIOR * rows.weight.min(), 0
    tiles = Tiles.of(job.table, rows, centers, is_smoothed=bool(job.splits))
    outputs, mass = tiles.outputs(*smoothing), tiles.mass
    sample = first_rows(rows, _LEAVE_ONE_OUT_ROWS)
    radius = _domain_radius(sample, centers, mass, settings.domain_quantile)
    graph = _graph(Winner(len(centers)), {"centers": centers}, outputs)
    gaps = np.isnan(sample.X).sum(axis=1) / job.encoder.schema.n_columns
    history = {
        "domain_radius_": radius,
        "_gap_limit": max(0.5, float(np.quantile(gaps, settings.domain_quantile))),
        "_mass": mass,
        "_scatter": _scatter(sample, centers, mass),
        "_lattice": lattice,
    }
    return Result(graph, history)


def update_units(
    job: Job, graph: Graph, memory: SolverMemory | None, rate: float, layer_rate: float
) -> Result:
    if layer_rate:
        return Result(after_intermixed_rules(graph, job.rows, rate, layer_rate))
    return Result(after_delta_rule(graph, job.rows, rate))


def _centers(job: Job, settings: CompetitiveSettings) -> Array:
    rows, place = job.rows, partial(_fused_centers, job, settings)
    if settings.tiling == "uniform":
        return place(rows)
    settings.refuse_if_frozen("tiling='adaptive'")

    def predict(centers: Array) -> Array:
        return Tiles.of(rows, rows, centers).outputs()[nearest(rows.X, centers)]

    return adaptive_centers(rows, place, predict)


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


def _refined(job: Job, starts: list[Array]) -> tuple[Array, list[Array]]:
    """Move the centres down the error by soft competition; also each split's."""
    starts = [np.resize(centers, starts[0].shape) for centers in starts]
    remaining = iter(starts)

    def filled(rows: Rows, centers: Array) -> Rows:
        return rows.with_inputs(partial(fill_from_nearest, centers=centers))

    def start(rows: Rows) -> Graph:
        centers = next(remaining)
        outputs = Tiles.of(rows, rows, centers).outputs(
            _MODEST_PRIOR * rows.has_classes
        )
        units = GaussianBasis(len(centers)), tile_units(centers, rows)
        return with_cost(_graph(*units, outputs, frozen=rows.has_classes), rows)

    splits = [
        split._replace(
            training=filled(split.training, centers),
            validation=filled(split.validation, centers),
        )
        for split, centers in zip(job.splits, starts, strict=False)
    ]
    job = replace(job, rows=filled(job.rows, starts[0]), full=None, splits=splits)
    width = np.exp(tile_units(starts[0], job.rows)["log_scales"][0])
    descent = Descent(epochs_for(200, job.rows), learning_rate=0.05 * width)
    training = train(
        job, start, with_fixed_weights(descent, "winner", "log_widths", "log_scales")
    )
    centers, *of_splits = (
        g.weights["winner"]["centers"] for g in (training.graph, *training.validated)
    )
    return centers, of_splits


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


def _scatter(rows: Rows, centers: Array, mass: Array) -> Array:
    """Each unit's sum of squared distances, as a sample of the rows shows it."""
    labels = nearest(rows.X, centers)
    squares = distances_to_own(rows.X, centers, labels)[:, None]
    sums, seen = cell_sums(squares, rows.weight, labels, len(centers))
    return mass * sums[:, 0] / np.where(seen, seen, 1)
