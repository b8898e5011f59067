"""Fitted networks, and other fitted estimators, as modules of larger networks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from skmodular import (
    CascadeCorrelationRegressor,
    MixtureOfExperts,
    ModularNetworkClassifier,
    ModularNetworkRegressor,
    RBFNetRegressor,
)
from skmodular.modules import (
    Columns,
    Concatenate,
    Fitted,
    GatedSum,
    Linear,
    Network,
    Softmax,
    Sum,
    check_gradient,
)
from tests.catalog import ESTIMATORS, data_for, each

X, y = make_friedman1(400, 5, noise=0.1, random_state=0)
X, y = X * [1, 1e3, 1e-3, 1, 1] + [1e7, 0, 0, 0, 0], 1e4 * y + 1e9


def is_a_supervised_network(estimator):
    return hasattr(estimator, "to_module") and (
        is_regressor(estimator) or is_classifier(estimator)
    )


def outer(*nodes, **params):
    return ModularNetworkRegressor(Network(list(nodes)), random_state=0, **params)


@each(ESTIMATORS, when=is_a_supervised_network)
@pytest.mark.parametrize("standardize", [True, False])
def test_a_module_reproduces_its_estimator_inside_another(estimator, standardize):
    X, y = data_for(estimator)
    X = X / 5 + 1
    if "standardize" in estimator.get_params():
        estimator.set_params(standardize=standardize)
    estimator.fit(X, y)
    method = "predict_proba" if is_classifier(estimator) else "predict"
    expected = getattr(estimator, method)(X)
    module = pickle.loads(pickle.dumps(clone(estimator.to_module(frozen=True))))
    assert_allclose(module.evaluate(X).reshape(expected.shape), expected, atol=1e-12)
    assert_allclose(
        estimator.to_module(features=True).evaluate(X), estimator.transform(X)
    )

    kind = (
        ModularNetworkClassifier
        if is_classifier(estimator)
        else ModularNetworkRegressor
    )
    larger = kind(Network([("inner", module)])).fit(X[:50], y[:50])
    assert_allclose(getattr(larger, method)(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    "inner",
    [
        CascadeCorrelationRegressor(3, random_state=0),
        RBFNetRegressor(10, refine=False, random_state=0),
        MixtureOfExperts((2, 2), solver="em", tol=0.01, random_state=0),
        ModularNetworkRegressor(max_iter=5, random_state=0),
    ],
)
def test_a_module_trains_on_and_leaves_its_estimator_alone(inner):
    before = inner.fit(X, y).predict(X)
    larger = outer(("inner", inner.to_module()), alpha=0.01).fit(X, y)
    assert 1 - larger.score(X, y) < 0.8 * (1 - inner.score(X, y))
    assert_array_equal(inner.predict(X), before)


@pytest.mark.parametrize("seed", [1, 5])
def test_early_stopping_outlasts_a_start_that_saw_the_validation_rows(seed):
    inner = CascadeCorrelationRegressor(3, random_state=seed).fit(X, y)
    larger = outer(("inner", inner.to_module()), alpha=0.01).fit(X, y)
    assert 1 - larger.score(X, y) < 0.9 * (1 - inner.score(X, y))


def test_a_fitted_network_passes_the_gradient_check():
    X, y = make_friedman1(100, 5, random_state=0)
    check_gradient(RBFNetRegressor(5, random_state=0).fit(X, y).to_module(), X[:10])


def test_a_correction_adds_to_a_frozen_model_in_its_own_units():
    tree = DecisionTreeRegressor(max_depth=3).fit(X, y)
    shifted = tree.predict(X) + 5e4 * X[:, 3]
    model = outer(
        ("tree", Fitted(tree)),
        ("correction", Linear(), "X"),
        ("total", Sum(), ["tree", "correction"]),
        solver="lbfgs",
        alpha=0,
    )
    assert_allclose(clone(model).fit(X, shifted).predict(X), shifted, atol=1)


def test_a_gate_learns_which_member_of_a_committee_to_trust():
    is_low = X[:, 3] < 0.5
    members = [
        DecisionTreeRegressor().fit(X[rows], y[rows]) for rows in (is_low, ~is_low)
    ]
    model = outer(
        ("low", Fitted(members[0]), "X"),
        ("high", Fitted(members[1]), "X"),
        ("scores", Linear(2), "X"),
        ("gate", Softmax()),
        ("committee", GatedSum(), ["gate", "low", "high"]),
        transform_node="gate",
    ).fit(X, y)
    assert np.mean((model.transform(X)[:, 0] > 0.5) == is_low) > 0.95


def test_a_frozen_transformer_and_classifier_feed_a_trained_layer():
    pca, labels = PCA(2).fit(X), y > np.median(y)
    model = outer(
        ("pca", Fitted(pca)),
        ("out", Linear()),
        solver="lbfgs",
        alpha=0,
        early_stopping=False,
    )
    expected = LinearRegression().fit(pca.transform(X), y).predict(pca.transform(X))
    assert_allclose(model.fit(X, y).predict(X), expected, atol=1)
    tree = DecisionTreeClassifier(max_depth=2).fit(X, labels)
    wrapped = ModularNetworkClassifier(Network([("tree", Fitted(tree))])).fit(X, labels)
    assert_allclose(wrapped.predict_proba(X), tree.predict_proba(X))


def test_named_columns_reach_a_module_in_the_order_it_knows():
    frame = pd.DataFrame(X, columns=list("abcde"))
    by_name = make_pipeline(
        make_column_transformer(("passthrough", ["d"])), LinearRegression()
    )
    for inner in RBFNetRegressor(4, refine=False), by_name:
        inner.fit(frame[["d", "b"]], y)
        module = Fitted(inner) if inner is by_name else inner.to_module(frozen=True)
        model = outer(("pick", Columns(["d", "b"])), ("inner", module)).fit(frame, y)
        assert_allclose(
            model.predict(frame), inner.predict(frame[["d", "b"]]), rtol=1e-12
        )
        with pytest.raises(ValueError, match=r"Put Columns\(\['d', 'b'\]\) before it"):
            outer(("inner", module)).fit(frame[["b", "d"]], y)


def test_no_gradient_passes_through_a_fitted_estimator():
    with pytest.raises(ValueError, match=r"gradient through node 'tree' \(Fitted\)"):
        outer(
            ("map", Linear(5)), ("tree", Fitted(DecisionTreeRegressor().fit(X, y)))
        ).fit(X, y)
    with pytest.raises(ValueError, match=r"'tree' \(Fitted\).*not fitted"):
        outer(("tree", Fitted(DecisionTreeRegressor()))).fit(X, y)


def test_predictions_keep_their_meaning_through_sums_and_joins(rng):
    noisy = y + rng.normal(0, 1e5, len(y))
    line = LinearRegression().fit(X, noisy)
    tree = DecisionTreeRegressor(max_depth=3).fit(X, noisy - line.predict(X))
    a, b = ("a", Fitted(line), "X"), ("b", Fitted(tree), "X")
    total = outer(a, b, ("sum", Sum(), ["a", "b"])).fit(X, noisy)
    assert_allclose(total.predict(X), line.predict(X) + tree.predict(X), rtol=1e-12)

    heads = outer(a, ("head", Linear(1), "X"), ("both", Concatenate(), ["head", "a"]))
    heads.fit(X, np.column_stack([X[:, 1], noisy]))
    assert_allclose(heads.predict(X)[:, 1], line.predict(X), rtol=1e-12)

    gate = ("scores", Linear(2), "X"), ("gate", Softmax())
    stacked = (
        ("twice", Concatenate(), ["a", "a"]),
        ("mix", GatedSum(), ["gate", "twice"]),
    )
    assert_allclose(
        outer(a, *gate, *stacked).fit(X, noisy).predict(X), line.predict(X), rtol=1e-12
    )


def test_a_network_trains_on_towards_a_target_in_other_units():
    module = RBFNetRegressor(10, random_state=0).fit(X, y).to_module()
    assert outer(("inner", module)).fit(X, y / 1000 - 7).score(X, y / 1000 - 7) > 0.95
