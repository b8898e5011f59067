"""Fuzzy ART (Carpenter, Grossberg and Rosen, 1991).

An input is complement-coded, ``I = (x, 1 - x)``, so that a category's weights
``w = (lower, 1 - upper)`` are a box. The box's growth to take in the row is
``g = sum(max(w - I, 0))``, and ``|I ^ w| = |w| - g``. That holds for any real ``x``,
so nothing is clipped. Searching by choice until one category passes vigilance finds
the best choice among those that pass, so one sweep does it.

The sweep runs on a six-bit copy of the weights, 32 categories to an instruction,
which bounds every growth from below. Only the few categories that the bound cannot
rule out are measured exactly.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from .._data import zero_padded
from .._utils import Array, finite_kernel, kernel
from ._continuous import InUnitCube
from ._resonance import NO_LABELS, TRACKING_MARGIN, LabelledCategories, round_up

_LEVELS = 63
_PER_BYTE = 4  # this many differences of coarse weights add up within a byte
_LANES = 32
_MAX_BOUNDED = 512  # the bound adds up this many weights at most, to fit in 16 bits
_MAX_INT16 = 2**15 - 1
_MAX_INT32 = 2**31 - 1
_CACHE_LINE = 64
# `matches` takes about this many columns of `_LANES` categories at a time.
_CACHED_COLUMNS = 512

# Ties are common in data on a grid. Rounding, which a change of scale would alter,
# must not break them: a match this near the vigilance passes, and the older of two
# choices this near each other wins.
_MATCH_TOLERANCE = 1e-12
_CHOICE_TOLERANCE = 1e-9
_BOUND_MARGIN = 1 + 1e-5  # for the bounds' single precision


class Fuzzy(InUnitCube):
    """The `Variant` whose categories are boxes in the unit cube."""

    slow_rate: ClassVar[float | None] = 0.1
    has_boxes = True

    def no_templates(self) -> Array:
        return np.empty((0, 2 * self.encoder.width))

    def categories(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        rate: float | None,
        classes: Array | None = None,
    ) -> LabelledCategories:
        n_columns = self.encoder.schema.n_columns
        return FuzzyCategories(
            templates, vigilance, choice, rate or 1.0, n_columns, classes
        )

    def readable(self, templates: Array) -> Array:
        corner, complement = np.split(templates, 2, axis=1)
        lower = self.encoder.decode(corner)
        upper = self.encoder.decode(1 - complement)
        # A box has a level only if all its rows have it.
        categorical = list(self.encoder.categories)
        upper[:, categorical] = lower[:, categorical]
        return np.stack([lower, upper], axis=1)


class _Memory(NamedTuple):
    """The weights, a row per category, and what the sweep derives from them."""

    weights: Array
    sizes: Array  # |w|
    scales: Array  # 1 / (choice + |w|)
    coarse: Array  # six-bit weights, a column per category
    slack: Array  # how far each may grow, in coarse steps; -1 for a free place
    threshold: float  # the least |I ^ w| that passes vigilance
    choice: float


class FuzzyCategories:
    """Boxes. Given each one's class in `classes`, they learn as ARTMAP does."""

    def __init__(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        learning_rate: float,
        n_columns: int,
        classes: Array | None = None,
    ) -> None:
        self.count = len(templates)
        self._learning_rate = float(learning_rate)
        # A match is per column of the user's, however many indicators that became.
        self._n_columns = n_columns
        self._surplus = templates.shape[1] // 2 - n_columns
        self._threshold = (vigilance - _MATCH_TOLERANCE) * n_columns + self._surplus
        self._choice = float(choice)
        self._weights = templates
        self._classes = np.zeros(self.count, np.intp) if classes is None else classes
        self.reserve(self.count)

    @property
    def templates(self) -> Array:
        return self._weights[: self.count]

    @property
    def classes(self) -> Array:
        return self._classes[: self.count]

    @property
    def capacity(self) -> int:
        return len(self._weights)

    def reserve(self, capacity: int) -> None:
        """Make room for exactly `capacity` categories."""
        self._weights = zero_padded(self.templates, capacity)
        self._classes = zero_padded(self.classes, capacity)
        n_lanes = round_up(capacity, _LANES)
        n_bounded = min(round_up(self._weights.shape[1], _PER_BYTE), _MAX_BOUNDED)
        # An odd multiple of the cache line keeps the rows from evicting each other.
        n_lines = round_up(capacity, _CACHE_LINE) // _CACHE_LINE
        stride = _CACHE_LINE * (n_lines | 1)
        self._memory = _Memory(
            weights=self._weights,
            sizes=np.empty(capacity),
            scales=np.zeros(n_lanes, np.float32),
            coarse=np.zeros((n_bounded, stride), np.uint8),
            slack=np.full(n_lanes, -1, np.int16),
            threshold=self._threshold,
            choice=self._choice,
        )
        _refresh(self._memory, start=0, stop=self.count)

    def present(
        self, X: Array, labels: Array, learn: bool, targets: Array = NO_LABELS
    ) -> tuple[int, bool]:
        rate = self._learning_rate if learn else 0.0
        n_done, self.count, changed = _present(
            self._memory, X, targets, self._classes, labels, self.count, rate
        )
        return n_done, changed

    def matches(self, X: Array) -> Array:
        """``|I ^ w| / |I|`` for each row and category."""
        matches = np.empty((len(X), self.count))
        coded = np.hstack([X, 1 - X])
        # A few categories at a time, so that their weights stay in the cache.
        size = _LANES * max(2, _CACHED_COLUMNS // X.shape[1])
        for start in range(0, self.count, size):
            weights = self.templates[start : start + size].T.copy()
            overlaps = np.zeros((len(X), weights.shape[1]))
            _overlaps(coded, weights, overlaps)
            matches[:, start : start + size] = overlaps
        matches -= self._surplus
        matches /= self._n_columns
        return matches


@kernel
def _present(
    memory: _Memory,
    X: Array,
    targets: Array,
    classes: Array,
    labels: Array,
    count: int,
    rate: float,
) -> tuple[int, int, bool]:
    weights, sizes, scales, coarse, slack, baseline, choice = memory
    width = X.shape[1]
    changed = False
    coded = np.empty(2 * width)
    coarse_coded = np.zeros(len(coarse), np.uint8)
    spare = np.empty_like(slack)
    bounds = np.empty_like(scales)
    lowest = np.empty(len(slack) // _LANES, np.int32)
    for i in range(len(X)):
        for j in range(width):
            coded[j] = X[i, j]
            coded[width + j] = 1 - X[i, j]
        for j in range(min(2 * width, len(coarse))):
            coarse_coded[j] = int(min(max(coded[j] * _LEVELS + 1, 0.0), _LEVELS))
        n_groups = -(-count // _LANES)
        _bound_growths(coarse_coded, coarse, slack, spare[: n_groups * _LANES])

        # Search, with match tracking if there are targets.
        threshold = baseline
        is_conflict = False
        while True:
            # A slack that was too large for 16 bits says nothing of a higher vigilance.
            needed = 0
            if 2 * width <= _MAX_BOUNDED:
                needed = int((threshold - baseline) * _LEVELS)
            _bound_shortfalls(
                slack, spare, needed, scales, choice, bounds, lowest[:n_groups]
            )
            winner, overlap = _search(
                coded, weights, sizes, bounds, lowest[:n_groups], choice, threshold
            )
            if winner < 0 or len(targets) == 0 or classes[winner] == targets[i]:
                break
            threshold = overlap + TRACKING_MARGIN * width
            # The very same row has had another class. No new category could do better.
            is_conflict = threshold > width
            if is_conflict:
                break
        labels[i] = winner
        if rate == 0 or is_conflict:
            continue

        moved = winner < 0
        if moved:
            if count == len(weights):
                return i, count, changed
            winner = count
            labels[i] = winner
            count += 1
            classes[winner] = targets[i] if len(targets) else 0
            for j in range(2 * width):
                weights[winner, j] = coded[j]
        else:
            for j in range(2 * width):
                excess = max(weights[winner, j] - coded[j], 0.0)
                moved |= excess > 0
                learned = coded[j] + (1 - rate) * excess
                weights[winner, j] = min(weights[winner, j], learned)
        if moved:
            changed = True
            _refresh(memory, winner, winner + 1)
    return len(X), count, changed


@kernel
def _bound_growths(coded: Array, coarse: Array, slack: Array, spare: Array) -> None:
    """Take each category's least growth from its slack. Below zero, it cannot match."""
    for k in range(len(spare)):
        spare[k] = slack[k]
    for j in range(0, len(coded), _PER_BYTE):
        x0 = coded[j]
        x1 = coded[j + 1]
        x2 = coded[j + 2]
        x3 = coded[j + 3]
        w0 = coarse[j]
        w1 = coarse[j + 1]
        w2 = coarse[j + 2]
        w3 = coarse[j + 3]
        for k in range(len(spare)):
            growth = max(w0[k], x0) - x0 + max(w1[k], x1) - x1
            growth += max(w2[k], x2) - x2 + max(w3[k], x3) - x3
            spare[k] -= np.uint8(growth)


@kernel
def _bound_shortfalls(
    slack: Array,
    spare: Array,
    needed: int,
    scales: Array,
    choice: float,
    bounds: Array,
    lowest: Array,
) -> None:
    """Bound each category's shortfall from below, and find the lowest of each group.

    The shortfall is one minus the choice function, ``(choice + g) / (choice + |w|)``,
    which keeps the digits that tell nested boxes apart.
    """
    step = np.float32(1 / _LEVELS)
    offset = np.float32(choice)
    least = np.int16(needed)
    for k in range(len(lowest) * _LANES):
        coarse_growth = np.float32(np.int16(slack[k] - spare[k]))
        bound = (offset + step * coarse_growth) * scales[k]
        bounds[k] = bound if spare[k] >= least else np.float32(np.inf)
    # Positive floats sort as their bits do, and a minimum of integers vectorises.
    bits = bounds.view(np.int32)
    for group in range(len(lowest)):
        low = np.int32(_MAX_INT32)
        for k in range(_LANES):
            low = min(low, bits[np.uint64(group * _LANES + k)])
        lowest[group] = low


@kernel
def _search(
    coded: Array,
    weights: Array,
    sizes: Array,
    bounds: Array,
    lowest: Array,
    choice: float,
    threshold: float,
) -> tuple[int, float]:
    """The best choice among the categories that pass, or -1; and its ``|I ^ w|``."""
    group_bounds = lowest.view(np.float32)
    first = 0
    for group in range(len(lowest)):
        first = group if lowest[group] < lowest[first] else first
    # The most promising group goes first, so that its best rules out most of the rest.
    winner = -1
    best = np.inf
    overlap = 0.0
    for turn in range(len(lowest)):
        group = first if turn == 0 else turn - (turn <= first)
        if group_bounds[group] >= best * _BOUND_MARGIN:
            continue
        for k in range(group * _LANES, (group + 1) * _LANES):
            if bounds[k] >= best * _BOUND_MARGIN:
                continue
            growth = 0.0
            for j in range(len(coded)):
                growth += max(weights[k, j] - coded[j], 0.0)
            shortfall = (choice + growth) / (choice + max(sizes[k], 0.0))
            handicap = 1 + (_CHOICE_TOLERANCE if k < winner else -_CHOICE_TOLERANCE)
            if shortfall < best * handicap and sizes[k] - growth >= threshold:
                winner = k
                best = shortfall
                overlap = sizes[k] - growth
    return winner, overlap


@kernel
def _refresh(memory: _Memory, start: int, stop: int) -> None:
    """Derive what the sweep needs of some categories from their weights."""
    weights, sizes, scales, coarse, slack, threshold, choice = memory
    for k in range(start, stop):
        sizes[k] = 0.0
        for j in range(weights.shape[1]):
            sizes[k] += weights[k, j]
        for j in range(min(weights.shape[1], len(coarse))):
            coarse[j, k] = int(min(max(weights[k, j] * _LEVELS, 0.0), _LEVELS))
        scales[k] = 1 / (choice + max(sizes[k], 0.0))
        room = (sizes[k] - threshold) * _LEVELS + 1
        slack[k] = int(min(max(room, 0.0), _MAX_INT16))


@finite_kernel
def _overlaps(coded: Array, weights: Array, overlaps: Array) -> None:
    for i in range(len(coded)):
        # There are two weights for each column.
        for j in range(0, len(weights), 2):
            x0 = coded[i, j]
            x1 = coded[i, j + 1]
            for k in range(weights.shape[1]):
                w0 = weights[j, k]
                w1 = weights[j + 1, k]
                overlaps[i, k] += (x0 if x0 < w0 else w0) + (x1 if x1 < w1 else w1)
