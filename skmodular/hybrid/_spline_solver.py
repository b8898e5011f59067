"""Fitting a spline network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import comb

import numpy as np

from .._base import (
    Job,
    Result,
    SolverMemory,
    sampled,
    train,
    with_mean_kept,
    without_costs,
)
from .._data import AllRows, Rows, first_rows
from .._engine import (
    FEATURES,
    INPUT,
    READOUT,
    Graph,
    Weights,
    plain_step,
    warn_if_short,
)
from .._numerics import neighbor_widths, normal_equations, slopes_only, solve_ridge
from .._utils import Array
from ..modules import GatedSum, GaussianBasis, Linear, Polynomial, Winner
from ._delta_rule import after_delta_rule
from ._layer import (
    LayerSettings,
    adaptive_centers,
    center_placer,
    for_first_batch,
    place_centers,
)
from ._refinement import broad_units, tile_units, with_cost, with_fixed_weights

# A tile's least squares takes the cube of this.
_MAX_TERMS = 1000
_FEW_TERMS = 5


@dataclass(frozen=True)
class SplineSettings(LayerSettings):
    degree: int
    blend: bool
    tiling: str
    alpha: float
    max_iter: int | None
    learning_rate: float


def fit_spline(job: Job, settings: SplineSettings) -> Result:
    job, settings = for_first_batch(job, settings, is_textbook=not settings.refine)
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
    size = min(32, 1 + job.rows.n_observations // 8)
    if settings.refine and (settings.blend or not settings.is_frozen):
        if settings.tiling == "uniform":
            return _refined(settings, job, center_placer(job, settings, size), n_terms)
        return _refined(settings, job, _adaptive_placer(job, settings, size), n_terms)
    if settings.tiling == "uniform":
        centers = place_centers(job, settings, job.rows, size)
    else:
        centers = _adaptive_placer(job, settings, size)(job.rows)
    tiles = {"centers": centers}
    if settings.blend:
        tiles = GaussianBasis.round_units(centers, neighbor_widths(centers) / 2)
    return Result(_solved(settings, tiles, job.table), {"n_iter_": 1})


def update_polynomials(
    job: Job, graph: Graph, memory: SolverMemory | None, rate: float
) -> Result:
    def products(X: Array) -> Array:
        terms = graph.evaluate("terms", X)
        tiles = graph.evaluate("tiles", X)
        return (terms[:, :, None] * tiles[:, None]).reshape(len(X), -1)

    return Result(after_delta_rule(graph, job.rows, rate, products))


def _adaptive_placer(
    job: Job, settings: SplineSettings, size: int
) -> Callable[[Rows], Array]:
    """As `center_placer`. These centres follow the target, so each split has some."""
    settings.refuse_if_frozen("tiling='adaptive'")
    sizes: list[int] = []

    def place(rows: Rows) -> Array:
        rows = sampled(replace(job, rows=rows, splits=())).rows

        def predict(centers: Array) -> Array:
            graph = _solved(settings, {"centers": centers}, rows)
            return graph.evaluate(graph.output, rows.X)

        layer = partial(place_centers, job, settings, default_size=size)
        centers = adaptive_centers(rows, layer, predict)
        sizes.append(len(centers))
        return np.resize(centers, (sizes[0], centers.shape[1]))

    return place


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
    settings: SplineSettings, job: Job, place: Callable[[Rows], Array], n_terms: int
) -> Result:
    def broad_start(rows: Rows) -> Graph:
        centers = place(rows)
        coef = np.zeros((n_terms, len(centers) * rows.y.shape[1]))
        return with_cost(_graph(settings, broad_units(centers, rows), coef), rows)

    def local_start(rows: Rows) -> Graph:
        tiles = tile_units(place(rows), rows)
        return with_cost(
            _solved(settings, tiles, first_rows(rows, 20 * _MAX_TERMS)), rows
        )

    rows, n_rows = job.rows, job.rows.n_observations
    is_broad = settings.blend and settings.tiling == "uniform"
    coef = ("readout", "coef")
    decay = np.r_[0.01, np.ones(n_terms - 1)][:, None] * 20 * settings.alpha / n_rows
    descent = job.descent(
        1200,
        settings.max_iter,
        learning_rate=settings.learning_rate * (1 if is_broad else 0.2),
        penalty={
            coef: decay,
            ("tiles", "log_widths"): 5 / n_rows,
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
    if not is_broad:
        training = train(job, local_start, descent)
    else:  # tiles in more dimensions are too coarse to be worth a try
        training = train(
            job,
            broad_start,
            descent,
            local_start=local_start if n_terms <= _FEW_TERMS else None,
        )
    warn_if_short(training.is_falling, settings.max_iter)
    history, graph = {"n_iter_": len(training.costs)}, without_costs(training.graph)
    if settings.is_frozen:  # as they were before single precision
        graph.weights["tiles"]["centers"] = place(rows)
    if not settings.blend:
        tiles = {"centers": graph.weights["tiles"]["centers"]}
        return Result(_solved(settings, tiles, job.table), history)
    return Result(
        with_mean_kept(graph, "readout", "coef", rows), history, training.validated
    )
