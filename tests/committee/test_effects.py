"""The last stage: effects of exact values, and of pairs of values."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.model_selection import RepeatedKFold

import skmodular as sm
from skmodular.modules import Network, ValueEffects
from tests.test_export import assert_alike


def priced(n_rows, seed=0):
    """Each of 150 prices has an effect of its own, and one shop doubles it."""
    rng = np.random.default_rng(seed)
    tariff = np.random.default_rng(1)
    prices = tariff.uniform(10, 99, 150).round(2)
    k = rng.integers(150, size=n_rows)
    shop = rng.choice(["east", "north", "west"], n_rows)
    X = pd.DataFrame({"price": prices[k], "shop": shop, "x": rng.normal(size=n_rows)})
    effects = tariff.normal(size=150)[k] * (1 + 2 * (shop == "west"))
    return X, effects + X.x.to_numpy()


def quick(kind=sm.CommitteeRegressor, **params):
    return kind(effort=0.1, random_state=0, **params)


def tables_of(model):
    modules = (module for _, module, _ in model.network_.nodes)
    return [t for m in modules if isinstance(m, ValueEffects) for t in m.tables]


@pytest.fixture(scope="module")
def model():
    X, y = priced(3000)
    X.loc[:1, "price"] = 55.555
    y[:2] = 9
    return quick().fit(X, y)


def test_values_and_pairs_get_their_effects(model):
    assert [0, 1] in tables_of(model)
    assert model.score(*priced(1000, seed=2)) > 0.85


def test_a_value_of_two_rows_gets_no_entry(model):
    assert np.float64(55.555).tobytes() not in pickle.dumps(model.network_.weights)


def test_single_precision_finds_the_same_values(model):
    X, _ = priced(100)
    single = X.astype({"price": np.float32})
    assert_allclose(model.predict(single), model.predict(X), atol=1e-4)


def test_effects_are_flat_and_yet_important(model):
    X, _ = priced(100)
    beside = X.assign(price=X.price + 1e-4)
    assert np.abs(model.predict(beside) - model.predict(X)).mean() > 0.5
    assert_allclose(
        model.predict_gradient(beside), model.predict_gradient(X), atol=0.01
    )
    assert model.feature_importances_.argmax() == 0


def test_effects_are_exported_and_follow_their_levels_into_a_module(model):
    X, _ = priced(100)
    X.loc[:2, ["price", "shop"]] = [[np.nan, "west"], [50, "south"], [50, None]]
    assert_alike(model, X)
    network = Network([("committee", model.to_module(frozen=True))])
    assert_allclose(network.evaluate(X)[:, 0], model.predict(X))


def test_a_larger_network_keeps_the_effects_in_scale(model):
    X, y = priced(200)
    X = X[X.shop != "east"]  # so that the levels are numbered otherwise
    network = Network([("committee", model.to_module(frozen=True))])
    outer = sm.ModularNetworkRegressor(network, max_iter=1).fit(X, y[X.index])
    assert_allclose(outer.predict(X), model.predict(X), atol=0.01)


def test_repeated_folds_give_no_wider_intervals():
    X, y = priced(1500)

    def width(n_repeats):
        cv = RepeatedKFold(n_splits=3, n_repeats=n_repeats, random_state=0)
        return np.ptp(
            quick(cv=cv).fit(X, y).predict_quantiles(X, [0.1, 0.9]), axis=1
        ).mean()

    assert width(3) == pytest.approx(width(1), rel=0.2)


def test_a_long_code_is_not_its_neighbour():
    assert ValueEffects.codes_of(np.array([2e7 + 1]), np.array([2e7])) == -1


def test_a_class_follows_exact_values(rng):
    X, scores = priced(3000)
    y = rng.random(3000) < expit(2 * scores)
    model = quick(sm.CommitteeClassifier).fit(X[:2500], y[:2500])
    assert model.score(X[2500:], y[2500:]) > 0.75


@pytest.mark.parametrize(
    "cv", [None, RepeatedKFold(n_splits=3, n_repeats=3, random_state=0)]
)
def test_noise_gets_no_effects(cv, rng):
    X, _ = priced(600)
    assert not tables_of(quick(cv=cv).fit(X, X.x + rng.normal(size=600)))


def test_a_groups_own_value_and_a_validation_set_get_no_effects():
    X, y = priced(1500)
    assert not tables_of(quick().fit(X, y, groups=X.price))
    assert not tables_of(quick().fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:]))


@given(st.lists(st.integers(-9, 9), min_size=1, unique=True), st.integers(-9, 9))
def test_a_value_has_its_place_or_no_code(listed, value):
    listed.sort()
    codes = ValueEffects.codes_of(np.array([value, np.nan]), np.array(listed, float))
    place = listed.index(value) if value in listed else -1
    assert_array_equal(codes, [place, len(listed)])
