"""The shell of every classifier whose network gives the classes' probabilities."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from .._core.classes import Classifier, class_factors
from .._core.dask_arrays import distinct_labels
from .._core.inputs import row_by_row
from .._core.rows import Rows
from .._core.types import Array, Table
from .._core.views import Readable, derived
from .._core.weights import check_weights
from ._estimator import NetworkEstimator


class NetworkClassifier(Classifier, NetworkEstimator):
    """A network with an output for each class."""

    class_weight: Any

    @row_by_row
    def predict_proba(self, X: Table) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._evaluate(X)

    def _read(
        self,
        X: Table,
        y: Table,
        sample_weight: Table,
        reset: bool,
        classes: Table = None,
    ) -> Rows:
        X, y = self._validated(X, reset, y=y)
        check_classification_targets(y)
        if reset:
            self.classes_ = np.unique(y if classes is None else classes)
            if len(self.classes_) < 2:
                raise ValueError("y has only 1 class. A classifier needs at least two.")
        return Rows(X, self._one_hot(y), check_weights(sample_weight, len(X)), True)

    def _outline(self, y: Any) -> Array:
        # Repeated, or scikit-learn would warn that the labels look like numbers.
        return distinct_labels(y).repeat(3)

    def _one_hot(self, y: Array) -> Readable:
        n_classes = len(self.classes_)
        return derived(
            lambda places: (places[:, None] == np.arange(n_classes)).astype(float),
            self._places(y),
            width=n_classes,
        )

    def _places(self, y: Array) -> Array:
        """Each label's position in `classes_`."""
        labels, inverse = np.unique(y, return_inverse=True)
        known = self.classes_.tolist()
        if unknown := [label for label in labels.tolist() if label not in known]:
            raise ValueError(
                f"y holds the labels {unknown}, but the model's classes are {known}. "
                "Fit a new model on all classes."
            )
        return self.classes_.searchsorted(labels)[inverse]

    def _factors(self, class_mass: Array) -> Array:
        if self.class_weight is None:
            return super()._factors(class_mass)
        return class_factors(self.class_weight, self.classes_, class_mass)
