"""Reading a user's table into cells: floats, with a column for each of the table's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils import Array, Table
from .columns import (
    CATEGORY,
    DATE,
    DURATION,
    EMPTY,
    NUMBER_COLUMN,
    ORDERED,
    Column,
    Content,
    as_numbers,
    columns_of,
    content_of,
    is_frame,
    kind_of,
    library_of,
    map_levels,
    read_numbers,
    storable_levels,
)
from .dask import is_dask, map_parts, placeholder
from .dtypes import dtypes_of, with_dtypes
from .record import Record

# The cell of a level that the schema does not have, and its name.
UNSEEN = -1
OTHER = "(other)"
# These are left as they are, and become float64 a block at a time.
_DTYPES = list(map(np.dtype, "dfe?bBhHiIlLqQ"))
_FEW_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Schema(Record):
    """The columns that a model was fitted on, and what each of them holds.

    Fitted attributes such as ``cluster_centers_`` are arrays of *cells*. A date is the
    seconds since 1970 in UTC, and a duration is in seconds. A category is its position
    in ``levels``, or -1 for the rare levels together. A missing value is NaN.

    Parameters
    ----------
    kinds : list of str
        For each column "number", "date", "duration", "category", "ordered", or "empty"
        if it had no value at all.
    names : list of str, default=None
    levels : dict, default={}
        The levels of each categorical column, by the column's position.
    library : str, default=None
        The data frame library that the table came from.
    takes_gaps : bool, default=True
        Whether missing values are allowed.
    dtypes : dict, default={}
        "categorical", "integer" or "boolean" for each column that had such a dtype.
    time_zones : dict, default={}
        The time zone of each column of dates that had one.

    Examples
    --------
    >>> from skmodular.tables import Schema
    >>> schema = Schema.of([[1.5, "oak"], [None, "ash"]])
    >>> schema.kinds, schema.levels
    (['number', 'category'], {1: ['ash', 'oak']})
    >>> schema.read([[2, " Oak"]])
    array([[2., 1.]])
    """

    kinds: list[str]
    names: list[str] | None = None
    levels: dict[int, list[Any]] = field(default_factory=dict)
    library: str | None = None
    takes_gaps: bool = True
    dtypes: dict[int, str] = field(default_factory=dict)
    time_zones: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, X: Table, takes_gaps: bool = True, known: Sequence["Schema"] = ()
    ) -> Self:
        """Describe a table. Columns of `known` schemas keep their kind and levels."""
        head = placeholder(X) if is_dask(X) else X
        names = names_of(head)
        labels, contents = _contents(X, head)
        kinds = []
        levels = {}
        for j, content in enumerate(contents):
            earlier = list(_matches(known, names, j, len(contents)))
            if earlier:
                kind = earlier[0].kind
            else:
                kind = content.kind or kind_of(content.levels, labels[j])
            kinds.append(str(kind))
            if kind == ORDERED:
                levels[j] = storable_levels((earlier or [content])[0].levels)
            elif kind == CATEGORY:
                levels[j] = _joined_levels(earlier, content)
        return cls(kinds, names, levels, library_of(head), takes_gaps, *dtypes_of(head))

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return len(self.kinds)

    @property
    def labels(self) -> list[str]:
        """The columns' names, or else x0, x1 and so on."""
        return self.names or [f"x{j}" for j in range(self.n_columns)]

    def read(self, X: Table, reader: str = "the model") -> Any:
        """Return the cells of a table: an array, or a sparse matrix if `X` is one."""
        if self._is_numeric and _is_clean(X):
            self.require_width(X.shape[1], reader)
            return X
        if self._is_numeric and (numbers := as_numbers(X)) is not None:
            cells = check_array(
                numbers, "csr", dtype=_DTYPES, ensure_all_finite=False, input_name="X"
            )
            self.require_width(cells.shape[1], reader)
        else:
            columns = columns_of(X.toarray() if issparse(X) else X)
            self.require_width(len(columns), reader)
            cells = np.empty((len(columns[0].series), len(columns)))
            for j, column in enumerate(columns):
                if j in self.levels:
                    cells[:, j] = map_levels(partial(self.code_of, j), column)
                else:
                    cells[:, j] = read_numbers(column, self.kinds[j])
        self._refuse_special_values(cells, reader)
        return cells

    def code_of(self, column: int, level: Any) -> float:
        """Return a level's cell. Failing an exact match, its case does not matter."""
        exact, folded = self._codes[column]
        text = str(level)
        unseen = UNSEEN if self.kinds[column] == CATEGORY else np.nan
        return exact[text] if text in exact else folded.get(text.casefold(), unseen)

    def select(self, columns: list[int]) -> Self:
        """Return the schema of some of the columns."""

        def selected(by_column: dict[int, Any]) -> dict[int, Any]:
            return {i: by_column[j] for i, j in enumerate(columns) if j in by_column}

        return replace(
            self,
            kinds=[self.kinds[j] for j in columns],
            names=self.names and [self.names[j] for j in columns],
            levels=selected(self.levels),
            dtypes=selected(self.dtypes),
            time_zones=selected(self.time_zones),
        )

    def to_table(self, cells: Array) -> Table:
        """Return cells as the kind of table that they were read from.

        That is a frame with the same dtypes if the columns have names, and otherwise an
        array. An unseen level of a column of numbers is missing.
        """
        if self._is_numeric and not self.names:
            return cells
        cells = cells.copy()
        for j, levels in self.levels.items():
            # As text, one such level would turn the whole column to text.
            if not any(isinstance(level, str) for level in levels):
                cells[cells[:, j] == UNSEEN, j] = np.nan
        if self.names:
            return with_dtypes(
                self.to_frame(cells), self.dtypes, self.time_zones, self.levels
            )
        return np.array([v.tolist() for v in self._values(cells)], dtype=object).T

    def example(self) -> Table:
        """Return a table of one row that has these columns."""
        return self.to_table(np.zeros((1, self.n_columns)))

    def to_frame(self, cells: Array) -> Any:
        """Return cells as a data frame, with the columns' names, levels and dates."""
        library: Any = self.library or next(filter(find_spec, ["pandas", "polars"]))
        columns = {
            label: values.tolist() if values.dtype == object else values
            for label, values in zip(self.labels, self._values(cells), strict=True)
        }
        return nw.from_dict(columns, backend=library).to_native()

    @cached_property
    def _is_numeric(self) -> bool:
        return set(self.kinds) <= {NUMBER_COLUMN, EMPTY}

    @cached_property
    def _codes(self) -> dict[int, tuple[dict[str, int], dict[str, int]]]:
        codes = {}
        for j, levels in self.levels.items():
            exact = {str(level): code for code, level in enumerate(levels)}
            folded = {text.casefold(): code for text, code in reversed(exact.items())}
            codes[j] = exact, folded
        return codes

    def _values(self, cells: Array) -> Iterator[Array]:
        """Each column of cells, as the user would write it."""
        for j, (kind, values) in enumerate(zip(self.kinds, cells.T, strict=True)):
            if j in self.levels:
                yield _level_values(self.levels[j], values)
            elif kind in (DATE, DURATION):
                span = np.rint(1e6 * values).astype("m8[us]")
                yield np.datetime64(0, "us") + span if kind == DATE else span
            else:
                yield values

    def require_width(self, width: int, reader: str) -> None:
        """Raise a ValueError unless a table of this width fits the schema."""
        if width != self.n_columns:
            raise ValueError(
                f"X has {width} features, but {reader} is expecting {self.n_columns} "
                "features as input."
            )

    def _refuse_special_values(self, cells: Any, reader: str) -> None:
        values = cells.data if issparse(cells) else cells
        with np.errstate(all="ignore"):
            if values.dtype.kind != "f" or np.isfinite(values.sum()):
                return
        checks: list[Any] = [
            (np.isinf, "infinity", "Replace it with a number or with NaN.")
        ]
        if not self.takes_gaps:
            remedy = f"{reader} takes no missing values, so fill them in first."
            checks.append((np.isnan, "NaN", remedy))
        for test, what, remedy in checks:
            found = test(values)
            if found.any():
                is_sparse = issparse(cells)
                j = cells.indices[found][0] if is_sparse else found.any(0).argmax()
                raise ValueError(
                    f"X contains {what} in column {self.labels[j]!r}. {remedy}"
                )


def names_of(X: Table) -> list[str] | None:
    if not is_frame(X):
        return None
    labels = list(getattr(X, "column_names", None) or X.columns)
    return labels if labels and all(isinstance(n, str) for n in labels) else None


def _joined_levels(earlier: list[Content], content: Content) -> list[Any]:
    """The known levels, and then the new ones in order: numbers before text."""
    old = [level for known in earlier for level in known.levels]
    new = storable_levels(content.levels)
    new.sort(key=lambda level: (isinstance(level, str), level))
    return list({str(level): level for level in old + new}.values())


def _level_values(levels: list[Any], cells: Array) -> Array:
    codes = np.clip(np.rint(cells), UNSEEN, len(levels) - 1)
    codes = np.nan_to_num(codes, nan=UNSEEN - 1).astype(int)
    choices = [*levels, None, OTHER]
    types = set(map(type, levels)) | ({str} if (codes == UNSEEN).any() else set())
    if len(types) > 1:  # a frame's column has one type
        choices = [None if level is None else str(level) for level in choices]
    return np.array(choices, dtype=object)[codes]


def _contents(X: Table, head: Table) -> tuple[list[str], list[Content]]:
    """Each column's name for errors, and its content in all chunks of the table."""
    if (numbers := as_numbers(head)) is not None:
        shape = np.shape(numbers)
        if len(shape) != 2 or 0 in shape:
            check_array(numbers, "csr", input_name="X")
        is_empty = np.zeros(shape[1], bool)
        if is_frame(X) and not is_dask(X):
            is_empty = np.asarray(X.isna().all())
        return [], [
            Content(EMPTY if empty else NUMBER_COLUMN, []) for empty in is_empty
        ]

    def of_chunk(X: Table) -> list[tuple[str, Content]]:
        return [(c.name, content_of(c)) for c in columns_of(X)] if len(X) else []

    if not is_dask(X):
        columns = columns_of(X)
        return [c.name for c in columns], [_or_empty(c) for c in columns]
    chunks = list(filter(None, map_parts(of_chunk, X)))
    if not chunks:
        raise ValueError("X has no rows. Pass at least one.")
    contents = [
        Content(
            parts[0][1].kind,
            list(dict.fromkeys(level for _, part in parts for level in part.levels)),
        )
        for parts in zip(*chunks, strict=True)
    ]
    return [name for name, _ in chunks[0]], contents


def _or_empty(column: Column) -> Content:
    content = content_of(column)
    series = column.series
    # A column with no value at all may have any dtype in the next file.
    if content.kind == NUMBER_COLUMN and series.null_count() == len(series):
        return Content(EMPTY, [])
    return content


def _matches(
    known: Sequence[Schema], names: list[str] | None, column: int, width: int
) -> Iterator[Content]:
    """The kind and levels of a column in each schema that has it."""
    for schema in known:
        j = column if schema.n_columns == width else None
        if names and schema.names:
            name = names[column]
            j = schema.names.index(name) if name in schema.names else None
        if j is not None:
            yield Content(schema.kinds[j], schema.levels.get(j, []))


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
