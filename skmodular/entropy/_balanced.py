"""Maximum entropy clustering: compact clusters of equal, or given, mass."""

from typing import NamedTuple

import numpy as np

from .._data import Readable, Rows, derived, map_blocks, picked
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
    X: Readable, weight: Array, centers: Array, capacity: Array, prices: Array
) -> Plan:
    """The assignment of least inertia that fills each cluster to its capacity."""
    # A row's own squared length is the same for every centre, and is left out.
    projection, offsets = -2 * centers.T, np.vecdot(centers, centers)
    cost = derived(lambda X: X @ projection + offsets, X, width=len(centers))
    return transport(cost, weight, capacity, prices)


def balanced_kmeans(
    X: Readable, weight: Array, centers: Array, shares: Array, max_iter: int, tol: float
) -> Balanced:
    """Alternate a balanced assignment with moving each centre to its cluster's mean.

    It stops when an iteration gains less than the share `tol` of the inertia.
    """
    capacity = shares * weight.sum()
    total_squares = weight @ map_blocks(lambda X: np.vecdot(X, X), X)
    prices, inertia = np.zeros(len(centers)), np.inf
    for n_iter in range(1, max_iter + 1):
        rows, clusters, amounts, prices = assign(X, weight, centers, capacity, prices)
        sums, mass = cell_sums(picked(X, rows), amounts, clusters, len(centers))
        centers = sums / mass[:, None]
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
) -> Array:
    """A label for each weighted copy, whose place in the distinct `X` is `inverse`."""
    weight = weight / weight.max()
    is_unweighted = (weight == 1).all()
    capacity = (
        _whole_sizes(shares, len(weight)) if is_unweighted else shares * weight.sum()
    )
    mass = np.bincount(inverse, weight)
    plan = assign(X, mass, clustering.centers, capacity, clustering.prices)
    return _labels_of_copies(plan, inverse, weight)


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
