"""The sizes that the user asks of the clusters."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._utils import Array


def size_shares(
    n_clusters: int, sizes: Any, size_min: Any, size_max: Any, weight: Array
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
    total, least = weight.sum(), weight[weight > 0].min()
    lower = np.maximum(_for_each(size_min, "size_min", 0, n_clusters), least)
    upper = np.minimum(_for_each(size_max, "size_max", total, n_clusters), total)
    if (weight == 1).all():
        lower, upper = np.ceil(lower), np.floor(upper)
    if (
        (lower > upper).any()
        or lower.sum() > total * (1 + 1e-12)
        or upper.sum() < total * (1 - 1e-12)
    ):
        raise ValueError(
            f"{n_clusters} clusters between size_min={size_min} and "
            f"size_max={size_max} "
            f"cannot hold a total of {total:g}. Widen the range, or change n_clusters."
        )
    return np.array([lower, upper]) / total


def _checked_sizes(sizes: Any) -> Array:
    exact = check_array(
        sizes, ensure_2d=False, dtype=float, ensure_min_samples=0, input_name="sizes"
    )
    if exact.ndim > 1 or not exact.size or exact.min() <= 0:
        raise ValueError(f"sizes must be a list of positive numbers: {sizes}.")
    return exact


def _for_each(size: Any, name: str, default: float, n_clusters: int) -> Array:
    own = np.asarray(default if size is None else size, float)
    if own.shape not in ((), (n_clusters,)) or not (own >= 0).all():
        raise ValueError(
            f"{name} must be one size, or one for each of the {n_clusters} clusters. "
            f"Got {size}."
        )
    return np.broadcast_to(own, n_clusters)
