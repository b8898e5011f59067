"""Joining prototypes into clusters by Ward's criterion."""

import numpy as np

from .._utils import Array, require_at_most
from .prototypes import squared_distances

_MOST_BY_DEFAULT = 30
# The cost of joining two true clusters is this many times that of any join within one.
_CLEAR_GAP = 4.0
MAX_PROTOTYPES = 10_000


def link_prototypes(
    centers: Array, mass: Array, n_clusters: int | None, edges: Array | None = None
) -> Array:
    """A cluster for each prototype, numbered in the order of their first prototypes.

    Given `edges`, only clusters that an edge connects may join. Without `n_clusters`,
    the joins stop before the last clear gap, or else where the silhouette is best.
    """
    pairs, costs = ward_joins(centers, mass, edges)
    n_clusters = (
        n_clusters or clear_count(costs) or _best_silhouette(centers, mass, pairs)
    )
    return cut(pairs, n_clusters)


def ward_joins(
    centers: Array, mass: Array, edges: Array | None = None
) -> tuple[Array, Array]:
    """Each pair that joins, in order, and the sum of squares that this adds."""
    size = len(centers)
    require_at_most(size, MAX_PROTOTYPES, "The number of prototypes to join")
    centers, mass = centers - centers.mean(axis=0), mass / mass.sum() + 1e-9
    is_open = ~np.eye(size, dtype=bool)
    if edges is not None:
        is_open[:] = False
        is_open[edges[:, 0], edges[:, 1]] = is_open[edges[:, 1], edges[:, 0]] = True
    table = squared_distances(centers, centers) / (1 / mass + 1 / mass[:, None])
    table[~is_open] = np.inf
    partners, pairs, costs = table.argmin(axis=1), [], []
    for _ in range(size - 1):
        lowest = table[np.arange(size), partners]
        # The first of the cheapest, so that rounding does not choose among ties.
        first = np.argmax(lowest <= lowest.min() * (1 + 1e-9))
        kept, gone = pair = sorted([first, partners[first]])
        pairs.append(pair)
        costs.append(lowest[first])
        centers[kept] = mass[pair] @ centers[pair] / mass[pair].sum()
        mass[kept] += mass[gone]
        others = np.setdiff1d(
            np.flatnonzero(np.isfinite(table[pair]).any(axis=0)), pair, True
        )
        table[gone] = table[:, gone] = table[kept, kept] = np.inf
        squares = ((centers[others] - centers[kept]) ** 2).sum(axis=1)
        table[kept, others] = table[others, kept] = squares / (
            1 / mass[others] + 1 / mass[kept]
        )
        is_stale = (partners == kept) | (partners == gone) | (table[:, kept] < lowest)
        is_stale[kept] = True
        is_stale &= np.isfinite(lowest)
        partners[is_stale] = table[is_stale].argmin(axis=1)
    return np.array(pairs, np.intp).reshape(-1, 2), np.array(costs)


def clear_count(costs: Array) -> int | None:
    """The most clusters that a clear gap in the costs of the joins sets apart."""
    # Among the very first joins, gaps are chance.
    last = np.maximum.accumulate(costs)[::-1][
        : min(_MOST_BY_DEFAULT, len(costs) // 3 + 1)
    ]
    gaps = np.flatnonzero(last[:-1] > _CLEAR_GAP * last[1:])
    return int(gaps[-1]) + 2 if len(gaps) else None


def cut(pairs: Array, n_clusters: int) -> Array:
    """The labels once all but the last ``n_clusters - 1`` joins are made."""
    roots = np.arange(len(pairs) + 1)
    for kept, gone in pairs[: max(len(roots) - n_clusters, 0)][::-1]:
        roots[gone] = roots[kept]
    return np.unique(roots, return_inverse=True)[1]


def _best_silhouette(centers: Array, mass: Array, pairs: Array) -> int:
    if len(centers) <= 3:
        return len(centers)
    distances, scores = np.sqrt(squared_distances(centers, centers)), []
    for n_clusters in range(2, max(2, min(_MOST_BY_DEFAULT, len(centers) // 4)) + 1):
        labels = cut(pairs, n_clusters)
        shares = np.eye(n_clusters)[labels] * (mass[:, None] + 1e-9)
        means = distances @ (shares / shares.sum(axis=0))
        own = means[np.arange(len(labels)), labels]
        # A prototype's distance of 0 from itself says nothing of its cluster.
        rest = 1 - (shares / shares.sum(axis=0)).max(axis=1)
        own = own / np.maximum(rest, 1e-9)
        means[np.arange(len(labels)), labels] = np.inf
        other = means.min(axis=1)
        silhouette = (mass * (rest > 1e-9)) @ (
            (other - own) / (np.maximum(own, other) + 1e-300)
        )
        scores.append(silhouette)
    return 2 + int(np.argmax(np.round(scores, 9)))
