"""Counts, rates and amounts: positive predictions that add up."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit

import skmodular as sm
from skmodular.modules import GammaDeviance, Network, PoissonDeviance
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
    network = Network([("committee", model.to_module(frozen=True))])
    outer = sm.ModularNetworkRegressor(network, max_iter=1).fit(X, y)
    assert_allclose(outer.predict(X), predicted, atol=0.01 * y.std())
    assert_allclose(
        model.fit(X, y / 2**20, exposure).predict(X), predicted / 2**20, rtol=0.01
    )


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_code_multiplies_the_amount_by_its_own_factor(loss, rng):
    code = rng.integers(150, size=1800)
    mean = np.where(rng.random(150) < 0.12, 30, 3)[code]
    X = np.c_[code, rng.normal(size=1800)]
    model = sm.CommitteeRegressor(loss=loss, effort=0.1, random_state=0)
    model.fit(X[:1400], rng.gamma(5, mean / 5)[:1400])
    assert model.score(X[1400:], mean[1400:]) > 0.85


def test_a_first_fold_may_have_no_claim(rng):
    X = rng.normal(size=(300, 2))
    y = 500.0 * (np.arange(300) % 60 == 59)
    model = sm.CommitteeRegressor(
        loss="poisson", effort=0.1, cv=TimeSeriesSplit(5), random_state=0
    )
    linear = model.fit(X, y).transform(X)[:, 2]
    assert linear.mean() == pytest.approx(y.mean(), rel=0.1)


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


def quantiles_at(row, X, y, **params):
    model = sm.CommitteeRegressor(effort=0.25, random_state=0, **params).fit(X, y)
    return model.predict_quantiles([row], [0.05, 0.5])[0]


def test_a_small_segment_that_is_never_zero_keeps_its_own_quantiles(rng):
    has_contract = np.arange(1900) < 25
    X = np.c_[has_contract, rng.normal(size=1900)]
    others = (rng.random(1900) < 0.1) * rng.gamma(2, 20, 1900)
    y = np.where(has_contract, rng.normal(500, 30, 1900), others)
    assert quantiles_at([1, 0], X, y)[1] == pytest.approx(500, abs=50)


def test_one_refund_leaves_the_floor(rng):
    X = rng.normal(size=(1000, 2))
    y = (rng.random(1000) < 0.3) * rng.gamma(2, 20, 1000)
    y[0] = -5
    assert quantiles_at([0, 0], X, y).tolist() == [0, 0]


def test_a_floor_heeds_rows_that_were_never_validated(rng):
    is_closed = (np.arange(600) < 300) & (rng.random(600) < 0.3)
    X = np.c_[is_closed, rng.normal(size=600)]
    y = ~is_closed * np.maximum(10, 12 + 4 * X[:, 1] + rng.normal(size=600))
    assert quantiles_at([1, 0], X, y, cv=TimeSeriesSplit(3, test_size=60))[1] < 2
