"""Maximum entropy clustering: compact clusters of equal, or given, mass."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import floyd_warshall

from .._data import Readable, Rows, derived, map_blocks, picked, row_blocks
from .._numerics import cell_sums, kmeans, nearest
from .._utils import Array, Rng
from ._transport import Plan, transport


class Balanced(NamedTuple):
    centers: Array
    prices: Array
    inertia: float
    n_iter: int
    converged: bool


def assign(
    X: Readable, weight: Array, centers: Array, limits: Array, prices: Array
) -> Plan:
    """The assignment of least inertia that keeps each cluster within its limits."""
    return transport(_costs(X, centers), weight, limits, prices)


def _costs(X: Readable, centers: Array) -> Readable:
    # A row's own squared length is the same for every centre, and is left out.
    projection, offsets = -2 * centers.T, np.vecdot(centers, centers)
    return derived(lambda X: X @ projection + offsets, X, width=len(centers))


def balanced_kmeans(
    X: Readable, weight: Array, centers: Array, shares: Array, max_iter: int, tol: float
) -> Balanced:
    """Alternate a balanced assignment with moving each centre to its cluster's mean.

    `shares` has one for each cluster, or a row of least and one of greatest shares.
    It stops when an iteration gains less than the share `tol` of the inertia.
    """
    capacity = np.broadcast_to(shares, (2, len(centers))) * weight.sum()
    total_squares = weight @ map_blocks(lambda X: np.vecdot(X, X), X)
    prices, inertia = np.zeros(len(centers)), np.inf
    for n_iter in range(1, max_iter + 1):
        rows, clusters, amounts, prices = assign(X, weight, centers, capacity, prices)
        sums, mass = cell_sums(picked(X, rows), amounts, clusters, len(centers))
        centers = np.divide(
            sums, mass[:, None], out=centers.copy(), where=mass[:, None] > 0
        )
        previous, inertia = inertia, max(total_squares - np.vdot(sums, centers), 0)
        if previous - inertia <= tol * inertia + 1e-12 * total_squares:
            return Balanced(centers, prices, inertia, n_iter, True)
    return Balanced(centers, prices, inertia, max_iter, False)


def crowded_start(rows: Rows, shares: Array, rng: Rng) -> Array:
    """Centres from k-means, the more crowded ones taking the larger shares."""
    centers = kmeans(rows.X, rows.weight, len(shares), rng, n_iter=10)
    centers = np.resize(centers, (len(shares), rows.X.shape[1]))
    crowds = np.bincount(nearest(rows.X, centers), rows.weight, len(centers))
    rank_of_share = np.argsort(np.argsort(shares, kind="stable"))
    return centers[np.argsort(crowds, kind="stable")[rank_of_share]]


def balanced_labels(
    X: Readable, clustering: Balanced, shares: Array, inverse: Array, weight: Array
) -> tuple[Array, Array]:
    """A label for each weighted copy, and the prices that give new rows such labels.

    `inverse` has each copy's place in the distinct `X`.
    """
    weight = weight / weight.max()
    limits = shares * weight.sum()
    if (weight == 1).all():
        limits = np.array([np.ceil(limits[0] - 1e-6), np.floor(limits[1] + 1e-6)])
        limits[:] = (
            _whole_sizes(shares[0], len(weight)) if np.array_equal(*shares) else limits
        )
    plan = assign(
        X, np.bincount(inverse, weight), clustering.centers, limits, clustering.prices
    )
    return _labels_of_copies(plan, inverse, weight), _untied_prices(
        X, clustering.centers, plan
    )


def _untied_prices(X: Readable, centers: Array, plan: Plan) -> Array:
    """Optimal prices leave a row on each border. These move the borders off them."""
    room = np.full((len(centers), len(centers)), np.inf)
    for block in row_blocks(len(plan.rows), len(centers)):
        totals, own = (
            _costs(X[plan.rows[block]], centers)[:] + plan.prices,
            plan.clusters[block],
        )
        np.minimum.at(room, own, totals - totals[np.arange(len(own)), own, None])
    paths = floyd_warshall(csr_array(np.clip(room, 1e-15, 1)))
    return plan.prices + 1e-3 * (paths - paths.T).mean(axis=1) / 2


def _whole_sizes(shares: Array, n_rows: int) -> Array:
    """Round the shares of `n_rows` to whole rows, by the largest remainders."""
    exact = shares * n_rows
    sizes = np.floor(exact + 1e-9)
    sizes[np.argsort(sizes - exact, kind="stable")[: n_rows - int(sizes.sum())]] += 1
    return sizes


def _labels_of_copies(plan: Plan, inverse: Array, weight: Array) -> Array:
    """Round a plan for distinct rows to a label for each of their weighted copies.

    The copies are laid end to end along the plan's amounts, and each takes the
    cluster in which its middle falls.
    """
    pieces = np.lexsort((plan.clusters, plan.rows))
    copies = np.argsort(inverse, kind="stable")
    middles = np.cumsum(weight[copies]) - weight[copies] / 2
    piece = np.cumsum(plan.amounts[pieces]).searchsorted(middles)
    # Rounding in the long sums must not hand a very light copy to another row.
    rows = plan.rows[pieces]
    first = rows.searchsorted(inverse[copies], "left")
    end = rows.searchsorted(inverse[copies], "right")
    labels = np.empty(len(inverse), dtype=np.intp)
    labels[copies] = plan.clusters[pieces][np.clip(piece, first, end - 1)]
    return labels
