"""Counts, rates and amounts: positive predictions that add up."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import skmodular as sm
from skmodular.modules import GammaDeviance, PoissonDeviance
from tests.test_export import assert_alike


def claims(loss, n_rows=1500):
    """Columns, amounts per year, years, and the true means."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    exposure = rng.uniform(0.1, 1, n_rows)
    rate = np.exp(X[:, 0] - 1)
    if loss == "gamma":
        return X, rng.gamma(2, 500 * rate), exposure, 1000 * rate
    amount = rng.gamma(2 * rng.poisson(rate * exposure), 500)
    return X, amount / exposure, exposure, 1000 * rate


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_amounts_are_positive_add_up_and_ignore_the_currency(loss):
    X, y, exposure, truth = claims(loss)
    model = sm.CommitteeRegressor(loss=loss, effort=0.25, random_state=0)
    predicted = model.fit(X, y, exposure).predict(X)
    assert predicted @ exposure == pytest.approx(y @ exposure, rel=0.02)
    assert np.median(np.abs(np.log(predicted / truth))) < 0.2
    assert model.predict(100 * X).min() > 0
    assert model.predict_quantiles(X, 0.01).min() >= 0
    assert_alike(model, X)
    assert_allclose(
        model.fit(X, y / 2**20, exposure).predict(X), predicted / 2**20, rtol=0.01
    )


def test_a_member_that_goes_negative_is_held_above_zero():
    X, y, exposure, _ = claims("poisson")
    model = sm.CommitteeRegressor([("line", LinearRegression())], loss="poisson")
    predicted = model.fit(X, y, exposure).predict(X)
    assert predicted.min() > 0
    assert predicted @ exposure == pytest.approx(y @ exposure)


@pytest.mark.parametrize(
    ("loss", "y"), [("poisson", [1, -1]), ("poisson", [0, 0]), ("gamma", [1, 0])]
)
def test_impossible_amounts_are_refused(loss, y):
    with pytest.raises(ValueError, match=f"loss='{loss}' needs y >.*Choose another"):
        sm.CommitteeRegressor(loss=loss).fit(np.eye(2), y)


@pytest.mark.parametrize(
    ("loss", "cost"), [("poisson", PoissonDeviance()), ("gamma", GammaDeviance())]
)
def test_a_network_keeps_its_total(loss, cost):
    X, y, exposure, _ = claims(loss)
    model = sm.ModularNetworkRegressor(cost=cost, random_state=0).fit(X, y, exposure)
    assert model.predict(X) @ exposure == pytest.approx(y @ exposure)


def test_an_interval_reaches_the_zero_that_most_rows_have(rng):
    X = rng.integers(2, size=(4000, 2))
    has_bought = rng.random(4000) < 0.02 + 0.1 * X[:, 0]
    model = sm.CommitteeRegressor(effort=0.25, random_state=0)
    model.fit(X, has_bought * rng.gamma(4, 15, 4000))
    lower, upper = model.predict_quantiles([[0, 0], [1, 1]], [0.05, 0.95]).T
    assert lower.tolist() == [0, 0]
    assert upper[0] == 0
    assert upper[1] > 20
