"""Maximum entropy clustering: compact clusters of equal, or given, mass."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import floyd_warshall

from .._data import Readable, Rows, derived, map_blocks, picked, row_blocks
from .._numerics import cell_sums, kmeans, nearest
from .._utils import Array, Rng
from ._transport import Plan, transport

_START_ITERATIONS = 10
# Allowances for rounding: in the inertia, in a limit on a size, and in an exact size.
_INERTIA_TOLERANCE = 1e-12
_LIMIT_TOLERANCE = 1e-6
_SIZE_TOLERANCE = 1e-9
# A sparse graph has no edge where the length is zero.
_SHORTEST_EDGE = 1e-15
# The share of the available margin by which a border moves off its rows.
_BORDER_SHIFT = 1e-3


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
    projection = -2 * centers.T
    offsets = np.vecdot(centers, centers)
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
    prices = np.zeros(len(centers))
    inertia = np.inf
    for n_iter in range(1, max_iter + 1):
        rows, clusters, amounts, prices = assign(X, weight, centers, capacity, prices)
        sums, mass = cell_sums(picked(X, rows), amounts, clusters, len(centers))
        mass = mass[:, None]
        centers = np.divide(sums, mass, out=centers.copy(), where=mass > 0)
        previous = inertia
        inertia = max(total_squares - np.vdot(sums, centers), 0)
        if previous - inertia <= tol * inertia + _INERTIA_TOLERANCE * total_squares:
            return Balanced(centers, prices, inertia, n_iter, converged=True)
    return Balanced(centers, prices, inertia, max_iter, converged=False)


def crowded_start(rows: Rows, shares: Array, rng: Rng) -> Array:
    """Centres from k-means, the more crowded ones taking the larger shares."""
    centers = kmeans(rows.X, rows.weight, len(shares), rng, n_iter=_START_ITERATIONS)
    centers = np.resize(centers, (len(shares), rows.X.shape[1]))
    mass = np.bincount(nearest(rows.X, centers), rows.weight, len(centers))
    rank_of_share = np.argsort(np.argsort(shares, kind="stable"))
    return centers[np.argsort(mass, kind="stable")[rank_of_share]]


def balanced_labels(
    X: Readable, clustering: Balanced, shares: Array, inverse: Array, weight: Array
) -> tuple[Array, Array]:
    """A label for each weighted copy, and the prices that give new rows such labels.

    `inverse` has each copy's place in the distinct `X`.
    """
    weight = weight / weight.max()
    is_unweighted = (weight == 1).all()
    limits = (
        _whole_limits(shares, len(weight)) if is_unweighted else shares * weight.sum()
    )
    mass = np.bincount(inverse, weight)
    plan = assign(X, mass, clustering.centers, limits, clustering.prices)
    labels = _labels_of_copies(plan, inverse, weight)
    return labels, _untied_prices(X, clustering.centers, plan)


def _untied_prices(X: Readable, centers: Array, plan: Plan) -> Array:
    """Optimal prices leave a row on each border. These move the borders off them."""
    # The least extra cost of moving a row from each cluster to each other.
    margins = np.full((len(centers), len(centers)), np.inf)
    for block in row_blocks(len(plan.rows), len(centers)):
        totals = _costs(X[plan.rows[block]], centers)[:] + plan.prices
        clusters = plan.clusters[block]
        paid = totals[np.arange(len(clusters)), clusters, None]
        np.minimum.at(margins, clusters, totals - paid)
    paths = floyd_warshall(csr_array(np.clip(margins, _SHORTEST_EDGE, 1)))
    return plan.prices + _BORDER_SHIFT * (paths - paths.T).mean(axis=1) / 2


def _whole_limits(shares: Array, n_rows: int) -> Array:
    """Each cluster's least and greatest size, in whole rows."""
    least, greatest = shares
    if np.array_equal(least, greatest):
        return np.tile(_whole_sizes(least, n_rows), (2, 1))
    lower = np.ceil(least * n_rows - _LIMIT_TOLERANCE)
    upper = np.floor(greatest * n_rows + _LIMIT_TOLERANCE)
    return np.array([lower, upper])


def _whole_sizes(shares: Array, n_rows: int) -> Array:
    """Round the shares of `n_rows` to whole rows, by the largest remainders."""
    exact = shares * n_rows
    sizes = np.floor(exact + _SIZE_TOLERANCE)
    n_left = n_rows - int(sizes.sum())
    by_remainder = np.argsort(sizes - exact, kind="stable")
    sizes[by_remainder[:n_left]] += 1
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
