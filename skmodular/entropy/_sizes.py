"""The sizes that the user asks of the clusters."""

import numpy as np
from sklearn.utils import check_array

from .._utils import Array, Table

# An allowance for rounding in the sum of the limits.
_SUM_TOLERANCE = 1e-12


def size_shares(
    n_clusters: int, sizes: Table, size_min: Table, size_max: Table, weight: Array
) -> Array:
    """Each cluster's least and greatest share of the weight, as two rows."""
    has_range = size_min is not None or size_max is not None
    if sizes is not None and has_range:
        raise ValueError("Give either sizes, or size_min and size_max.")
    exact = np.ones(n_clusters) if sizes is None else _checked_sizes(sizes)
    if len(weight) < len(exact):
        raise ValueError(
            f"X has n_samples={len(weight)}, too few for {len(exact)} clusters. Lower "
            "n_clusters, or give fewer sizes."
        )
    if not has_range:
        return np.tile(exact / exact.sum(), (2, 1))
    return _range_shares(n_clusters, size_min, size_max, weight)


def _range_shares(
    n_clusters: int, size_min: Table, size_max: Table, weight: Array
) -> Array:
    total = weight.sum()
    lightest = weight[weight > 0].min()
    lower = _for_each(size_min, "size_min", n_clusters, default=0)
    upper = _for_each(size_max, "size_max", n_clusters, default=total)
    lower = np.maximum(lower, lightest)
    upper = np.minimum(upper, total)
    if (weight == 1).all():
        lower = np.ceil(lower)
        upper = np.floor(upper)
    needs_more = lower.sum() > total * (1 + _SUM_TOLERANCE)
    holds_less = upper.sum() < total * (1 - _SUM_TOLERANCE)
    if (lower > upper).any() or needs_more or holds_less:
        raise ValueError(
            f"{n_clusters} clusters between size_min={size_min} and "
            f"size_max={size_max} cannot hold a total of {total:g}. Widen the range, "
            "or change n_clusters."
        )
    return np.array([lower, upper]) / total


def _checked_sizes(sizes: Table) -> Array:
    exact = check_array(
        sizes, ensure_2d=False, dtype=float, ensure_min_samples=0, input_name="sizes"
    )
    if exact.ndim > 1 or not exact.size or exact.min() <= 0:
        raise ValueError(f"sizes must be a list of positive numbers: {sizes}.")
    return exact


def _for_each(size: Table, name: str, n_clusters: int, default: float) -> Array:
    limit = np.asarray(default if size is None else size, float)
    if limit.shape not in ((), (n_clusters,)) or not (limit >= 0).all():
        raise ValueError(
            f"{name} must be one size, or one for each of the {n_clusters} clusters. "
            f"Got {size}."
        )
    return np.broadcast_to(limit, n_clusters)
