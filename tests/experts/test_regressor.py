import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from skmodular import MixtureOfExperts


def regimes(n_rows=600, seed=0):
    """Two lines with their own noise. The first column says which is likelier."""
    rng = np.random.default_rng(seed)
    X = rng.normal([50, 0], [10, 0.1], (n_rows, 2))
    is_high = X[:, 0] + 2 * rng.logistic(size=n_rows) > 50
    lines = np.where(is_high, 20 + 30 * X[:, 1], 5 - 10 * X[:, 1])
    return X, lines + np.where(is_high, 1.0, 0.3) * rng.normal(size=n_rows)


def em(n_experts, **params):
    return MixtureOfExperts(n_experts, **{"solver": "em", "random_state": 0} | params)


def joint_densities(model, X, y):
    gates = softmax(X @ model.gate_coef_.T + model.gate_intercept_, axis=1)
    means = X @ model.coef_.T + model.intercept_
    return gates * norm.pdf(y[:, None], means, model.noise_std_), gates, means


def test_em_ends_at_a_fixed_point_of_the_textbook_equations():
    X, y = regimes()
    model = em(2, alpha=0, tol=1e-12).fit(X, y)
    joint, gates, means = joint_densities(model, X, y)
    posterior = joint / joint.sum(axis=1, keepdims=True)
    for k, weight in enumerate(posterior.T):
        line = LinearRegression().fit(X, y, weight)
        variance = np.average((y - line.predict(X)) ** 2, weights=weight)
        assert_allclose(model.coef_[k], line.coef_, atol=1e-5)
        assert_allclose(model.noise_std_[k], np.sqrt(variance), rtol=1e-5)
    assert_allclose((X - X.mean(axis=0)).T @ (posterior - gates), 0, atol=1e-2)
    assert_allclose(model.responsibilities(X, y), posterior, atol=1e-12)
    assert_allclose(model.log_density(X, y), np.log(joint.sum(axis=1)))
    assert_allclose(model.predict(X), (gates * means).sum(axis=1))
    assert_allclose(model.transform(X), gates)


def test_one_expert_is_least_squares_with_its_bic_and_aic():
    X, y = regimes()
    model, line = em(1, alpha=0).fit(X, y), LinearRegression().fit(X, y)
    deviance = 600 * (np.log(2 * np.pi * np.var(y - line.predict(X))) + 1)
    assert_allclose(model.predict(X), line.predict(X))
    assert_allclose(model.aic(X, y), deviance + 2 * 4)
    assert_allclose(model.bic(X, y), deviance + np.log(600) * 4)
    assert_allclose(model.bic(X, y, np.full(600, 2)), 2 * deviance + np.log(1200) * 4)


def test_named_columns_recover_the_regimes_in_the_users_units():
    X, y = regimes(3000)
    frame = pd.DataFrame(X, columns=["load", "drift"])
    model = em(None, gate_features=["load"], expert_features=["drift"]).fit(frame, y)
    order = np.argsort(model.intercept_)
    assert_allclose(model.coef_[order], [[-10], [30]], rtol=0.03)
    assert_allclose(model.intercept_[order], [5, 20], rtol=0.01)
    assert_allclose(model.noise_std_[order], [0.3, 1], rtol=0.06)
    assert_allclose(np.diff(model.gate_coef_[order, 0]), 0.5, rtol=0.15)
    assert model.n_parameters_ == 2 + 2 * 3


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_a_gate_without_columns_has_constant_shares(solver):
    X, y = regimes()
    gates = em(2, solver=solver, gate_features=[]).fit(X, y).transform(X)
    assert_allclose(gates, np.broadcast_to(gates[0], gates.shape))


def test_a_hierarchy_multiplies_the_gates_along_each_path():
    X, y = regimes()
    model = em((2, 3), tol=1e-3).fit(X, y)
    scores = X @ model.gate_coef_.T + model.gate_intercept_
    root, lower = (
        softmax(scores[:, :2], axis=1),
        softmax(scores[:, 2:].reshape(-1, 2, 3), axis=2),
    )
    assert_allclose(
        model.transform(X), (root[..., None] * lower).reshape(-1, 6), atol=1e-12
    )


@pytest.mark.parametrize("n_experts", [3, 10, (2, 2, 2)])
@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore:EM was still gaining")
def test_the_objective_falls_only_at_a_revival(n_experts, alpha, seed):
    X, y = regimes(150, seed)
    model = em(n_experts, alpha=alpha, max_iter=60, random_state=seed).fit(X, y)
    falls = 1 + np.flatnonzero(np.diff(model.objective_curve_) < -1e-9)
    assert set(falls) <= set(model.revivals_)
    assert np.isfinite(model.log_density(X, y)).all()


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_spread_quantiles_and_draws_describe_the_density(solver):
    X, y = regimes()
    y = y - 10  # amounts would get a floor
    model, row = em(2, solver=solver).fit(X, y), np.array([[51, 0.05]])
    grid, step = np.linspace(-40, 70, 22001, retstep=True)
    mass = step * np.exp(model.log_density(row.repeat(len(grid), axis=0), grid))
    mean, std = model.predict(row, return_std=True)
    assert_allclose(
        [mass.sum(), mass @ grid, mass @ (grid - mean) ** 2],
        [1, *mean, *std**2],
        rtol=1e-4,
    )
    levels = [0.05, 0.5, 0.95]
    quantiles = model.predict_quantiles(row, levels)[0]
    assert_allclose([mass[grid < q].sum() for q in quantiles], levels, atol=3e-3)
    draws = model.sample(row, 20_000, random_state=0)[0]
    assert_allclose([(draws < q).mean() for q in quantiles], levels, atol=0.01)


def test_several_outputs_keep_their_own_axis_and_units():
    X, y = regimes()
    model = em(2).fit(X, np.column_stack([y, 1000 * y + np.cos(y)]))
    assert model.coef_.shape == (2, 2, 2)
    assert model.sample(X).shape == model.predict_quantiles(X, 0.3).shape == (600, 2)
    quantiles = model.predict_quantiles(X[:5], [0.1, 0.2, 0.9])
    assert_allclose(quantiles[:, 1], 1000 * quantiles[:, 0], rtol=0.01)


def test_default_intervals_cover_new_rows():
    X, y = make_friedman1(4000, noise=1, random_state=0)
    model = MixtureOfExperts(random_state=0).fit(X[:2000], y[:2000])
    lower, upper = model.predict_quantiles(X[2000:], [0.05, 0.95]).T
    assert model.score(X[2000:], y[2000:]) > 0.93
    assert 0.86 < np.mean((lower < y[2000:]) & (y[2000:] < upper)) < 0.94


def test_the_default_density_keeps_two_modes_apart(rng):
    X = rng.uniform(-1, 1, (1000, 1))
    y = X[:, 0] + rng.choice([-1, 1], 1000) + rng.normal(0, 0.05, 1000)
    model = MixtureOfExperts(random_state=0).fit(X, y)
    low, middle, high = model.log_density([[0]] * 3, [-1, 0, 1])
    assert min(low, high) > middle + 2


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        em(3, max_iter=2).fit(*regimes())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_experts": (2, 0)}, "n_experts must hold positive integers"),
        ({"gate_features": ["load"]}, "gate_features gives the names"),
        ({"expert_features": [2]}, "expert_features asks for the columns"),
    ],
)
def test_bad_settings_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        MixtureOfExperts(**params).fit(*regimes())


def test_a_seed_repeats_the_draws_and_bad_levels_are_refused():
    X, y = regimes()
    model = em(2).fit(X, y)
    assert_array_equal(model.sample(X, random_state=1), model.sample(X, random_state=1))
    with pytest.raises(ValueError, match="strictly between 0 and 1"):
        model.predict_quantiles(X, [5, 95])


def test_em_finds_small_noise_under_a_strong_signal(rng):
    X = rng.normal(size=(200, 1))
    model = em(None).fit(X, 300 * X[:, 0] + rng.normal(size=200))
    assert_allclose(model.noise_std_, 1, rtol=0.15)


@pytest.mark.parametrize("width", [50, 200])
def test_em_intervals_hold_on_a_wide_table(width, rng):
    X = rng.normal(size=(1060, width))
    y = X[:, :3].sum(axis=1) + rng.normal(size=1060)
    lower, upper = (
        em(None).fit(X[:60], y[:60]).predict_quantiles(X[60:], [0.05, 0.95]).T
    )
    assert 0.8 < np.mean((lower < y[60:]) & (y[60:] < upper)) < 0.99


def test_bic_does_not_give_each_count_an_expert(rng):
    X = rng.normal(size=(500, 4))
    assert em(None).fit(X, rng.poisson(np.exp(0.5 * X[:, 0]))).noise_std_.min() > 0.1
