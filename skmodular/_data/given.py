"""All that the user gave to one fit, once it has been read and checked."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from .._utils import Array, Table
from .categories import GAP, cells_by_place, level_mass, positions
from .chunks import AllRows
from .kinds import CATEGORY
from .rows import Rows
from .schema import UNSEEN, Schema
from .views import column_range


@dataclass(frozen=True)
class Given:
    """The rows in the user's order and with the user's weights.

    Attributes
    ----------
    X, X_val : table or None
        The inputs as the user holds them, for other libraries' estimators.
    classes : ndarray or None
        The label of each column of one-hot targets.
    validation : Rows or None
        The user's own validation set.
    is_batch : bool
        Whether the rows are a batch of a stream.
    class_factors : ndarray
        What `class_weight` multiplies the weights of each class by.
    """

    schema: Schema
    rows: AllRows
    X: Table = None
    X_val: Table = None
    classes: Array | None = None
    validation: Rows | None = None
    is_batch: bool = False
    class_factors: Array = field(default_factory=lambda: np.ones(1))

    def without_unweighted_levels(self) -> Self:
        """A level that only rows of weight zero have counts as unseen."""
        rows = self.rows
        if not isinstance(rows, Rows) or rows.weight.all():
            return self
        levels = dict(self.schema.levels)
        new_cells = {}
        for j in np.flatnonzero(np.equal(self.schema.kinds, CATEGORY)).tolist():
            cells = column_range(rows.X, slice(j, j + 1))[:].ravel()
            is_kept = level_mass(cells, rows.weight, len(levels[j]))[:GAP] > 0
            if not is_kept.all():
                levels[j] = list(compress(levels[j], is_kept))
                codes = np.where(is_kept, np.cumsum(is_kept) - 1, UNSEEN)
                new_cells[j] = cells_by_place(codes)
        if not new_cells:
            return self

        def recoded(X: Array) -> Array:
            X = np.array(X)
            for j, cells in new_cells.items():
                X[:, j] = cells[positions(X[:, j])]
            return X

        return replace(
            self,
            schema=replace(self.schema, levels=levels),
            rows=rows.with_inputs(recoded),
            validation=self.validation and self.validation.with_inputs(recoded),
        )
