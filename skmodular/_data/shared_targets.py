"""Replicates that lie among other rows, and show by a target that only they share."""

import numpy as np
from scipy.spatial import KDTree

from .._utils import Array
from .encoder import Encoder
from .merging import number_rows, number_targets
from .rows import Rows
from .sampling import sample_size

_MAX_COPIES = 10
_MIN_CASES = 8
_N_PAIRS = 500
# Two rows are near if this share of unrelated pairs are nearer. Rows that share a
# target are replicates if the larger share of them are near.
_NEAR_QUANTILE = 0.05
_NEAR_SHARE = 0.8
# Where neighbours' targets are this few values apart, they are equal by rounding.
_FEW_STEPS = 2


def with_shared_targets(
    labels: Array, rows: Rows, patterns: Array, encoder: Encoder
) -> Array:
    """The labels of shuffled rows, joined where a shared target shows replicates."""
    values = number_targets(rows)
    _, firsts, sizes = np.unique(values, return_index=True, return_counts=True)
    partners = firsts[values]
    is_rare = sizes[values] <= _MAX_COPIES
    # Rows that are exactly equal, or that have been joined, are judged already.
    is_open = (patterns != patterns[partners]) & (labels != labels[partners])
    n_pairs = sample_size(encoder.width, _N_PAIRS)
    pairs = np.flatnonzero(is_rare & is_open)[:n_pairs]
    if len(np.unique(values[pairs])) < _MIN_CASES:
        return labels

    def points_of(index: Array) -> Array:
        return np.nan_to_num(encoder.encode(rows.X[index]))

    sample = points_of(np.arange(min(len(rows), n_pairs)))
    unrelated = np.linalg.norm(np.diff(sample, axis=0), axis=1)
    distances = np.linalg.norm(points_of(pairs) - points_of(partners[pairs]), axis=1)
    is_near = distances < np.quantile(unrelated, _NEAR_QUANTILE)
    # Rows that differ by whole steps, as the days of one week do, are no noisy copies.
    differences = np.nan_to_num(rows.X[pairs] - rows.X[partners[pairs]])
    is_noisy = (differences % 1).any(axis=1)
    if np.mean(is_near & is_noisy) < _NEAR_SHARE:
        return labels
    cases = np.unique(partners[pairs])
    if _follows_columns(points_of(cases), rows.y[cases, 0]):
        return labels
    subjects = [] if rows.subjects is None else [rows.subjects]
    is_joined = np.bincount(values, is_rare & is_open)[values] > 0
    joined = np.where(is_joined, labels[partners], labels)
    return number_rows(np.column_stack([joined, *subjects]))


def _follows_columns(points: Array, y: Array) -> bool:
    """Whether the nearest other case has nearly the next target."""
    _, neighbors = KDTree(points).query(points, 2)
    ranks = y.argsort().argsort()
    return bool(np.median(np.abs(ranks - ranks[neighbors[:, 1]])) <= _FEW_STEPS)
