"""Near copies: replicate measurements of one case, which have one target."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._utils import Array
from .blocks import map_blocks
from .encoder import Encoder
from .merging import number_rows, number_targets
from .repeats import Repeats
from .rows import Rows
from .sampling import sample_size
from .shared_targets import with_shared_targets
from .views import picked

# A row has near copies if some neighbour is this many times as far as the one before.
_GAP = 3.0
# Groups larger than this, or fewer than that, are clusters and not replicates.
_MAX_COPIES = 40
_MIN_GROUPS = 8
# They are sought if they show around this share of a few probes, beyond chance.
_N_PROBES = 64
_MIN_SHARE = 0.1
# A larger table outweighs what a network can memorise.
_MAX_ROWS_SEARCHED = 50_000
# Each row is linked to a few neighbours, which are sought along random directions.
_N_LINKS = 6
_N_DIRECTIONS = 8
# Targets that are equal by chance less often than this are never so by accident.
_RARELY_EQUAL = 0.01
# The radius takes in the copies of at least this share of the probes that have any.
_MOST_WITHIN = 0.9
# Agreement tells nothing unless chance would have given this many conflicts.
_TELLING_CONFLICTS = 4
_LEAST_SQUARE = 1e-12


def near_copy_labels(rows: Rows, encoder: Encoder) -> Array:
    """A number for each of the shuffled rows, which its near copies share."""
    patterns = number_rows(rows.X)
    labels = _labels_by_distance(rows, patterns, encoder)
    if rows.has_classes:
        return labels
    return with_shared_targets(labels, rows, patterns, encoder)


def _labels_by_distance(rows: Rows, patterns: Array, encoder: Encoder) -> Array:
    separate = np.arange(len(rows))
    clumps = _clumps(rows, patterns, encoder)
    # Rows that are exactly equal have been judged already.
    is_near = np.bincount(clumps)[clumps][patterns] > 1
    if not is_near.any():
        return separate
    clumps = clumps[patterns]
    values = number_targets(rows)
    if not _targets_agree(clumps, values, is_near):
        return separate
    subjects = [] if rows.subjects is None else [rows.subjects]
    labels = number_rows(np.column_stack([clumps, values, *subjects]))
    sizes = np.bincount(labels)[labels]
    is_copy = is_near & (sizes <= _MAX_COPIES)
    if rows.has_classes:  # or that class could never be validated
        is_copy &= sizes < np.bincount(values)[values]
    return np.where(is_copy, labels, len(rows) + separate)


def _clumps(rows: Rows, patterns: Array, encoder: Encoder) -> Array:
    """A number for each pattern of the columns, shared by those that lie very close."""
    firsts = np.sort(np.unique(patterns, return_index=True)[1])
    n_patterns = len(firsts)
    clumps = np.arange(n_patterns)
    if n_patterns > min(_MAX_ROWS_SEARCHED, sample_size(2 * encoder.width)):
        return clumps
    points = np.nan_to_num(map_blocks(encoder.encode, picked(rows.X, firsts)))
    radius = _radius_of_copies(points)
    if radius:
        clumps[patterns[firsts]] = _components(*_near_pairs(points, radius), n_patterns)
    return clumps


def _targets_agree(clumps: Array, values: Array, is_near: Array) -> bool:
    """Whether rows that lie very close have one target, as replicates do.

    The larger clumps may hold several cases by accident, so the smaller ones decide.
    """
    sizes = np.bincount(clumps)[clumps]
    is_judged = is_near & (sizes <= np.median(sizes[is_near]))
    clumps = np.where(is_judged, clumps, len(clumps) + np.arange(len(clumps)))
    repeats = Repeats(np.ones(len(clumps)), clumps, values)
    if repeats.chance < _RARELY_EQUAL:
        return True
    could_conflict = repeats.conflicts_by_chance >= _TELLING_CONFLICTS
    return could_conflict and repeats.are_few(repeats.has_conflict)


def _radius_of_copies(points: Array) -> float:
    """The middle of the gap between near copies and other rows, or else 0."""
    n_neighbors = min(_MAX_COPIES, len(points) // _MIN_GROUPS)
    if n_neighbors < 2:
        return 0.0
    probes = points[:_N_PROBES]
    # Squared distances, but for each probe's own square. Its nearest row is itself.
    squares = np.vecdot(points, points) - 2 * probes @ points.T
    squares = np.sort(np.partition(squares, n_neighbors)[:, : n_neighbors + 1])
    distances = np.sqrt(squares[:, 1:] - squares[:, :1] + _LEAST_SQUARE)
    ratios = distances[:, 1:] / distances[:, :-1]
    has_gap = ratios.max(axis=1) > _GAP
    by_chance = 2 * _GAP ** -points.shape[1]
    if has_gap.mean() < _MIN_SHARE + by_chance:
        return 0.0
    gaps = ratios[has_gap].argmax(axis=1)
    distances = distances[has_gap]
    within = np.quantile(distances[np.arange(len(gaps)), gaps], _MOST_WITHIN)
    beyond = np.median(distances[np.arange(len(gaps)), gaps + 1])
    return float(np.sqrt(min(within, beyond / _GAP) * beyond))


def _near_pairs(points: Array, radius: float) -> tuple[Array, Array]:
    n_rows, width = points.shape
    directions = np.random.default_rng(0).normal(size=(width, _N_DIRECTIONS))
    projected = points @ np.linalg.qr(directions).Q
    _, neighbors = KDTree(projected).query(
        projected, _N_LINKS, distance_upper_bound=radius
    )
    first, rank = np.nonzero(neighbors < n_rows)
    second = neighbors[first, rank]

    def distances(first: Array, second: Array) -> Array:
        return np.linalg.norm(points[first] - points[second], axis=1)

    is_near = map_blocks(distances, first, second, width=width) < radius
    return first[is_near], second[is_near]


def _components(first: Array, second: Array, n_rows: int) -> Array:
    links = coo_array((np.ones(len(first), bool), (first, second)), (n_rows, n_rows))
    _, labels = connected_components(links, directed=False)
    return labels
