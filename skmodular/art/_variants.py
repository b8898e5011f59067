"""The table of ART variants. Each has a file of its own."""

from typing import Any, ClassVar, Protocol

from .._data import Encoder, Readable
from .._numerics import Spheres
from .._utils import Array, Table
from ._analog import Analog, AnalogWithTransmitters
from ._binary import Binary
from ._fuzzy import Fuzzy
from ._gaussian import GaussianART
from ._hypersphere import Hypersphere
from ._resonance import Categories


class Variant(Protocol):
    """How a kind of ART reads a table, and shows its categories to the user."""

    scaling: ClassVar[str]  # of its `ColumnNeeds`
    # The learning rate of categories that will be joined.
    slow_rate: ClassVar[float | None]

    def __init__(
        self, encoder: Encoder, binarize: float | None = None, width: float = 0.0
    ) -> None: ...

    def patterns(self, X: Table) -> Readable:
        """The rows as the categories learn them."""

    def points(self, patterns: Array) -> Array:
        """The patterns in the space where the variant's clusters are compact."""

    def seen_as(self, X: Table) -> Array:
        """The rows that the clusters' centres describe."""

    def no_templates(self) -> Array: ...

    def categories(
        self, templates: Array, vigilance: float, choice: float, rate: float | None
    ) -> Categories: ...

    def readable(self, templates: Array) -> Array:
        """The templates in the user's columns."""

    def add_rows(
        self,
        totals: Array | None,
        n_categories: int,
        X: Table,
        patterns: Any,
        labels: Array,
    ) -> Array:
        """Running totals, a row for each category, with some labelled rows added."""

    def spheres(self, totals: Array) -> Spheres:
        """The categories' rows, as those totals show them."""


VARIANTS: dict[str, type[Variant]] = {
    "fuzzy": Fuzzy,
    "gaussian": GaussianART,
    "hypersphere": Hypersphere,
    "art1": Binary,
    "art2": Analog,
    "art3": AnalogWithTransmitters,
}
