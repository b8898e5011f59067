"""The user's ``monotonic_cst``: the columns whose effects may go one way only."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._utils import Array
from .encoder import Encoder
from .kinds import EMPTY, NUMBER_COLUMN, ORDERED
from .rows import Rows
from .schema import Schema, column_positions

_PARAMETER = "monotonic_cst"


@dataclass(frozen=True)
class Monotone:
    """A sign for each of the named columns or, without names, for every column."""

    signs: tuple[int, ...]
    names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, constraints: Any) -> Self | None:
        """None if the parameter constrains nothing."""
        if constraints is None:
            return None
        names = None
        if isinstance(constraints, Mapping) or _has_named_entries(constraints):
            names = tuple(name for name, _ in constraints.items())
            constraints = [sign for _, sign in constraints.items()]
            if not all(isinstance(name, str) for name in names):
                raise ValueError(f"The keys of {_PARAMETER} must be column names.")
        if not all(np.ndim(sign) == 0 and sign in (-1, 0, 1) for sign in constraints):
            raise ValueError(
                f"{_PARAMETER} may hold only 1 (rising), -1 (falling) and 0 (free). "
                f"Got {list(constraints)}."
            )
        return cls(tuple(map(int, constraints)), names) if any(constraints) else None

    def as_parameter(self) -> list[int] | dict[str, int]:
        if self.names is None:
            return list(self.signs)
        return dict(zip(self.names, self.signs, strict=True))

    def by_column(self, schema: Schema) -> Array:
        """The sign of each of the user's columns."""
        width = schema.n_columns
        if self.names is None and len(self.signs) != width:
            raise ValueError(
                f"{_PARAMETER} has {len(self.signs)} entries, but X has {width} "
                "columns. Give one for each, or a dictionary by name."
            )
        signs = np.zeros(width, np.intp)
        signs[column_positions(self.names, width, schema.names, _PARAMETER)] = (
            self.signs
        )
        for j in np.flatnonzero(signs):
            if schema.kinds[j] not in (NUMBER_COLUMN, ORDERED, EMPTY):
                raise ValueError(
                    f"{_PARAMETER} constrains column {schema.labels[j]!r}, which is of "
                    f"the kind {schema.kinds[j]!r}. Make it a number or an ordered "
                    "category."
                )
        return signs

    def are_free(self, schema: Schema) -> Array:
        return self.by_column(schema) == 0

    def by_input(self, encoder: Encoder) -> Array:
        """The sign of each encoded column. Numbers come first; indicators are free."""
        numeric = encoder.numeric_columns
        signs = np.zeros(encoder.width, np.intp)
        signs[: len(numeric)] = self.by_column(encoder.schema)[numeric]
        return signs


def _has_named_entries(constraints: Any) -> bool:
    """As a pandas Series may, whose order is then not that of the columns."""
    names = constraints.keys() if hasattr(constraints, "keys") else []
    return any(isinstance(name, str) for name in names)


def require_two_classes(rows: Rows) -> None:
    if rows.has_classes and rows.y.shape[1] > 2:
        raise ValueError(
            f"{_PARAMETER} needs two classes, but y has {rows.y.shape[1]}. Leave it at "
            "None."
        )
