"""EM's default start finds the optimum, and EM ends there."""

import numpy as np
import pytest

from tests.experts.test_families import em


@pytest.mark.parametrize("n_rows", [240, 3000])
def test_a_line_and_a_parabola_that_cross_are_told_apart(n_rows):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, n_rows)
        y = np.where(rng.random(n_rows) < 0.5, 4 * x, 12 + 9 * x - x**2)
        model = em(random_state=seed).fit(np.c_[x, x**2], rng.normal(y, 2.5))
        assert np.sort(model.coef_[:, 1]) == pytest.approx([-1, 0], abs=0.2)


def test_slow_convergence_is_not_taken_for_the_end(rng):
    X = rng.normal(size=(1200, 2))
    y = rng.poisson(np.exp(np.where(rng.random(1200) < 0.7, 0, 0.9) + 0.2 * X[:, 0]))
    model = em(family="poisson").fit(X, y)
    exact = em(family="poisson", tol=1e-12, max_iter=5000).fit(X, y)
    assert model.log_likelihood_ == pytest.approx(exact.log_likelihood_, abs=0.003)
    assert np.diff(model.objective_curve_).min() > -1e-12


@pytest.mark.parametrize(("n_odd_sites", "is_passed_over"), [(1, True), (4, False)])
def test_the_summary_names_a_size_that_min_share_ruled_out(
    n_odd_sites, is_passed_over, rng
):
    site = np.arange(30).repeat(2)
    X = np.resize([0, 1], (60, 1))
    y = rng.binomial(30, np.where(site < n_odd_sites, 0.8, 0.2))
    model = em(None, family="binomial").fit(X, y, groups=site, exposure=30)
    assert model.n_experts_ == (1 if is_passed_over else 2)
    assert ("with 2 experts has a lower BIC" in str(model.summary())) == is_passed_over
