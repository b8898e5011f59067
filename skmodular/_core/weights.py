"""The weights of rows, and how much evidence they stand for."""

import numpy as np
from sklearn.utils import check_array

from .types import Array, Table

# Repeats count as evidence up to this many observations. Beyond it a prior hardly
# matters, and large weights such as populations should not switch the priors off.
MAX_REPEATED = 2000


def check_weights(sample_weight: Table, n_rows: int) -> Array:
    """One finite, non-negative weight for each row, not all of them zero."""
    weight = as_weights(sample_weight, n_rows)
    require_weight(weight.max())
    return weight


def require_weight(greatest: float) -> None:
    if not greatest:
        raise ValueError("Every sample weight is zero. Give some row a positive one.")


def as_weights(sample_weight: Table, n_rows: int) -> Array:
    """One finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weight.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weight.shape}, but X has {n_rows} rows. "
            "Give one weight for each row."
        )
    return weight


def count_observations(weight: Array, merged_weight: Array) -> float:
    """How much evidence rows hold. Whole-number weights count as repeats.

    So do whole multiples of the least weight, which makes their common factor
    irrelevant. Other weights only say how the rows compare.
    """
    weight, count = weight[weight > 0], float(np.count_nonzero(weight))
    for unit in weight.min(), 1.0:
        if weight.max() < 1e9 * unit and np.allclose(
            weight / unit, np.rint(weight / unit), 1e-12, 0
        ):
            count = float(np.rint(weight / unit).sum())
            break
    # However often some rows repeat, the typical one still counts as an observation.
    typical = merged_weight.sum() / np.median(merged_weight)
    return max(len(merged_weight), min(count, max(MAX_REPEATED, typical)))


def relative(weight: Array) -> Array:
    """Weights of mean one."""
    weight = weight / weight.max()
    return weight / weight.mean()
