"""How each ART variant reads a table, and shows its categories to the user."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._core.blocks import map_blocks, with_room
from .._core.chunks import AllRows
from .._core.clustering import Spheres
from .._core.moments import add_moments, spheres_from
from .._core.scaling import Scaling, column_bounds
from .._core.types import Array, Table
from .._core.views import Readable, derived
from ._analog import AnalogCategories, patterns
from ._binary import BinaryCategories, count_bits, pack, unpack
from ._fuzzy import FuzzyCategories
from ._resonance import Categories


@dataclass(frozen=True)
class Fuzzy:
    """Rows are scaled so that the bounds are the unit cube."""

    bounds: Array

    @property
    def frame(self) -> Scaling:
        return Scaling(self.bounds[0], self.bounds[1] - self.bounds[0])

    def encode(self, X: Readable) -> Readable:
        return derived(self.frame.apply, X, width=X.shape[1])

    def points(self, encoded: Array) -> Array:
        """The rows in the space where the variant's clusters are compact."""
        return encoded

    def seen_as(self, X: Array) -> Array:
        """The rows that the clusters' centres describe."""
        return X

    def no_templates(self) -> Array:
        return np.empty((0, self.bounds.size))

    def categories(
        self, templates: Array, vigilance: float, choice: float, rate: float | None
    ) -> Categories:
        return FuzzyCategories(templates, vigilance, choice, rate or 1.0)

    def readable(self, templates: Array) -> Array:
        lower, complement = np.split(templates, 2, axis=1)
        return self.frame.undo(np.stack([lower, 1 - complement], axis=1))

    def summarize(
        self,
        totals: Array | None,
        n_categories: int,
        X: Readable,
        encoded: Readable,
        labels: Array,
    ) -> tuple[Array, Spheres]:
        """Add labelled rows to running totals, and give the clusters that they show."""
        totals = np.zeros((0, 3, X.shape[1])) if totals is None else totals
        totals = add_moments(
            totals, n_categories, self._scaled(X, encoded), np.ones(len(X)), labels
        )
        return totals, spheres_from(totals, self.frame)

    def _scaled(self, X: Readable, encoded: Readable) -> Readable:
        return encoded


@dataclass(frozen=True)
class Analog(Fuzzy):
    """Rows are directions, so the columns are scaled but not shifted."""

    has_transmitters: bool

    @property
    def frame(self) -> Scaling:
        return Scaling(np.zeros(self.bounds.shape[1]), np.abs(self.bounds).max(axis=0))

    def encode(self, X: Readable) -> Readable:
        return derived(lambda X: patterns(self.frame.apply(X)), X, width=X.shape[1])

    def no_templates(self) -> Array:
        return np.empty((0, self.bounds.shape[1]))

    def categories(
        self, templates: Array, vigilance: float, choice: float, rate: float | None
    ) -> Categories:
        if choice >= templates.shape[1] ** -0.5:
            raise ValueError(
                f"ART 2 and 3 need choice < 1 / sqrt(n_features), or no category could "
                f"outbid an unused node. Got {choice}."
            )
        return AnalogCategories(
            templates, vigilance, choice, rate or 0.05, self.has_transmitters
        )

    def readable(self, templates: Array) -> Array:
        return self.frame.undo(templates)

    def _scaled(self, X: Readable, encoded: Readable) -> Readable:
        return super().encode(X)


@dataclass(frozen=True)
class Binary:
    """Rows are bits. The methods are those of `Fuzzy`."""

    width: int
    threshold: float | None

    def encode(self, X: Table) -> Array:
        return map_blocks(lambda X: pack(self.seen_as(X)), X)

    def points(self, encoded: Array) -> Array:
        return unpack(encoded, self.width).astype(np.float64)

    def seen_as(self, X: Table) -> Array:
        if issparse(X) and (self.threshold or 0) < 0:
            return self.seen_as(X.toarray())
        bits = (self.threshold or 0) < X
        if self.threshold is None and ((X != 0) != (X == 1)).sum():
            raise ValueError(
                "With binarize=None, X must hold only 0 and 1. Give binarize a "
                "threshold above which a value counts as 1."
            )
        return bits.toarray() if issparse(bits) else bits

    def no_templates(self) -> Array:
        return pack(np.empty((0, self.width), bool))

    def categories(
        self, templates: Array, vigilance: float, choice: float, rate: float | None
    ) -> Categories:
        if rate not in (None, 1):
            raise ValueError(
                "ART-1's templates are bits, so its learning_rate must be 1."
            )
        return BinaryCategories(templates, vigilance, choice)

    def readable(self, templates: Array) -> Array:
        return unpack(templates, self.width).astype(bool)

    def summarize(
        self,
        totals: Array | None,
        n_categories: int,
        X: Table,
        encoded: Any,
        labels: Array,
    ) -> tuple[Array, Spheres]:
        """The totals count each bit, and in a last column the rows."""
        totals = np.zeros((0, self.width + 1), np.int64) if totals is None else totals
        totals = with_room(totals, n_categories)
        count_bits(encoded, labels, totals)
        totals[:, -1] += np.bincount(labels[labels >= 0], minlength=n_categories)
        shares = totals[:, :-1] / totals[:, -1:]
        radii = np.sqrt(np.vecdot(shares, 1 - shares))
        return totals, Spheres(shares, totals[:, -1] / totals[:, -1].sum(), radii)


def extremes(rows: AllRows) -> Array:
    """A few rows that have the same least and greatest values as all."""
    return np.vstack(rows.total(lambda part: ([column_bounds(part.X)],))[0])


def check_bounds(bounds: Any, X: Readable) -> Array:
    """The lower and upper bound of each column."""
    if bounds is None:
        lower, upper = column_bounds(X)
        # A constant column needs some range, for later rows to be measured in.
        fallback = lower + np.where(lower == 0, 1, np.abs(lower))
        return np.array([lower, np.where(upper > lower, upper, fallback)])
    try:
        lower, upper = (
            np.broadcast_to(np.asarray(b, float), X.shape[1]) for b in bounds
        )
        if np.isfinite([lower, upper]).all() and (lower < upper).all():
            return np.array([lower, upper])
    except (TypeError, ValueError):
        pass
    raise ValueError(
        "bounds must be (lower, upper) with lower < upper, each a finite number or one "
        f"for each of the {X.shape[1]} columns. Got {bounds!r}."
    )
