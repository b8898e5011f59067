"""Reading the tables that users pass in."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from inspect import signature
from operator import itemgetter
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.utils.validation import validate_data

from .dask_arrays import (
    has_rows,
    in_turn,
    is_dask,
    refuse_text,
    row_chunked,
    with_columns_of,
)
from .params import output_container
from .threads import jobs_of
from .types import Table
from .weights import require_weight

Method = TypeVar("Method", bound=Callable[..., Any])

# These are left as they are, and become float64 a block at a time.
_DTYPES = list(map(np.dtype, "dfe?bBhHiIlLqQ"))
_FEW_CELLS = 2**16


def check_table(estimator: Any, X: Table, reset: bool, **options: Any) -> Any:
    """`X` as an array or a sparse matrix of numbers, and with a `y` the pair."""
    refuse_dask(estimator, X)
    try:
        return validate_data(
            estimator, X, reset=reset, dtype=_DTYPES, accept_sparse="csr", **options
        )
    except ValueError as error:
        if "convert string" in str(error):
            names = getattr(X, "columns", [])
            refuse_text([n for n in names if any(isinstance(v, str) for v in X[n])])
            error.add_note("Encode text first, for instance with OneHotEncoder.")
        if "same order" in str(error):
            names = estimator.feature_names_in_.tolist()
            raise ValueError(f"{error}Pass the columns as {names}.") from None
        raise


def is_clean(fitted: Any, X: Table) -> bool:
    """Whether a few rows need no check, which would take longer than predicting."""
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.shape[1:] == (fitted.n_features_in_,)
        and 0 < X.size <= _FEW_CELLS
        and not hasattr(fitted, "feature_names_in_")
        and bool(np.isfinite(X).all())
    )


def refuse_dask(estimator: Any, table: Table) -> None:
    if is_dask(table):
        raise TypeError(
            f"This method of {type(estimator).__name__} needs all rows at once, and "
            "will not gather a Dask collection by itself. Pass its compute(), or a "
            "sample of it."
        )


def placeholder(X: Table, n_rows: int = 1) -> Table:
    """Rows of zeros with the columns of a Dask collection, which computes nothing."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, but has {X.ndim}. Reshape it.")
    return with_columns_of(X, np.zeros((n_rows, X.shape[1])))


def nameless(estimator: Any) -> Any:
    """A copy for rows that have been checked, and have lost their columns' names."""
    twin = copy(estimator)
    vars(twin).pop("feature_names_in_", None)
    return twin


def row_by_row(method: Method) -> Method:
    """For a method that treats each row on its own: threads, and lazy Dask arrays."""

    @wraps(method)
    def dispatched(estimator: Any, X: Table, *args: Any, **kwargs: Any) -> Any:
        if is_dask(X):
            return _lazily(estimator, method.__name__, X, args, kwargs)
        with jobs_of(estimator):
            return method(estimator, X, *args, **kwargs)

    return cast(Method, dispatched)


def _lazily(estimator: Any, name: str, X: Table, args: Any, kwargs: Any) -> Any:
    if name == "transform" and output_container(estimator) != "default":
        raise ValueError(
            "A data frame as output would gather the whole Dask array. Call "
            "set_output(transform='default')."
        )
    example = getattr(estimator, name)(placeholder(X), *args, **kwargs)
    twin, X = nameless(estimator), row_chunked(X)

    def lazy(example: Any, pick: Callable[[Any], Any]) -> Any:
        def of_chunk(X: Table) -> Any:
            if not X.shape[0]:
                return example[:0]
            return pick(getattr(twin, name)(X, *args, **kwargs))

        return X.map_blocks(
            of_chunk,
            drop_axis=1,
            new_axis=list(range(1, example.ndim)),
            chunks=(X.chunks[0], *((length,) for length in example.shape[1:])),
            meta=example[:0],
        )

    if isinstance(example, tuple):
        return tuple(lazy(part, itemgetter(i)) for i, part in enumerate(example))
    return lazy(example, np.asarray)


def chunk_by_chunk(method: Method) -> Method:
    """For `partial_fit`: a Dask array is a stream, and each of its chunks a batch."""

    @wraps(method)
    def streamed(estimator: Any, X: Table, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return method(estimator, X, *args, **kwargs)
        given = signature(method).bind(estimator, X, *args, **kwargs).arguments
        del given["self"]
        names = [n for n in ("X", "y", "sample_weight") if has_rows(given.get(n))]
        n_batches = 0
        for tables in in_turn(*(given[name] for name in names)):
            batch = given | dict(zip(names, tables, strict=True))
            if "sample_weight" not in names or batch["sample_weight"].any():
                method(estimator, **batch)
                n_batches += 1
        require_weight(n_batches)
        return estimator

    return cast(Method, streamed)
