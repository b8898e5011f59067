"""A lone outlying target moves the mean by its share, and does little else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import HuberRegressor

import skmodular as sm
from skmodular.modules import HuberError
from tests.catalog import DEFAULTS, NETWORKS, each, job_of


@pytest.fixture
def table(rng):
    X = rng.normal(3, 1, (1300, 3))
    return X, 2 * X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(0, 0.3, 1300)


@each(NETWORKS)
@pytest.mark.parametrize("kind", ["one", "two", "totals"])
def test_outliers_shift_the_predictions_by_their_share(estimator, kind, table):
    X, y = table
    if kind == "totals":
        X[0] = X[1:300].sum(axis=0)
        y[0] = y[1:300].sum()
    else:
        y[0] = 1e6
        y[1] += 200 * (kind == "two")
    share = y[:300].mean() - y[2:300].mean()
    errors = estimator.fit(X[:300], y[:300]).predict(X[300:]) - y[300:]
    assert errors.std() < 0.5
    assert errors.mean() == pytest.approx(share * (kind != "totals"), abs=0.2)


@each(NETWORKS)
@pytest.mark.parametrize("row", range(4))
def test_one_wild_target_does_not_wreck_the_fit(estimator, row, rng):
    X = rng.normal(size=(2500, 4))
    y = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(0, 0.3, 2500)
    y[row] = 100
    assert estimator.fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85


@each(DEFAULTS, when=lambda estimator: hasattr(estimator, "predict_quantiles"))
def test_intervals_stay_where_the_ordinary_rows_are(estimator, table):
    X, y = table
    if isinstance(estimator, sm.CounterpropagationRegressor):
        X = X[:, :1]  # its tiles are coarse in three columns
        y = y - np.sin(2 * table[0][:, 1])
    y[0] = 1e6
    estimator.fit(X[:300], y[:300])
    lower, upper = estimator.predict_quantiles(X[300:], [0.05, 0.95]).T
    assert np.mean((lower <= y[300:]) & (y[300:] <= upper)) > 0.82
    assert np.mean(upper - lower) < 2


@pytest.mark.parametrize(("factor", "is_outlier"), [(2.5, False), (3.5, True)])
def test_an_outlier_is_far_beyond_all_other_targets(factor, is_outlier, table):
    X, y = table
    y[0] = np.median(y) + factor * np.abs(y - np.median(y)).max()
    assert bool(job_of(sm.RBFNetRegressor(), X, y).outliers) == is_outlier


@pytest.mark.parametrize(("n_large", "are_outliers"), [(3, True), (4, False)])
def test_large_targets_that_recur_are_trained_on(n_large, are_outliers, table):
    X, y = table
    y[:n_large] = 500
    assert bool(job_of(sm.RBFNetRegressor(), X, y).outliers) == are_outliers


def test_large_targets_that_a_column_explains_are_trained_on(table):
    X, y = table
    is_special = np.arange(len(y)) < 3
    job = job_of(sm.RBFNetRegressor(), np.c_[X, is_special], y + 500 * is_special)
    assert len(job.rows) == len(y)


def test_subtotals_are_not_trained_on_although_a_level_marks_them(table):
    X, y = table
    is_total = np.arange(300) < 3
    for k in range(3):
        X[k] = X[3 + k : 300 : 3].sum(axis=0)
        y[k] = y[3 + k : 300 : 3].sum()
    model = sm.RBFNetRegressor(random_state=0).fit(np.c_[X[:300], is_total], y[:300])
    assert model.score(np.c_[X[300:], np.zeros(1000)], y[300:]) > 0.95


def test_the_end_of_a_steep_trend_is_trained_on(rng):
    X = np.r_[rng.uniform(0, 2, (199, 2)), [[2.8, 1]]]
    job = job_of(sm.RBFNetRegressor(), X, np.exp(2 * X[:, 0]))
    assert len(job.rows) == 200


def test_least_squares_keeps_every_row(table):
    X, y = table
    y[0] = 1000
    model = sm.MixtureOfExperts(1, solver="em", alpha=0).fit(X, y)
    slopes = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0][:-1]
    assert_allclose(model.coef_[0], slopes, rtol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        sm.ModularNetworkRegressor(cost=HuberError(), random_state=0),
        sm.CommitteeRegressor([("line", HuberRegressor())], cv=2, random_state=0),
    ],
    ids=["cost", "member"],
)
def test_a_robust_model_is_not_shifted(model, table):
    X, y = table
    y[0] = 1e4
    assert abs(np.mean(model.fit(X[:300], y[:300]).predict(X[300:]) - y[300:])) < 0.2


def test_a_stream_outgrows_the_share_of_an_outlier(table):
    X, y = table
    y[0] = 600
    model = sm.ModularNetworkRegressor(random_state=0).fit(X[:300], y[:300])
    for _ in range(20):
        model.partial_fit(X[300:], y[300:])
    assert abs(np.mean(model.predict(X[300:]) - y[300:])) < 0.3
