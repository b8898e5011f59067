"""Categories stored as columns, so that a row is compared with many at once."""

import numpy as np

from .._data import zero_padded
from .._utils import Array


class ColumnCategories:
    """The storage that Gaussian and hypersphere ART share. See `Categories`."""

    def __init__(self, templates: Array, classes: Array | None) -> None:
        self.count = len(templates)
        self._weights = templates.T
        self._classes = np.zeros(self.count, np.intp) if classes is None else classes
        self.reserve(self.count)

    @property
    def templates(self) -> Array:
        return self._weights[:, : self.count].T

    @property
    def classes(self) -> Array:
        return self._classes[: self.count]

    @property
    def capacity(self) -> int:
        return self._weights.shape[1]

    def reserve(self, capacity: int) -> None:
        """Make room for exactly `capacity` categories."""
        self._weights = zero_padded(self.templates, capacity).T.copy()
        self._classes = zero_padded(self.classes, capacity)
