"""`monotonic_cst` holds for every row, at any value."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import skmodular as sm
from skmodular.modules import Linear, MonotoneLinear, Network
from tests.test_export import assert_alike

SIGNS = {"debt": 1, "grade": -1}
DEBTS = np.r_[-1e12, -5, np.arange(0, 12, 0.5), 50, 1e5, 1e12]
GRADES = ["low", "medium", "high"]


def table(n_rows=500):
    """The target defies both signs. Debt has a typo, and explains a gappy column."""
    rng = np.random.default_rng(0)
    debt = rng.integers(12, size=n_rows) * 1.0
    grade = rng.integers(3, size=n_rows)
    X = pd.DataFrame(
        {
            "job": rng.choice(["a", "b"], n_rows),
            "debt": debt,
            "interest": np.where(
                rng.random(n_rows) < 0.3, np.nan, debt + rng.random(n_rows)
            ),
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
        }
    )
    y = (
        0.3 * debt
        - 2 * (debt % 3 == 1)
        + (grade == 1)
        - grade
        + rng.normal(size=n_rows)
    )
    X.loc[0, "debt"] = 1e5
    return X, y


def assert_monotone(model, X):
    def outputs(X):
        return (
            model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)
        )

    by_debt = [outputs(X.assign(debt=debt)) for debt in DEBTS]
    by_grade = [outputs(X.assign(grade=grade)) for grade in GRADES]
    assert np.diff(by_debt, axis=0).min() > -1e-9
    assert np.diff(by_grade, axis=0).max() < 1e-9
    assert np.mean(by_grade[0] - by_grade[-1]) > 0.1


@pytest.mark.parametrize(
    "kind",
    [
        sm.CommitteeRegressor,
        sm.CommitteeClassifier,
        sm.ModularNetworkRegressor,
        sm.ModularNetworkClassifier,
    ],
)
def test_it_holds_against_the_data_and_in_onnx(kind):
    X, y = table()
    model = kind(monotonic_cst=SIGNS, random_state=0)
    model.fit(X, y > 0 if is_classifier(model) else y)
    assert_monotone(model, X[:100])
    assert_alike(model, X[:100])


def test_it_holds_under_a_deviance_and_with_other_members():
    X, y = table()
    extra = [("trees", HistGradientBoostingRegressor(max_iter=20))]
    model = sm.CommitteeRegressor(
        extra_members=extra, loss="poisson", monotonic_cst=[0, 1, 0, -1], random_state=0
    )
    model.fit(X, np.exp(y / 2))
    assert model.member_names_.tolist() == ["network", "rbf", "linear", "trees"]
    assert_monotone(model, X[:100])
    by_member = [model.transform(X[:100].assign(debt=debt)) for debt in DEBTS]
    assert np.diff(by_member, axis=0).min() > -1e-9


def test_the_rbf_member_learns_the_free_columns_and_ignores_the_rest(rng):
    X = rng.uniform(-2, 2, (600, 3))
    y = np.exp(X[:, 0]) / 10 + np.sin(2 * X[:, 1]) * np.sin(2 * X[:, 2])
    model = sm.CommitteeRegressor(monotonic_cst=[1, 0, 0], cv=2, random_state=0)
    is_rbf = model.fit(X, y).member_names_ == "rbf"
    assert model.member_scores_[is_rbf] > 0.6
    moved = model.transform(X + np.array([1, 0, 0]))
    np.testing.assert_array_equal(moved[:, is_rbf], model.transform(X)[:, is_rbf])

    model.set_params(monotonic_cst=[1, 1, 1], effort=0.1).fit(X, y)
    assert model.member_names_.tolist() == ["network", "linear"]


def test_a_series_goes_by_its_names():
    X, y = table()
    signs = pd.Series({"grade": -1, "interest": 0, "job": 0, "debt": 1})
    model = sm.ModularNetworkRegressor(monotonic_cst=signs, random_state=0)
    assert_monotone(model.fit(X, y), X[:100])


def test_a_stream_cannot_take_up_new_constraints():
    X, y = table(100)
    model = sm.ModularNetworkRegressor(random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="has changed"):
        model.set_params(monotonic_cst=SIGNS).partial_fit(X, y)


def test_it_holds_in_a_stream():
    X, y = table(2000)
    model = sm.ModularNetworkRegressor(monotonic_cst=SIGNS, random_state=0)
    for start in range(0, 2000, 250):
        model.partial_fit(X[start : start + 250], y[start : start + 250])
    assert_monotone(model, X[:100])


def test_a_constraint_that_is_true_costs_little(rng):
    X = rng.normal(size=(2000, 3))
    signal = 2 * (X[:, 0] > 0.5) * (1 + (X[:, 2] > 0)) - X[:, 1] + np.sin(2 * X[:, 2])
    model = sm.ModularNetworkRegressor(monotonic_cst=[1, -1, 0], random_state=0)
    model.fit(X[:1000], signal[:1000] + rng.normal(0, 0.3, 1000))
    assert model.score(X[1000:], signal[1000:]) > 0.92


@settings(max_examples=30, deadline=None)
@given(*2 * [st.lists(st.sampled_from([-1, 0, 1]), min_size=1, max_size=5)])
def test_each_unit_of_a_layer_follows_its_sign(input_signs, unit_signs):
    rng = np.random.default_rng(0)
    shape = len(input_signs), len(unit_signs)
    weights = {"coef": rng.normal(size=shape), "intercept": np.zeros(shape[1])}
    step = rng.random((1, shape[0])) * input_signs
    (change,) = MonotoneLinear(input_signs, unit_signs).forward(weights, step)
    assert np.sign(change).tolist() == [any(input_signs) * s for s in unit_signs]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": [1, 0]}, "2 entries, but X has 4"),
        ({"monotonic_cst": [0, 2, 0, 0]}, "only 1"),
        ({"monotonic_cst": {"dept": 1}}, "names \\['dept'\\]"),
        ({"monotonic_cst": {1: 1}}, "column names"),
        ({"monotonic_cst": {"job": 1}}, "ordered category"),
        ({"extra_members": [("ridge", Ridge())]}, "'ridge' cannot keep"),
        ({"members": [("rbf", sm.RBFNetRegressor())]}, "'rbf' cannot keep"),
    ],
)
def test_what_cannot_be_kept_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        sm.CommitteeRegressor(**{"monotonic_cst": SIGNS} | settings).fit(*table(50))


def test_it_needs_two_classes_and_the_default_network():
    X, y = table(60)
    for kind in sm.CommitteeClassifier, sm.ModularNetworkClassifier:
        with pytest.raises(ValueError, match="two classes"):
            kind(monotonic_cst=SIGNS).fit(X, np.arange(60) % 3)
    model = sm.ModularNetworkRegressor(
        Network([("sum", Linear())]), monotonic_cst=SIGNS
    )
    with pytest.raises(ValueError, match="default network"):
        model.fit(X, y)
