"""Shapley values by the user's columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import skmodular as sm
from benchmarks.shapley import exact_shapley_values
from skmodular._base import contributions
from skmodular.datasets import make_rents
from skmodular.plot import WaterfallDisplay
from tests.catalog import DEFAULTS, each, is_supervised


def linear_model(X, y):
    return sm.MixtureOfExperts(1, solver="em", alpha=0).fit(X, y)


@each(DEFAULTS, when=is_supervised)
def test_they_add_up_whatever_the_batch(estimator):
    X, y = make_rents(150, random_state=1)
    if is_classifier(estimator):
        predicted = estimator.fit(X, np.digitize(y, [800, 1100])).predict_proba(X[:3])
    else:
        predicted = estimator.fit(X, y).predict(X[:3])
    values = estimator.predict_contributions(X[:3])
    assert_allclose(values.sum(axis=1), predicted, atol=1e-6)
    assert_allclose(estimator.predict_contributions(X[2:3])[0], values[2], atol=1e-6)


@settings(max_examples=15, deadline=None)
@given(st.integers(1, 30), st.integers(1, 300))
def test_those_of_a_linear_model_are_exact(n_columns, n_background_rows):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(300, n_columns))
    model = linear_model(X, X @ rng.normal(size=(n_columns, 2)) + rng.random((300, 2)))
    background = X[:n_background_rows]
    values = model.predict_contributions(X[-2:], background)
    expected = (X[-2:] - background.mean(axis=0))[..., None] * model.coef_[0].T
    assert_allclose(values[:, :-1], expected, atol=1e-7)
    assert_allclose(values[0, -1], model.predict(background).mean(axis=0))


def test_they_are_near_the_exact_values_under_interactions():
    X, y = make_friedman1(600, 8, random_state=3)
    model = sm.RBFNetRegressor(random_state=0).fit(X, y + 20 * X[:, 3] * X[:, 6])
    exact = [exact_shapley_values(model.predict, row, X[-150:]) for row in X[:4]]
    errors = model.predict_contributions(X[:4], X[-150:])[:, :-1] - exact
    assert np.sqrt(np.mean(errors**2)) < 0.03 * model.predict(X).std()


def test_a_walk_in_pieces_gives_the_same(monkeypatch):
    X, y = make_friedman1(100, 7, random_state=0)
    model = sm.RBFNetRegressor(refine=False, random_state=0).fit(X, y)
    whole = model.predict_contributions(X[:3])
    monkeypatch.setattr(contributions, "_CELLS_AT_ONCE", 2500)
    assert_allclose(model.predict_contributions(X[:3]), whole, atol=1e-9)


def test_a_category_is_one_column_and_is_compared_with_its_shares(rng):
    is_north = np.arange(1000) % 4 == 0
    X = pd.DataFrame(
        {"side": np.where(is_north, "north", "south"), "x": rng.random(1000)}
    )
    model = linear_model(X, 8 * is_north + rng.normal(0, 0.01, 1000))
    assert_allclose(
        model.predict_contributions(X[:2]), [[6, 0, 2], [-2, 0, 2]], atol=0.1
    )


def test_new_text_that_a_member_reads_is_credited_to_its_column(rng):
    words = rng.choice(["good", "bad"], 200)
    X = pd.DataFrame({"note": [f"{w} case{i}" for i, w in enumerate(words)], "x": 0.0})
    reader = make_column_transformer((CountVectorizer(), "note"))
    model = sm.CommitteeRegressor([("text", make_pipeline(reader, Ridge()))], cv=2)
    model.fit(X, 10.0 * (words == "good"))
    new = pd.DataFrame({"note": ["very good", "very bad"], "x": 0.0})
    values = model.predict_contributions(new)
    assert_allclose(values.sum(axis=1), model.predict(new))
    assert values[0, 0] - values[1, 0] > 8


def test_too_many_columns_are_refused(monkeypatch):
    monkeypatch.setattr(contributions, "_MOST_COLUMNS", 2)
    with pytest.raises(ValueError, match="limit is 2"):
        linear_model(np.eye(9)[:, :3], np.arange(9)).predict_contributions(np.eye(3))


def test_importances_see_a_rare_level_and_are_computed_once_for_a_fit(rng, monkeypatch):
    kind = rng.choice(["a", "c", "d"], 4000)
    kind[:6] = "b"
    X = pd.DataFrame({"kind": kind, "x": rng.normal(size=4000)})
    effect = 40 * (kind == "b")
    model = linear_model(X, X["x"] + effect + rng.normal(0, 0.1, 4000))
    share = effect.var() / (effect.var() + 1)
    assert model.feature_importances_[0] == pytest.approx(share, abs=0.1)
    with monkeypatch.context() as patch:
        patch.setattr(type(model), "_outputs", None)
        assert model.feature_importances_[0] > 0.5
    assert model.fit(X, X["x"] + rng.normal(0, 0.1, 4000)).feature_importances_[0] < 0.1


def test_importances_see_a_level_that_a_stream_learned_late(rng):
    model = sm.ModularNetworkRegressor(random_state=0)
    for levels in ["ab"] * 3 + ["abc"] * 20:
        X = pd.DataFrame({"kind": rng.choice(list(levels), 500), "x": rng.random(500)})
        model.partial_fit(X, X["x"] + 3 * (X["kind"] == "c"))
    assert model.feature_importances_[0] > 0.8


def test_a_waterfall_leads_from_the_baseline_to_the_prediction(rng):
    X = pd.DataFrame(rng.normal(size=(200, 15))).add_prefix("x").assign(kind="car")
    y = np.where(X["x3"] > 0, "yes", "no")
    model = sm.RBFNetClassifier(random_state=0).fit(X, y)
    ax = WaterfallDisplay.from_estimator(model, X[:1], output="no").ax_
    top = ax.patches[-1]
    assert top.get_x() + top.get_width() == pytest.approx(model.predict_proba(X)[0, 0])
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[0] == "5 other columns"
    assert labels[-1].startswith("x3 = ")
    with pytest.raises(ValueError, match="Pass one"):
        WaterfallDisplay.from_estimator(model, X)
