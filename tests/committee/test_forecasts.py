"""Under splits that respect time, a committee still learns from the latest rows."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, TimeSeriesSplit

import skmodular as sm
from skmodular.datasets import make_demand


@pytest.mark.parametrize(
    ("cv", "n_models"), [(TimeSeriesSplit(3), 1), (KFold(4), 4), (4, 4)]
)
def test_members_are_refitted_only_if_rows_were_left_out(cv, n_models):
    y = np.arange(40.0)
    model = sm.CommitteeRegressor([("mean", DummyRegressor())], cv=cv, random_state=0)
    model.fit(y[:, None], y)
    assert model.predict([[0]]) == pytest.approx(y.mean())
    modules = [module for _, module, _ in model.network_.nodes]
    assert sum(hasattr(module, "estimator") for module in modules) == n_models


def test_the_folds_decide_the_intervals():
    y = np.arange(40.0)
    model = sm.CommitteeRegressor([("mean", DummyRegressor())], cv=TimeSeriesSplit(3))
    model.fit(np.zeros((40, 1)), y)
    assert model.predict_quantiles([[0]], [0.05]) > y.mean()  # every fold fell short


def test_a_validation_set_is_not_learned_under_any_cv():
    y = np.arange(40.0)
    model = sm.CommitteeRegressor([("mean", DummyRegressor())], cv=TimeSeriesSplit(3))
    model.fit(y[:, None], y, X_val=y[:, None], y_val=y + 100)
    assert model.predict([[0]]) == pytest.approx(y.mean())


@pytest.mark.parametrize(
    "member",
    [
        None,
        sm.CascadeCorrelationRegressor(),
        sm.MixtureOfExperts(),
        sm.SplineNetRegressor(),
    ],
)
def test_a_trend_is_followed_to_its_end(member, rng):
    X = np.c_[np.arange(420), rng.normal(size=420)]
    y = 0.1 * X[:, 0] + 5 * X[:, 1] + rng.normal(0, 2, 420)
    members = member and [("only", member)]
    model = sm.CommitteeRegressor(members, cv=TimeSeriesSplit(3), random_state=0)
    predicted = model.fit(X[:400], y[:400]).predict(X[400:])
    assert root_mean_squared_error(y[400:], predicted) < 4


@pytest.mark.parametrize("seed", range(3))
def test_folds_that_extrapolate_do_not_leave_a_member_untrained(seed, rng):
    X = np.c_[np.arange(1095), rng.normal(size=1095)]
    y = 0.1 * X[:, 0] + rng.normal(0, 3, 1095)
    members = [("network", sm.ModularNetworkRegressor())]
    model = sm.CommitteeRegressor(members, cv=TimeSeriesSplit(2), random_state=seed)
    assert model.fit(X, y).score(X, y) > 0.95


def test_a_class_that_came_late_is_learned(rng):
    y = np.r_[rng.integers(2, size=400), rng.integers(3, size=400)]
    X = 4 * np.eye(3)[y] + rng.normal(size=(800, 3))
    model = sm.CommitteeClassifier(cv=TimeSeriesSplit(3), random_state=0)
    predicted = model.fit(X[:500], y[:500]).predict(X[500:])
    assert np.mean(predicted[y[500:] == 2] == 2) > 0.9


def test_demand_is_forecast_from_raw_timestamps():
    X, y = make_demand(n_days=42, random_state=0)
    model = sm.CommitteeRegressor(cv=TimeSeriesSplit(2, test_size=168), random_state=0)
    predicted = model.fit(X[:-168], y[:-168]).predict(X[-168:])
    assert root_mean_squared_error(y[-168:], predicted) < 0.6 * y[-168:].std()
