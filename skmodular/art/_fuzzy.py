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

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._data import Encoder, Readable, derived, zero_padded
from .._numerics import Spheres, add_moments, spheres_from
from .._utils import Array, Table, finite_kernel, kernel
from ._resonance import NO_LABELS, TRACKING_MARGIN, Categories, classify

_LEVELS = 63  # four such differences add up within a byte
_LANES = 32
_MAX_BOUNDED = 512  # the bound adds up this many weights at most, to fit in 16 bits

# Ties are common in data on a grid. Rounding, which a change of scale would alter,
# must not break them: a match this near the vigilance passes, and the older of two
# choices this near each other wins.
_MATCH_TOLERANCE, _CHOICE_TOLERANCE = 1e-12, 1e-9
_BOUND_MARGIN = 1 + 1e-5  # for the bounds' single precision


@dataclass(frozen=True)
class Fuzzy:
    """The `Variant` whose rows lie in the unit cube, and whose categories are boxes."""

    encoder: Encoder
    binarize: float | None = None
    width: float = 0.0
    scaling: ClassVar[str] = "range"
    slow_rate: ClassVar[float | None] = 0.1

    def patterns(self, X: Readable) -> Readable:
        return derived(self.encoder.encode, X, width=self.encoder.width)

    def points(self, patterns: Array) -> Array:
        return patterns

    def seen_as(self, X: Array) -> Array:
        return self.encoder.expand(X) * self.encoder.geometry

    def no_templates(self) -> Array:
        return np.empty((0, 2 * self.encoder.width))

    def categories(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        rate: float | None,
        classes: Array | None = None,
    ) -> Categories:
        n_columns = self.encoder.schema.n_columns
        return FuzzyCategories(
            templates, vigilance, choice, rate or 1.0, n_columns, classes
        )

    @property
    def voting_choice(self) -> float:
        """ARTMAP's default choice parameter, which favours small categories."""
        return self.encoder.schema.n_columns / 5

    def votes(self, categories: Categories, counts: Array, X: Array) -> Array:
        """For ARTMAP, the classes' shares in each row's winning category."""
        winners = counts[classify(categories, X)]
        return winners / winners.sum(axis=1, keepdims=True)

    def readable(self, templates: Array) -> Array:
        lower, complement = np.split(templates, 2, axis=1)
        boxes = np.stack([*map(self.encoder.decode, (lower, 1 - complement))], axis=1)
        # A box has a level only if all its rows have it.
        categorical = list(self.encoder.categories)
        boxes[:, 1, categorical] = boxes[:, 0, categorical]
        return boxes

    def add_rows(
        self,
        totals: Array | None,
        n_categories: int,
        X: Table,
        patterns: Any,
        labels: Array,
    ) -> Array:
        frame, expand = self.encoder.scaling, self.encoder.expand
        totals = np.zeros((0, 3, len(frame.mean))) if totals is None else totals
        scaled = derived(lambda X: frame.apply(expand(X)), X, width=len(frame.mean))
        return add_moments(totals, n_categories, scaled, np.ones(len(X)), labels)

    def spheres(self, totals: Array) -> Spheres:
        return spheres_from(totals, self.encoder.scaling, self.encoder.geometry)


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
        self.count, self._learning_rate = len(templates), float(learning_rate)
        # A match is per column of the user's, however many indicators that became.
        self._n_columns, self._surplus = n_columns, templates.shape[1] // 2 - n_columns
        self._threshold = (vigilance - _MATCH_TOLERANCE) * n_columns + self._surplus
        self._choice, self._weights = float(choice), templates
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
        n_lanes, width = -(-capacity // _LANES) * _LANES, self._weights.shape[1]
        # An odd multiple of the cache line keeps the rows from evicting each other.
        stride = 64 * (-(-capacity // 64) | 1)
        self._memory = _Memory(
            self._weights,
            np.empty(capacity),
            np.zeros(n_lanes, np.float32),
            np.zeros((min(-(-width // 4) * 4, _MAX_BOUNDED), stride), np.uint8),
            np.full(n_lanes, -1, np.int16),
            self._threshold,
            self._choice,
        )
        _refresh(self._memory, 0, self.count)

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
        size = _LANES * max(2, 512 // X.shape[1])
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
    width, changed = X.shape[1], False
    coded, coarse_coded = np.empty(2 * width), np.zeros(len(coarse), np.uint8)
    spare, bounds = np.empty_like(slack), np.empty_like(scales)
    lowest = np.empty(len(slack) // _LANES, np.int32)
    for i in range(len(X)):
        for j in range(width):
            coded[j], coded[width + j] = X[i, j], 1 - X[i, j]
        for j in range(min(2 * width, len(coarse))):
            coarse_coded[j] = int(min(max(coded[j] * _LEVELS + 1, 0.0), _LEVELS))
        n_groups = -(-count // _LANES)
        _bound_growths(coarse_coded, coarse, slack, spare[: n_groups * _LANES])

        threshold, is_conflict = baseline, False
        while True:
            # A slack that was too large for 16 bits says nothing of a higher vigilance.
            needed = (
                int((threshold - baseline) * _LEVELS)
                if 2 * width <= _MAX_BOUNDED
                else 0
            )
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
            labels[i] = winner = count
            count += 1
            classes[winner] = targets[i] if len(targets) else 0
            for j in range(2 * width):
                weights[winner, j] = coded[j]
        else:
            for j in range(2 * width):
                excess = max(weights[winner, j] - coded[j], 0.0)
                moved |= excess > 0
                weights[winner, j] = min(
                    weights[winner, j], coded[j] + (1 - rate) * excess
                )
        if moved:
            changed = True
            _refresh(memory, winner, winner + 1)
    return len(X), count, changed


@kernel
def _bound_growths(coded: Array, coarse: Array, slack: Array, spare: Array) -> None:
    """Take each category's least growth from its slack. Below zero, it cannot match."""
    for k in range(len(spare)):
        spare[k] = slack[k]
    for j in range(0, len(coded), 4):
        a, b, c, d = coded[j], coded[j + 1], coded[j + 2], coded[j + 3]
        wa, wb, wc, wd = coarse[j], coarse[j + 1], coarse[j + 2], coarse[j + 3]
        for k in range(len(spare)):
            growth = max(wa[k], a) - a + max(wb[k], b) - b
            growth += max(wc[k], c) - c + max(wd[k], d) - d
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
    step, offset, least = np.float32(1 / _LEVELS), np.float32(choice), np.int16(needed)
    for k in range(len(lowest) * _LANES):
        bound = (offset + step * np.float32(np.int16(slack[k] - spare[k]))) * scales[k]
        bounds[k] = bound if spare[k] >= least else np.float32(np.inf)
    # Positive floats sort as their bits do, and a minimum of integers vectorises.
    bits = bounds.view(np.int32)
    for group in range(len(lowest)):
        low = np.int32(2**31 - 1)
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
    group_bounds, first = lowest.view(np.float32), 0
    for group in range(len(lowest)):
        first = group if lowest[group] < lowest[first] else first
    # The most promising group goes first, so that its best rules out most of the rest.
    winner, shortfall, overlap = -1, np.inf, 0.0
    for turn in range(len(lowest)):
        group = first if turn == 0 else turn - (turn <= first)
        if group_bounds[group] >= shortfall * _BOUND_MARGIN:
            continue
        for k in range(group * _LANES, (group + 1) * _LANES):
            if bounds[k] >= shortfall * _BOUND_MARGIN:
                continue
            growth = 0.0
            for j in range(len(coded)):
                growth += max(weights[k, j] - coded[j], 0.0)
            own = (choice + growth) / (choice + max(sizes[k], 0.0))
            handicap = 1 + (_CHOICE_TOLERANCE if k < winner else -_CHOICE_TOLERANCE)
            if own < shortfall * handicap and sizes[k] - growth >= threshold:
                winner, shortfall, overlap = k, own, sizes[k] - growth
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
        slack[k] = int(min(max((sizes[k] - threshold) * _LEVELS + 1, 0.0), 32767))


@finite_kernel
def _overlaps(coded: Array, weights: Array, overlaps: Array) -> None:
    for i in range(len(coded)):
        # There are two weights for each column.
        for j in range(0, len(weights), 2):
            a, b = coded[i, j], coded[i, j + 1]
            for k in range(weights.shape[1]):
                wa, wb = weights[j, k], weights[j + 1, k]
                overlaps[i, k] += (a if a < wa else wa) + (b if b < wb else wb)
