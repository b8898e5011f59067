"""What the variants for real-valued rows share: all but ART-1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._data import (
    Chunks,
    ColumnNeeds,
    Encoder,
    Readable,
    Schema,
    as_floats,
    derived,
    unlabelled,
)
from .._numerics import Spheres, add_moments, spheres_from
from .._utils import Array, Table
from ._bounds import fit_art_encoder
from ._moments import no_moments
from ._resonance import Categories, classify

# ARTMAP's default choice parameter is the size of the whole space over this number.
CHOICE_DIVISOR = 5


@dataclass(frozen=True)
class Continuous:
    """A `Variant` whose columns are scaled by their bounds."""

    encoder: Encoder
    binarize: float | None = None
    initial_std: float = 0.0

    scaling: ClassVar[str]
    slow_rate: ClassVar[float | None] = None
    has_boxes: ClassVar[bool] = False
    has_families: ClassVar[bool] = False
    ignores_zero_rows: ClassVar[bool] = False
    needs_bounds: ClassVar[bool] = True
    takes_gaps: ClassVar[bool] = True

    @staticmethod
    def converted(cells: Table) -> Readable:
        return as_floats(cells)

    @classmethod
    def fit_encoder(
        cls,
        schema: Schema,
        X: Table,
        chunks: Chunks | None,
        bounds: Table,
        is_linear: bool,
        is_batch: bool,
    ) -> tuple[Encoder, Array]:
        needs = ColumnNeeds(
            cls.scaling,
            is_linear,
            gaps="fill",
            categories="distance",
            derives_inputs=False,
        )
        return fit_art_encoder(schema, chunks or unlabelled(X), needs, bounds, is_batch)

    def patterns(self, X: Readable) -> Readable:
        return derived(self.encoder.encode, X, width=self.encoder.width)

    def points(self, patterns: Array) -> Array:
        return patterns

    def seen_as(self, X: Array) -> Array:
        return self.encoder.expand(X) * self.encoder.geometry

    def add_rows(
        self,
        totals: Array | None,
        n_categories: int,
        X: Table,
        patterns: Readable,
        labels: Array,
    ) -> Array:
        """The totals are the moments of the scaled columns."""
        encoder = self.encoder
        scaling = encoder.scaling
        width = len(scaling.mean)
        if totals is None:
            totals = no_moments(0, width)
        scaled = derived(lambda X: scaling.apply(encoder.expand(X)), X, width=width)
        return add_moments(totals, n_categories, scaled, np.ones(len(X)), labels)

    def spheres(self, totals: Array) -> Spheres:
        return spheres_from(totals, self.encoder.scaling, self.encoder.geometry)


class InUnitCube(Continuous):
    """A `VotingVariant`, whose bounds are mapped to the unit cube."""

    scaling = "range"

    @property
    def voting_choice(self) -> float:
        return self.encoder.schema.n_columns / CHOICE_DIVISOR

    def votes(self, categories: Categories, counts: Array, X: Array) -> Array:
        """The classes' shares in each row's winning category."""
        winning_counts = counts[classify(categories, X)]
        return winning_counts / winning_counts.sum(axis=1, keepdims=True)
