import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from skmodular import MixtureOfExperts, MixtureOfExpertsClassifier
from tests.experts.test_classifier import two_rules
from tests.experts.test_regressor import regimes


def test_linear_regression_as_the_expert_is_the_built_in_mixture():
    X, y = regimes()
    settings = {"alpha": 0, "tol": 1e-10, "random_state": 0}
    supplied = MixtureOfExperts(expert=LinearRegression(), **settings).fit(X, y)
    built_in = MixtureOfExperts(2, solver="em", **settings).fit(X, y)
    assert len(supplied.experts_) == 2
    assert_allclose(
        supplied.predict_quantiles(X), built_in.predict_quantiles(X), atol=1e-3
    )
    assert_allclose(supplied.bic(X, y), built_in.bic(X, y))
    assert not hasattr(supplied, "coef_")
    assert not hasattr(built_in, "experts_")


def test_an_expert_that_memorises_still_gets_honest_intervals(rng):
    X = rng.uniform(size=(2000, 1))
    y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.3, 2000)
    model = MixtureOfExperts(2, expert=DecisionTreeRegressor(), random_state=0).fit(
        X[:1000], y[:1000]
    )
    lower, upper = model.predict_quantiles(X[1000:], [0.05, 0.95]).T
    assert 0.85 < np.mean((lower < y[1000:]) & (y[1000:] < upper)) < 0.95
    with pytest.raises(ValueError, match="cannot be counted"):
        model.bic(X, y)


def test_without_standardising_the_expert_sees_the_users_values(rng):
    X = rng.uniform(size=(500, 1))
    y = rng.poisson(np.exp(1 + 2 * X[:, 0]))
    model = MixtureOfExperts(
        1, expert=PoissonRegressor(alpha=0), family="poisson", standardize=False
    ).fit(X, y)
    assert_allclose(
        model.experts_[0].coef_, PoissonRegressor(alpha=0).fit(X, y).coef_, rtol=1e-3
    )


def test_any_probabilistic_classifier_can_be_the_expert():
    X, y = two_rules()
    model = MixtureOfExpertsClassifier(
        2, expert=GaussianNB(), gate_features=[0], random_state=0
    )
    assert model.fit(X, y).score(X, y) > GaussianNB().fit(X, y).score(X, y) + 0.2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MixtureOfExperts(expert=KNeighborsRegressor()), "must take sample_weight"),
        (MixtureOfExpertsClassifier(expert=LinearSVC()), "have predict_proba"),
        (
            MixtureOfExperts(expert=LinearRegression(), solver="gradient"),
            "Use solver='em'",
        ),
    ],
)
def test_unfit_experts_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*two_rules())
