"""Splits into training and validation rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._utils import Array, Rng
from .blocks import map_blocks
from .copies import Copies, joined
from .encoder import Encoder
from .rows import Rows
from .weights import drop_zero_weights, to_mean_one

# More splits are made until together they validate on this many observations; for
# classes, on this many outside the commonest class.
_ENOUGH, _ENOUGH_OF_CLASSES = 75, 100
# Fewer observations than this validate nothing.
_MIN_OBSERVATIONS = 8
# A table that is its whole problem counts as this many rows, so that no prior hides it.
_WHOLE_TABLE = 2000


class Source(NamedTuple):
    """The sum of the user's own weights, and whether unequal ones are no counts."""

    total: float
    is_survey: bool = False


class Split(NamedTuple):
    """The two sides of a split, and the encoder that was fitted on the first."""

    training: Rows
    validation: Rows
    encoder: Encoder


def as_observations(rows: Rows, copies: Copies, n_given: float) -> Rows:
    """Distinct rows, with weights that count observations and with `groups` for splits.

    Copies count as one observation between them, whatever their weights.
    """
    weight, groups = to_mean_one(rows.weight), copies.labels
    if copies.counts or copies.is_whole:
        total = max(n_given, _WHOLE_TABLE * copies.is_whole)
    else:
        mass = np.bincount(groups, weight)
        # However often some rows repeat, the typical one still counts in full.
        total = max(
            int(np.count_nonzero(mass)), len(rows) / float(np.median(mass[mass > 0]))
        )
    if rows.subjects is not None:
        groups = joined(groups, rows.subjects)
        if (
            np.bincount(groups).max() > len(rows) / 2
        ):  # copies chain most groups together
            groups = rows.subjects
    # Numbered in the order of the shuffled rows.
    _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
    groups = np.argsort(np.argsort(firsts))[inverse]
    return replace(rows, weight=weight * (total / len(rows)), groups=groups)


def n_splits_for(rows: Rows, fraction: float) -> int:
    """How many disjoint splits give enough validation rows."""
    n_rows, mass = rows.n_observations, rows.class_mass
    needed: float = _ENOUGH
    if rows.has_classes:
        needed = max(
            needed, _ENOUGH_OF_CLASSES / max(1 - mass.max() / mass.sum(), 0.02)
        )
    return int(min(np.ceil(needed / (fraction * n_rows)), 1 / fraction + 0.5))


def validation_shares(
    rows: Rows, fraction: float, n_splits: int, counts: bool, rng: Rng
) -> list[Array]:
    """For each split, the share of each row's weight that validates it.

    Whole groups go to one side, evenly from each class. If a repeated row `counts` as
    several observations, each of those goes its own way.
    """
    if rows.n_observations < _MIN_OBSERVATIONS:
        return []
    fraction = min(fraction, 1 / n_splits)
    if counts:
        repeats = np.maximum(np.rint(rows.weight), 1).astype(np.int64)
        odds = np.r_[np.full(n_splits, fraction), 0]
        shares = rng.multinomial(repeats, odds * (1 - 1e-12)).T[:-1] / repeats
    else:
        _, firsts, inverse = np.unique(
            rows.groups, return_index=True, return_inverse=True
        )
        strata = rows.labels[firsts] if rows.has_classes else np.zeros(len(firsts), int)
        ranks = np.argsort(np.argsort(strata, kind="stable"))
        folds = np.floor(((ranks + 0.5) * fraction) % 1 / fraction)
        # A class of one group has to be trained on.
        folds[np.bincount(strata)[strata] == 1] = -1
        shares = folds[inverse] == np.arange(n_splits)[:, None]
    return [share for share in shares if 0 < share.mean() < 1]


def sides(rows: Rows, share: Array) -> tuple[Rows, Rows]:
    """The training rows, and the validation rows, which have `share` of each weight."""
    training, validation = (
        drop_zero_weights(replace(rows, weight=part * rows.weight))
        for part in (1 - share, share)
    )
    return training, validation


def with_content_groups(rows: Rows) -> Rows:
    """The rows with groups that are the same wherever a row turns up.

    A sample of a Dask collection and the chunks that it came from then agree.
    """

    def hashes(X: Array) -> Array:
        cells = np.nan_to_num(X + 0.0, nan=np.pi).view(np.uint64)
        rng = np.random.default_rng(0)
        factors = 2 * rng.integers(2**63, size=cells.shape[1], dtype=np.uint64) + 1
        return ((cells ^ cells >> 32) @ factors >> 32).astype(np.intp)

    if rows.subjects is not None:
        return replace(rows, groups=rows.subjects)
    return replace(rows, groups=map_blocks(hashes, rows.X))
