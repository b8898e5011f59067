"""Which rows are separate observations, and which only copy another."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._utils import Array
from .blocks import map_blocks
from .encoder import Encoder
from .merging import number_rows
from .rows import Rows
from .sampling import first_rows, sample_size
from .views import picked

# A column with more values than this, unless they are whole numbers, is continuous.
_FEW_VALUES = 16
# So few patterns cannot stand in for each other, so their repeats have to.
_FEW_PATTERNS = 8
# Drawn at random until half are covered, combinations turn up 1.39 times each.
_HARDLY_REPEATED = 1.25
# A row has near copies if some neighbour is this many times as far as the one before.
_GAP, _MAX_COPIES = 3.0, 40
# They are sought if they show around this share of a few probes, beyond chance.
_N_PROBES, _MIN_SHARE = 64, 0.1
# A larger table outweighs what a network can memorise.
_MAX_ROWS_SEARCHED = 50_000
_N_DIRECTIONS, _N_LINKS = 8, 6


class Copies(NamedTuple):
    """Rows with equal `labels` say little more than one of them.

    In a grid of few-valued columns, new rows will repeat the old ones. If the target is
    few-valued too, a repeated row then `counts` in full, and a table without repeats
    `is_whole`: it is the entire problem, and no part of it can validate the rest.
    """

    labels: Array
    counts: bool = False
    is_whole: bool = False


def find_copies(rows: Rows, encoder: Encoder, n_given: float) -> Copies:
    """For distinct, shuffled rows, which were `n_given` before they were merged."""
    patterns, sample = number_rows(rows.X), first_rows(rows, 2000)
    n_patterns, sizes = patterns.max() + 1, _column_sizes(sample.X)
    if n_patterns >= _FEW_PATTERNS and np.log(sizes).sum() > np.log(2.001 * n_patterns):
        return Copies(_with_near_copies(patterns, rows, encoder))
    is_discrete = rows.has_classes or count_values(sample.y).max(initial=0) <= min(
        _FEW_VALUES, len(rows) / 2
    )
    if not (is_discrete and _are_levels(sample.X)):
        own = np.arange(len(rows))
        is_repeated = n_patterns < len(rows) / _HARDLY_REPEATED
        return Copies(
            own if is_repeated else _with_near_copies(patterns, rows, encoder)
        )
    is_grid = sizes.max() <= n_patterns / 2 and sizes.prod() <= 2 * n_patterns
    if n_given < _HARDLY_REPEATED * n_patterns:
        return Copies(patterns, is_whole=is_grid)
    return Copies(np.arange(len(rows)), counts=True)


def joined(labels: Array, others: Array) -> Array:
    """Labels that are equal wherever a chain of equal `labels` or `others` leads."""
    others = np.unique(others, return_inverse=True)[1] + labels.max() + 1
    return _components(labels, others, others.max() + 1)[labels]


def count_values(X: Array) -> Array:
    ordered = np.sort(np.nan_to_num(X, nan=np.inf), axis=0)
    return 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)


def _are_levels(X: Array) -> bool:
    """Whether each column has few values, or whole ones with few gaps between."""
    counts = count_values(X)
    fine, counts = X[:, counts > _FEW_VALUES], counts[counts > _FEW_VALUES]
    ranges = np.nanmax(fine, axis=0) - np.nanmin(fine, axis=0)
    return not np.nan_to_num(fine % 1).any() and bool((ranges <= 4 * counts).all())


def _column_sizes(X: Array) -> Array:
    """The number of values in each column. A run of one-hot columns is one column."""
    sizes: list[float] = []
    taken = np.ones(len(X), bool)
    for column, size in zip(X.T, count_values(X), strict=True):
        is_high = column > column.min() if size == 2 else np.ones(len(X), bool)
        if size > 1 and (is_high & taken).any():
            sizes.append(size)
            taken = is_high
        elif size > 1:
            taken = taken | is_high
            sizes[-1] += not taken.all()
    return np.array(sizes or [1], float)


def _with_near_copies(patterns: Array, rows: Rows, encoder: Encoder) -> Array:
    firsts = np.sort(np.unique(patterns, return_index=True)[1])
    n_rows = len(firsts)
    if n_rows > min(_MAX_ROWS_SEARCHED, sample_size(2 * encoder.width)):
        return patterns
    points = np.nan_to_num(map_blocks(encoder.encode, picked(rows.X, firsts)))
    if not (radius := _radius_of_copies(points)):
        return patterns
    directions = np.random.default_rng(0).normal(size=(encoder.width, _N_DIRECTIONS))
    shadows = points @ np.linalg.qr(directions).Q
    own = np.arange(n_rows).repeat(_N_LINKS)
    tree = KDTree(shadows)
    others = tree.query(shadows, _N_LINKS, distance_upper_bound=radius)[1].ravel()
    own, others = own[others < n_rows], others[others < n_rows]
    is_near = _distances(points, own, others) < radius
    labels = _components(own[is_near], others[is_near], n_rows)
    # A longer chain is a dense region, and no set of copies.
    is_chain = np.bincount(labels)[labels] > _MAX_COPIES
    by_pattern = np.empty(n_rows, np.intp)
    by_pattern[patterns[firsts]] = np.where(
        is_chain, n_rows + np.arange(n_rows), labels
    )
    return by_pattern[patterns]


def _distances(points: Array, first: Array, second: Array) -> Array:
    def lengths(first: Array, second: Array) -> Array:
        return np.linalg.norm(points[first] - points[second], axis=1)

    return map_blocks(lengths, first, second, width=points.shape[1])


def _radius_of_copies(points: Array) -> float:
    """The middle of the gap between near copies and other rows, or else 0."""
    # Fewer and larger knots of rows than this are clusters.
    n_neighbors = min(_MAX_COPIES, len(points) // _FEW_PATTERNS)
    if n_neighbors < 2:
        return 0.0
    probes = points[:_N_PROBES]
    squares = np.vecdot(points, points) - 2 * probes @ points.T
    squares = np.sort(np.partition(squares, n_neighbors)[:, : n_neighbors + 1])
    distances = np.sqrt(squares[:, 1:] - squares[:, :1] + 1e-12)
    ratios = distances[:, 1:] / distances[:, :-1]
    has_gap = ratios.max(axis=1) > _GAP
    if has_gap.mean() < _MIN_SHARE + 2 * _GAP ** -points.shape[1]:
        return 0.0
    beyond = distances[np.arange(len(probes)), ratios.argmax(axis=1) + 1][has_gap]
    return float(np.median(beyond) / np.sqrt(_GAP))


def _components(first: Array, second: Array, n_nodes: int) -> Array:
    links = coo_array((np.ones(len(first), bool), (first, second)), (n_nodes, n_nodes))
    return connected_components(links, directed=False)[1]
