"""What a fitted model says about itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import skmodular
import skmodular as sm
from skmodular import MixtureOfExperts
from skmodular.datasets import make_rents
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    data_for,
    each,
    is_all_ours,
    is_supervised,
)


@each(ESTIMATORS, when=lambda e: hasattr(e, "predict_gradient") and is_all_ours(e))
def test_the_gradient_is_the_slope_of_the_prediction(estimator, rng):
    X, y = data_for(estimator, 60)
    X[:, 3] = np.exp(X[:, 3] / 2)
    estimator.fit(X, y)
    predict = estimator.predict_proba if is_classifier(estimator) else estimator.predict
    rows, steps = X[:5] * rng.uniform(0.9, 1.1, (5, 4)), 1e-6 * np.eye(4)
    slopes = (
        np.stack([predict(rows + s) - predict(rows - s) for s in steps], axis=-1) / 2e-6
    )
    assert_allclose(estimator.predict_gradient(rows), slopes, rtol=1e-3, atol=1e-5)


@each(DEFAULTS, when=is_supervised)
def test_feature_selection_finds_the_columns_that_matter(estimator, rng):
    X = rng.normal(size=(300, 4)) * [1, 100, 1, 0.01]
    y = X[:, 2] + 100 * X[:, 3]
    y = y > 0 if is_classifier(estimator) else y
    for selector in (
        RFE(estimator, n_features_to_select=2, step=2),
        SelectFromModel(estimator),
    ):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [2, 3]


def test_importances_are_by_the_users_columns():
    X, y = make_rents(500, random_state=0)
    shares = sm.RBFNetRegressor(random_state=0).fit(X, y).feature_importances_
    assert shares.sum() == pytest.approx(1)
    assert X.columns[np.argsort(-shares)[:2]].tolist() == ["area", "district"]


def test_local_coefficients_of_a_plane(rng):
    X = rng.random((500, 3))
    model = sm.SplineNetRegressor(random_state=0).fit(X, 5 + X @ [1, 2, 3])
    assert_allclose(model.local_coefficients(X).mean(axis=0), [5, 1, 2, 3], rtol=0.03)
    assert model.local_term_names_.tolist() == ["(intercept)", "x0", "x1", "x2"]


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_local_coefficients_are_the_taylor_polynomial(degree, rng):
    X = rng.uniform(1, 3, (200, 2))
    model = sm.SplineNetRegressor(6, degree=degree, refine=False, random_state=0).fit(
        X, np.sin(X.prod(axis=1))
    )
    coef, terms = model.local_coefficients(X[:1])[0], PolynomialFeatures(degree)
    near = X[:1] + np.outer([0.004, 0.002], [1, -2])
    errors = terms.fit_transform(near) @ coef - model.predict(near)
    assert errors[0] / errors[1] == pytest.approx(2 ** (degree + 1), rel=0.25)


def test_intervals_come_through_a_pipeline():
    X, y = data_for(model := sm.MixtureOfExperts(2, solver="em"))
    pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    expected = model.predict_quantiles(pipeline[0].transform(X), [0.1, 0.9])
    assert_allclose(pipeline.predict(X, quantiles=[0.1, 0.9]), expected)


def test_a_wide_network_prints_within_a_terminal(rng):
    model = sm.MixtureOfExperts(max_iter=1).fit(
        rng.normal(size=(50, 80)), rng.normal(size=50)
    )
    lines = str(model.network_).splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) < 40


def test_local_models_are_in_the_users_units(rng):
    X = rng.normal([500, 0], [100, 0.01], (500, 2))
    y = 7 + X @ [0.02, -300]
    spline = skmodular.SplineNetRegressor(2, refine=False, alpha=0).fit(X, y)
    assert_allclose(spline.local_coefficients(X[:1]), [[7, 0.02, -300]], rtol=1e-6)
    mixture = MixtureOfExperts(1, solver="em", alpha=0).fit(X, y)
    assert_allclose(mixture.coef_, [[0.02, -300]], rtol=1e-6)
