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

# The principal components come from this many rows. The start spans this many of their
# standard deviations.
_START_ROWS = 1000
_START_SPAN = 3.5

# The radius starts at the grid's longer side over this number, and falls as a power of
# the epochs left. A map that ends on the winner alone needs more epochs near there.
_RADII_PER_SIDE = 7
_NARROW_RADIUS = 0.3
_STEEPNESS = 2
_NARROW_STEEPNESS = 2.5

# A wide neighbourhood averages many units' rows, so early epochs need only a sample:
# this many rows for each unit at the fine radius, and fewer at wider ones.
_ROWS_PER_UNIT = 40
_FINE_RADIUS = 0.65
_FEWEST_ROWS = 2000
_MOST_ROWS = 200_000

# A stream moves the centres after this many rows.
_STREAM_STEP = 100
# In a stream, the radius nears its end by a factor of e in this many rows per unit.
ROWS_TO_NARROW = 5
# A centre's old place counts as one more row for every so many rows per unit.
_ROWS_PER_INERTIA = 5
# Keeps a centre where it is if no row has any weight in a column.
_LEAST_INERTIA = 1e-280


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
    encode = partial(space.rows, dtype=np.float32)
    size = sample_size(space.encoder.width, _MOST_ROWS)
    sample = encode(weighted_sample(rows, size, rng))[:]
    table = table.map(encode) if len(table) > size else sample
    # Unequal weights lower the effective sample size (Kish), so windows must be longer.
    unevenness = np.mean(sample.weight**2) / np.mean(sample.weight) ** 2
    for epoch in epochs:
        per_unit = _ROWS_PER_UNIT * unevenness * (_FINE_RADIUS / radii[epoch]) ** 2
        n_rows = min(max(int(per_unit * len(grid)), _FEWEST_ROWS), len(sample))
        start = rng.integers(len(sample) - n_rows + 1)
        seen = sample[start : start + n_rows] if epoch < len(radii) - 1 else table
        centers = move_centers(
            seen, centers, grid, radii[epoch], inertia=0, metric=space.metric
        )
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
        rows_per_unit = (n_seen + step.start) / len(grid)
        radius = last_radius + widening * np.exp(-rows_per_unit / ROWS_TO_NARROW)
        inertia = 1 + rows_per_unit / _ROWS_PER_INERTIA
        centers = move_centers(rows[step], centers, grid, radius, inertia, metric)
    return centers


def radius_schedule(grid: Grid, last_radius: float, n_epochs: int) -> Array:
    """The radius of the neighbourhood in each epoch."""
    steepness = _STEEPNESS if last_radius > _NARROW_RADIUS else _NARROW_STEEPNESS
    widths = np.linspace(0, 1, n_epochs)[::-1] ** steepness
    return last_radius + (_first_radius(grid, last_radius) - last_radius) * widths


def _first_radius(grid: Grid, last_radius: float) -> float:
    return max(max(grid.n_rows, grid.n_columns) / _RADII_PER_SIDE, last_radius, 1)


def principal_start(rows: Rows, space: Space, grid: Grid) -> Array:
    """Centres on the plane of the leading components; for a torus, on two circles."""
    rows = first_rows(drop_zero_weights(rows), _START_ROWS)
    X = np.nan_to_num(space.encode(rows.X))
    mean, axes = _principal_axes(X, rows.weight)
    places = (grid.positions - grid.positions.mean(axis=0)) / grid.extent
    if grid.n_rows > grid.n_columns:  # the longer side takes the first component
        places = places[:, ::-1]
    if grid.is_toroidal:
        angles = 2 * np.pi * places
        scores = np.hstack([np.sin(angles), np.cos(angles)])
    else:
        scores = _START_SPAN * places
    n_used = min(len(axes), scores.shape[1])
    return mean + scores[:, :n_used] @ axes[:n_used]


def _principal_axes(X: Array, weight: Array) -> tuple[Array, Array]:
    """The mean, and the principal axes, each as long as its standard deviation."""
    share = weight / weight.sum()
    mean = share @ X
    centered = (X - mean) * np.sqrt(share)[:, None]
    _, deviations, axes = np.linalg.svd(centered, full_matrices=False)
    # A component's sign is arbitrary. Its first large loading fixes it.
    is_large = np.abs(axes) > 0.5 * np.abs(axes).max(axis=1, keepdims=True)
    signs = np.sign(axes[np.arange(len(axes)), is_large.argmax(axis=1)])
    axes *= (signs * deviations)[:, None]
    return mean, axes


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

    smoothed = grid.smooth(np.hstack(rows.total(statistics)), radius)
    sums, mass = np.split(smoothed, 2, axis=1)
    inertia = max(inertia, _LEAST_INERTIA)
    return (sums + inertia * centers) / (mass + inertia)
