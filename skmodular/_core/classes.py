"""What all classifiers share."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from .dask_arrays import computed
from .inputs import row_by_row
from .params import Constraints, one_of
from .types import Array, Table

CLASS_WEIGHT: Constraints = {"class_weight": [dict, one_of("balanced"), None]}


class Classifier(ClassifierMixin):
    """An estimator that predicts the class of highest `predict_proba`."""

    classes_: Array

    @row_by_row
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

    def score(self, X: Table, y: Table, sample_weight: Table = None) -> float:
        """Return the share of the rows whose class is predicted.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        float
        """
        from sklearn.metrics import accuracy_score  # slow to import

        y, predicted, weight = computed(y, self.predict(X), sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weight))


def class_factors(class_weight: Any, classes: Array, mass: Array) -> Array:
    """Each class's factor, where `mass` is the total weight of its rows."""
    factors = compute_class_weight(
        class_weight,
        classes=classes,
        y=classes,
        sample_weight=np.where(mass > 0, mass, mass.max()),
    )
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors @ mass > 0):
        raise ValueError(
            "class_weight must be finite and not negative, and leave some row a "
            f"weight. Got {class_weight}."
        )
    return factors
