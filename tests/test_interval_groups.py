"""Intervals hold within groups of rows, and amounts stay above zero."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_regressor

import skmodular as sm
from skmodular.modules import Linear, Network
from tests.catalog import DEFAULTS, each

REGRESSORS = list(filter(is_regressor, DEFAULTS))


def coverage(model, X, y):
    lower, upper = model.predict(X, quantiles=[0.05, 0.95]).T
    return np.mean((lower <= y) & (y <= upper))


@each(REGRESSORS)
def test_noisy_levels_gaps_and_unseen_levels_are_covered(estimator, rng):
    plant = rng.integers(5, size=6000)
    shop = rng.integers(30, size=6000)
    X = pd.DataFrame({"plant": plant, "shop": shop}).map("L{}".format)
    X["size"] = rng.normal(size=6000)
    noise = rng.normal(0, np.where(plant == 3, 2.5, 0.4))
    effects = rng.normal(0, 1.5, 30)[shop]
    y = 2 * X["size"] + effects + noise
    estimator.fit(X[:2500], y[:2500])
    new = X[2500:]
    assert 0.85 < coverage(estimator, new, y[2500:]) < 0.96
    is_noisy = plant[2500:] == 3
    assert coverage(estimator, new[is_noisy], y[2500:][is_noisy]) > 0.82
    assert coverage(estimator, new.assign(size=np.nan), y[2500:]) > 0.82
    of_new_shops = (y - effects + rng.normal(0, 1.5, 6000))[2500:]
    assert coverage(estimator, new.assign(shop="new"), of_new_shops) > 0.82


@each(REGRESSORS)
def test_the_days_after_a_wandering_series_are_covered(estimator):
    shares = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"day": pd.date_range("2022", periods=640)})
        y = rng.normal(size=640).cumsum() + rng.normal(size=640)
        shares.append(coverage(estimator.fit(X[:600], y[:600]), X[600:], y[600:]))
    assert np.mean(shares) > 0.75


def test_a_placeholder_and_other_dates_do_not_hide_the_drift(rng):
    days = pd.date_range("2022", periods=700)
    X = pd.DataFrame(
        {"day": days, "due": rng.permutation(days) + np.timedelta64(9, "W")}
    )
    X.loc[5, "day"] = pd.Timestamp("2099")
    y = rng.normal(size=700).cumsum() + rng.normal(size=700)
    model = sm.RBFNetRegressor(random_state=0).fit(X[:600], y[:600])
    widths = np.ptp(model.predict_quantiles(X, [0.05, 0.95]), axis=1)
    assert widths[600:].min() > 1.5 * np.median(widths[:600])


@pytest.mark.parametrize(
    ("rows", "date"),
    [([590], "2024-08-14"), (range(0, 600, 8), "2099-12-31")],
    ids=["a wrong year", "many placeholders"],
)
def test_wrong_dates_do_not_move_the_start_of_the_future(rows, date, rng):
    X = pd.DataFrame({"day": pd.date_range("2022", periods=700)})
    X.loc[list(rows), "day"] = pd.Timestamp(date)
    y = rng.normal(size=700).cumsum() + rng.normal(size=700)
    model = sm.RBFNetRegressor(random_state=0).fit(X[:600], y[:600])
    widths = np.ptp(model.predict_quantiles(X, [0.05, 0.95]), axis=1)
    assert widths[600] > 1.2 * widths[599]


def test_a_pause_in_the_dates_is_no_error(rng):
    days = pd.date_range("2022", periods=700)
    X = pd.DataFrame({"day": days[:400].append(days[400:] + pd.Timedelta(days=200))})
    y = rng.normal(size=700).cumsum() + rng.normal(size=700)
    model = sm.RBFNetRegressor(random_state=0).fit(X[:600], y[:600])
    widths = np.ptp(model.predict_quantiles(X, [0.05, 0.95]), axis=1)
    assert widths[600] > 1.2 * widths[599]


def test_a_table_is_fitted_even_if_its_early_rows_alone_could_not_be():
    X = pd.DataFrame({"day": pd.date_range("2022", periods=300)})
    counts = 3.0 * (np.arange(300) >= 280)
    model = sm.CommitteeRegressor(loss="poisson", effort=0.25, random_state=0)
    assert model.fit(X, counts).score(X, counts) > 0.5


@each(REGRESSORS)
def test_amounts_are_never_negative_and_keep_their_mean(estimator, rng):
    X = rng.normal(size=(1500, 3))
    y = np.maximum(X[:, 0] + rng.normal(0, 0.5, 1500), 0) ** 2
    estimator.fit(X, np.c_[y, y - 1])
    far = 2 * rng.normal(size=(1000, 3))
    assert estimator.predict(far)[:, 0].min() >= 0
    lowest = estimator.predict_quantiles(far, 0.01).min(axis=0)
    assert lowest[0] == 0
    assert lowest[1] < -0.5
    assert estimator.predict(X)[:, 0].mean() == pytest.approx(y.mean(), rel=0.04)


def test_a_target_far_from_zero_and_a_linear_model_get_no_floor(rng):
    X = rng.uniform(size=(500, 1))
    line = sm.ModularNetworkRegressor(Network([("sum", Linear())]), random_state=0)
    assert line.fit(X, rng.exponential(X[:, 0])).predict([[-3]]) < -1
    model = sm.RBFNetRegressor(random_state=0).fit(X, rng.normal(5, 1, 500))
    assert model.predict_quantiles([[0.5]], 1e-9) < 0


def test_a_stream_goes_on_from_a_model_with_a_floor(rng):
    X = rng.uniform(size=(3000, 1))
    model = sm.SplineNetRegressor(random_state=0).fit(X, rng.exponential(X[:, 0]))
    for _ in range(5):
        model.partial_fit(X, X[:, 0] - 1)
    assert model.predict([[0.2]]) < -0.3
    with pytest.raises(ValueError, match="partial_fit"):
        model.predict_quantiles(X)


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        (sm.RBFNetRegressor(refine=False), "refine=True"),
        (sm.CounterpropagationRegressor(target_weight=0), "target_weight=None"),
        (
            sm.CascadeCorrelationRegressor(2, early_stopping=False),
            "early_stopping=True",
        ),
    ],
)
def test_a_model_that_validates_nothing_says_what_to_change(model, setting, rng):
    X = rng.normal(size=(50, 2))
    with pytest.raises(ValueError, match=setting):
        model.fit(X, X[:, 0]).predict_quantiles(X)
