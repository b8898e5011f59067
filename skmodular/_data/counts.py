"""Tables of counts: a row for each combination and outcome, weighted by its count."""

import numpy as np

from .._utils import Array
from .repeats import Repeats

# If chance would give this many pairs of equal rows and there is none, someone has
# added them up. The odds of an accident are then about one in a thousand.
_MISSING_PAIRS = 7
_COMPLETE_PER_UNSUMMED = 4
# However long the table, a large count is divided into enough pieces for five folds.
_FEWEST_PIECES = 5
_ROUNDING = 1e-12


def are_whole(weight: Array) -> bool:
    """Up to the rounding of whatever computed them."""
    return np.allclose(weight, np.rint(weight), rtol=_ROUNDING, atol=0)


def is_aggregated(repeats: Repeats) -> bool:
    """Whether equal rows have been added up, to one for each pattern and outcome."""
    n_values = repeats.values.max() + 1
    sizes = np.bincount(repeats.patterns)
    # A table that has lost a column, such as the day, has each outcome equally often.
    mean_counts = np.bincount(repeats.patterns, repeats.counts) / sizes
    is_uneven = repeats.in_pattern(repeats.counts != mean_counts[repeats.patterns])
    is_complete = (sizes == n_values) & ~is_uneven
    # Two rows for each pattern have both classes half the time, and else one twice.
    is_unsummed = (sizes < n_values) & (mean_counts > 1)
    is_beyond_chance = is_complete.sum() > _COMPLETE_PER_UNSUMMED * is_unsummed.sum()
    is_mostly_complete = is_complete.mean() > 0.5 and is_beyond_chance
    if n_values > 1 and len(sizes) > 1 and is_mostly_complete:
        return True
    # A table may leave out the outcomes that a combination never had.
    n_pairs = np.sum(sizes * (sizes - 1) / 2)
    chance = repeats.chance - 1 / len(repeats.counts)
    return bool(repeats.counts.max() == 1 and n_pairs * chance >= _MISSING_PAIRS)


def n_pieces_for(counts: Array, limit: int) -> Array:
    """Into how many rows to divide each count, to make about `limit` rows at most.

    The largest counts give way first, so that rare outcomes keep all their rows.
    """
    ordered = np.sort(counts)
    n_larger = np.arange(len(counts), 0, -1)
    below = np.cumsum(ordered) - ordered
    most = np.max((limit - below) / n_larger)
    return np.minimum(counts, max(most, _FEWEST_PIECES)).astype(np.intp)
