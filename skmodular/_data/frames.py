"""Data frames of any library, with the dtypes that narwhals cannot read converted."""

from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw

from .._utils import Table


def is_frame(X: Table) -> bool:
    return nw.dependencies.is_into_dataframe(X)


def library_of(X: Table) -> str | None:
    """The name of a data frame's library."""
    return nw.from_native(X).implementation.value if is_frame(X) else None


def names_of(X: Table) -> list[str] | None:
    if not is_frame(X):
        return None
    labels = list(X.column_names if nw.dependencies.is_pyarrow_table(X) else X.columns)
    return labels if labels and all(isinstance(n, str) for n in labels) else None


def as_frame(X: Table) -> nw.DataFrame[Any]:
    """A frame that narwhals can read. Dates in `unnamed_zones` are then in UTC."""
    if nw.dependencies.is_pandas_dataframe(X):
        unusual = [j for j, dtype in enumerate(X.dtypes) if _is_unusual(dtype)]
        if unusual:
            X = X.copy(deep=False)
        for j in unusual:
            X.isetitem(j, _converted(X.iloc[:, j]).array)
    return nw.from_native(X, eager_only=True)


def unnamed_zones(X: Table) -> dict[int, tzinfo]:
    """The time zones that are known only as objects, as dateutil's are, by column."""
    if not nw.dependencies.is_pandas_dataframe(X):
        return {}
    return {j: dtype.tz for j, dtype in enumerate(X.dtypes) if _has_unnamed_zone(dtype)}


def has_plain_numbers(X: Table) -> bool:
    """Whether scikit-learn reads a frame rightly as an array or a sparse matrix."""
    if not nw.dependencies.is_pandas_dataframe(X):
        return False
    dtypes = set(X.dtypes)
    if not {dtype.kind for dtype in dtypes} <= set("biufc"):
        return False
    sparse = list(filter(_is_sparse, dtypes))
    is_matrix = len(sparse) == len(dtypes) and all(d.fill_value == 0 for d in sparse)
    return is_matrix or not sparse


def _is_sparse(dtype: Any) -> bool:
    return hasattr(dtype, "fill_value")


def _has_unnamed_zone(dtype: Any) -> bool:
    zone = getattr(dtype, "tz", None)
    has_name = isinstance(zone, ZoneInfo) or str(zone).startswith("UTC")
    return zone is not None and not has_name


def _is_arrow_dictionary(dtype: Any) -> bool:
    return hasattr(getattr(dtype, "pyarrow_dtype", None), "index_type")


def _is_unusual(dtype: Any) -> bool:
    tests = _is_sparse, _has_unnamed_zone, _is_arrow_dictionary
    return any(test(dtype) for test in tests)


def _converted(series: Any) -> Any:
    if _is_sparse(series.dtype):
        return series.sparse.to_dense()
    if _has_unnamed_zone(series.dtype):
        return series.dt.tz_convert("UTC")
    return series.array.__arrow_array__().to_pandas()
