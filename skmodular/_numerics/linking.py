"""Joining prototypes into clusters by Ward's criterion."""

import numpy as np

from .._utils import Array, require_at_most
from .prototypes import squared_distances

MAX_PROTOTYPES = 10_000

# The most clusters that are chosen automatically.
_MOST_BY_DEFAULT = 30
# The cost of joining two true clusters is this many times that of any join within one.
_CLEAR_GAP = 4.0
# Gaps among the first joins are chance, so only the last third of them are searched.
_SEARCHED_DIVISOR = 3
# The silhouette is tried for clusters of at least this many prototypes on average.
_MIN_MEAN_SIZE = 4

# Even a prototype that won no rows has this weight, so that divisions are finite.
_MIN_MASS = 1e-9
_TINY = 1e-300
# Costs and scores that agree to this precision are ties.
_DECIMALS = 9
_ROUNDING = 1e-9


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
    centers = centers - centers.mean(axis=0)
    mass = mass / mass.sum() + _MIN_MASS
    table = squared_distances(centers, centers) / (1 / mass + 1 / mass[:, None])
    table[~_may_join(size, edges)] = np.inf
    partners = table.argmin(axis=1)
    pairs = []
    costs = []
    for _ in range(size - 1):
        lowest = table[np.arange(size), partners]
        # The first of the cheapest, so that rounding does not choose among ties.
        first = int(np.argmax(lowest <= lowest.min() * (1 + _ROUNDING)))
        kept, gone = sorted([first, partners[first]])
        pairs.append([kept, gone])
        costs.append(lowest[first])
        _join(kept, gone, centers, mass, table)
        is_stale = (partners == kept) | (partners == gone) | (table[:, kept] < lowest)
        is_stale[kept] = True
        is_stale &= np.isfinite(lowest)
        partners[is_stale] = table[is_stale].argmin(axis=1)
    return np.array(pairs, np.intp).reshape(-1, 2), np.array(costs)


def _may_join(size: int, edges: Array | None) -> Array:
    """The symmetric adjacency matrix. Without `edges`, all pairs are adjacent."""
    if edges is None:
        return ~np.eye(size, dtype=bool)
    is_adjacent = np.zeros((size, size), dtype=bool)
    is_adjacent[edges[:, 0], edges[:, 1]] = True
    is_adjacent[edges[:, 1], edges[:, 0]] = True
    return is_adjacent


def _join(kept: int, gone: int, centers: Array, mass: Array, table: Array) -> None:
    """Merge one cluster into another, and update the `table` of costs, in place."""
    pair = [kept, gone]
    centers[kept] = mass[pair] @ centers[pair] / mass[pair].sum()
    mass[kept] += mass[gone]
    is_neighbor = np.isfinite(table[kept]) | np.isfinite(table[gone])
    is_neighbor[pair] = False
    others = np.flatnonzero(is_neighbor)
    table[gone] = table[:, gone] = table[kept, kept] = np.inf
    squares = ((centers[others] - centers[kept]) ** 2).sum(axis=1)
    costs = squares / (1 / mass[others] + 1 / mass[kept])
    table[kept, others] = table[others, kept] = costs


def clear_count(costs: Array) -> int | None:
    """The most clusters that a clear gap in the costs of the joins sets apart."""
    n_searched = min(_MOST_BY_DEFAULT, len(costs) // _SEARCHED_DIVISOR + 1)
    last = np.maximum.accumulate(costs)[::-1][:n_searched]
    gaps = np.flatnonzero(last[:-1] > _CLEAR_GAP * last[1:])
    return int(gaps[-1]) + 2 if len(gaps) else None


def cut(pairs: Array, n_clusters: int) -> Array:
    """The labels once all but the last ``n_clusters - 1`` joins are made."""
    roots = np.arange(len(pairs) + 1)
    n_joins = max(len(roots) - n_clusters, 0)
    for kept, gone in pairs[:n_joins][::-1]:
        roots[gone] = roots[kept]
    _, labels = np.unique(roots, return_inverse=True)
    return labels


def _best_silhouette(centers: Array, mass: Array, pairs: Array) -> int:
    """The number of clusters whose silhouette is highest."""
    if len(centers) < _MIN_MEAN_SIZE:
        return len(centers)
    distances = np.sqrt(squared_distances(centers, centers))
    most = max(2, min(_MOST_BY_DEFAULT, len(centers) // _MIN_MEAN_SIZE))
    counts = range(2, most + 1)
    scores = [_silhouette(distances, mass, cut(pairs, count)) for count in counts]
    return counts[np.argmax(np.round(scores, _DECIMALS))]


def _silhouette(distances: Array, mass: Array, labels: Array) -> float:
    """The weighted sum of the prototypes' silhouettes."""
    members = np.eye(labels.max() + 1)[labels] * (mass[:, None] + _MIN_MASS)
    shares = members / members.sum(axis=0)
    mean_distances = distances @ shares
    assigned = np.arange(len(labels)), labels
    # A prototype's distance of 0 from itself says nothing of its cluster.
    others_share = 1 - shares.max(axis=1)
    within = mean_distances[assigned] / np.maximum(others_share, _ROUNDING)
    mean_distances[assigned] = np.inf
    between = mean_distances.min(axis=1)
    silhouettes = (between - within) / (np.maximum(within, between) + _TINY)
    has_company = others_share > _ROUNDING
    return (mass * has_company) @ silhouettes
