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

import numpy as np

from .._core.jit import kernel
from .._core.types import Array

_LEVELS = 63  # four such differences add up within a byte
_LANES = 32
_MAX_BOUNDED = 512  # the bound adds up this many weights at most, to fit in 16 bits

# Ties are common in data on a grid. Rounding, which a change of units would alter,
# must not break them: a match this near the vigilance passes, and the older of two
# choices this near each other wins.
_MATCH_TOLERANCE, _CHOICE_TOLERANCE = 1e-12, 1e-9


class FuzzyCategories:
    """The categories' weights, and what the sweep derives from them."""

    def __init__(
        self, templates: Array, vigilance: float, choice: float, learning_rate: float
    ) -> None:
        self.count = len(templates)
        self._threshold = (vigilance - _MATCH_TOLERANCE) * (templates.shape[1] // 2)
        self._choice, self._learning_rate = float(choice), float(learning_rate)
        self._weights = templates
        self.reserve(self.count)

    @property
    def templates(self) -> Array:
        return self._weights[: self.count]

    @property
    def capacity(self) -> int:
        return len(self._weights)

    def reserve(self, capacity: int) -> None:
        """Make room for exactly `capacity` categories."""
        templates, width = self.templates, self._weights.shape[1]
        self._weights = np.empty((capacity, width))
        self._weights[: self.count] = templates
        self._sizes = np.empty(capacity)
        n_lanes = -(-capacity // _LANES) * _LANES
        # An odd multiple of the cache line keeps the rows from evicting each other.
        stride = 64 * (-(-capacity // 64) | 1)
        self._coarse = np.zeros(
            (min(-(-width // 4) * 4, _MAX_BOUNDED), stride), np.uint8
        )
        self._slack = np.full(n_lanes, -1, np.int16)
        _refresh(0, self.count, *self._state)

    def present(self, X: Array, labels: Array, learn: bool) -> tuple[int, bool]:
        """Label the rows in turn, until one needs a category and there is no room.

        Returns how many were labelled, and whether any weight changed.
        """
        rate = self._learning_rate if learn else 0.0
        n_done, self.count, changed = _present(
            X, labels, self.count, self._choice, rate, *self._state
        )
        return n_done, changed

    def matches(self, X: Array) -> Array:
        """``|I ^ w| / |I|`` for each row and category."""
        matches = np.zeros((len(X), self.count))
        _overlaps(np.hstack([X, 1 - X]), self.templates.T.copy(), matches)
        matches /= X.shape[1]
        return matches

    @property
    def _state(self) -> tuple[Array, Array, Array, Array, float]:
        return self._weights, self._sizes, self._coarse, self._slack, self._threshold


@kernel
def _present(
    X: Array,
    labels: Array,
    count: int,
    choice: float,
    rate: float,
    weights: Array,
    sizes: Array,
    coarse: Array,
    slack: Array,
    threshold: float,
) -> tuple[int, int, bool]:
    width = X.shape[1]
    coded, coarse_coded = np.empty(2 * width), np.zeros(len(coarse), np.uint8)
    spare, changed = np.empty_like(slack), False
    for i in range(len(X)):
        for j in range(width):
            coded[j], coded[width + j] = X[i, j], 1 - X[i, j]
        for j in range(min(2 * width, len(coarse))):
            coarse_coded[j] = int(min(max(coded[j] * _LEVELS + 1, 0.0), _LEVELS))
        n_lanes = -(-count // _LANES) * _LANES
        _bound_growths(coarse_coded, coarse, slack, spare[:n_lanes])
        winner = _search(
            coded, weights, sizes, slack, spare[:n_lanes], choice, threshold
        )
        labels[i] = winner
        if rate == 0:
            continue
        moved = winner < 0
        if moved:
            if count == len(weights):
                return i, count, changed
            labels[i] = winner = count
            count += 1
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
            _refresh(winner, winner + 1, weights, sizes, coarse, slack, threshold)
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
def _search(
    coded: Array,
    weights: Array,
    sizes: Array,
    slack: Array,
    spare: Array,
    choice: float,
    threshold: float,
) -> int:
    """The best choice among the categories that pass vigilance, or -1."""
    # One minus the choice function keeps the digits that tell nested boxes apart.
    winner, shortfall = -1, np.inf
    for start in range(0, len(spare), _LANES):
        lanes, signs = spare[start : start + _LANES], np.int16(-1)
        for k in range(_LANES):
            signs = np.int16(signs & lanes[k])
        if signs < 0:
            continue
        for k in range(start, start + _LANES):
            if spare[k] < 0 or slack[k] < 0:
                continue
            to_beat = shortfall * (choice + sizes[k]) - choice
            if slack[k] - spare[k] >= to_beat * _LEVELS:
                continue
            growth = 0.0
            for j in range(len(coded)):
                growth += max(weights[k, j] - coded[j], 0.0)
            if growth < to_beat and sizes[k] - growth >= threshold:
                winner = k
                shortfall = (choice + growth) / (choice + sizes[k])
                shortfall *= 1 - _CHOICE_TOLERANCE
    return winner


@kernel
def _refresh(
    start: int,
    stop: int,
    weights: Array,
    sizes: Array,
    coarse: Array,
    slack: Array,
    threshold: float,
) -> None:
    """Derive each category's size, coarse weights and room to grow from its weights."""
    for k in range(start, stop):
        sizes[k] = 0.0
        for j in range(weights.shape[1]):
            sizes[k] += weights[k, j]
        for j in range(min(weights.shape[1], len(coarse))):
            coarse[j, k] = int(min(max(weights[k, j] * _LEVELS, 0.0), _LEVELS))
        slack[k] = int(min(max((sizes[k] - threshold) * _LEVELS + 1, 0.0), 32767))


@kernel
def _overlaps(coded: Array, weights: Array, overlaps: Array) -> None:
    for i in range(len(coded)):
        for j in range(len(weights)):
            for k in range(weights.shape[1]):
                overlaps[i, k] += min(coded[i, j], weights[j, k])
