"""Coefficients that all experts share."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import block_diag
from scipy.special import expit
from sklearn.linear_model import Ridge
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from skmodular import MixtureOfExperts
from skmodular.experts._tying import solve_tied, tied_inverses
from tests.experts.test_families import DRAWS, each_family, em, simulate


@settings(max_examples=25, deadline=None)
@given(st.lists(st.booleans(), max_size=4), st.integers(1, 3))
def test_the_tied_solution_is_that_of_the_whole_system(shared, n_experts):
    rng = np.random.default_rng(0)
    is_shared = np.array([*shared, False])
    width = len(is_shared)
    designs = rng.normal(size=(n_experts, 9, width))
    grams = designs.mT @ designs
    moments = rng.normal(size=(n_experts, width))
    penalty = rng.random(width)

    places = np.arange(n_experts * width).reshape(n_experts, width)
    places[:, is_shared] = places[0, is_shared]
    tying = np.equal.outer(places.ravel(), np.unique(places)) * 1.0
    whole = tying.T @ block_diag(*(grams + np.diag(penalty))) @ tying
    inverse = tying @ np.linalg.inv(whole) @ tying.T
    found = solve_tied(grams, moments, penalty, is_shared)
    assert_allclose(found.ravel(), inverse @ moments.ravel(), atol=1e-9)
    last = tied_inverses(grams, penalty, is_shared)[-1]
    assert_allclose(last, inverse[-width:, -width:], atol=1e-9)


def test_the_fit_and_its_covariance_are_those_of_the_tied_likelihood(rng):
    x, z = rng.normal(3, 2, (2, 400))
    y = rng.poisson(np.exp(np.where(rng.random(400) < 0.6, 0.2 * x, 2) + 0.1 * z))
    model = em(family="poisson", shared_features=[1], tol=1e-13).fit(np.c_[x, z], y)

    def log_likelihood(p):
        first = stats.poisson.pmf(y, np.exp(p[0] + p[1] * x + p[4] * z))
        second = stats.poisson.pmf(y, np.exp(p[2] + p[3] * x + p[4] * z))
        return np.log(expit(-p[5]) * first + expit(p[5]) * second).sum()

    point = model.summary().to_frame()["estimate"].to_numpy()
    assert model.covariance_terms_[3:5].tolist() == ["expert 1: x0", "shared: x1"]
    assert model.n_parameters_ == 6
    assert model.log_likelihood_ == pytest.approx(log_likelihood(point))
    assert_allclose(approx_fprime(point, log_likelihood, centered=True), 0, atol=0.01)
    expected = np.linalg.inv(-approx_hess(point, log_likelihood))
    assert_allclose(model.covariance_, expected, rtol=0.01, atol=1e-7)


@each_family
@pytest.mark.parametrize("alpha", [0, 1])
def test_every_family_finds_a_shared_slope(family, alpha, rng):
    X, _, options = simulate(family, 500, seed=1)
    eta = np.where(rng.random(500) < 0.6, 1, -1) + 0.4 * X[:, 0]
    y = DRAWS[family](rng, eta, options.get("exposure"))
    model = em(family=family, alpha=alpha, expert_features=[], shared_features=[0])
    (first,), (second,) = model.fit(X, y, **options).coef_
    assert first == pytest.approx(second, rel=1e-9)
    assert abs(first - 0.4) < 3 * model.coef_se_[0, 0] < 0.1


def test_shared_columns_choose_em_and_need_its_experts():
    X, y, _ = simulate("gaussian")
    assert MixtureOfExperts(2, shared_features=[0]).fit(X, y).coef_.shape == (2, 1)
    for params in {"solver": "gradient"}, {"expert": Ridge()}:
        with pytest.raises(ValueError, match="shared_features needs"):
            MixtureOfExperts(2, shared_features=[0], **params).fit(X, y)
