"""Kohonen's training of a map, on scaled rows that may have missing cells."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from .._data import (
    AllRows,
    Rows,
    drop_zero_weights,
    first_rows,
    sample_size,
    weighted_sample,
)
from .._numerics import masked_cell_sums
from .._utils import Array, Rng
from ._grid import Grid
from ._metrics import METRICS, Euclidean
from ._space import Space

_START_ROWS, _STREAM_STEP = 1000, 100

# A wide neighbourhood averages many units' rows, so early epochs need only a sample:
# this many rows for each unit at a radius of 0.65, and fewer beyond. The last takes
# all.
_ROWS_PER_UNIT, _FINE_RADIUS = 40, 0.65
_FEWEST_ROWS, _MOST_ROWS = 2000, 200_000

# In a stream, the radius nears its end by a factor of e in this many rows per unit.
ROWS_TO_NARROW = 5


def train_map(
    rows: Rows,
    table: AllRows,
    space: Space,
    grid: Grid,
    centers: Array,
    radii: Array,
    rng: Rng,
    epochs: Iterator[int],
) -> tuple[Array, int]:
    """The centres after batch training, and the number of epochs that it took.

    Windows of the shuffled `rows` order the map, and the last epoch takes `table`.
    """
    encoded, size = (
        partial(space.rows, dtype=np.float32),
        sample_size(space.encoder.width, _MOST_ROWS),
    )
    sample = encoded(weighted_sample(rows, size, rng))[:]
    table = table.map(encoded) if len(table) > size else sample
    # Heavy rows are worth many, and a window would miss them.
    unevenness = np.mean(sample.weight**2) / np.mean(sample.weight) ** 2
    for epoch in epochs:
        per_unit = _ROWS_PER_UNIT * unevenness * (_FINE_RADIUS / radii[epoch]) ** 2
        n_rows = min(max(int(per_unit * len(grid)), _FEWEST_ROWS), len(sample))
        start = rng.integers(len(sample) - n_rows + 1)
        seen = sample[start : start + n_rows] if epoch < len(radii) - 1 else table
        centers = move_centers(seen, centers, grid, radii[epoch], 0, space.metric)
    return centers, epoch + 1


def train_on_batch(
    rows: Rows,
    centers: Array,
    grid: Grid,
    last_radius: float,
    n_seen: int,
    metric: Euclidean,
) -> Array:
    """The centres after shuffled, encoded rows, in a stream that has had `n_seen`."""
    widening = _first_radius(grid, last_radius) - last_radius
    for step in gen_batches(len(rows), _STREAM_STEP):
        age = (n_seen + step.start) / len(grid)
        radius = last_radius + widening * np.exp(-age / ROWS_TO_NARROW)
        centers = move_centers(rows[step], centers, grid, radius, 1 + age / 5, metric)
    return centers


def radius_schedule(grid: Grid, last_radius: float, n_epochs: int) -> Array:
    """The radius of the neighbourhood in each epoch."""
    # A map that ends on the winner alone needs more of its epochs near there.
    steepness = 2 if last_radius > 0.3 else 2.5
    widths = np.linspace(0, 1, n_epochs)[::-1] ** steepness
    return last_radius + (_first_radius(grid, last_radius) - last_radius) * widths


def _first_radius(grid: Grid, last_radius: float) -> float:
    return max(max(grid.n_rows, grid.n_columns) / 7, last_radius, 1)


def principal_start(rows: Rows, space: Space, grid: Grid) -> Array:
    """Centres on the plane of the leading components; for a torus, on two circles."""
    rows = first_rows(drop_zero_weights(rows), _START_ROWS)
    X, share = np.nan_to_num(space.encode(rows.X)), rows.weight / rows.weight.sum()
    mean = share @ X
    _, spreads, axes = np.linalg.svd(
        (X - mean) * np.sqrt(share)[:, None], full_matrices=False
    )
    # A component's sign is arbitrary. Its first large loading fixes it.
    leading = np.argmax(np.abs(axes) > 0.5 * np.abs(axes).max(axis=1)[:, None], axis=1)
    axes *= (np.sign(axes[np.arange(len(axes)), leading]) * spreads)[:, None]

    places = (grid.positions - grid.positions.mean(axis=0)) / grid.extent
    places = places[:, ::-1] if grid.n_rows > grid.n_columns else places
    scores = 3.5 * places
    if grid.is_toroidal:
        scores = np.hstack([np.sin(2 * np.pi * places), np.cos(2 * np.pi * places)])
    n_used = min(len(axes), scores.shape[1])
    return mean + scores[:, :n_used] @ axes[:n_used]


def move_centers(
    rows: AllRows,
    centers: Array,
    grid: Grid,
    radius: float,
    inertia: float,
    metric: Euclidean = METRICS["euclidean"],
) -> Array:
    """Move each centre to the mean of the rows that it and its neighbours win.

    The centre's old place counts as `inertia` rows. With none, this is the batch rule.
    """

    def statistics(rows: Rows) -> tuple[Array, Array]:
        labels = metric.nearest(rows.X, centers.astype(rows.X[:1].dtype))
        return masked_cell_sums(rows.X, rows.weight, labels, len(centers))

    sums, mass = np.split(
        grid.smooth(np.hstack(rows.total(statistics)), radius), 2, axis=1
    )
    inertia = max(inertia, 1e-280)
    return (sums + inertia * centers) / (mass + inertia)
