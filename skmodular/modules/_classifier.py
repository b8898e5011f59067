"""The shell of every classifier whose network gives the classes' probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from .._core.classes import class_factors
from .._core.rows import Rows, check_weights
from .._core.types import Array, Table
from ._estimator import NetworkEstimator


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """A network with an output for each class."""

    class_weight: Any
    classes_: Array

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

    def predict(self, X: Table) -> Array:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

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

    def _one_hot(self, y: Array) -> Array:
        labels, inverse = np.unique(y, return_inverse=True)
        known = self.classes_.tolist()
        if unknown := [label for label in labels.tolist() if label not in known]:
            raise ValueError(
                f"y holds the labels {unknown}, but the model's classes are {known}. "
                "Fit a new model on all classes."
            )
        one_hot = np.zeros((len(y), len(known)))
        one_hot[np.arange(len(y)), self.classes_.searchsorted(labels)[inverse]] = 1
        return one_hot

    def _reweighed(self, rows: Rows) -> Rows:
        if self.class_weight is None:
            return rows
        factors = class_factors(self.class_weight, self.classes_, rows.weight @ rows.y)
        weight = rows.weight * (rows.y @ factors)
        return replace(rows, weight=weight)[weight > 0]
