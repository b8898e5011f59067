"""`partial_fit` for the networks that learn from a stream of batches.

A class takes one of these as its method.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._utils import Table
from .methods import partial_fit_method
from .progress import Progress


def can_stream(estimator: Any) -> bool:
    if getattr(estimator, "solver", None) == "lbfgs":
        raise AttributeError("L-BFGS cannot learn from a stream. Use 'adam' or 'sgd'.")
    return True


def _regressor_partial_fit(
    self: Any, X: Table, y: Table, sample_weight: Table = None
) -> Any:
    """Learn from one batch, in one pass at a constant rate.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Unless `fit` came before, the model keeps the first 1,000 rows until it has
        learned the scaling from them. A textbook setting takes it from the first batch.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    self
    """
    with Progress(self, X, y, sample_weight) as progress:
        is_first = not self.__sklearn_is_fitted__()
        schema = self._batch_schema(X)
        rows = self._read_rows(schema, X, y, sample_weight, reset=is_first)
        self._learn_batch(schema, rows, progress)
    return self


def _classifier_partial_fit(
    self: Any, X: Table, y: Table, classes: Table = None, sample_weight: Table = None
) -> Any:
    """Learn from one batch, in one pass at a constant rate.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Unless `fit` came before, the model keeps the first 1,000 rows until it has
        learned the scaling from them. A textbook setting takes it from the first batch.
    y : array-like of shape (n_samples,)
    classes : array-like of shape (n_classes,), default=None
        Every class of the stream. Needed if the first batch lacks some.
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    self
    """
    if self.class_weight == "balanced":
        raise ValueError(
            "class_weight='balanced' needs all rows at once. For partial_fit, give a "
            "dictionary of weights."
        )
    with Progress(self, X, y, sample_weight) as progress:
        is_first = not self.__sklearn_is_fitted__()
        schema = self._batch_schema(X)
        if classes is not None:
            labels = np.unique(classes)
            if is_first:
                # Repeated, or scikit-learn would warn that they look like numbers.
                self._start_classes(np.repeat(labels, 3))
            elif not np.array_equal(labels, self.classes_):
                raise ValueError(f"classes must stay {self.classes_}. Got {classes}.")
        reset = is_first and classes is None
        rows = self._read_rows(schema, X, y, sample_weight, reset)
        self._learn_batch(schema, rows, progress)
    return self


def _as_method(function: Callable[..., Any]) -> Any:
    function.__name__ = "partial_fit"
    return available_if(can_stream)(partial_fit_method(function))


regressor_partial_fit = _as_method(_regressor_partial_fit)
classifier_partial_fit = _as_method(_classifier_partial_fit)
