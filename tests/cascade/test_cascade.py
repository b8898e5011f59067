import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from skmodular import CascadeCorrelationRegressor
from skmodular.cascade._candidates import Covariance, Projection, Residual

FUNCTIONS = {
    "tanh": np.tanh,
    "sigmoid": expit,
    "gaussian": lambda z: np.exp(-z * z / 2),
}


def textbook(**params):
    settings = {"max_hidden_units": 4, "early_stopping": False, "alpha": 0}
    return CascadeCorrelationRegressor(random_state=0, **settings | params)


@pytest.mark.parametrize("criterion", ["covariance", "projection"])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_units_read_all_before_them_and_the_output_is_least_squares(
    activation, criterion
):
    X, y = make_friedman1(200, 5, random_state=0)
    model = textbook(activation=activation, criterion=criterion).fit(X, y)
    hidden, features = model.network_.weights["cascade"], scale(X)
    for coef, intercept in zip(hidden["coef"], hidden["intercept"], strict=True):
        net = features @ coef[: features.shape[1]] + intercept
        features = np.column_stack([features, FUNCTIONS[activation](net)])
    assert features.shape == (200, 9)
    assert_allclose(model.transform(X), features, atol=1e-11)
    assert_allclose(
        model.predict(X), LinearRegression().fit(features, y).predict(features)
    )
    assert model.score(X, y) > LinearRegression().fit(X, y).score(X, y) + 0.05


def test_installed_units_are_frozen():
    X, y = make_friedman1(200, 5, random_state=0)
    small, large = (textbook(max_hidden_units=n).fit(X, y).transform(X) for n in (2, 5))
    assert_allclose(large[:, :7], small, atol=1e-12)


def test_covariance_is_equation_16_1(rng):
    errors, outputs = rng.normal(size=(30, 2)), rng.normal(size=(3, 30))
    scores, _ = Covariance(Residual(None, errors, np.ones(30)), None)(outputs)
    expected = [
        sum(abs(sum((v - v.mean()) * (e - e.mean()))) for e in errors.T)
        for v in outputs
    ]
    assert_allclose(scores, expected)


def test_projection_is_the_drop_in_squared_error(rng):
    design, y, outputs = (rng.normal(size=s) for s in [(4, 50), (50, 2), (3, 50)])
    coef, before, *_ = np.linalg.lstsq(design.T, y)
    criterion = Projection(
        Residual(design, y - design.T @ coef, np.ones(50)), np.zeros(5)
    )
    after = [np.linalg.lstsq(np.vstack([design, v]).T, y)[1].sum() for v in outputs]
    assert_allclose(criterion(outputs)[0], (before.sum() - after) / 2, rtol=1e-3)


@pytest.mark.parametrize("kind", [Covariance, Projection])
def test_criteria_give_their_own_gradient(kind, rng):
    residual = Residual(
        rng.normal(size=(4, 20)), rng.normal(size=(20, 2)), rng.random(20)
    )
    criterion, outputs = kind(residual, np.ones(5)), rng.normal(size=(3, 20))
    direction = 1e-6 * rng.normal(size=outputs.shape)
    change = criterion(outputs + direction)[0] - criterion(outputs - direction)[0]
    assert_allclose(change / 2, np.vecdot(criterion(outputs)[1], direction), rtol=1e-5)


def test_held_out_rows_choose_the_size(rng):
    X = rng.normal(size=(1000, 3))
    model = CascadeCorrelationRegressor(random_state=0)
    assert model.fit(X, X @ [1, 2, 3]).n_hidden_units_ == 0
    assert model.fit(X, rng.normal(size=1000)).n_hidden_units_ <= 3
    assert (
        model.fit(X[:800], X[:800].prod(axis=1)).score(X[800:], X[800:].prod(axis=1))
        > 0.9
    )
