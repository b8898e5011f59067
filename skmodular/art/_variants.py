"""The table of ART variants. Each has a file of its own."""

from typing import ClassVar, Protocol

from .._data import Chunks, Encoder, Readable, Schema
from .._numerics import Spheres
from .._utils import Array, Table
from ._analog import Analog, AnalogWithTransmitters
from ._binary import Binary
from ._fuzzy import Fuzzy
from ._gaussian import GaussianART
from ._hypersphere import Hypersphere
from ._resonance import Categories, LabelledCategories


class Variant(Protocol):
    """How a kind of ART reads a table, and shows its categories to the user."""

    # The learning rate of categories that will be joined.
    slow_rate: ClassVar[float | None]
    # Whether the user reads the categories as `boxes_`, rather than as `templates_`.
    has_boxes: ClassVar[bool]
    # Whether the rows may form many small, distinct groups, which are not joined.
    has_families: ClassVar[bool]
    # Whether an all-zero row matches nothing, and opens no category.
    ignores_zero_rows: ClassVar[bool]
    needs_bounds: ClassVar[bool]
    takes_gaps: ClassVar[bool]

    def __init__(
        self, encoder: Encoder, binarize: float | None = None, initial_std: float = 0.0
    ) -> None: ...

    @staticmethod
    def converted(cells: Table) -> Table:
        """The cells of a table, in the dtype that the other methods take."""

    @classmethod
    def fit_encoder(
        cls,
        schema: Schema,
        X: Table,
        chunks: Chunks | None,
        bounds: Table,
        is_linear: bool,
        is_batch: bool,
    ) -> tuple[Encoder, Array | None]:
        """The encoder and its bounds, if any. `X` may be a sample of `chunks`."""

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
        patterns: Readable,
        labels: Array,
    ) -> Array:
        """Running totals, a row for each category, with some labelled rows added."""

    def spheres(self, totals: Array) -> Spheres:
        """The categories' rows, as those totals show them."""


class VotingVariant(Variant, Protocol):
    """A variant that ARTMAP can use, since its categories can stand for classes."""

    @property
    def voting_choice(self) -> float:
        """ARTMAP's default choice parameter, which favours small categories."""

    def categories(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        rate: float | None,
        classes: Array | None = None,
    ) -> LabelledCategories: ...

    def votes(self, categories: Categories, counts: Array, X: Array) -> Array:
        """Each class's share of a row's vote, from the categories' counts by class."""


VOTING_VARIANTS: dict[str, type[VotingVariant]] = {
    "fuzzy": Fuzzy,
    "gaussian": GaussianART,
    "hypersphere": Hypersphere,
}
VARIANTS: dict[str, type[Variant]] = {
    **VOTING_VARIANTS,
    "art1": Binary,
    "art2": Analog,
    "art3": AnalogWithTransmitters,
}
