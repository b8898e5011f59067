"""Class labels of any type, in any order, and classes that are small or late."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

import skmodular
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each


@each(DEFAULTS, when=is_classifier)
def test_labels_come_back_as_they_went_in(estimator):
    X, y = data_for(estimator)
    names = np.array(["ash", "birch", "cedar"])[y]
    for labels in names, y == 1, pd.Series(names, dtype="category"), pl.Series(names):
        predicted = estimator.fit(X, labels).predict(X)
        assert np.mean(predicted == np.asarray(labels)) > 0.95
        assert_array_equal(
            estimator.classes_[estimator.predict_proba(X).argmax(1)], predicted
        )


@each(DEFAULTS, when=is_classifier)
def test_cross_validation_on_rows_sorted_by_class(estimator):
    assert cross_val_score(estimator, *load_iris(return_X_y=True), cv=3).mean() > 0.9


@each(ESTIMATORS, when=is_classifier)
def test_a_class_may_have_one_row(estimator):
    X, y = data_for(estimator)
    y[0] = 3
    probabilities = estimator.fit(X, y).predict_proba(X)
    assert probabilities.shape == (120, 4)
    assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (skmodular.PairwiseModuleClassifier, "add_classes"),
        (skmodular.ARTMAPClassifier, "partial_fit"),
    ],
)
def test_a_class_turns_up_later(kind, method):
    X, y = data_for(kind())
    model = kind(random_state=0).fit(X[y < 2], y[y < 2])
    before = model.transform(X)
    later = slice(None) if method == "add_classes" else y == 2
    assert getattr(model, method)(X[later], y[later]).score(X, y) > 0.98
    if method == "add_classes":
        assert_allclose(model.transform(X)[:, : before.shape[1]], before)
