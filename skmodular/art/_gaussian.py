"""Gaussian ART and ARTMAP (Williamson, 1996).

A category is a mean, a variance for each column and a count. Its choice is the count
times its density at the row. Its match is ``exp(-z ** 2 / 2)`` for the row's mean
squared z-score, so that one vigilance suits any number of columns.
"""

import numpy as np

from .._numerics import softmax
from .._utils import Array, kernel
from ._columns import ColumnCategories
from ._continuous import InUnitCube
from ._resonance import NO_LABELS, TRACKING_MARGIN, Categories, LabelledCategories

# Under ARTMAP a class of n rows may have this many times the cube root of n categories.
# Wrong labels then widen the categories that there are, and do not multiply them.
_BUDGET = 2.0

# So that rounding does not break ties, in the match and in the choice.
_MATCH_TOLERANCE = 1e-12
_CHOICE_TOLERANCE = 1e-9
# Logarithms are slow, so this many variances are multiplied first. More could overflow.
_VARIANCES_PER_LOG = 4

# A template is the means, the precisions, and then these two.
_COUNT = -2
_LOG_HEIGHT = -1


class GaussianART(InUnitCube):
    """The `Variant` whose categories are normal distributions."""

    def no_templates(self) -> Array:
        return np.empty((0, 2 * self.encoder.width + 2))

    def categories(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        rate: float | None,
        classes: Array | None = None,
    ) -> LabelledCategories:
        if rate not in (None, 1):
            raise ValueError(
                "Gaussian ART keeps exact means, so its learning_rate must be 1."
            )
        return GaussianCategories(
            templates,
            classes,
            vigilance,
            self.initial_std,
            self.encoder.schema.n_columns,
        )

    def votes(self, categories: Categories, counts: Array, X: Array) -> Array:
        """Every category votes, by its posterior probability."""
        templates = categories.templates
        posteriors = softmax(templates[:, _LOG_HEIGHT] - 0.5 * _squares(templates, X))
        return posteriors @ (counts / counts.sum(axis=1, keepdims=True))

    def readable(self, templates: Array) -> Array:
        return self.encoder.decode(templates[:, : self.encoder.width])


class GaussianCategories(ColumnCategories):
    """Normal distributions with diagonal covariances."""

    def __init__(
        self,
        templates: Array,
        classes: Array | None,
        vigilance: float,
        initial_std: float,
        n_columns: int,
    ) -> None:
        super().__init__(templates, classes)
        self._initial_std = float(initial_std)
        self._n_columns = n_columns
        # The most that the squared z-scores may add up to.
        self._reach = np.inf
        if vigilance > 0:
            self._reach = -2 * n_columns * np.log(vigilance) + _MATCH_TOLERANCE

    def present(
        self, X: Array, labels: Array, learn: bool, targets: Array = NO_LABELS
    ) -> tuple[int, bool]:
        n_done, self.count = _present(
            X,
            targets,
            labels,
            self._weights,
            self._classes,
            self.count,
            self._reach,
            self._initial_std,
            learn,
        )
        return n_done, learn

    def matches(self, X: Array) -> Array:
        return np.exp(-0.5 * _squares(self.templates, X) / self._n_columns)


def _squares(templates: Array, X: Array) -> Array:
    """Each row's sum of squared z-scores in each category."""
    means, precisions = np.split(templates[:, :_COUNT], 2, axis=1)
    slopes = means * precisions
    squares = X**2 @ precisions.T - 2 * X @ slopes.T + np.vecdot(slopes, means)
    return np.maximum(squares, 0)


@kernel
def _present(
    X: Array,
    targets: Array,
    labels: Array,
    weights: Array,
    classes: Array,
    count: int,
    baseline: float,
    initial_std: float,
    learn: bool,
) -> tuple[int, int]:
    n_columns = X.shape[1]
    counts = weights[_COUNT]
    log_heights = weights[_LOG_HEIGHT]
    squares = np.empty(len(counts))
    for i in range(len(X)):
        for k in range(count):
            squares[k] = 0.0
        for j in range(n_columns):
            value = X[i, j]
            means = weights[j]
            precisions = weights[n_columns + j]
            for k in range(count):
                squares[k] += (value - means[k]) ** 2 * precisions[k]

        # Search, with match tracking if there are targets.
        reach = baseline
        while True:
            winner = -1
            best = -np.inf
            for k in range(count):
                choice = log_heights[k] - 0.5 * squares[k]
                if choice > best + _CHOICE_TOLERANCE and squares[k] <= reach:
                    winner = k
                    best = choice
            if winner < 0 or len(targets) == 0 or classes[winner] == targets[i]:
                break
            reach = squares[winner] * (1 - TRACKING_MARGIN) - TRACKING_MARGIN
        if winner < 0 and len(targets):
            winner = _beyond_budget(
                squares[:count], log_heights, counts, classes, targets[i]
            )

        if learn and winner < 0:
            if count == len(counts):
                return i, count
            winner = count
            count += 1
            classes[winner] = targets[i] if len(targets) else 0
        labels[i] = winner
        if learn:
            _learn(X[i], weights[:, winner], initial_std)
    return len(X), count


@kernel
def _beyond_budget(
    squares: Array, log_heights: Array, counts: Array, classes: Array, target: int
) -> int:
    """The class's best category if it may open no more, and otherwise -1."""
    winner = -1
    best = -np.inf
    n_categories = 0
    n_rows = 0.0
    for k in range(len(squares)):
        if classes[k] == target:
            n_categories += 1
            n_rows += counts[k]
            choice = log_heights[k] - 0.5 * squares[k]
            if choice > best + _CHOICE_TOLERANCE:
                winner = k
                best = choice
    return winner if n_categories**3 >= _BUDGET**3 * n_rows else -1


@kernel
def _learn(row: Array, template: Array, initial_std: float) -> None:
    n_columns = len(row)
    n_rows = template[_COUNT] + 1
    log_height = np.log(n_rows)
    product = 1.0
    for j in range(n_columns):
        template[j] += (row[j] - template[j]) / n_rows
        variance = initial_std * initial_std
        if n_rows > 1:
            old_squares = (n_rows - 1) / template[n_columns + j]
            variance = (old_squares + (row[j] - template[j]) ** 2) / n_rows
        template[n_columns + j] = 1 / variance
        product *= variance
        if (j + 1) % _VARIANCES_PER_LOG == 0 or j == n_columns - 1:
            log_height -= 0.5 * np.log(product)
            product = 1.0
    template[_COUNT] = n_rows
    template[_LOG_HEIGHT] = log_height
