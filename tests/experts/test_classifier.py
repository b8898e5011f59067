import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from skmodular import MixtureOfExpertsClassifier


def two_rules(n_rows=800, seed=0):
    """The first column says which of two linear rules on the others sets the class."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    scores = 4 * np.sign(X[:, :1]) * X[:, 1:] @ [[1, -1, 0], [0, 0, 1]]
    return X * [10, 0.1, 1] + 3, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("n_experts", [None, 2, (2, 2)])
@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_experts_learn_rules_that_one_line_cannot(solver, n_experts):
    model = MixtureOfExpertsClassifier(n_experts, solver=solver, random_state=0)
    assert model.fit(*two_rules()).score(*two_rules(seed=1)) > 0.77


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_the_attributes_give_the_probabilities_and_the_posterior(solver):
    X, y = two_rules(300)
    model = MixtureOfExpertsClassifier(
        2, solver=solver, early_stopping=False, random_state=0
    ).fit(X, y)
    gates = softmax(X @ model.gate_coef_.T + model.gate_intercept_, axis=1)
    experts = softmax(
        np.einsum("nd,kcd->nkc", X, model.expert_coef_) + model.intercept_, axis=2
    )
    joint = gates * experts[np.arange(300), :, y]
    assert_allclose(model.predict_proba(X), np.einsum("nk,nkc->nc", gates, experts))
    assert_allclose(model.log_density(X, y), np.log(joint.sum(axis=1)), atol=1e-12)
    assert_allclose(
        model.responsibilities(X, y), joint / joint.sum(axis=1)[:, None], atol=1e-12
    )
    assert_allclose(
        model.aic(X, y), 2 * (4 + 2 * 2 * 4) - 2 * np.log(joint.sum(axis=1)).sum()
    )


def test_one_expert_is_logistic_regression():
    X, y = two_rules()
    model = MixtureOfExpertsClassifier(1, solver="em", alpha=0, tol=1e-12).fit(X, y)
    oracle = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-10).fit(X, y)
    assert_allclose(model.predict_proba(X), oracle.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("n_experts", [3, (2, 3)])
def test_the_objective_falls_only_at_a_revival(n_experts):
    model = MixtureOfExpertsClassifier(n_experts, solver="em", tol=1e-4, random_state=0)
    model.fit(*two_rules(200))
    falls = 1 + np.flatnonzero(np.diff(model.objective_curve_) < -1e-9)
    assert model.n_iter_ > 5
    assert set(falls) <= set(model.revivals_)
