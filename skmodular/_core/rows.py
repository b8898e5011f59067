"""Training rows: checked weights, a canonical order and the held-out split."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.utils import check_array

from .blocks import map_blocks, row_blocks
from .types import Array, Rng, Table

# Repeats count as evidence up to this many observations. Beyond it a prior hardly
# matters, and large weights such as populations should not switch the priors off.
_MAX_REPEATED = 2000


def check_weights(sample_weight: Table, n_rows: int) -> Array:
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
    if not weight.any():
        raise ValueError("Every sample weight is zero. Give some row a positive one.")
    return weight


@dataclass(frozen=True)
class Rows:
    """Inputs, two-dimensional targets and weights, row for row.

    In `fit` a weight is a number of observations. Where `has_classes` is set, `y` is
    one-hot, and subsets keep every class.
    """

    X: Array
    y: Array
    weight: Array
    has_classes: bool = False

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: slice | Array) -> Self:
        return replace(
            self, X=self.X[index], y=self.y[index], weight=self.weight[index]
        )

    @property
    def n_observations(self) -> int:
        return max(round(self.weight.sum()), 1)

    def tempered(self) -> Self:
        """The rows, with next to no weight on up to three wild targets.

        A target is wild if it holds a good part of all the variance on its own. A
        flexible model would bend towards it, and held-out rows seldom lie near enough
        to notice. The bar rises with the number of rows, so large tables keep their
        means.
        """
        if self.has_classes or len(self) < 30:
            return self
        squares = ((self.y - np.median(self.y, axis=0)) ** 2).sum(axis=1)
        order = np.argpartition(squares, -3)
        top, rest = order[-3:], order[:-3]
        bar = max(50, len(self) / 10) * np.average(
            squares[rest], weights=self.weight[rest]
        )
        if not 0 < bar < squares.max():
            return self
        weight = self.weight.copy()
        weight[top] *= (bar / np.maximum(squares[top], bar)) ** 3
        return replace(self, weight=weight)

    def head(self, n_rows: int) -> Self:
        """About `n_rows` rows: a random sample, since training rows are shuffled."""
        if len(self) <= n_rows or not self.has_classes:
            return self[:n_rows]
        is_kept = self._rank_in_class() < max(1, n_rows // (10 * self.y.shape[1]))
        is_kept[:n_rows] = True
        return self[is_kept]

    def hold_out(self, fraction: float) -> tuple[Self, Self]:
        """Split into training and held-out rows. The latter may be none."""
        if fraction and np.median(self.weight) >= 4 and len(self) <= _MAX_REPEATED / 4:
            # A few patterns, each seen often: new rows will repeat them too.
            training, held_out = (1 - fraction) * self.weight, fraction * self.weight
            return replace(self, weight=training), replace(self, weight=held_out)
        if not self.has_classes:
            n_training = len(self) - int(fraction * len(self))
            return self[:n_training], self[n_training:]
        rank = self._rank_in_class()
        is_held_out = np.floor((rank + 1) * fraction) > np.floor(rank * fraction)
        return self[~is_held_out], self[is_held_out]

    def _rank_in_class(self) -> Array:
        """How many earlier rows share each row's class."""
        labels = self.y.argmax(axis=1)
        order = np.argsort(labels, kind="stable")
        rank = np.empty(len(self), dtype=np.intp)
        rank[order] = np.arange(len(self)) - labels[order].searchsorted(labels[order])
        return rank


def distinct_rows(
    X: Array, y: Array, weight: Array, rng: Rng
) -> tuple[Array, Array, Array]:
    """Merge equal rows, drop weightless ones and shuffle the rest.

    The outcome does not depend on the order of the rows, on the columns' units or
    on whether a row is repeated or weighted. No row can then be both trained on
    and held out.

    Returns
    -------
    index : ndarray of shape (n_distinct,)
        The position in `X` of one copy of each distinct row.
    merged_weight : ndarray of shape (n_distinct,)
        The total weight of its copies.
    inverse : ndarray of shape (n_rows,)
        For each row of `X` its place in `index`, or -1 if it has no weight.
    """
    # Weights break ties, so that copies are always added up in one order.
    keys = map_blocks(_sort_keys, X, y, weight, width=X.shape[1])
    order = np.argsort(keys.view(f"S{keys[0].nbytes}").ravel())
    order = order[weight[order] > 0]

    is_first = np.ones(len(order), dtype=bool)
    for block in row_blocks(len(order) - 1, keys.shape[1]):
        differs = keys[order[1:][block], :-1] != keys[order[:-1][block], :-1]
        is_first[1:][block] = differs.any(axis=1)
    firsts = np.flatnonzero(is_first)

    shuffle = rng.permutation(len(firsts))
    inverse = np.full(len(X), -1)
    inverse[order] = np.argsort(shuffle)[np.cumsum(is_first) - 1]
    merged_weight = np.add.reduceat(weight[order], firsts)
    return order[firsts[shuffle]], merged_weight[shuffle], inverse


def _sort_keys(*columns: Array) -> Array:
    """Big-endian integers whose bytes sort as the floats do."""
    bits = (np.column_stack(columns) + 0.0).view(np.int64)  # + 0.0 clears -0.0
    return (bits ^ (bits >> 63 | np.iinfo(np.int64).min)).astype(">i8")


def count_observations(weight: Array, n_distinct: int) -> float:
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
    return max(n_distinct, min(count, _MAX_REPEATED))


def relative(weight: Array) -> Array:
    """Weights of mean one."""
    weight = weight / weight.max()
    return weight / weight.mean()
