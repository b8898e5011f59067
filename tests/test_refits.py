"""A refit keeps nothing of the last fit, and a subclass changes only what it says."""

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import skmodular as sm
from skmodular import modules
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, outputs


@each(ESTIMATORS, when=lambda estimator: estimator not in DEFAULTS)
def test_a_refit_under_other_settings_equals_a_new_fit(estimator):
    default = next(clone(e) for e in DEFAULTS if type(e) is type(estimator))
    X, y = data_for(estimator, 40)
    estimator.fit(X[:, :3], y)
    if hasattr(estimator, "partial_fit"):
        estimator.partial_fit(X[:, :3], y)
    estimator.set_params(**default.get_params(deep=False)).fit(X, y)
    assert vars(estimator).keys() == vars(default.fit(X, y)).keys()
    assert_array_equal(outputs(estimator, X), outputs(default, X))


def test_a_refit_on_a_validation_set_forgets_what_em_found():
    X, y = data_for(sm.MixtureOfExperts())
    model = sm.MixtureOfExperts(2, solver="em", random_state=0).fit(X, y)
    model.set_params(solver="gradient").fit(X[:90], y[:90], X_val=X[90:], y_val=y[90:])
    assert not hasattr(model, "selection_")
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize(
    ("kind", "cost"),
    [
        (sm.ModularNetworkRegressor, modules.SquaredError),
        (sm.ModularNetworkRegressor, modules.HuberError),
        (sm.ModularNetworkRegressor, modules.QuantileError),
        (sm.ModularNetworkRegressor, modules.PoissonDeviance),
        (sm.ModularNetworkClassifier, modules.CrossEntropy),
    ],
)
def test_an_empty_subclass_of_a_cost_behaves_as_the_cost(kind, cost):
    X, y = data_for(kind(), 60)
    y = 300 * abs(y)
    subclass = type("Same", (cost,), {})
    expected = outputs(kind(cost=cost(), random_state=0).fit(X, y), X)
    found = outputs(kind(cost=subclass(), random_state=0).fit(X, y), X)
    assert_array_equal(found, expected)
