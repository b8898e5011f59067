"""What all regressors share."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from .._data import Rows, Schema, computed, is_dask, read_values, require_target
from .._utils import Array, Table, check_quantiles
from ..modules import Network
from .assuring import assured
from .contributions import predict_contributions
from .domain import in_domain
from .estimator import TargetReader
from .explaining import feature_importances
from .intervals import Intervals
from .job import Job, RawJob, Result
from .learner import Learner
from .methods import row_by_row
from .network import NetworkEstimator


class Regressor(MultiOutputMixin, RegressorMixin, NetworkEstimator):
    """A network whose output is one or more real targets."""

    n_outputs_: int
    intervals_: Intervals | None
    # What makes a fit validate, in the words of an error message.
    _validating_settings = "early_stopping=True"
    feature_importances_ = property(feature_importances)
    in_domain = in_domain
    predict_contributions = predict_contributions

    @row_by_row
    def predict(self, X: Table, quantiles: ArrayLike | None = None) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        quantiles : float or list of float, default=None
            If given, return `predict_quantiles` instead. A ``Pipeline`` passes this on.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Shaped as ``y`` was in `fit`.
        """
        if quantiles is not None:
            return self.predict_quantiles(X, quantiles)
        return self._like_y(self._evaluate(X))

    @row_by_row
    def predict_quantiles(
        self, X: Table, quantiles: ArrayLike = (0.05, 0.5, 0.95)
    ) -> Array:
        """Predict quantiles of each row's target, for prediction intervals.

        They come from the errors on the validation rows of `fit`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        quantiles : float or list of float, default=(0.05, 0.5, 0.95)
            Each strictly between 0 and 1.

        Returns
        -------
        ndarray
            Shaped as `predict`'s result, and for a list with a last axis of quantiles.
        """
        levels = check_quantiles(quantiles)
        cells = self._read(X)
        if self.intervals_ is None:
            raise ValueError(self._why_no_intervals())
        graph = self.intervals_.graph_after(self._graph)
        outputs = self._values_of(graph, graph.output, cells, X)
        values = self._like_y(self.intervals_.quantiles(outputs, levels.ravel()))
        return values if levels.ndim else values[..., 0]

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

    def _why_no_intervals(self) -> str:
        start = f"This {type(self).__name__} has no intervals, which need validation."
        if not self._learner().folds:
            return f"{start} Set {self._validating_settings}, and fit again."
        return (
            f"{start} It learned from partial_fit or from very few rows, or was stored "
            "by an earlier version. Call fit again, with more than eight rows."
        )

    def _assure(self, learner: Learner, raw: RawJob, job: Job, result: Result) -> None:
        super()._assure(learner, raw, job, result)
        graph, self.intervals_ = assured(learner, raw, job, result, self._graph)
        self.network_ = Network.from_graph(graph)

    def _assure_batch(self, schema: Schema, rows: Rows) -> None:
        super()._assure_batch(schema, rows)
        self.intervals_ = None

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
