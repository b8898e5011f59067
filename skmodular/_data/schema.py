"""Reading a user's table into cells: floats, with a column for each of the table's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import compress
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils import Array, Table
from .columns import as_numbers, columns_of, map_levels, read_local_times, read_numbers
from .contents import Content, contents_of
from .dask import is_dask, placeholder
from .dates import as_datetime
from .dtypes import LOCAL_TIMES, dtypes_of, time_zones_of, with_dtypes, with_time_zones
from .frames import library_of, names_of
from .kinds import (
    CATEGORY,
    DATE,
    DURATION,
    EMPTY,
    NUMBER_COLUMN,
    ORDERED,
    TIME,
    has_leading_zeros,
    is_id,
    kind_of,
    warn_of_lost_meaning,
)
from .levels import LevelIndex, joined_levels, storable, type_of_levels
from .record import Record
from .zones import EPOCH, SEVERAL_ZONES, tzinfo_of, zone_of_dates

# The cell of a level that the schema does not have, and its name.
UNSEEN = -1
OTHER = "(other)"
# How ``astype(str)`` spells a gap. Where such a word is no level, it is missing.
MISSING_WORDS = "nan", "NaN", "None", "<NA>"
# These are left as they are, and become float64 a block at a time.
_DTYPES = list(map(np.dtype, "dfe?bBhHiIlLqQ"))
_FEW_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Schema(Record):
    """The columns that a model was fitted on, and what each of them holds.

    Fitted attributes such as ``cluster_centers_`` are arrays of *cells*. A date is the
    seconds since 1970 in UTC, and a time of day or a duration is in seconds. A category
    is its position in ``levels``, or -1 for the rare levels together. A missing value
    is NaN.

    Parameters
    ----------
    kinds : list of str
        For each column "number", "date", "time", "duration", "category", "ordered", or
        "empty" if it had no value at all.
    names : list of str, default=None
    levels : dict, default={}
        The levels of each categorical column, by the column's position.
    library : str, default=None
        The data frame library that the table came from.
    takes_gaps : bool, default=True
        Whether missing values are allowed.
    dtypes : dict, default={}
        "categorical", "integer" or "boolean" for each column that had such a dtype, and
        "local times" for dates from several zones, whose cells are not in UTC.
    time_zones : dict, default={}
        The time zone of each column of dates that had one.
    ids : dict, default={}
        "text" or "numbers" for each ID column. Its ``levels`` leave out those that only
        one row had.
    digits : dict, default={}
        For each column of numbers that came with leading zeros, their least length.
    sightings : dict, default={}
        For each ID column of a stream, hashes of its latest values. They show when a
        value recurs, and so is a level after all.
    first_levels : dict, default={}
        For each column whose dtype lists its levels, the first that some row had.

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
    ids: dict[int, str] = field(default_factory=dict)
    digits: dict[int, int] = field(default_factory=dict)
    sightings: dict[int, list[int]] = field(default_factory=dict)
    first_levels: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        X: Table,
        takes_gaps: bool = True,
        known: Sequence["Schema"] = (),
        *,
        finds_ids: bool = True,
        warns: bool = True,
    ) -> Self:
        """Describe a table. Columns of `known` schemas keep their kind and levels."""
        head = placeholder(X) if is_dask(X) else X
        contents = contents_of(X)
        schema = cls(
            kinds=[],
            names=names_of(head),
            library=library_of(head),
            takes_gaps=takes_gaps,
            dtypes=dtypes_of(head),
            time_zones=time_zones_of(head),
        )
        for j, content in enumerate(contents):
            if earlier := list(_matches(known, schema.names, j, len(contents))):
                schema._add_known_column(content, earlier, finds_ids)
            else:
                schema._add_new_column(content, finds_ids, warns)
            is_number = schema.kinds[j] == NUMBER_COLUMN
            if is_number and content.counts and has_leading_zeros(content.counts):
                schema.digits[j] = min(len(str(level)) for level in content.counts)
        return schema

    def _add_new_column(self, content: Content, finds_ids: bool, warns: bool) -> None:
        j = self.n_columns
        counts = content.counts
        kind = content.kind or kind_of(counts, content.name)
        self.kinds.append(kind)
        if kind == ORDERED:
            self.levels[j] = list(map(storable, counts))
        elif kind == DATE and (zone := zone_of_dates(map(as_datetime, counts))):
            if zone == SEVERAL_ZONES:
                self.dtypes[j] = LOCAL_TIMES
            else:
                self.time_zones[j] = zone
        elif kind == CATEGORY:
            if warns and not content.kind:
                warn_of_lost_meaning(counts, content.name)
            self._add_levels(j, [], content, finds_ids)

    def _add_known_column(
        self, content: Content, earlier: list[tuple["Schema", int]], finds_ids: bool
    ) -> None:
        j = self.n_columns
        first, place = earlier[0]
        kind = first.kinds[place]
        self.kinds.append(kind)
        self.time_zones.pop(j, None)
        if place in first.time_zones:
            self.time_zones[j] = first.time_zones[place]
        if first.dtypes.get(place) == LOCAL_TIMES:
            self.dtypes[j] = LOCAL_TIMES
        if place in first.ids:
            self.ids[j] = first.ids[place]
        if kind == ORDERED:
            self.levels[j] = first.levels[place]
        elif kind == CATEGORY:
            old = [level for known, k in earlier for level in known.levels.get(k, [])]
            self._add_levels(j, old, content, finds_ids)

    def _add_levels(
        self, column: int, known: list[Any], content: Content, finds_ids: bool
    ) -> None:
        if finds_ids and is_id(content.counts):
            self.ids[column] = type_of_levels(content.counts)
        fewest_rows = 2 if column in self.ids else 1
        found = [level for level, n in content.counts.items() if n >= fewest_rows]
        self.levels[column] = joined_levels(known, found)
        is_common = (content.counts[level] >= fewest_rows for level in content.listed)
        if listed := list(compress(content.listed, is_common)):
            self.first_levels[column] = storable(listed[0])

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
                elif self.dtypes.get(j) == LOCAL_TIMES:
                    cells[:, j] = read_local_times(column)
                else:
                    zone = self.time_zones.get(j)
                    cells[:, j] = read_numbers(column, self.kinds[j], zone)
        self._refuse_special_values(cells, reader)
        return cells

    def code_of(self, column: int, level: Any) -> float:
        """Return a level's cell. Failing an exact match, its case does not matter."""
        index = self._indexes[column]
        codes = index.matches(level)
        if len(codes) == 1:
            return codes[0]
        name = self.labels[column]
        if codes:
            raise ValueError(
                f"In column {name!r}, {level!r} could be any of the levels "
                f"{[index.levels[code] for code in codes]}. Read the column as text, "
                "for instance with read_csv's dtype=str."
            )
        if (
            isinstance(level, int | float)
            and column not in self.ids
            and index.are_words
        ):
            raise ValueError(
                f"Column {name!r} holds the number {level!r}, but the model was fitted "
                f"on words there, such as {index.levels[0]!r}. Pass the levels "
                "themselves, not their codes."
            )
        code = index.in_any_case(str(level))
        if code is not None:
            return code
        is_unseen = self.kinds[column] == CATEGORY and level not in MISSING_WORDS
        return UNSEEN if is_unseen else np.nan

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
            ids=selected(self.ids),
            first_levels=selected(self.first_levels),
            digits=selected(self.digits),
            sightings=selected(self.sightings),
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
            has_text = any(isinstance(level, str) for level in levels)
            if not has_text and self.ids.get(j) != "text":
                cells[cells[:, j] == UNSEEN, j] = np.nan
        if self.names:
            return with_dtypes(self.to_frame(cells), self.dtypes, self.levels)
        columns = [values.tolist() for values in self._values(cells)]
        for j, zone in self.time_zones.items():
            columns[j] = _local_dates(cells[:, j], zone)
        return np.array(columns, dtype=object).T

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
        frame = nw.from_dict(columns, backend=library)
        return with_time_zones(frame, self.time_zones).to_native()

    @cached_property
    def without_orders(self) -> Self:
        """The schema under which a new ordered level is unseen, and not missing."""
        kinds = [CATEGORY if kind == ORDERED else kind for kind in self.kinds]
        return replace(self, kinds=kinds)

    @cached_property
    def _is_numeric(self) -> bool:
        return set(self.kinds) <= {NUMBER_COLUMN, EMPTY}

    @cached_property
    def _indexes(self) -> dict[int, LevelIndex]:
        return {j: LevelIndex(levels) for j, levels in self.levels.items()}

    def _values(self, cells: Array) -> Iterator[Array]:
        """Each column of cells, as the user would write it."""
        for j, (kind, values) in enumerate(zip(self.kinds, cells.T, strict=True)):
            if j in self.levels:
                yield _level_values(self.levels[j], values)
            elif kind == TIME:
                yield _times_of_day(values)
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


def _local_dates(seconds: Array, time_zone: str) -> list[datetime | None]:
    zone = tzinfo_of(time_zone)
    return [
        None if np.isnan(s) else (EPOCH + timedelta(seconds=s)).astimezone(zone)
        for s in seconds.tolist()
    ]


def _times_of_day(seconds: Array) -> Array:
    return np.array([date and date.time() for date in _local_dates(seconds, "UTC")])


def _level_values(levels: list[Any], cells: Array) -> Array:
    codes = np.clip(np.rint(cells), UNSEEN, len(levels) - 1)
    codes = np.nan_to_num(codes, nan=UNSEEN - 1).astype(int)
    choices = [*levels, None, OTHER]
    types = set(map(type, levels)) | ({str} if (codes == UNSEEN).any() else set())
    if len(types) > 1:  # a frame's column has one type
        choices = [None if level is None else str(level) for level in choices]
    return np.array(choices, dtype=object)[codes]


def _matches(
    known: Sequence[Schema], names: list[str] | None, column: int, width: int
) -> Iterator[tuple[Schema, int]]:
    """Each schema that has a column, and its position there."""
    for schema in known:
        j = column if schema.n_columns == width else None
        if names and schema.names:
            name = names[column]
            j = schema.names.index(name) if name in schema.names else None
        if j is not None:
            yield schema, j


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
