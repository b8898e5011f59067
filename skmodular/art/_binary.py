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
    Chunks,
    ColumnNeeds,
    Encoder,
    Readable,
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
from ._resonance import Categories, round_up

_WORD_BITS = 64
_BYTE_BITS = 8
_ONE = np.uint64(1)
# The index is swept in multiples of this many words, which fill the vector registers.
_WORDS = 16
_SWEPT_BITS = _WORD_BITS * _WORDS
# The sweep adds this many columns at a time, into the counters' lowest binary digits.
_COLUMNS_PER_STEP = 8
_LOW_PLANES = 3
_MAX_PLANES = 33  # for counters of 32 bits, and their carries
# A call into the kernel enters this many categories, so that Ctrl-C gets through.
_ENTRIES_PER_CALL = 4096
# So that a match equal to the vigilance passes, whatever the rounding.
_MATCH_TOLERANCE = 1e-9


def pack(bits: Array) -> Array:
    """Rows of booleans as rows of words, the first column in the lowest bit."""
    used = np.packbits(bits, axis=1, bitorder="little")
    n_bytes = round_up(bits.shape[1], _WORD_BITS) // _BYTE_BITS
    packed = np.zeros((len(bits), n_bytes), np.uint8)
    packed[:, : used.shape[1]] = used
    return packed.view("<u8")


def unpack(words: Array, width: int) -> Array:
    return np.unpackbits(words.view(np.uint8), axis=1, count=width, bitorder="little")


@dataclass(frozen=True)
class Binary:
    """The `Variant` whose rows are bits."""

    encoder: Encoder
    binarize: float | None = None
    initial_std: float = 0.0

    slow_rate: ClassVar[float | None] = None
    has_boxes: ClassVar[bool] = False
    has_families: ClassVar[bool] = True
    ignores_zero_rows: ClassVar[bool] = True
    needs_bounds: ClassVar[bool] = False
    takes_gaps: ClassVar[bool] = False  # a missing bit is neither 0 nor 1

    @staticmethod
    def converted(cells: Table) -> Table:
        """Bits are packed straight from the dtype that they came in, for speed."""
        return cells

    @classmethod
    def fit_encoder(
        cls,
        schema: Schema,
        X: Table,
        chunks: Chunks | None,
        bounds: Table,
        is_linear: bool,
        is_batch: bool,
    ) -> tuple[Encoder, None]:
        """An encoder that leaves numbers as they are, and gives each level a bit."""
        if CATEGORY in schema.kinds:
            needs = ColumnNeeds(
                "none", gaps="fill", categories="distance", derives_inputs=False
            )
            encoder = fit_encoder(schema, unlabelled(X), needs, is_batch=is_batch)
        else:
            encoder = affine_encoder(schema, Scaling.identity(schema.n_columns))
        identity = Scaling.identity(encoder.width)
        return replace(encoder, mean=identity.mean, scale=identity.scale), None

    def patterns(self, X: Table) -> Array:
        return map_blocks(lambda X: pack(self.seen_as(X)), X)

    def points(self, patterns: Array) -> Array:
        return unpack(patterns, self.encoder.width).astype(np.float64)

    def seen_as(self, X: Table) -> Array:
        if self.encoder.categories:
            return self._with_levels(as_floats(X)[:])
        return self._bits(X)

    def _with_levels(self, cells: Array) -> Array:
        expanded = self.encoder.expand(cells)
        n_numeric = len(self.encoder.numeric_columns)
        numbers, indicators = np.hsplit(expanded, [n_numeric])
        return np.hstack([self._bits(numbers), indicators > 0.5])

    def _bits(self, X: Table) -> Array:
        threshold = self.binarize or 0
        if issparse(X) and threshold < 0:
            return self._bits(X.toarray())
        bits = threshold < X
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
        patterns: Readable,
        labels: Array,
    ) -> Array:
        """The totals count each bit, and in a last column the rows."""
        if totals is None:
            totals = np.zeros((0, self.encoder.width + 1), np.int32)
        totals = zero_padded(totals, n_categories)
        count_bits(patterns, labels, totals)
        totals[:, -1] += np.bincount(labels[labels >= 0], minlength=n_categories)
        return totals

    def spheres(self, totals: Array) -> Spheres:
        bit_counts = totals[:, :-1]
        n_rows = totals[:, -1]
        shares = bit_counts * (1 / np.maximum(n_rows[:, None], 1))
        variances = shares.sum(axis=1) - np.vecdot(shares, shares)
        radii = np.sqrt(np.maximum(variances, 0))
        return Spheres(shares, n_rows / n_rows.sum(), radii)


class BinaryCategories:
    """Templates, and an inverted index: for each column, a bit for each category."""

    def __init__(self, templates: Array, vigilance: float, choice: float) -> None:
        self.count = len(templates)
        self._words = templates
        self._vigilance = float(vigilance)
        self._choice = float(choice)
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
        n_columns = _WORD_BITS * self._words.shape[1]
        n_words = round_up(capacity, _SWEPT_BITS) // _WORD_BITS
        # A last row, of no bits, pads the rows' lists of columns.
        self._index = np.zeros((n_columns + 1, n_words), np.uint64)
        for start in range(0, self.count, _ENTRIES_PER_CALL):
            stop = min(start + _ENTRIES_PER_CALL, self.count)
            _toggle(self._words, start, stop, self._index)

    def present(self, X: Array, labels: Array, learn: bool) -> tuple[int, bool]:
        n_done, self.count, changed = _present(
            X,
            labels,
            self._words,
            self._index,
            self._sizes,
            self.count,
            self._vigilance,
            self._choice,
            learn,
        )
        return n_done, changed

    def matches(self, X: Array) -> Array:
        """``|x & w| / |x|`` for each row and category; 0 for an empty row."""
        overlaps = np.zeros((len(X), self.count), np.int64)
        _all_overlaps(X, self.templates.T.copy(), overlaps)
        sizes = np.bitwise_count(X).sum(axis=1, keepdims=True)
        return overlaps / np.maximum(sizes, 1)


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
    columns = np.empty(len(index) + _COLUMNS_PER_STEP, np.intp)
    changed = False
    planes = np.empty((_MAX_PLANES, index.shape[1]), np.uint64)
    for i in range(len(X)):
        row = X[i]
        size = _list_bits(row, columns)
        # Sharing no bit is no match at any vigilance, and would empty the template.
        least = max(int(np.ceil(vigilance * size - _MATCH_TOLERANCE)), 1)
        n_words = (count + _SWEPT_BITS - 1) // _SWEPT_BITS * _WORDS
        passed = _sharing_at_least(least, columns, size, index, planes, n_words)

        winner = -1
        best = 0.0
        shared = 0
        for place in range(n_words):
            word = passed[place]
            while word:
                k = _WORD_BITS * place + _lowest(word)
                word &= word - _ONE
                overlap = 0
                for j in range(len(row)):
                    overlap += int(np.int64(_popcount(row[j] & words[k, j])))
                activation = overlap / (choice + sizes[k])
                if activation > best:
                    winner = k
                    best = activation
                    shared = overlap

        if learn and winner >= 0 and shared < sizes[winner]:
            _toggle(words, winner, winner + 1, index)
            for j in range(len(row)):
                words[winner, j] &= row[j]
            _toggle(words, winner, winner + 1, index)
            sizes[winner] = shared
            changed = True
        elif learn and winner < 0 and size > 0:
            if count == len(sizes):
                return i, count, changed
            winner = count
            count += 1
            sizes[winner] = size
            changed = True
            for j in range(len(row)):
                words[winner, j] = row[j]
            _toggle(words, winner, count, index)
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
    n_planes = _LOW_PLANES
    while 1 << n_planes < max(size, least):
        n_planes += 1
    start = (1 << n_planes) - least
    for p in range(n_planes + 1):
        digit = ~np.uint64(0) if (start >> p) & 1 else np.uint64(0)
        for w in range(n_words):
            planes[p, w] = digit
    for extra in range(_COLUMNS_PER_STEP):
        columns[size + extra] = len(index) - 1
    ones = planes[0]
    twos = planes[1]
    fours = planes[2]
    carries = planes[-1]
    for n in range(0, size, _COLUMNS_PER_STEP):
        bits0 = index[columns[n]]
        bits1 = index[columns[n + 1]]
        bits2 = index[columns[n + 2]]
        bits3 = index[columns[n + 3]]
        bits4 = index[columns[n + 4]]
        bits5 = index[columns[n + 5]]
        bits6 = index[columns[n + 6]]
        bits7 = index[columns[n + 7]]
        # A tree of carry-save adders, as in Harley and Seal's population count.
        for w in range(n_words):
            one, two_a = _add(ones[w], bits0[w], bits1[w])
            one, two_b = _add(one, bits2[w], bits3[w])
            two, four_a = _add(twos[w], two_a, two_b)
            one, two_a = _add(one, bits4[w], bits5[w])
            ones[w], two_b = _add(one, bits6[w], bits7[w])
            twos[w], four_b = _add(two, two_a, two_b)
            fours[w], carries[w] = _add(fours[w], four_a, four_b)
        for p in range(_LOW_PLANES, n_planes + 1):
            plane = planes[p]
            for w in range(n_words):
                carry = plane[w] & carries[w]
                plane[w] ^= carries[w]
                carries[w] = carry
    return planes[n_planes]


@exact_kernel
def _add(first: int, second: int, third: int) -> tuple[int, int]:
    """A full adder on each bit: the sum and the carry."""
    odd = first ^ second
    return odd ^ third, (first & second) | (odd & third)


@exact_kernel
def _lowest(word: np.uint64) -> int:
    """The position of the lowest set bit."""
    return int(np.int64(_popcount((word - _ONE) & ~word)))


@exact_kernel
def _list_bits(row: Array, columns: Array) -> int:
    """Write the positions of a row's set bits, and return their number."""
    size = 0
    for j in range(len(row)):
        word = row[j]
        while word:
            columns[size] = _WORD_BITS * j + _lowest(word)
            size += 1
            word &= word - _ONE
    return size


@exact_kernel
def _toggle(words: Array, start: int, stop: int, index: Array) -> None:
    """Enter some categories in the index, or if they are there, take them out."""
    for k in range(start, stop):
        for j in range(words.shape[1]):
            word = words[k, j]
            while word:
                column = _WORD_BITS * j + _lowest(word)
                index[column, k // _WORD_BITS] ^= _ONE << np.uint64(k % _WORD_BITS)
                word &= word - _ONE


@kernel
def _all_overlaps(X: Array, columns: Array, overlaps: Array) -> None:
    for i in range(len(X)):
        for j in range(X.shape[1]):
            word = X[i, j]
            column = columns[j]
            row_overlaps = overlaps[i]
            if word:
                for k in range(len(row_overlaps)):
                    row_overlaps[k] += np.int64(_popcount(word & column[k]))


@kernel
def count_bits(X: Array, labels: Array, counts: Array) -> None:
    """Add each row's set bits to its category's row of `counts`."""
    columns = np.empty(_WORD_BITS * X.shape[1], np.intp)
    for i in range(len(X)):
        if labels[i] >= 0:
            for n in range(_list_bits(X[i], columns)):
                counts[labels[i], columns[n]] += 1
