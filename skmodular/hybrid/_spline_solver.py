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
    shrinkage,
    shrunk,
    train,
    with_mean_kept,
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

# The time for a tile's least squares grows with the cube of its number of terms.
_MAX_TERMS = 1000
_MAX_DEFAULT_UNITS = 32
_MIN_ROWS_PER_UNIT = 8
# A tile's least squares leaves out the rows in which it has a smaller share.
_LEAST_SHARE = 1e-12

# With more terms, narrow tiles are too coarse to be worth a try as a start.
_FEW_TERMS = 5
_LOCAL_START_ROWS = 20_000
_REFINEMENT_STEPS = 1200
# Penalties in refinement: a factor for alpha, and a further one for the intercepts.
_ALPHA_FACTOR = 20
_ROWS_PER_TERM = 25
_INTERCEPT_PENALTY = 0.01
_WIDTH_PENALTY = 5
_CENTER_PENALTY = 0.1
# Factors for the learning rate.
_LOCAL_START_RATE = 0.2
_SCALES_RATE = 0.5
_SLOPES_RATE = 0.5


@dataclass(frozen=True)
class SplineSettings(LayerSettings):
    degree: int
    blend: bool
    tiling: str
    alpha: float
    max_iter: int | None
    learning_rate: float

    @property
    def starts_broad(self) -> bool:
        """Whether refinement can start from wide tiles, with no least squares."""
        return self.refine and self.blend and self.tiling == "uniform"


def fit_spline(job: Job, settings: SplineSettings) -> Result:
    job, settings = for_first_batch(job, settings, is_textbook=not settings.refine)
    n_terms = _checked_n_terms(settings, job.encoder.width)
    size = min(_MAX_DEFAULT_UNITS, 1 + job.rows.n_observations // _MIN_ROWS_PER_UNIT)
    is_uniform = settings.tiling == "uniform"
    if settings.refine and (settings.blend or not settings.is_frozen):
        placer = center_placer if is_uniform else _adaptive_placer
        return _refined(settings, job, placer(job, settings, size), n_terms)
    if is_uniform:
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


def _checked_n_terms(settings: SplineSettings, width: int) -> int:
    degree = settings.degree
    n_terms = comb(width + degree, degree)
    if n_terms > _MAX_TERMS and (degree > 1 or not settings.starts_broad):
        raise ValueError(
            f"degree={degree} on {width} columns makes {n_terms} terms for each tile, "
            f"and the limit is {_MAX_TERMS}. Lower the degree, or reduce the columns, "
            "for instance by PCA."
        )
    return n_terms


def _adaptive_placer(
    job: Job, settings: SplineSettings, default_size: int
) -> Callable[[Rows], Array]:
    """As `center_placer`. These centres follow the target, so no split shares them."""
    settings.refuse_if_frozen("tiling='adaptive'")
    sizes: list[int] = []

    def place(rows: Rows) -> Array:
        rows = sampled(replace(job, rows=rows, splits=())).rows

        def predict(centers: Array) -> Array:
            graph = _solved(settings, {"centers": centers}, rows)
            return graph.evaluate(graph.output, rows.X)

        layer = partial(place_centers, job, settings, default_size=default_size)
        centers = adaptive_centers(rows, layer, predict)
        sizes.append(len(centers))
        # Splits are trained together, so all get as many centres as the first.
        return np.resize(centers, (sizes[0], centers.shape[1]))

    return place


def _graph(settings: SplineSettings, tiles: Weights, coef: Array) -> Graph:
    n_tiles = len(tiles["centers"])
    units = GaussianBasis(n_tiles) if "log_widths" in tiles else Winner(n_tiles)
    steps = [
        plain_step("tiles", units, INPUT),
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
        terms = graph.evaluate("terms", X)
        shares = graph.evaluate("tiles", X)
        equations = []
        for tile_weight in (shares * weight[:, None]).T.copy():
            members = np.flatnonzero(tile_weight > _LEAST_SHARE * weight)
            tile_terms = terms.take(members, axis=0)
            tile_y = y.take(members, axis=0)
            equations.append(
                normal_equations(tile_terms, tile_y, tile_weight.take(members))
            )
        return tuple(map(np.array, zip(*equations, strict=True)))

    grams, moments = rows.sum(statistics, graph.width)
    # Reversed, because the constant is the first term here.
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
        graph = _solved(settings, tiles, first_rows(rows, _LOCAL_START_ROWS))
        return with_cost(graph, rows)

    descent = _descent(job, settings, n_terms)
    if not settings.starts_broad:
        training = train(job, local_start, descent)
    elif n_terms <= _FEW_TERMS:
        training = train(job, broad_start, descent, local_start=local_start)
    else:
        training = train(job, broad_start, descent)
    warn_if_short(training.is_falling, settings.max_iter)
    history = {"n_iter_": len(training.costs)}
    graph = without_costs(training.graph)
    if settings.is_frozen:  # training rounded the centres to single precision
        graph.weights["tiles"]["centers"] = place(job.rows)
    if not settings.blend:
        tiles = {"centers": graph.weights["tiles"]["centers"]}
        return Result(_solved(settings, tiles, job.table), history)
    graph = shrunk(graph, "readout", shrinkage(job, training.validated, "spline"))
    graph = with_mean_kept(graph, "readout", "coef", job.rows)
    return Result(graph, history, training.validated)


def _descent(job: Job, settings: SplineSettings, n_terms: int) -> Descent:
    n_rows = job.rows.n_observations
    coef = ("readout", "coef")
    term_penalties = np.r_[_INTERCEPT_PENALTY, np.ones(n_terms - 1)]
    # Where each tile's slopes rest on few rows, they add up to wild predictions.
    alpha = _ALPHA_FACTOR * settings.alpha * max(1, _ROWS_PER_TERM * n_terms / n_rows)
    term_rates = np.r_[1, np.full(n_terms - 1, _SLOPES_RATE / settings.degree**2)]
    rate_factor = 1 if settings.starts_broad else _LOCAL_START_RATE
    descent = job.descent(
        _REFINEMENT_STEPS,
        settings.max_iter,
        learning_rate=settings.learning_rate * rate_factor,
        penalty={
            coef: term_penalties[:, None] * alpha / n_rows,
            ("tiles", "log_widths"): _WIDTH_PENALTY / n_rows,
            ("tiles", "centers"): _CENTER_PENALTY / n_rows,
        },
        rate_factors={("tiles", "log_scales"): _SCALES_RATE, coef: term_rates[:, None]},
        follows_noise=True,
        relevance=(coef,),
    )
    if settings.is_frozen:
        descent = with_fixed_weights(descent, "tiles", "centers")
    if not settings.blend:
        descent = with_fixed_weights(descent, "tiles", "log_widths", "log_scales")
    return descent
