"""Looking through a table for what each of its columns holds."""

from collections import Counter
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils import Table
from .columns import Column, as_numbers, columns_of, counts_of
from .dask import is_dask, map_parts, placeholder
from .frames import is_frame
from .kinds import (
    CATEGORY,
    DATE,
    DURATION,
    EMPTY,
    NUMBER_COLUMN,
    ORDERED,
    Counts,
    are_long_codes,
)
from .levels import LARGEST_WHOLE, level_of

_MOST_UNDECIDED = 1000


class Content(NamedTuple):
    """A column's name for errors, the kind that its dtype declares, and its levels.

    `listed` are the levels as a categorical dtype lists them.
    """

    name: str
    kind: str | None
    counts: Counts
    listed: tuple[Any, ...] = ()


def contents_of(X: Table) -> list[Content]:
    if is_dask(X):
        return _contents_of_chunks(X)
    numbers = as_numbers(X)
    if numbers is None or _has_long_integers(numbers):
        return list(map(_content_or_empty, columns_of(X)))
    shape = np.shape(numbers)
    if len(shape) != 2 or 0 in shape:
        check_array(numbers, "csr", input_name="X")
    is_empty = np.asarray(X.isna().all()) if is_frame(X) else np.zeros(shape[1], bool)
    return [_of_numbers(EMPTY if empty else NUMBER_COLUMN) for empty in is_empty]


def _of_numbers(kind: str) -> Content:
    return Content("", kind, Counter())


def _contents_of_chunks(X: Table) -> list[Content]:
    head = placeholder(X)
    if as_numbers(head) is not None and not _has_wide_integers(head):
        return [_of_numbers(NUMBER_COLUMN)] * head.shape[1]

    def of_chunk(X: Table) -> list[Content]:
        return contents_of(X) if len(X) else []

    def joined(*parts: Content) -> Content:
        counts: Counts = Counter()
        for part in parts:
            counts.update(part.counts)
        kinds = [part.kind for part in parts if part.kind != EMPTY] or [EMPTY]
        name = max(part.name for part in parts)
        listed = parts[0].listed if len({p.listed for p in parts}) == 1 else ()
        return Content(name, next(filter(None, kinds), None), counts, listed)

    chunks = list(filter(None, map_parts(of_chunk, X)))
    if not chunks:
        raise ValueError("X has no rows. Pass at least one.")
    return list(map(joined, *chunks))


def _content(column: Column) -> Content:
    kind = column.declared_kind
    if kind in (NUMBER_COLUMN, DATE, DURATION):
        return Content(column.name, kind, Counter())
    if kind == ORDERED:
        return Content(column.name, kind, Counter(_listed_levels(column)))
    return Content(column.name, kind, counts_of(column), _listed_levels(column))


def _listed_levels(column: Column) -> tuple[Any, ...]:
    """Other dictionaries than these list their levels as they happened to come."""
    series = column.series
    if column.declared_kind not in (CATEGORY, ORDERED):
        return ()
    is_chosen = series.implementation.is_pandas_like() or series.dtype == nw.Enum
    if not (is_chosen or column.declared_kind == ORDERED):
        return ()
    levels = map(level_of, series.cat.get_categories().to_list())
    return tuple(level for level in levels if level is not None)


def _content_or_empty(column: Column) -> Content:
    content = _content(column)
    if content.kind != NUMBER_COLUMN:
        return content
    series = column.series
    if isinstance(series, nw.Series):
        # A column with no value at all may have any dtype in the next file.
        if series.null_count() == len(series):
            return content._replace(kind=EMPTY)
        is_long = series.dtype.is_integer() and _reach_far(series.min(), series.max())
    else:
        is_long = _has_long_integers(series)
    if not is_long:
        return content
    counts = counts_of(column)
    # A chunk of a few rows cannot show yet whether its values recur.
    may_be_codes = len(counts) <= _MOST_UNDECIDED or are_long_codes(counts)
    return Content(column.name, None, counts) if may_be_codes else content


def _has_wide_integers(numbers: Table) -> bool:
    dtypes = numbers.dtypes if is_frame(numbers) else [numbers.dtype]
    return any(dtype.kind in "iu" and dtype.itemsize == 8 for dtype in dtypes)


def _has_long_integers(numbers: Table) -> bool:
    """Such integers may be codes, which their values must show."""
    if issparse(numbers):
        return False
    if is_frame(numbers):
        numbers = numbers.select_dtypes(["int64", "uint64"])
        return any(map(_reach_far, numbers.min().dropna(), numbers.max().dropna()))
    if numbers.dtype.kind not in "iu":
        return False
    return _reach_far(numbers.min(initial=0), numbers.max(initial=0))


def _reach_far(least: int, greatest: int) -> bool:
    return max(-int(least), int(greatest)) > LARGEST_WHOLE
