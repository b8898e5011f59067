"""Decorators for the estimators' public methods."""

from copy import copy
from functools import wraps
from inspect import signature
from typing import Any, cast

import numpy as np
from sklearn.callback import with_callbacks

from .._data import has_rows, in_turn, is_dask, require_weight, row_parts, stack_parts
from .._utils import Method, Table, check_params, jobs_of, output_container, serial_blas
from .estimator import Estimator

_ROW_ARGUMENTS = ("X", "y", "sample_weight")


def fit_method(method: Method) -> Method:
    """Check the parameters first, and leave the estimator as it was on failure.

    The undo is shallow: `method` replaces fitted arrays and never writes in them.
    """
    return _with_rollback(with_callbacks(method))


def partial_fit_method(method: Method) -> Method:
    """As `fit_method`. A Dask collection is a stream, and each chunk a batch."""
    reporting = with_callbacks(method)

    @wraps(method)
    def streamed(estimator: Estimator, X: Table, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return reporting(estimator, X, *args, **kwargs)
        given = signature(method).bind(estimator, X, *args, **kwargs).arguments
        del given["self"]
        names = [name for name in _ROW_ARGUMENTS if has_rows(given.get(name))]
        n_batches = 0
        for tables in in_turn(*(given[name] for name in names)):
            batch = given | dict(zip(names, tables, strict=True))
            if "sample_weight" not in names or batch["sample_weight"].any():
                reporting(estimator, **batch)
                n_batches += 1
        require_weight(n_batches)
        return estimator

    return _with_rollback(cast(Method, streamed))


def row_by_row(method: Method) -> Method:
    """For a method that treats each row on its own: threads, and lazy Dask arrays."""

    @wraps(method)
    def dispatched(estimator: Estimator, X: Table, *args: Any, **kwargs: Any) -> Any:
        if is_dask(X):
            return _lazily(estimator, method.__name__, X, args, kwargs)
        with jobs_of(estimator):
            return method(estimator, X, *args, **kwargs)

    return cast(Method, dispatched)


def _with_rollback(method: Method) -> Method:
    @wraps(method)
    def guarded(estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        check_params(estimator)
        before = vars(estimator).copy()
        estimator.__dict__.pop("_importances", None)  # they would be out of date
        try:
            with serial_blas(), jobs_of(estimator):
                return method(estimator, *args, **kwargs)
        except BaseException:
            estimator.__dict__ = before
            raise

    return cast(Method, guarded)


def _lazily(
    estimator: Estimator,
    name: str,
    X: Table,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """The method's result as a Dask array, or as a tuple of them."""
    from dask import delayed

    _require_lazy_call(estimator, name, kwargs)
    estimator._require_fitted()
    schema = estimator.encoder_.schema
    estimator._check_lazy_columns(X, schema)
    # One made-up row shows the number, shapes and types of the results.
    example = getattr(estimator, name)(schema.example(), *args, **kwargs)
    examples = example if isinstance(example, tuple) else (example,)

    def of_chunk(model: Estimator, X: Table) -> Any:
        if not X.shape[0]:
            return [part[:0] for part in examples]
        result = getattr(model, name)(X, *args, **kwargs)
        return result if isinstance(result, tuple) else (np.asarray(result),)

    # A copy, so that a later fit does not change what is still to be computed.
    model = delayed(copy(estimator))
    parts, lengths = row_parts(X)
    results = [delayed(of_chunk)(model, part) for part in parts]
    arrays = tuple(
        stack_parts([result[i] for result in results], lengths, part)
        for i, part in enumerate(examples)
    )
    return arrays if isinstance(example, tuple) else arrays[0]


def _require_lazy_call(estimator: Estimator, name: str, kwargs: dict[str, Any]) -> None:
    """Refuse the options that need all rows in memory."""
    if name == "transform" and output_container(estimator) != "default":
        raise ValueError(
            "A data frame as output would gather the whole Dask array. Call "
            "set_output(transform='default')."
        )
    if any(np.ndim(kwargs[key]) for key in ("groups", "exposure") if key in kwargs):
        raise ValueError("groups and exposure need X in memory. Compute it first.")
