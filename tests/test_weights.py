"""Sample weights and class weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier, is_clusterer

import skmodular
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, is_weighted, outputs


@each(ESTIMATORS, when=is_weighted)
def test_row_order_and_the_weights_total_do_not_matter(estimator, rng):
    X, y = data_for(estimator)
    order, expected = rng.permutation(len(X)), outputs(clone(estimator).fit(X, y), X)
    estimator.fit(
        X[order], None if y is None else y[order], np.full(len(X), 1 / len(X))
    )
    assert_allclose(outputs(estimator, X), expected, atol=1e-9)


@each(ESTIMATORS, when=lambda e: is_classifier(e) and is_weighted(e))
def test_a_class_without_weight_is_never_predicted(estimator):
    if estimator.get_params().get("expert") or estimator.get_params().get("estimator"):
        pytest.skip("an estimator of the user's needs rows of every class")
    X, y = data_for(estimator)
    assert 0 not in estimator.fit(X, y, sample_weight=y > 0).predict(X)


@each(DEFAULTS, when=is_classifier)
def test_balanced_weights_bring_out_a_rare_class(estimator, rng):
    y = np.arange(1000) % 20 == 0
    X, rare = rng.normal(size=(1000, 2)) + y[:, None], rng.normal(size=(500, 2)) + 1
    recall = estimator.fit(X, y).predict(rare).mean()
    estimator.set_params(class_weight="balanced").fit(X, y)
    assert estimator.predict(rare).mean() > recall + 0.25


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (skmodular.PairwiseModuleClassifier, "add_classes"),
        (skmodular.ARTMAPClassifier, "partial_fit"),
    ],
)
def test_a_class_may_be_weighted_before_it_turns_up(kind, method):
    X, y = data_for(kind())

    def share(class_weight):
        model = kind(class_weight=class_weight, random_state=0).fit(X[y < 2], y[y < 2])
        return getattr(model, method)(X, y).predict_proba(X)[:, 2].mean()

    assert share({2: 50}) > share(None)
    with pytest.raises(ValueError, match="class_weight"):
        share({"2": 50})


@each(
    DEFAULTS, when=lambda estimator: is_clusterer(estimator) and is_weighted(estimator)
)
def test_a_level_of_weight_zero_does_not_shift_the_labels(estimator, rng):
    X = pd.DataFrame(
        {"shop": rng.choice(list("abcde"), 200), "x": rng.normal(size=200)}
    )
    is_used = X["shop"].isin(["c", "d", "e"]).to_numpy()
    estimator.fit(X, sample_weight=is_used * 1.0)
    assert np.mean(estimator.labels_[is_used] == estimator.predict(X[is_used])) > 0.95
