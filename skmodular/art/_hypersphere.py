"""Hypersphere ART (Anagnostopoulos and Georgiopoulos, 2000).

A category is a centre and a radius ``R``. With ``D`` the larger of ``R`` and the row's
distance from the centre, the match is ``1 - D / L`` and the choice is
``(L - D) / (L - R + choice)``. The limit ``L`` is half the diagonal of the unit cube.
"""

import numpy as np
from scipy.spatial.distance import cdist

from .._utils import Array, kernel
from ._columns import ColumnCategories
from ._fuzzy import Fuzzy
from ._resonance import NO_LABELS, TRACKING_MARGIN, Categories


class Hypersphere(Fuzzy):
    """The `Variant` whose categories are balls in the unit cube."""

    def no_templates(self) -> Array:
        return np.empty((0, self.encoder.width + 1))

    def categories(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        rate: float | None,
        classes: Array | None = None,
    ) -> Categories:
        return SphereCategories(
            templates, classes, self._limit, vigilance, choice, rate or 1.0
        )

    @property
    def voting_choice(self) -> float:
        return self._limit / 5

    def readable(self, templates: Array) -> Array:
        return self.encoder.decode(templates[:, :-1])

    @property
    def _limit(self) -> float:
        return np.sqrt(self.encoder.schema.n_columns) / 2


class SphereCategories(ColumnCategories):
    """A template is the centre, and then the radius."""

    def __init__(
        self, templates: Array, classes: Array | None, *settings: float
    ) -> None:
        super().__init__(templates, classes)
        self._limit, self._vigilance, self._choice, self._rate = map(float, settings)

    def present(
        self, X: Array, labels: Array, learn: bool, targets: Array = NO_LABELS
    ) -> tuple[int, bool]:
        settings = self._limit, self._vigilance, self._choice, self._rate * learn
        n_done, self.count, changed = _present(
            X, targets, labels, self._weights, self._classes, self.count, *settings
        )
        return n_done, changed

    def matches(self, X: Array) -> Array:
        distances = cdist(X, self.templates[:, :-1])
        return 1 - np.maximum(distances, self.templates[:, -1]) / self._limit


@kernel
def _present(
    X: Array,
    targets: Array,
    labels: Array,
    weights: Array,
    classes: Array,
    count: int,
    limit: float,
    vigilance: float,
    choice: float,
    rate: float,
) -> tuple[int, int, bool]:
    radii, changed = weights[-1], False
    distances, choices = np.empty(len(radii)), np.empty(len(radii))
    for i in range(len(X)):
        for k in range(count):
            distances[k] = 0.0
        for j in range(X.shape[1]):
            value, centers = X[i, j], weights[j]
            for k in range(count):
                distances[k] += (value - centers[k]) ** 2
        for k in range(count):
            distances[k] = max(np.sqrt(distances[k]), radii[k])
            choices[k] = (limit - distances[k]) / (max(limit - radii[k], 0.0) + choice)
        reach, is_conflict = limit * (1 - vigilance) + 1e-12, False
        while True:
            winner, best = -1, -np.inf
            for k in range(count):
                if choices[k] > best + 1e-12 and distances[k] <= reach:
                    winner, best = k, choices[k]
            if winner < 0 or len(targets) == 0 or classes[winner] == targets[i]:
                break
            reach = distances[winner] - TRACKING_MARGIN
            # The very same row has had another class. No new category could do better.
            is_conflict = reach < 0
            if is_conflict:
                break
        labels[i] = winner
        if rate == 0 or is_conflict:
            continue
        if winner < 0:
            if count == len(radii):
                return i, count, changed
            for j in range(X.shape[1]):
                weights[j, count] = X[i, j]
            classes[count] = targets[i] if len(targets) else 0
            labels[i], count, changed = count, count + 1, True
        elif distances[winner] > radii[winner] + 1e-12:
            growth = rate / 2 * (distances[winner] - radii[winner])
            for j in range(X.shape[1]):
                weights[j, winner] += (
                    growth / distances[winner] * (X[i, j] - weights[j, winner])
                )
            radii[winner] += growth
            changed = True
    return len(X), count, changed
