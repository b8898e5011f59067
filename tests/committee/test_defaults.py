"""The default members, extra ones, and the effort."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import d2_log_loss_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

import skmodular as sm
from skmodular._data import Rows
from skmodular.committee._linear import _ridge_path


def test_a_weak_band_in_spectra_is_found_as_by_partial_least_squares(rng):
    channels = np.linspace(0, 1, 60)
    bands = np.exp(-(((channels - np.linspace(0.2, 0.8, 6)[:, None]) / 0.3) ** 2))
    amounts = rng.normal(size=(400, 6))
    X = amounts @ bands + rng.normal(0, 1e-3, (400, 60))
    y = amounts[:, 2] + rng.normal(0, 0.05, 400)
    models = sm.CommitteeRegressor(effort=0.25, random_state=0), PLSRegression(6)
    ours, theirs = (
        root_mean_squared_error(y[150:], model.fit(X[:150], y[:150]).predict(X[150:]))
        for model in models
    )
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("width", [5, 50])
def test_the_ridge_path_is_scikit_learns(width, rng):
    rows = Rows(rng.normal(size=(20, width)), rng.normal(size=(20, 2)), rng.random(20))
    for alpha, coef in zip([10, 0.1], _ridge_path(rows, [10, 0.1]), strict=True):
        ridge = Ridge(alpha).fit(rows.X, rows.y, rows.weight)
        assert_allclose(coef, np.c_[ridge.coef_, ridge.intercept_].T, atol=1e-9)


@pytest.mark.parametrize("kind", [sm.CommitteeRegressor, sm.CommitteeClassifier])
@pytest.mark.parametrize(("signal", "n_repeats"), [(0, 1), (5, 1), (1, 3)])
def test_no_centre_is_a_training_row(kind, signal, n_repeats, rng):
    X = rng.normal(size=(150, 3)).repeat(n_repeats, axis=0)
    y = signal * X[:, 0] + rng.normal(size=len(X)) > 0
    model = kind(effort=0.1, random_state=0).fit(X, y)
    weights = model.network_.to_graph().weights.values()
    centers = np.vstack([w["centers"] for w in weights if "centers" in w])
    assert cdist(centers, model.encoder_.transform(X)).min() > 1e-4


def test_no_centre_is_the_mean_of_one_specimens_scans(rng):
    specimen = np.arange(40).repeat(5)
    X = rng.normal(size=(40, 6))[specimen] + rng.normal(0, 1e-3, (200, 6))
    y = rng.random(40)[specimen] < 0.5
    model = sm.CommitteeClassifier(effort=0.1, random_state=0).fit(
        X, y, groups=specimen
    )
    weights = model.network_.to_graph().weights.values()
    centers = np.vstack([w["centers"] for w in weights if "centers" in w])
    assert cdist(centers, model.encoder_.transform(X)).min() > 0.05


def test_a_members_score_is_the_share_of_log_loss_that_it_removes(rng):
    X = rng.normal(size=(600, 2))
    y = rng.random(600) < expit(X[:, 0] - 3)
    members = [("line", LogisticRegression()), ("constant", DummyClassifier())]
    model = sm.CommitteeClassifier(members, cv=KFold(3)).fit(X, y)
    unseen = cross_val_predict(members[0][1], X, y, cv=KFold(3), method="predict_proba")
    assert_allclose(model.member_scores_, [d2_log_loss_score(y, unseen), 0], atol=0.01)
    assert model.member_scores_[0] > 0.05


def test_a_search_reaches_an_extra_member():
    X, y = make_friedman1(80, random_state=0)
    model = sm.CommitteeRegressor(extra_members=[("line", Ridge())], effort=0.05, cv=2)
    search = GridSearchCV(model, {"line__alpha": [7]}, cv=2).fit(X, y)
    best = search.best_estimator_
    assert best.member_names_.tolist() == ["network", "rbf", "linear", "line"]
    assert best.extra_members[0][1].alpha == 7
    assert clone(model).set_params(line=Ridge(3)).extra_members[0][1].alpha == 3


@pytest.mark.parametrize(
    "extra", [[("linear", Ridge())], [Ridge()], [("loss", Ridge())]]
)
def test_bad_extra_members_are_refused(extra):
    with pytest.raises(ValueError, match="members"):
        sm.CommitteeRegressor(extra_members=extra).fit(np.eye(3), np.arange(3))


def test_more_effort_fits_more_closely():
    X, y = make_friedman1(1000, 5, random_state=0)
    models = (sm.CommitteeRegressor(effort=e, cv=2, random_state=0) for e in (0.05, 1))
    little, more = (1 - model.fit(X, y).member_scores_[:2] for model in models)
    assert (more < little / 2).all()


def test_the_exponential_member_knows_how_rare_a_class_is():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = rng.random(2000) < 0.04
    model = sm.CommitteeClassifier(effort=0.25, random_state=0).fit(X, y)
    risks = model.transform(X)[:, 1::2].mean(axis=0)
    (risk,) = risks[model.member_names_ == "neighbors"]
    assert risk == pytest.approx(y.mean(), rel=0.3)
    assert model.member_scores_.min() > -0.1
