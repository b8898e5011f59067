"""A competitive layer, and a stored output for each of its units."""

from dataclasses import dataclass, replace
from functools import partial
from math import isqrt

import numpy as np
from sklearn.base import BaseEstimator, clone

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
from .._utils import Array, State, check_params
from ..kohonen import Grid, KohonenMap
from ..modules import GaussianBasis, Linear, Winner
from ._delta_rule import after_delta_rule, after_intermixed_rules
from ._layer import LayerSettings, adaptive_centers, for_first_batch, place_centers
from ._refinement import tile_units, with_cost, with_fixed_weights
from ._tile_outputs import Tiles, best_smoothing

# A map is trained on at most this many rows. Its outputs come from all.
_MAP_ROWS = 50_000
# The default map has 4 * sqrt(n_rows) units, within these limits.
_UNITS_PER_ROOT_ROW = 4
_MIN_ROWS_PER_UNIT = 3
_MAX_DEFAULT_UNITS = 900
# The winner alone will predict, so by the end the winner alone should learn.
_FINAL_RADIUS = 0.05
_DEFAULT_TARGET_WEIGHT = 0.18
# Without validation rows, the overall class shares count as this much of a row.
_MODEST_PRIOR = 0.5

# Idle units are moved only if the map ends with a smaller radius than this.
_MAX_RADIUS_TO_MOVE = 0.3
_IDLE_ROUNDS = 4
_LLOYD_ITERATIONS = 3
# An idle unit moves to a row that is at most twice as far from it as from its winner.
_MAX_SQUARED_RATIO = 4
# A smaller squared distance is zero. Relative ones are compared to this many decimals.
_NEGLIGIBLE = 1e-12
_DECIMALS = 9

_REFINEMENT_STEPS = 200
_RATE_PER_WIDTH = 0.05

# The applicability domain is measured on this many rows.
_LEAVE_ONE_OUT_ROWS = 3000
# Rounding must not put a training row outside the domain.
_RELATIVE_MARGIN = 1e-9
_ABSOLUTE_MARGIN = 1e-6
# A unit with less weight than this is empty.
_HALF_A_ROW = 0.5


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
    layer, grid = _layer(job.rows, settings)
    settings = replace(settings, layer=layer)

    split_centers = [_centers(job.on(split), settings) for split in job.splits]
    if settings.refine and not settings.is_frozen:
        starts = split_centers or [_centers(job, settings)]
        centers, split_centers = _refined(job, starts)
    else:
        centers = _centers(job, settings) if job.refits else split_centers[0]

    n_prior, linear_share = _smoothing(job, split_centers, settings.is_textbook)
    tiles = Tiles.of(job.table, job.rows, centers, is_smoothed=bool(job.splits))
    outputs = tiles.outputs(n_prior, linear_share)
    graph = _graph(Winner(len(centers)), {"centers": centers}, outputs)
    summary = _summary(job, centers, tiles.mass, settings.domain_quantile)
    validated = []
    if job.rows.has_values:  # for the intervals
        validated = [
            _graph_of_split(split.training, centers, n_prior, linear_share)
            for split, centers in zip(job.splits, split_centers, strict=False)
        ]
    return Result(graph, {**summary, "grid_": grid}, validated)


def _graph_of_split(
    rows: Rows, centers: Array, n_prior: float, linear_share: float
) -> Graph:
    tiles = Tiles.of(rows, rows, centers, is_smoothed=True)
    outputs = tiles.outputs(n_prior, linear_share)
    return _graph(Winner(len(centers)), {"centers": centers}, outputs)


def update_units(
    job: Job, graph: Graph, memory: SolverMemory | None, rate: float, layer_rate: float
) -> Result:
    if layer_rate:
        return Result(after_intermixed_rules(graph, job.rows, rate, layer_rate))
    return Result(after_delta_rule(graph, job.rows, rate))


def _centers(job: Job, settings: CompetitiveSettings) -> Array:
    rows = job.rows
    place = partial(_fused_centers, job, settings)
    if settings.tiling == "uniform":
        return place(rows)
    settings.refuse_if_frozen("tiling='adaptive'")

    def predict(centers: Array) -> Array:
        return Tiles.of(rows, rows, centers).outputs()[nearest(rows.X, centers)]

    return adaptive_centers(rows, place, predict)


def _smoothing(
    job: Job, split_centers: list[Array], is_textbook: bool
) -> tuple[float, float]:
    """The arguments of `Tiles.outputs`."""
    if job.splits:
        return best_smoothing(job.splits, split_centers)
    if job.rows.has_classes and not is_textbook:
        return _MODEST_PRIOR * job.rows.weight.min(), 0
    return 0, 0


def _graph(
    units: Module, weights: Weights, outputs: Array, frozen: bool = False
) -> Graph:
    readout = Linear(outputs.shape[1], intercept=False)
    steps = [
        plain_step("winner", units, INPUT),
        Step("readout", readout, ("winner",), owner="readout", frozen=frozen),
    ]
    all_weights = {"winner": weights, "readout": {"coef": outputs}}
    roles = {FEATURES: "winner", READOUT: "readout"}
    return Graph(steps, "readout", all_weights, roles)


def _layer(
    rows: Rows, settings: CompetitiveSettings
) -> tuple[BaseEstimator, Grid | None]:
    """The layer to fit, and its `Grid` if it is a map."""
    layer = settings.layer
    if layer is None:
        n_units = settings.n_units or _default_size(rows.n_observations)
        layer = KohonenMap(_squarest_shape(n_units))
    if not isinstance(layer, KohonenMap):
        return layer, getattr(layer, "grid_", None)  # a frozen map's
    layer = clone(layer)
    check_params(layer)
    n_rows = min(len(rows), _MAP_ROWS)
    grid = Grid.of(layer.shape, layer.topology, layer.toroidal, n_rows)
    layer.set_params(
        shape=(grid.n_rows, grid.n_columns),
        final_radius=layer.final_radius or _FINAL_RADIUS,
        n_jobs=layer.n_jobs or settings.n_jobs,
    )
    return layer, grid


def _default_size(n_rows: int) -> int:
    """The number of units of the default map, which is square."""
    n_units = min(
        _UNITS_PER_ROOT_ROW * np.sqrt(n_rows),
        1 + n_rows / _MIN_ROWS_PER_UNIT,
        _MAX_DEFAULT_UNITS,
    )
    return round(np.sqrt(n_units)) ** 2


def _squarest_shape(n_units: int) -> tuple[int, int]:
    sides = range(1, isqrt(n_units) + 1)
    height = max(side for side in sides if n_units % side == 0)
    return height, n_units // height


def _fused_centers(job: Job, settings: CompetitiveSettings, rows: Rows) -> Array:
    """The input side of a layer that is trained on the inputs and the targets."""
    width = rows.X.shape[1]
    share = settings.target_weight
    if share is None:
        ignores_targets = settings.is_frozen or settings.tiling == "adaptive"
        share = 0 if ignores_targets else _DEFAULT_TARGET_WEIGHT
    if share:
        settings.refuse_if_frozen("A target_weight above 0")
        rows = _with_targets_as_inputs(rows, share)
    is_map = isinstance(settings.layer, KohonenMap)
    if is_map:
        rows = rows[:_MAP_ROWS]
    centers = place_centers(job, settings, rows, default_size=0)
    if is_map and settings.layer.final_radius < _MAX_RADIUS_TO_MOVE:
        centers = _move_idle_units(rows, centers)
    return centers[:, :width].copy()


def _with_targets_as_inputs(rows: Rows, share: float) -> Rows:
    """Append the targets to the inputs, scaled to this `share` of the variance."""
    x_variance = np.sum(Scaling.of(rows.X, rows.weight).scale ** 2)
    y_variance = np.sum(Scaling.of(rows.y, rows.weight).scale ** 2)
    factor = np.sqrt(share / (1 - share) * x_variance / (y_variance or 1))
    return replace(rows, X=np.hstack([rows.X, factor * rows.y]))


def _move_idle_units(rows: Rows, centers: Array) -> Array:
    """Move each unit that wins no rows to a nearby row that is far from its winner."""
    X = fill_from_nearest(rows.X, centers)
    for _ in range(_IDLE_ROUNDS):
        labels = nearest(X, centers)
        squares = distances_to_own(X, centers, labels)
        is_idle = np.bincount(labels, minlength=len(centers)) == 0
        n_idle = is_idle.sum()
        for row in _farthest_rows(squares, labels):
            idle = np.flatnonzero(is_idle)
            if not len(idle):
                break
            unit = idle[nearest(X[row : row + 1], centers[idle])[0]]
            squared_move = np.sum((centers[unit] - X[row]) ** 2)
            if squared_move < _MAX_SQUARED_RATIO * squares[row]:
                centers[unit] = X[row]
                is_idle[unit] = False
        if is_idle.sum() == n_idle:
            break
        centers = lloyd(X, rows.weight, centers, n_iter=_LLOYD_ITERATIONS)
    return centers


def _farthest_rows(squares: Array, labels: Array) -> Array:
    """The row of each tile that is farthest from its centre, the worst first."""
    # Rounding errors must not decide the order of ties.
    relative = np.round(squares / (squares.max() + _NEGLIGIBLE), _DECIMALS)
    order = np.argsort(-relative, kind="stable")
    _, firsts = np.unique(labels[order], return_index=True)
    farthest = order[np.sort(firsts)]
    return farthest[squares[farthest] > _NEGLIGIBLE]


def _refined(job: Job, starts: list[Array]) -> tuple[Array, list[Array]]:
    """Train the centres by soft competition. Gives the final ones, and each split's."""
    starts = [np.resize(centers, starts[0].shape) for centers in starts]
    remaining = iter(starts)

    def start(rows: Rows) -> Graph:
        centers = next(remaining)
        n_prior = _MODEST_PRIOR * rows.has_classes
        outputs = Tiles.of(rows, rows, centers).outputs(n_prior)
        units = GaussianBasis(len(centers))
        weights = tile_units(centers, rows)
        return with_cost(_graph(units, weights, outputs, frozen=rows.has_classes), rows)

    def centers_in(graph: Graph) -> Array:
        return graph.weights["winner"]["centers"]

    job = _with_gaps_filled(job, starts)
    width = np.exp(tile_units(starts[0], job.rows)["log_scales"][0])
    n_epochs = epochs_for(_REFINEMENT_STEPS, job.rows)
    descent = Descent(n_epochs, learning_rate=_RATE_PER_WIDTH * width)
    descent = with_fixed_weights(descent, "winner", "log_widths", "log_scales")
    training = train(job, start, descent)
    return centers_in(training.graph), list(map(centers_in, training.validated))


def _with_gaps_filled(job: Job, split_centers: list[Array]) -> Job:
    """The job, with each missing value taken from its row's nearest centre."""

    def filled(rows: Rows, centers: Array) -> Rows:
        return rows.with_inputs(partial(fill_from_nearest, centers=centers))

    splits = [
        split._replace(
            training=filled(split.training, centers),
            validation=filled(split.validation, centers),
        )
        for split, centers in zip(job.splits, split_centers, strict=False)
    ]
    rows = filled(job.rows, split_centers[0])
    return replace(job, rows=rows, full=None, splits=splits)


def _summary(job: Job, centers: Array, mass: Array, quantile: float) -> State:
    """What `in_domain` and ``map_`` need to know of the training rows."""
    sample = first_rows(job.rows, _LEAVE_ONE_OUT_ROWS)
    return {
        "domain_radius_": _domain_radius(sample, centers, mass, quantile),
        "_mass": mass,
        "_scatter": _scatter(sample, centers, mass),
    }


def _domain_radius(rows: Rows, centers: Array, mass: Array, quantile: float) -> float:
    distances = _left_out_distances(rows, centers, mass).min(axis=1)
    radius = np.quantile(
        distances, quantile, weights=rows.weight, method="inverted_cdf"
    )
    return float(radius * (1 + _RELATIVE_MARGIN) + _ABSOLUTE_MARGIN)


def _left_out_distances(rows: Rows, centers: Array, mass: Array) -> Array:
    """The distances to the units, had each row not pulled its winner towards it."""
    distances = np.sqrt(masked_distances(rows.X, centers))
    winners = distances.argmin(axis=1)
    at_winner = np.arange(len(rows)), winners
    other_mass = mass[winners] - np.minimum(rows.weight, 1)
    distances[at_winner] *= mass[winners] / np.maximum(other_mass, _HALF_A_ROW)
    if len(centers) > 1:  # a unit of one row would not be there at all
        has_others = other_mass > _HALF_A_ROW
        distances[at_winner] = np.where(has_others, distances[at_winner], np.inf)
    return distances


def _scatter(rows: Rows, centers: Array, mass: Array) -> Array:
    """Each unit's sum of squared distances, as a sample of the rows shows it."""
    labels = nearest(rows.X, centers)
    squares = distances_to_own(rows.X, centers, labels)[:, None]
    sums, sample_mass = cell_sums(squares, rows.weight, labels, len(centers))
    return mass * sums[:, 0] / np.where(sample_mass, sample_mass, 1)
