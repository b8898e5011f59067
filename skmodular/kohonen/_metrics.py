"""The distances that a map can use. Each leaves a row's missing cells out."""

import numpy as np

from .._data import Readable, map_blocks
from .._numerics import above_zero, masked_distances, nearest
from .._utils import Array, kernel

# Distances are rounded, so that a tie goes to the first unit in any batch.
_DECIMALS = 12


class Euclidean:
    """The default metric, and the base of the others."""

    power = 2  # of a column's factor in the distance's sum
    has_origin = False  # whether it measures from zero, so that no shift is allowed
    is_scaled = True  # whether the columns may be rescaled

    def prepared(self, X: Array) -> Array:
        """Encoded rows as the units average them."""
        return X

    def distances(self, X: Array, centers: Array) -> Array:
        return np.sqrt(masked_distances(X, centers))

    def nearest(self, X: Readable, centers: Array) -> Array:
        return nearest(X, centers)


class _BruteForce(Euclidean):
    """A metric that finds the nearest unit by computing every distance."""

    def nearest(self, X: Readable, centers: Array) -> Array:
        return map_blocks(
            lambda X: self.distances(X, centers).round(_DECIMALS).argmin(axis=1),
            X,
            width=len(centers),
        )


class Manhattan(_BruteForce):
    power = 1

    def distances(self, X: Array, centers: Array) -> Array:
        distances = np.empty((len(X), len(centers)), X.dtype)
        columns = centers.T.astype(X.dtype, order="C")
        _absolute_sums(np.ascontiguousarray(X), columns, distances)
        return distances


class Cosine(_BruteForce):
    """One minus the cosine. An all-zero row is at distance 1 from every unit."""

    has_origin = True

    def prepared(self, X: Array) -> Array:
        return X / above_zero(np.sqrt(np.nansum(X * X, axis=1, keepdims=True)))

    def distances(self, X: Array, centers: Array) -> Array:
        products, row_squares, center_squares = _products(X, centers)
        lengths = np.sqrt(row_squares * center_squares)
        return np.maximum(1 - products / above_zero(lengths), 0)


class Tanimoto(_BruteForce):
    """For bits, one minus the share of the bits in either row that are in both."""

    has_origin = True
    is_scaled = False

    def prepared(self, X: Array) -> Array:
        if (X < 0).any():
            raise ValueError(
                "Negative values in data passed to metric='tanimoto'. "
                "Use 'cosine' for such data."
            )
        return X

    def distances(self, X: Array, centers: Array) -> Array:
        products, row_squares, center_squares = _products(X, centers)
        unions = row_squares + center_squares - products
        return np.maximum(1 - products / above_zero(unions), 0)


METRICS = {
    "euclidean": Euclidean(),
    "manhattan": Manhattan(),
    "cosine": Cosine(),
    "tanimoto": Tanimoto(),
}


def _products(X: Array, centers: Array) -> tuple[Array, Array, Array]:
    """The dot products, and the squared lengths of the rows and of the centres."""
    is_present = ~np.isnan(X)
    if is_present.all():
        center_squares = np.vecdot(centers, centers)
    else:
        X = np.nan_to_num(X)
        center_squares = is_present @ (centers**2).T
    return X @ centers.T, np.vecdot(X, X)[:, None], center_squares


@kernel
def _absolute_sums(X: Array, columns: Array, distances: Array) -> None:
    """Sum over the cells that are present, and scale up to the full width."""
    for i in range(len(X)):
        row = distances[i]
        row[:] = 0
        n_present = 0
        for j in range(X.shape[1]):
            if not np.isnan(X[i, j]):
                n_present += 1
                for k in range(len(row)):
                    row[k] += abs(X[i, j] - columns[j, k])
        for k in range(len(row)):
            row[k] *= X.shape[1] / n_present
