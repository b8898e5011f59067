"""Reading the tables that users pass in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from .._utils import Array, Table
from .blocks import map_blocks
from .dask import is_dask, placeholder
from .record import Record
from .views import as_floats

# These are left as they are, and become float64 a block at a time.
_DTYPES = list(map(np.dtype, "dfe?bBhHiIlLqQ"))
_FEW_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Schema(Record):
    """The columns of a table.

    Parameters
    ----------
    n_columns : int
    names : list of str, default=None
    library : str, default=None
        The data frame library that the table came from.
    takes_gaps : bool, default=False

    Examples
    --------
    >>> from skmodular.tables import Schema
    >>> Schema.of([[1, 2]]).n_columns
    2
    """

    n_columns: int
    names: list[str] | None = None
    library: str | None = None
    takes_gaps: bool = False

    @classmethod
    def of(cls, X: Table, takes_gaps: bool = False) -> Self:
        """Describe a table."""
        X = placeholder(X) if is_dask(X) else X
        names = list(getattr(X, "columns", []))
        if not (names and all(isinstance(name, str) for name in names)):
            return cls(
                cls(0, takes_gaps=takes_gaps).read(X).shape[1], takes_gaps=takes_gaps
            )
        return cls(len(names), names, type(X).__module__.split(".")[0], takes_gaps)

    def read(self, X: Table) -> Any:
        """Return `X` as an array or a sparse matrix of numbers."""
        if _is_clean(X):
            return X
        finite = "allow-nan" if self.takes_gaps else True
        try:
            X = check_array(
                X, "csr", dtype=_DTYPES, ensure_all_finite=finite, input_name="X"
            )
        except ValueError as error:
            if "convert string" in str(error):
                names = getattr(X, "columns", [])
                if text := [n for n in names if any(isinstance(v, str) for v in X[n])]:
                    raise ValueError(
                        f"The columns {text} hold text, but X must hold numbers. "
                        "Encode them first, for instance with OneHotEncoder."
                    ) from None
            raise
        if self.takes_gaps:
            empty = map_blocks(lambda X: np.isnan(X).all(axis=1), as_floats(X))
            if empty.any():
                raise ValueError(f"Row {empty.argmax()} of X is all NaN. Drop it.")
        return X

    def select(self, columns: list[int]) -> Self:
        """Return the schema of some of the columns."""
        names = self.names and [self.names[j] for j in columns]
        return replace(self, n_columns=len(columns), names=names)

    def to_table(self, cells: Array) -> Table:
        """Return rows as a frame if the columns have names, or else as an array."""
        if not self.names:
            return cells
        library: Any = self.library or next(filter(find_spec, ["pandas", "polars"]))
        columns = dict(zip(self.names, cells.T, strict=True))
        return nw.from_dict(columns, backend=library).to_native()


def _is_clean(X: Table) -> bool:
    """Whether a few rows need no check, which would take longer than predicting."""
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.ndim == 2
        and 0 < X.size <= _FEW_CELLS
        and bool(np.isfinite(X).all())
    )


def column_positions(
    columns: Any, width: int, names: list[str] | None, what: str
) -> list[int]:
    """Resolve positions, names, a mask or a slice; None means every column."""
    positions = np.arange(width)
    if columns is None or isinstance(columns, slice):
        return positions[columns or slice(None)].tolist()
    columns = list(columns)
    if any(isinstance(column, str) for column in columns):
        if names is None:
            raise ValueError(
                f"{what} gives the names {columns}, but its input has none. Pass a "
                "data frame, or give positions."
            )
        if unknown := [column for column in columns if column not in names]:
            raise ValueError(f"{what} names {unknown}, but the columns are {names}.")
        return [names.index(column) for column in columns]
    try:
        return positions[columns].tolist()
    except IndexError:
        raise ValueError(
            f"{what} asks for the columns {columns}, but there are {width}. Give whole "
            "numbers below that, or a mask of that length."
        ) from None


def require_names(
    expected: Sequence[str] | None, given: Schema | None, node: str
) -> None:
    """Refuse to hand a fitted module other columns than it was fitted on."""
    if expected and given and given.names and list(expected) != given.names:
        raise ValueError(
            f"{node} was fitted on the columns {expected}, but gets {given.names}. Put "
            f"Columns({expected}) before it."
        )
