"""`partial_fit` for the estimators that learn from a stream of batches."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._core.base import fit_method
from .._core.progress import Progress
from .._core.rows import Rows, mean_weight
from .._core.types import Table
from ._classifier import NetworkClassifier
from ._estimator import NetworkEstimator, NetworkRegressor


def can_stream(estimator: Any) -> bool:
    if getattr(estimator, "solver", None) == "lbfgs":
        raise AttributeError("L-BFGS cannot learn from a stream. Use 'adam' or 'sgd'.")
    return True


class Streaming(NetworkEstimator):
    _fits_chunks = True

    def _learn_batch(self, rows: Rows, is_first: bool, progress: Progress) -> None:
        """Learn from raw rows, whose weights are about one on average."""
        raise NotImplementedError

    def _take_batch(self, rows: Rows, is_first: bool, progress: Progress) -> None:
        if is_first:
            self._mean_weight = mean_weight(rows)
        factors = self._factors(rows.class_mass) / self._mean_weight
        self._learn_batch(rows.reweighed(factors), is_first, progress)


class StreamingRegressor(NetworkRegressor, Streaming):
    @available_if(can_stream)
    @fit_method
    def partial_fit(self, X: Table, y: Table, sample_weight: Table = None) -> Self:
        """Learn from one batch, in one pass at a constant rate.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The first batch, unless `fit` came before, fixes the scaling.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            is_first = not self.__sklearn_is_fitted__()
            self._take_batch(
                self._read(X, y, sample_weight, is_first), is_first, progress
            )
        return self


class StreamingClassifier(NetworkClassifier, Streaming):
    @available_if(can_stream)
    @fit_method
    def partial_fit(
        self, X: Table, y: Table, classes: Table = None, sample_weight: Table = None
    ) -> Self:
        """Learn from one batch, in one pass at a constant rate.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The first batch, unless `fit` came before, fixes the scaling.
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
                "class_weight='balanced' needs all rows at once. For partial_fit, give "
                "a dictionary of weights."
            )
        with Progress(self, X, y, sample_weight) as progress:
            is_first = not self.__sklearn_is_fitted__()
            rows = self._read(X, y, sample_weight, is_first, classes)
            if classes is not None and not np.array_equal(
                np.unique(classes), self.classes_
            ):
                raise ValueError(f"classes must stay {self.classes_}. Got {classes}.")
            self._take_batch(rows, is_first, progress)
        return self
