"""What all classifiers share."""

from functools import partial
from typing import Any

from sklearn.base import ClassifierMixin

from .._data import OpenClassWeight, computed, find_classes, one_hot, require_target
from .._utils import Array, Table
from .contributions import predict_contributions
from .domain import in_domain
from .estimator import Estimator, TargetReader
from .explaining import feature_importances
from .methods import row_by_row


class Classifier(ClassifierMixin, Estimator):
    """An estimator that predicts the class of highest `predict_proba`."""

    classes_: Array
    class_weight: Any
    _takes_new_classes = False  # after `fit`
    feature_importances_ = property(feature_importances)
    in_domain = in_domain
    predict_contributions = predict_contributions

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

    def _target_reader(self, y: Table, reset: bool) -> tuple[TargetReader | None, int]:
        require_target(self, y)
        if reset:
            self._start_classes(y)
        return partial(one_hot, classes=self.classes_), len(self.classes_)

    def _start_classes(self, labels: Table) -> None:
        self.classes_ = find_classes(labels)
        if len(self.classes_) < 2:
            raise ValueError("y has only 1 class. A classifier needs at least two.")

    @property
    def _class_labels(self) -> Array:
        return self.classes_

    @property
    def _class_weight(self) -> Any:
        if self._takes_new_classes and isinstance(self.class_weight, dict):
            return OpenClassWeight(self.class_weight)
        return self.class_weight
