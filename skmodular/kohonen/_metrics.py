"""The distances that a map can use. Each leaves a row's missing cells out."""

import numpy as np

from .._data import Readable, map_blocks
from .._numerics import above_zero, masked_distances, nearest
from .._utils import Array, kernel


class Euclidean:
    """`power` is that of a column's factor in the distance's sum."""

    power, has_origin, is_scaled = 2, False, True

    def prepared(self, X: Array) -> Array:
        """Encoded rows as the units average them."""
        return X

    def distances(self, X: Array, centers: Array) -> Array:
        return np.sqrt(masked_distances(X, centers))

    def nearest(self, X: Readable, centers: Array) -> Array:
        return nearest(X, centers)


class _Searched(Euclidean):
    def nearest(self, X: Readable, centers: Array) -> Array:
        # Rounded, so that a tie goes to the first unit in any batch.
        return map_blocks(
            lambda X: self.distances(X, centers).round(12).argmin(axis=1),
            X,
            width=len(centers),
        )


class Manhattan(_Searched):
    power = 1

    def distances(self, X: Array, centers: Array) -> Array:
        distances = np.empty((len(X), len(centers)), X.dtype)
        _absolute_sums(
            np.ascontiguousarray(X), centers.T.astype(X.dtype, order="C"), distances
        )
        return distances


class Cosine(_Searched):
    """One less the cosine. An all-zero row is at distance 1 from every unit."""

    has_origin = True

    def prepared(self, X: Array) -> Array:
        return X / above_zero(np.sqrt(np.nansum(X * X, axis=1, keepdims=True)))

    def distances(self, X: Array, centers: Array) -> Array:
        products, of_rows, of_centers = _products(X, centers)
        return np.maximum(1 - products / above_zero(np.sqrt(of_rows * of_centers)), 0)


class Tanimoto(_Searched):
    """For bits, one less the share of the bits in either row that are in both."""

    has_origin, is_scaled = True, False

    def prepared(self, X: Array) -> Array:
        if (X < 0).any():
            raise ValueError(
                "Negative values in data passed to metric='tanimoto'. "
                "Use 'cosine' for such data."
            )
        return X

    def distances(self, X: Array, centers: Array) -> Array:
        products, of_rows, of_centers = _products(X, centers)
        return np.maximum(1 - products / above_zero(of_rows + of_centers - products), 0)


METRICS = {
    "euclidean": Euclidean(),
    "manhattan": Manhattan(),
    "cosine": Cosine(),
    "tanimoto": Tanimoto(),
}


def _products(X: Array, centers: Array) -> tuple[Array, Array, Array]:
    """The dot products, and the squared lengths of the rows and of the centres."""
    is_present, of_centers = ~np.isnan(X), np.vecdot(centers, centers)
    if not is_present.all():
        X, of_centers = np.nan_to_num(X), is_present @ (centers**2).T
    return X @ centers.T, np.vecdot(X, X)[:, None], of_centers


@kernel
def _absolute_sums(X: Array, columns: Array, distances: Array) -> None:
    for i in range(len(X)):
        row, n_present = distances[i], 0
        row[:] = 0
        for j in range(X.shape[1]):
            if not np.isnan(X[i, j]):
                n_present += 1
                for k in range(len(row)):
                    row[k] += abs(X[i, j] - columns[j, k])
        for k in range(len(row)):
            row[k] *= X.shape[1] / n_present
