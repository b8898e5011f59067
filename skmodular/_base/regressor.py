"""What all regressors share."""

from functools import partial

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from .._data import computed, is_dask, read_values, require_target
from .._utils import Array, Table
from .estimator import TargetReader
from .explaining import feature_importances
from .methods import row_by_row
from .network import NetworkEstimator


class Regressor(MultiOutputMixin, RegressorMixin, NetworkEstimator):
    """A network whose output is one or more real targets."""

    n_outputs_: int
    feature_importances_ = property(feature_importances)

    @row_by_row
    def predict(self, X: Table) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Shaped as ``y`` was in `fit`.
        """
        return self._like_y(self._evaluate(X))

    def score(self, X: Table, y: Table, sample_weight: Table = None) -> float:
        """Return the coefficient of determination, averaged over the outputs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        float
        """
        from sklearn.metrics import r2_score  # slow to import

        y, predicted, weight = computed(y, self.predict(X), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weight))

    def _like_y(self, values: Array) -> Array:
        """Drop the axis of outputs, which is the second, if ``y`` had none."""
        return values[:, 0] if self._y_is_flat else values

    def _target_reader(self, y: Table, reset: bool) -> tuple[TargetReader, int]:
        require_target(self, y)
        if reset:
            shape = y.shape if is_dask(y) else np.asarray(y).shape
            self._y_is_flat = len(shape) == 1
            self.n_outputs_ = shape[1] if len(shape) > 1 else 1
        return partial(read_values, n_outputs=self.n_outputs_), self.n_outputs_
