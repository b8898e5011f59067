"""The split into training and validation rows."""

from dataclasses import replace

import numpy as np

from .._utils import Array
from .blocks import map_blocks
from .rows import Rows
from .sampling import rank_in_class
from .weights import MAX_REPEATED, drop_zero_weights


def mark_validation(rows: Rows, fraction: float) -> Rows:
    """Set aside a `fraction` of the shuffled rows, or of each class, for validation."""
    rows = replace(rows, groups=np.arange(len(rows)))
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


def mark_validation_by_content(rows: Rows, fraction: float) -> Rows:
    """As `mark_validation`, but a row gets the same part wherever it turns up.

    A sample of a Dask collection and the chunks that it came from then agree.
    """

    def hashes(X: Array, y: Array) -> Array:
        cells = np.nan_to_num(np.hstack([X, y]) + 0.0, nan=np.pi).view(np.uint64)
        factors = np.random.default_rng(0).integers(
            2**63, size=cells.shape[1], dtype=np.uint64
        )
        return ((cells ^ cells >> 32) @ (2 * factors + 1) >> 32).astype(np.intp)

    groups = map_blocks(hashes, rows.X, rows.y)
    return replace(rows, groups=groups, validation_share=groups < fraction * 2**32)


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
