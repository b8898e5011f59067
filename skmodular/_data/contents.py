"""Looking through a table for what each of its columns holds."""

from collections import Counter
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils import Table
from .columns import Column, as_numbers, columns_of, counts_of
from .dask import is_dask, map_parts, placeholder
from .frames import is_frame
from .kinds import DATE, DURATION, EMPTY, NUMBER_COLUMN, ORDERED, Counts, are_long_codes
from .levels import LARGEST_WHOLE, level_of

_MOST_UNDECIDED = 1000


class Content(NamedTuple):
    """A column's name for errors, the kind that its dtype declares, and its levels."""

    name: str
    kind: str | None
    counts: Counts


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
        return Content(name, next(filter(None, kinds), None), counts)

    chunks = list(filter(None, map_parts(of_chunk, X)))
    if not chunks:
        raise ValueError("X has no rows. Pass at least one.")
    return list(map(joined, *chunks))


def _content(column: Column) -> Content:
    kind = column.declared_kind
    if kind in (NUMBER_COLUMN, DATE, DURATION):
        return Content(column.name, kind, Counter())
    if kind != ORDERED:
        return Content(column.name, kind, counts_of(column))
    levels = map(level_of, column.series.cat.get_categories().to_list())
    counts = Counter(level for level in levels if level is not None)
    return Content(column.name, kind, counts)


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
