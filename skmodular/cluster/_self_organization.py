"""Kohonen's training of a map, on scaled rows that may have missing cells."""

import numpy as np

from .._core.chunks import AllRows
from .._core.prototypes import masked_cell_sums, nearest
from .._core.rows import Rows
from .._core.types import Array
from ._grid import Grid


def principal_start(X: Array, weight: Array, grid: Grid) -> Array:
    """Centres on the plane of the leading components; for a torus, on two circles."""
    X, share = np.nan_to_num(X), weight / weight.sum()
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
    rows: AllRows, centers: Array, grid: Grid, radius: float, inertia: float
) -> Array:
    """Move each centre to the mean of the rows that it and its neighbours win.

    The centre's old place counts as `inertia` rows. With none, this is the batch rule.
    """

    def statistics(rows: Rows) -> tuple[Array, Array]:
        labels = nearest(rows.X, centers.astype(rows.X[:1].dtype))
        return masked_cell_sums(rows.X, rows.weight, labels, len(centers))

    sums, mass = np.split(
        grid.smooth(np.hstack(rows.total(statistics)), radius), 2, axis=1
    )
    inertia = max(inertia, 1e-280)
    return (sums + inertia * centers) / (mass + inertia)
