"""Hypersphere ART (Anagnostopoulos and Georgiopoulos, 2000).

A category is a centre and a radius ``R``. With ``D`` the larger of ``R`` and the row's
distance from the centre, the match is ``1 - D / L`` and the choice is
``(L - D) / (L - R + choice)``. The limit ``L`` is half the diagonal of the unit cube.
"""

from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from .._utils import Array, kernel
from ._columns import ColumnCategories
from ._continuous import CHOICE_DIVISOR, InUnitCube
from ._resonance import NO_LABELS, TRACKING_MARGIN, LabelledCategories

# So that rounding neither breaks ties nor grows a ball.
_TOLERANCE = 1e-12


class Hypersphere(InUnitCube):
    """The `Variant` whose categories are balls in the unit cube."""

    slow_rate: ClassVar[float | None] = 0.1

    def no_templates(self) -> Array:
        return np.empty((0, self.encoder.width + 1))

    def categories(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        rate: float | None,
        classes: Array | None = None,
    ) -> LabelledCategories:
        return SphereCategories(
            templates, classes, self._limit, vigilance, choice, rate or 1.0
        )

    @property
    def voting_choice(self) -> float:
        return self._limit / CHOICE_DIVISOR

    def readable(self, templates: Array) -> Array:
        return self.encoder.decode(templates[:, :-1])

    @property
    def _limit(self) -> float:
        return np.sqrt(self.encoder.schema.n_columns) / 2


class SphereCategories(ColumnCategories):
    """A template is the centre, and then the radius."""

    def __init__(
        self,
        templates: Array,
        classes: Array | None,
        limit: float,
        vigilance: float,
        choice: float,
        learning_rate: float,
    ) -> None:
        super().__init__(templates, classes)
        self._limit = float(limit)
        self._vigilance = float(vigilance)
        self._choice = float(choice)
        self._learning_rate = float(learning_rate)

    def present(
        self, X: Array, labels: Array, learn: bool, targets: Array = NO_LABELS
    ) -> tuple[int, bool]:
        rate = self._learning_rate if learn else 0.0
        n_done, self.count, changed = _present(
            X,
            targets,
            labels,
            self._weights,
            self._classes,
            self.count,
            self._limit,
            self._vigilance,
            self._choice,
            rate,
        )
        return n_done, changed

    def matches(self, X: Array) -> Array:
        centers = self.templates[:, :-1]
        radii = self.templates[:, -1]
        return 1 - np.maximum(cdist(X, centers), radii) / self._limit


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
    radii = weights[-1]
    changed = False
    distances = np.empty(len(radii))
    choices = np.empty(len(radii))
    for i in range(len(X)):
        for k in range(count):
            distances[k] = 0.0
        for j in range(X.shape[1]):
            value = X[i, j]
            centers = weights[j]
            for k in range(count):
                distances[k] += (value - centers[k]) ** 2
        for k in range(count):
            distances[k] = max(np.sqrt(distances[k]), radii[k])
            choices[k] = (limit - distances[k]) / (max(limit - radii[k], 0.0) + choice)

        # Search, with match tracking if there are targets.
        reach = limit * (1 - vigilance) + _TOLERANCE
        is_conflict = False
        while True:
            winner = -1
            best = -np.inf
            for k in range(count):
                if choices[k] > best + _TOLERANCE and distances[k] <= reach:
                    winner = k
                    best = choices[k]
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
            labels[i] = count
            count += 1
            changed = True
        elif distances[winner] > radii[winner] + _TOLERANCE:
            growth = rate / 2 * (distances[winner] - radii[winner])
            for j in range(X.shape[1]):
                offset = X[i, j] - weights[j, winner]
                weights[j, winner] += growth / distances[winner] * offset
            radii[winner] += growth
            changed = True
    return len(X), count, changed
