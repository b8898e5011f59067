"""Fitting a spline network."""

from dataclasses import dataclass, replace
from functools import partial
from math import comb

import numpy as np

from .._base import Job, Result, sampled, without_outliers
from .._data import AllRows
from .._engine import (
    FEATURES,
    INPUT,
    READOUT,
    Descent,
    Graph,
    Weights,
    epochs_for,
    plain_step,
)
from .._numerics import neighbor_widths, normal_equations, slopes_only, solve_ridge
from .._utils import Array
from ..modules import GatedSum, GaussianBasis, Linear, Polynomial, Winner
from ._layer import LayerSettings, adaptive_centers, for_first_batch, place_centers
from ._refinement import broad_units, refine, tile_units, with_fixed_weights

# A tile's least squares takes the cube of this.
_MAX_TERMS = 1000


@dataclass(frozen=True)
class SplineSettings(LayerSettings):
    degree: int
    blend: bool
    tiling: str
    alpha: float
    max_iter: int | None
    learning_rate: float


def fit_spline(job: Job, settings: SplineSettings) -> Result:
    job, settings = for_first_batch(job, settings)
    width, degree = job.encoder.width, settings.degree
    n_terms = comb(width + degree, degree)
    is_solved = not (
        settings.refine and settings.blend and settings.tiling == "uniform"
    )
    if n_terms > _MAX_TERMS and (is_solved or degree > 1):
        raise ValueError(
            f"degree={degree} on {width} columns makes {n_terms} terms for each tile, "
            f"and the limit is {_MAX_TERMS}. Lower the degree, or reduce the columns, "
            "for instance by PCA."
        )
    centers = _centers(job, settings)
    if settings.refine and (settings.blend or not settings.is_frozen):
        return _refined(settings, job, centers, n_terms)
    tiles = {"centers": centers}
    if settings.blend:
        tiles = GaussianBasis.round_units(centers, neighbor_widths(centers) / 2)
    return Result(_solved(settings, tiles, job.table), {"n_iter_": 1})


def _centers(job: Job, settings: SplineSettings) -> Array:
    size = min(32, 1 + job.rows.n_observations // 8)
    if settings.tiling == "uniform":
        return place_centers(
            job, settings, job.rows, size, 3 if settings.refine else 20
        )
    settings.refuse_if_frozen("tiling='adaptive'")
    rows = sampled(job).rows

    def predict(centers: Array) -> Array:
        graph = _solved(settings, {"centers": centers}, rows)
        return graph.evaluate(graph.output, rows.X)

    return adaptive_centers(
        rows, partial(place_centers, job, settings, default_size=size), predict
    )


def _graph(settings: SplineSettings, tiles: Weights, coef: Array) -> Graph:
    n_tiles = len(tiles["centers"])
    steps = [
        plain_step(
            "tiles",
            GaussianBasis(n_tiles) if "log_widths" in tiles else Winner(n_tiles),
            INPUT,
        ),
        plain_step("terms", Polynomial(settings.degree, constant=True), INPUT),
        plain_step("readout", Linear(coef.shape[1], intercept=False), "terms"),
        plain_step("spline", GatedSum(), "tiles", "readout"),
    ]
    weights = {"tiles": tiles, "readout": {"coef": coef}}
    return Graph(steps, "spline", weights, {FEATURES: "tiles", READOUT: "readout"})


def _solved(settings: SplineSettings, tiles: Weights, rows: AllRows) -> Graph:
    """Each tile's least squares on its share of the rows, around the common one."""
    graph = _graph(settings, tiles, np.zeros((1, 1)))

    def statistics(X: Array, y: Array, weight: Array) -> tuple[Array, ...]:
        terms, shares = graph.evaluate("terms", X), graph.evaluate("tiles", X)
        parts = []
        for share in (shares * weight[:, None]).T.copy():
            own = np.flatnonzero(share > 1e-12 * weight)
            parts.append(
                normal_equations(terms.take(own, 0), y.take(own, 0), share.take(own))
            )
        return tuple(map(np.array, zip(*parts, strict=True)))

    grams, moments = rows.sum(statistics, graph.width)
    penalty = slopes_only(settings.alpha, grams.shape[1])[::-1]
    common = solve_ridge(grams.sum(axis=0), moments.sum(axis=0), penalty)
    coef = common + solve_ridge(grams, moments - grams @ common, penalty)
    return _graph(settings, tiles, np.hstack(list(coef)))


def _refined(
    settings: SplineSettings, job: Job, centers: Array, n_terms: int
) -> Result:
    n_rows, job = job.rows.n_observations, without_outliers(job)
    rows = job.rows
    is_broad = settings.blend and settings.tiling == "uniform"
    if is_broad:
        start = _graph(
            settings,
            broad_units(centers, rows),
            np.zeros((n_terms, len(centers) * rows.y.shape[1])),
        )
    else:
        start = _solved(settings, tile_units(centers, rows), rows)
    coef = ("readout", "coef")
    decay = np.r_[0.01, np.ones(n_terms - 1)][:, None] * 10 * settings.alpha / n_rows
    descent = Descent(
        settings.max_iter or epochs_for(1200, rows),
        learning_rate=settings.learning_rate * (1 if is_broad else 0.2),
        penalty={
            coef: decay,
            ("tiles", "log_widths"): 2 / n_rows,
            ("tiles", "centers"): 0.1 / n_rows,
        },
        rate_factors={
            ("tiles", "log_scales"): 0.5,
            coef: np.r_[1, np.full(n_terms - 1, 0.5 / settings.degree**2)][:, None],
        },
        follows_noise=True,
        relevance=(coef,),
    )
    if settings.is_frozen:
        descent = with_fixed_weights(descent, "tiles", "centers")
    if not settings.blend:
        descent = with_fixed_weights(descent, "tiles", "log_widths", "log_scales")
    training = refine(job, start, descent, settings.max_iter)
    history = {"n_iter_": len(training.costs)}
    weights = training.finish(rows, job.full, descent).weights
    if settings.is_frozen:  # as they were before single precision
        weights["tiles"]["centers"] = centers
    if not settings.blend:
        tiles = {"centers": weights["tiles"]["centers"]}
        return Result(_solved(settings, tiles, job.table), history)
    return Result(replace(start, weights=weights), history)
