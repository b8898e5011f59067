import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

from skmodular import SplineNetRegressor

X, y = make_friedman1(900, 5, noise=0.1, random_state=0)
X = X * [1, 10, 0.1, 1, 1] + 2


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_hard_tiles_are_least_squares_on_their_own_rows(degree):
    model = SplineNetRegressor(
        3, degree=degree, blend=False, refine=False, alpha=0, random_state=0
    ).fit(X, y)
    terms = PolynomialFeatures(degree).fit_transform(
        (X - X.mean(axis=0)) / X.std(axis=0)
    )
    for rows in model.transform(X).T == 1:
        expected = LinearRegression().fit(terms[rows], y[rows]).predict(terms[rows])
        assert_allclose(model.predict(X[rows]), expected, atol=1e-5)


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("blend", [True, False])
def test_local_coefficients_give_the_prediction_from_the_raw_columns(degree, blend):
    both = np.column_stack([y, 1000 - y**2])
    model = SplineNetRegressor(
        4, degree=degree, blend=blend, max_iter=5, random_state=0
    ).fit(X, both)
    terms = PolynomialFeatures(degree).fit_transform(X)
    assert_allclose(
        np.vecdot(model.local_coefficients(X), terms[:, None]),
        model.predict(X),
        atol=1e-5,
    )


def test_blending_removes_the_steps_and_refinement_the_error():
    line = np.linspace(X[0], X[1], 4000)
    hard, blended, refined = (
        SplineNetRegressor(16, blend=blend, refine=refine, random_state=0).fit(
            X[:600], y[:600]
        )
        for blend, refine in [(False, False), (True, False), (True, True)]
    )
    steps = [np.abs(np.diff(model.predict(line))).max() for model in (hard, blended)]
    assert steps[1] < steps[0] / 10
    assert (
        1 - refined.score(X[600:], y[600:]) < (1 - blended.score(X[600:], y[600:])) / 5
    )


def test_tiles_with_fewer_rows_than_terms_stay_stable():
    model = SplineNetRegressor(40, degree=2, blend=False, refine=False, random_state=0)
    assert model.fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.85


def test_too_many_terms_are_refused(rng):
    with pytest.raises(ValueError, match="degree=3 on 30 columns makes 5456 terms"):
        SplineNetRegressor(degree=3).fit(rng.normal(size=(50, 30)), y[:50])


def test_the_delta_rule_keeps_what_a_fit_has_learned(rng):
    noisy = y + rng.normal(0, 3, len(y))
    model = SplineNetRegressor(4, degree=2, refine=False, random_state=0).fit(X, noisy)
    assert model.score(X, y) - model.partial_fit(X, noisy).score(X, y) < 0.05
