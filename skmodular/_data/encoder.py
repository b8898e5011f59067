"""The encoder: everything between the user's columns and what a solver sees."""

from dataclasses import dataclass, replace

from .._utils import Array, Table
from .blocks import map_blocks
from .record import Record
from .scaling import Scaling
from .schema import Schema
from .views import as_floats


@dataclass(frozen=True, eq=False)
class Encoder(Record):
    """The fitted map from a table's columns to a model's inputs, and back.

    Parameters
    ----------
    schema : Schema
    mean, scale : ndarray

    Examples
    --------
    >>> from skmodular import KohonenMap
    >>> KohonenMap(2).fit([[0], [4]]).encoder_.transform([[4]])
    array([[1.]])
    """

    schema: Schema
    mean: Array
    scale: Array

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return len(self.mean)

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.mean, self.scale)

    def transform(self, X: Table) -> Array:
        """Encode a table."""
        return map_blocks(self.encode, as_floats(self.schema.read(X)))

    def encode(self, cells: Array) -> Array:
        return self.scaling.apply(cells)

    def decode(self, encoded: Array) -> Array:
        return self.scaling.undo(encoded)

    def select(self, columns: list[int]) -> "Encoder":
        return Encoder(
            self.schema.select(columns), self.mean[columns], self.scale[columns]
        )

    def renamed(self, schema: Schema) -> "Encoder":
        """The same encoding, for other columns."""
        return replace(self, schema=replace(self.schema, names=schema.names))

    def encoded_columns(self, columns: list[int]) -> list[int]:
        return columns
