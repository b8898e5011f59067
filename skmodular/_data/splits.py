"""The split into training and validation rows."""

from dataclasses import replace

import numpy as np

from .rows import Rows
from .sampling import rank_in_class
from .weights import MAX_REPEATED, drop_zero_weights


def mark_validation(rows: Rows, fraction: float) -> Rows:
    """Set aside a `fraction` of the shuffled rows, or of each class, for validation."""
    if not fraction:
        return rows
    if len(rows) <= MAX_REPEATED / 4 and np.median(rows.weight) >= 4:
        # A few patterns, each seen often: new rows will repeat them too.
        share = np.full(len(rows), fraction)
    elif rows.has_classes:
        rank = rank_in_class(rows)
        share = np.floor((rank + 1) * fraction) - np.floor(rank * fraction)
    else:
        share = np.arange(len(rows)) >= len(rows) - int(fraction * len(rows))
    return replace(rows, validation_share=share)


def split(rows: Rows) -> tuple[Rows, Rows]:
    """The training rows, and the validation rows, of which there may be none."""
    share, rows = rows.validation_share, replace(rows, validation_share=None)
    if share is None:
        return rows, rows[:0]
    training, validation = (
        drop_zero_weights(replace(rows, weight=part * rows.weight))
        for part in (1 - share, share)
    )
    return training, validation
