"""Gaussian ART and ARTMAP (Williamson, 1996).

A category is a mean, a variance for each column and a count. Its choice is the count
times its density at the row. Its match is ``exp(-z ** 2 / 2)`` for the row's mean
squared z-score, so that one vigilance suits any number of columns.
"""

from typing import Any, ClassVar

import numpy as np

from .._numerics import softmax
from .._utils import Array, kernel
from ._columns import ColumnCategories
from ._fuzzy import Fuzzy
from ._resonance import NO_LABELS, TRACKING_MARGIN, Categories

# Under ARTMAP a class of n rows may have this many times the cube root of n categories.
# Wrong labels then widen the categories that there are, and do not multiply them.
_BUDGET = 2.0


class GaussianART(Fuzzy):
    """The `Variant` whose categories are normal distributions, starting at `width`."""

    slow_rate: ClassVar[float | None] = None

    def no_templates(self) -> Array:
        return np.empty((0, 2 * self.encoder.width + 2))

    def categories(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        rate: float | None,
        classes: Array | None = None,
    ) -> Categories:
        if rate not in (None, 1):
            raise ValueError(
                "Gaussian ART keeps exact means, so its learning_rate must be 1."
            )
        return GaussianCategories(
            templates, classes, vigilance, self.width, self.encoder.schema.n_columns
        )

    def votes(self, categories: Any, counts: Array, X: Array) -> Array:
        """Every category votes, by its posterior probability."""
        shares = softmax(categories.templates[:, -1] - 0.5 * categories.squares(X))
        return shares @ (counts / counts.sum(axis=1, keepdims=True))

    def readable(self, templates: Array) -> Array:
        return self.encoder.decode(templates[:, : self.encoder.width])


class GaussianCategories(ColumnCategories):
    """A template is the means, the precisions, the count and the log height."""

    def __init__(
        self,
        templates: Array,
        classes: Array | None,
        vigilance: float,
        width: float,
        n_columns: int,
    ) -> None:
        super().__init__(templates, classes)
        self._width, self._n_columns = float(width), n_columns
        # The most that the squared z-scores may add up to.
        self._reach = (
            -2 * n_columns * np.log(vigilance) + 1e-12 if vigilance > 0 else np.inf
        )

    def present(
        self, X: Array, labels: Array, learn: bool, targets: Array = NO_LABELS
    ) -> tuple[int, bool]:
        memory = self._weights, self._classes, self.count
        n_done, self.count = _present(
            X, targets, labels, *memory, self._reach, self._width, learn
        )
        return n_done, learn

    def squares(self, X: Array) -> Array:
        """Each row's sum of squared z-scores in each category."""
        means, precisions = np.split(self.templates[:, :-2], 2, axis=1)
        pulls = means * precisions
        return np.maximum(
            X**2 @ precisions.T - 2 * X @ pulls.T + np.vecdot(pulls, means), 0
        )

    def matches(self, X: Array) -> Array:
        return np.exp(-0.5 * self.squares(X) / self._n_columns)


@kernel
def _present(
    X: Array,
    targets: Array,
    labels: Array,
    weights: Array,
    classes: Array,
    count: int,
    baseline: float,
    width: float,
    learn: bool,
) -> tuple[int, int]:
    n_columns, counts, heights = X.shape[1], weights[-2], weights[-1]
    squares = np.empty(len(counts))
    for i in range(len(X)):
        for k in range(count):
            squares[k] = 0.0
        for j in range(n_columns):
            value, means, precisions = X[i, j], weights[j], weights[n_columns + j]
            for k in range(count):
                squares[k] += (value - means[k]) ** 2 * precisions[k]
        reach = baseline
        while True:
            winner, best = -1, -np.inf
            for k in range(count):
                if heights[k] - 0.5 * squares[k] > best + 1e-9 and squares[k] <= reach:
                    winner, best = k, heights[k] - 0.5 * squares[k]
            if winner < 0 or len(targets) == 0 or classes[winner] == targets[i]:
                break
            reach = squares[winner] * (1 - TRACKING_MARGIN) - TRACKING_MARGIN
        if winner < 0 and len(targets):
            winner = _beyond_budget(
                squares[:count], heights, counts, classes, targets[i]
            )
        if learn and winner < 0:
            if count == len(counts):
                return i, count
            winner, count = count, count + 1
            classes[winner] = targets[i] if len(targets) else 0
        labels[i] = winner
        if learn:
            _learn(X[i], weights[:, winner], width)
    return len(X), count


@kernel
def _beyond_budget(
    squares: Array, heights: Array, counts: Array, classes: Array, target: int
) -> int:
    """The class's best category if it may open no more, and otherwise -1."""
    winner, best, n_categories, n_rows = -1, -np.inf, 0, 0.0
    for k in range(len(squares)):
        if classes[k] == target:
            n_categories, n_rows = n_categories + 1, n_rows + counts[k]
            if heights[k] - 0.5 * squares[k] > best + 1e-9:
                winner, best = k, heights[k] - 0.5 * squares[k]
    return winner if n_categories**3 >= _BUDGET**3 * n_rows else -1


@kernel
def _learn(row: Array, template: Array, width: float) -> None:
    n_columns, n_rows = len(row), template[-2] + 1
    height, product = np.log(n_rows), 1.0
    for j in range(n_columns):
        template[j] += (row[j] - template[j]) / n_rows
        variance = width * width
        if n_rows > 1:
            variance = (
                (n_rows - 1) / template[n_columns + j] + (row[j] - template[j]) ** 2
            ) / n_rows
        template[n_columns + j] = 1 / variance
        product *= variance
        if j % 4 == 3 or j == n_columns - 1:  # few logarithms, and no overflow
            height, product = height - 0.5 * np.log(product), 1.0
    template[-2], template[-1] = n_rows, height
