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
    ColumnNeeds,
    Encoder,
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

# The index is swept in multiples of this many words, which fill the vector registers.
_WORDS = 16
_ONE = np.uint64(1)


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
        encoding = ColumnNeeds(Binary.scaling, gaps="fill", categories="distance")
        encoder = fit_encoder(schema, unlabelled(X), encoding, is_batch=is_batch)
    return replace(encoder, **Scaling.identity(encoder.width)._asdict())


@dataclass(frozen=True)
class Binary:
    """The `Variant` whose rows are bits."""

    encoder: Encoder
    binarize: float | None = None
    width: float = 0.0
    scaling: ClassVar[str] = "none"
    slow_rate: ClassVar[float | None] = None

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

    def add_rows(
        self,
        totals: Array | None,
        n_categories: int,
        X: Table,
        patterns: Any,
        labels: Array,
    ) -> Array:
        """The totals count each bit, and in a last column the rows."""
        totals = (
            np.zeros((0, self.encoder.width + 1), np.int32)
            if totals is None
            else totals
        )
        totals = zero_padded(totals, n_categories)
        count_bits(patterns, labels, totals)
        totals[:, -1] += np.bincount(labels[labels >= 0], minlength=n_categories)
        return totals

    def spheres(self, totals: Array) -> Spheres:
        shares = totals[:, :-1] * (1 / np.maximum(totals[:, -1:], 1))
        radii = np.sqrt(np.maximum(shares.sum(axis=1) - np.vecdot(shares, shares), 0))
        return Spheres(shares, totals[:, -1] / totals[:, -1].sum(), radii)


class BinaryCategories:
    """Templates, and an index with a row of bits for each column: who has it set."""

    def __init__(self, templates: Array, vigilance: float, choice: float) -> None:
        self.count, self._words = len(templates), templates
        self._vigilance, self._choice = float(vigilance), float(choice)
        self.reserve(self.count)

    @property
    def templates(self) -> Array:
        return self._words[: self.count]

    @property
    def capacity(self) -> int:
        return len(self._words)

    def reserve(self, capacity: int) -> None:
        """Make room for exactly `capacity` categories."""
        self._words = zero_padded(self.templates, capacity)
        self._sizes = np.bitwise_count(self._words).sum(axis=1, dtype=np.int64)
        # A last row, of no bits, pads the rows' lists of columns.
        shape = 64 * self._words.shape[1] + 1, -(-capacity // (64 * _WORDS)) * _WORDS
        self._index = np.zeros(shape, np.uint64)
        for k in range(0, self.count, 4096):  # so that Ctrl-C gets through
            _enter(self._words, k, min(k + 4096, self.count), self._index)

    def present(self, X: Array, labels: Array, learn: bool) -> tuple[int, bool]:
        memory = self._words, self._index, self._sizes, self.count
        n_done, self.count, changed = _present(
            X, labels, *memory, self._vigilance, self._choice, learn
        )
        return n_done, changed

    def matches(self, X: Array) -> Array:
        """``|x & w| / |x|`` for each row and category; 0 for an empty row."""
        overlaps = np.zeros((len(X), self.count), np.int64)
        _all_overlaps(X, self.templates.T.copy(), overlaps)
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
    index: Array,
    sizes: Array,
    count: int,
    vigilance: float,
    choice: float,
    learn: bool,
) -> tuple[int, int, bool]:
    columns, changed = np.empty(len(index) + 8, np.intp), False
    planes = np.empty((33, index.shape[1]), np.uint64)
    for i in range(len(X)):
        row = X[i]
        size = _list_bits(row, columns)
        # Sharing no bit is no match at any vigilance, and would empty the template.
        least = max(int(np.ceil(vigilance * size - 1e-9)), 1)
        n_words = -(-count // (64 * _WORDS)) * _WORDS
        passed = _sharing_at_least(least, columns, size, index, planes, n_words)
        winner, best, shared = -1, 0.0, 0
        for place in range(n_words):
            word = passed[place]
            while word:
                k, word, overlap = 64 * place + _lowest(word), word & (word - _ONE), 0
                for j in range(len(row)):
                    overlap += int(np.int64(_popcount(row[j] & words[k, j])))
                if overlap / (choice + sizes[k]) > best:
                    winner, best, shared = k, overlap / (choice + sizes[k]), overlap
        if learn and winner >= 0 and shared < sizes[winner]:
            _enter(words, winner, winner + 1, index)
            for j in range(len(row)):
                words[winner, j] &= row[j]
            _enter(words, winner, winner + 1, index)
            sizes[winner], changed = shared, True
        elif learn and winner < 0 and size > 0:
            if count == len(sizes):
                return i, count, changed
            winner, count = count, count + 1
            sizes[winner], changed = size, True
            for j in range(len(row)):
                words[winner, j] = row[j]
            _enter(words, winner, count, index)
        labels[i] = winner
    return len(X), count, changed


@exact_kernel
def _sharing_at_least(
    least: int, columns: Array, size: int, index: Array, planes: Array, n_words: int
) -> Array:
    """A bit for each category: whether it has at least `least` of the `columns`.

    Each plane holds one binary digit of every category's counter. The counters start
    `least` short of overflowing into the last plane.
    """
    n_planes = 3
    while 1 << n_planes < max(size, least):
        n_planes += 1
    for p in range(n_planes + 1):
        digit = ~np.uint64(0) if ((1 << n_planes) - least) >> p & 1 else np.uint64(0)
        for w in range(n_words):
            planes[p, w] = digit
    for extra in range(8):
        columns[size + extra] = len(index) - 1
    ones, twos, fours, carries = planes[0], planes[1], planes[2], planes[-1]
    for n in range(0, size, 8):
        a, b, c, d = (
            index[columns[n]],
            index[columns[n + 1]],
            index[columns[n + 2]],
            index[columns[n + 3]],
        )
        e, f, g, h = (
            index[columns[n + 4]],
            index[columns[n + 5]],
            index[columns[n + 6]],
            index[columns[n + 7]],
        )
        for w in range(n_words):
            one, first = _add(ones[w], a[w], b[w])
            one, second = _add(one, c[w], d[w])
            two, third = _add(twos[w], first, second)
            one, first = _add(one, e[w], f[w])
            ones[w], second = _add(one, g[w], h[w])
            twos[w], fourth = _add(two, first, second)
            fours[w], carries[w] = _add(fours[w], third, fourth)
        for p in range(3, n_planes + 1):
            plane = planes[p]
            for w in range(n_words):
                plane[w], carries[w] = plane[w] ^ carries[w], plane[w] & carries[w]
    return planes[n_planes]


@exact_kernel
def _add(a: int, b: int, c: int) -> tuple[int, int]:
    """A full adder on each bit: the sum and the carry."""
    return a ^ b ^ c, a & b | (a ^ b) & c


@exact_kernel
def _lowest(word: Any) -> int:
    return int(np.int64(_popcount((word - _ONE) & ~word)))


@exact_kernel
def _list_bits(row: Array, columns: Array) -> int:
    """Write the positions of a row's set bits, and return their number."""
    size = 0
    for j in range(len(row)):
        word = row[j]
        while word:
            columns[size], size, word = (
                64 * j + _lowest(word),
                size + 1,
                word & (word - _ONE),
            )
    return size


@exact_kernel
def _enter(words: Array, start: int, stop: int, index: Array) -> None:
    """Enter some categories in the index, or if they are there, take them out."""
    for k in range(start, stop):
        for j in range(words.shape[1]):
            word = words[k, j]
            while word:
                index[64 * j + _lowest(word), k // 64] ^= _ONE << np.uint64(k % 64)
                word &= word - _ONE


@kernel
def _all_overlaps(X: Array, columns: Array, overlaps: Array) -> None:
    for i in range(len(X)):
        for j in range(X.shape[1]):
            word, column, own = X[i, j], columns[j], overlaps[i]
            if word:
                for k in range(len(own)):
                    own[k] += np.int64(_popcount(word & column[k]))


@kernel
def count_bits(X: Array, labels: Array, counts: Array) -> None:
    """Add each row's set bits to its category's row of `counts`."""
    columns = np.empty(64 * X.shape[1], np.intp)
    for i in range(len(X)):
        if labels[i] >= 0:
            for n in range(_list_bits(X[i], columns)):
                counts[labels[i], columns[n]] += 1
