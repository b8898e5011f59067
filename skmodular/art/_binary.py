"""ART-1 (Carpenter and Grossberg, 1987), on rows of bits packed into 64-bit words.

A category's template ``w`` is the bits that all its rows share. A row ``x`` goes to the
category of highest ``|x & w| / (choice + |w|)`` among those whose match
``|x & w| / |x|`` reaches the vigilance.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numba.extending import intrinsic
from scipy.sparse import issparse

from .._data import (
    CATEGORY,
    Encoder,
    Encoding,
    Scaling,
    Schema,
    affine_encoder,
    as_floats,
    fit_encoder,
    map_blocks,
    unlabelled,
    zero_padded,
)
from .._numerics import Spheres
from .._utils import Array, Table, exact_kernel, kernel
from ._resonance import Categories


def pack(bits: Array) -> Array:
    """Rows of booleans as rows of words, the first column in the lowest bit."""
    packed = np.zeros((len(bits), -(-bits.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1, bitorder="little")
    return packed.view("<u8")


def unpack(words: Array, width: int) -> Array:
    return np.unpackbits(words.view(np.uint8), axis=1, count=width, bitorder="little")


def bit_encoder(schema: Schema, X: Table, is_batch: bool) -> Encoder:
    """An encoder that leaves numbers as they are, and gives each level a bit."""
    encoder = affine_encoder(schema, Scaling.identity(schema.n_columns))
    if CATEGORY in schema.kinds:
        encoding = Encoding(Binary.scaling, gaps="fill", categories="distance")
        encoder = fit_encoder(schema, unlabelled(X), encoding, is_batch=is_batch)
    return replace(encoder, **Scaling.identity(encoder.width)._asdict())


@dataclass(frozen=True)
class Binary:
    """The `Variant` whose rows are bits."""

    encoder: Encoder
    binarize: float | None = None
    scaling: ClassVar[str] = "none"

    def patterns(self, X: Table) -> Array:
        return map_blocks(lambda X: pack(self.seen_as(X)), X)

    def points(self, patterns: Array) -> Array:
        return unpack(patterns, self.encoder.width).astype(np.float64)

    def seen_as(self, X: Table) -> Array:
        if self.encoder.categories:
            return self._with_levels(as_floats(X)[:])
        return self._bits(X)

    def _with_levels(self, cells: Array) -> Array:
        expanded, n_numeric = (
            self.encoder.expand(cells),
            len(self.encoder.numeric_columns),
        )
        return np.hstack(
            [self._bits(expanded[:, :n_numeric]), expanded[:, n_numeric:] > 0.5]
        )

    def _bits(self, X: Table) -> Array:
        if issparse(X) and (self.binarize or 0) < 0:
            return self._bits(X.toarray())
        bits = (self.binarize or 0) < X
        if self.binarize is None and ((X != 0) != (X == 1)).sum():
            raise ValueError(
                "With binarize=None, X must hold only 0 and 1. Give binarize a "
                "threshold above which a value counts as 1."
            )
        return bits.toarray() if issparse(bits) else bits

    def no_templates(self) -> Array:
        return pack(np.empty((0, self.encoder.width), bool))

    def categories(
        self, templates: Array, vigilance: float, choice: float, rate: float | None
    ) -> Categories:
        if rate not in (None, 1):
            raise ValueError(
                "ART-1's templates are bits, so its learning_rate must be 1."
            )
        return BinaryCategories(templates, vigilance, choice)

    def readable(self, templates: Array) -> Array:
        return unpack(templates, self.encoder.width).astype(bool)

    def summarize(
        self,
        totals: Array | None,
        n_categories: int,
        X: Table,
        patterns: Any,
        labels: Array,
    ) -> tuple[Array, Spheres]:
        """The totals count each bit, and in a last column the rows."""
        totals = (
            np.zeros((0, self.encoder.width + 1), np.int64)
            if totals is None
            else totals
        )
        totals = zero_padded(totals, n_categories)
        count_bits(patterns, labels, totals)
        totals[:, -1] += np.bincount(labels[labels >= 0], minlength=n_categories)
        shares = totals[:, :-1] / totals[:, -1:]
        radii = np.sqrt(np.vecdot(shares, 1 - shares))
        return totals, Spheres(shares, totals[:, -1] / totals[:, -1].sum(), radii)


class BinaryCategories:
    """Templates, a column each, so that a row's word meets many of them at once."""

    def __init__(self, templates: Array, vigilance: float, choice: float) -> None:
        self.count, self._words = len(templates), templates.T
        self._vigilance, self._choice = float(vigilance), float(choice)
        self.reserve(self.count)

    @property
    def templates(self) -> Array:
        return self._words[:, : self.count].T.copy()

    @property
    def capacity(self) -> int:
        return self._words.shape[1]

    def reserve(self, capacity: int) -> None:
        """Make room for exactly `capacity` categories."""
        templates = zero_padded(self.templates, capacity)
        self._words = templates.T.copy()
        self._sizes = np.bitwise_count(templates).sum(axis=1, dtype=np.int64)

    def present(self, X: Array, labels: Array, learn: bool) -> tuple[int, bool]:
        n_done, self.count, changed = _present(
            X,
            labels,
            self._words,
            self._sizes,
            self.count,
            self._vigilance,
            self._choice,
            learn,
        )
        return n_done, changed

    def matches(self, X: Array) -> Array:
        """``|x & w| / |x|`` for each row and category; 0 for an empty row."""
        overlaps = np.empty((len(X), self.count), np.int64)
        _all_overlaps(X, self._words, overlaps)
        return overlaps / np.maximum(np.bitwise_count(X).sum(axis=1, keepdims=True), 1)


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    """The processor's count of set bits, which numba has no name for."""
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@exact_kernel
def _present(
    X: Array,
    labels: Array,
    words: Array,
    sizes: Array,
    count: int,
    vigilance: float,
    choice: float,
    learn: bool,
) -> tuple[int, int, bool]:
    overlaps, changed = np.empty(len(sizes), np.int64), False
    for i in range(len(X)):
        row, size = X[i], 0
        for j in range(len(row)):
            size += int(np.int64(_popcount(row[j])))
        _overlaps(row, words, overlaps[:count])
        # Sharing no bit is no match at any vigilance, and would empty the template.
        least = max(int(np.ceil(vigilance * size - 1e-9)), 1)
        winner, best = -1, 0.0
        for k in range(count):
            if overlaps[k] >= least and overlaps[k] / (choice + sizes[k]) > best:
                winner, best = k, overlaps[k] / (choice + sizes[k])
        if learn and winner >= 0 and overlaps[winner] < sizes[winner]:
            sizes[winner], changed = overlaps[winner], True
            for j in range(len(row)):
                words[j, winner] &= row[j]
        elif learn and winner < 0 and size > 0:
            if count == len(sizes):
                return i, count, changed
            winner, count = count, count + 1
            sizes[winner], changed = size, True
            for j in range(len(row)):
                words[j, winner] = row[j]
        labels[i] = winner
    return len(X), count, changed


@kernel
def _overlaps(row: Array, words: Array, overlaps: Array) -> None:
    for k in range(len(overlaps)):
        overlaps[k] = 0
    for j in range(len(row)):
        word, column = row[j], words[j]
        if word:
            for k in range(len(overlaps)):
                overlaps[k] += np.int64(_popcount(word & column[k]))


@kernel
def _all_overlaps(X: Array, words: Array, overlaps: Array) -> None:
    for i in range(len(X)):
        _overlaps(X[i], words, overlaps[i])


@kernel
def count_bits(X: Array, labels: Array, counts: Array) -> None:
    """Add each row's set bits to its category's row of `counts`."""
    one = np.uint64(1)
    for i in range(len(X)):
        if labels[i] >= 0:
            for j in range(X.shape[1]):
                word = X[i, j]
                while word:
                    below = word - one
                    counts[labels[i], 64 * j + np.int64(_popcount(below & ~word))] += 1
                    word &= below
