import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import skmodular as sm
from skmodular.datasets import make_rents
from skmodular.plot import CommitteeDisplay
from tests.catalog import DEFAULTS, data_for, each, is_supervised

X, y = make_friedman1(200, 5, noise=0.5, random_state=0)


def test_a_member_is_the_mean_of_its_folds_and_is_scored_out_of_fold():
    model = sm.CommitteeRegressor([("line", LinearRegression())], cv=KFold(4)).fit(X, y)
    folds = [
        LinearRegression().fit(X[own], y[own]).predict(X)
        for own, _ in KFold(4).split(X)
    ]
    assert_allclose(model.predict(X), np.mean(folds, axis=0))
    unseen = cross_val_predict(LinearRegression(), X, y, cv=4)
    assert_allclose(model.member_scores_, r2_score(y, unseen))


def test_a_useless_member_has_no_weight_and_is_not_run(monkeypatch):
    members = [
        ("rbf", sm.RBFNetRegressor()),
        ("far off", DummyRegressor(strategy="quantile", quantile=1)),
    ]
    model = sm.CommitteeRegressor(members, random_state=0).fit(X, y)
    assert_array_equal(model.weights_, [1, 0])
    expected = model.transform(X) @ model.weights_
    monkeypatch.delattr(DummyRegressor, "predict")
    assert_allclose(model.predict(X), expected)
    assert CommitteeDisplay.from_estimator(model).names == ["rbf", "far off"]


def test_the_default_beats_each_of_its_kinds_of_network():
    new = make_friedman1(2000, 5, random_state=1)
    kinds = sm.CommitteeRegressor, sm.RBFNetRegressor, sm.ModularNetworkRegressor
    scores = [kind(random_state=0).fit(X, y).score(*new) for kind in kinds]
    assert np.argmax(scores) == 0


def test_any_estimator_sits_on_a_committee_of_a_messy_table():
    table, rents = make_rents(300, random_state=0)
    by_district = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["district"])), Ridge()
    )
    members = [
        ("boosting", HistGradientBoostingRegressor(max_iter=20)),
        ("district", by_district),
    ]
    model = sm.CommitteeRegressor(members, cv=KFold(3)).fit(table, rents)
    alone = r2_score(rents, cross_val_predict(by_district, table, rents, cv=3))
    assert model.member_scores_[0] > 0.6
    assert model.member_scores_[1] == pytest.approx(alone)


@each(DEFAULTS, when=is_supervised)
def test_each_of_our_estimators_can_be_a_member(estimator):
    X, y = data_for(estimator, 60)
    kind = (
        sm.CommitteeClassifier
        if hasattr(estimator, "predict_proba")
        else sm.CommitteeRegressor
    )
    assert kind([("one", estimator)], cv=2, random_state=0).fit(X, y).score(X, y) > 0.8


def test_a_search_reaches_a_members_parameters():
    search = GridSearchCV(
        sm.CommitteeRegressor([("line", Ridge())]), {"line__alpha": [1e6, 0.01]}, cv=2
    )
    assert search.fit(X, y).best_estimator_.members[0][1].alpha == 0.01


def test_groups_make_the_folds_and_do_not_reach_an_em_member(rng):
    x, groups = rng.uniform(-1, 1, (300, 1)), np.arange(300) % 10
    members = [("regimes", sm.MixtureOfExperts(2, solver="em"))]
    model = sm.CommitteeRegressor(members, random_state=0)
    assert (
        model.fit(
            x, np.abs(x[:, 0]) + rng.normal(0, 0.02, 300), groups=groups
        ).member_scores_
        > 0.95
    )


def test_members_run_on_a_dask_cluster():
    from distributed import Client

    model = sm.CommitteeRegressor(cv=2, random_state=0)
    expected = model.fit(X[:60], y[:60]).predict(X)
    with (
        Client(processes=False, n_workers=1, dashboard_address=None),
        parallel_config("dask"),
    ):
        assert_allclose(
            model.set_params(n_jobs=2).fit(X[:60], y[:60]).predict(X), expected
        )


@pytest.mark.parametrize(
    "members",
    [
        [],
        [Ridge()],
        [("a", Ridge())] * 2,
        [("a", LogisticRegression())],
        [("cv", Ridge())],
    ],
)
def test_bad_members_are_refused(members):
    with pytest.raises(ValueError, match="members"):
        sm.CommitteeRegressor(members).fit(X, y)


def test_rows_as_centres_are_kernel_ridge_regression():
    model = sm.RBFNetRegressor(basis="exponential", refine=False, alpha=0.01).fit(X, y)
    scaled = model.centers_ / model.widths_
    kernel = np.exp(-np.linalg.norm(scaled[:, None] - scaled, axis=2))
    targets = y[np.linalg.norm(model.centers_[:, None] - X, axis=2).argmin(axis=1)]
    coef = np.linalg.solve(kernel + 0.01 * np.eye(200), targets - y.mean())
    assert_allclose(model.predict(model.centers_), y.mean() + kernel @ coef, atol=0.02)
    assert model.set_params(n_units=50, random_state=0).fit(X, y).score(X, y) > 0.85
