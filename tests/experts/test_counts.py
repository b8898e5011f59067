"""Zero inflation, several counts at once, and amounts that are no counts."""

import numpy as np
import pytest
import statsmodels.api as statsmodels
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import adjusted_rand_score

from skmodular import MixtureOfExperts, plot
from tests.experts.test_families import em, simulate
from tests.test_export import assert_alike

each_count = pytest.mark.parametrize(
    "family", ["poisson", "negative_binomial", "binomial"]
)


def test_one_inflated_expert_is_statsmodels_model(rng):
    X = rng.normal(size=(600, 2))
    y = rng.poisson(np.exp(1 + 0.4 * X[:, 0])) * (rng.random(600) > expit(X[:, 1] - 1))
    model = em(1, family="poisson", zero_inflated=True, gate_features=None, tol=1e-12)
    table = model.fit(X, y).summary().to_frame()
    design = statsmodels.add_constant(X)
    theirs = statsmodels.ZeroInflatedPoisson(y, design, exog_infl=design)
    found = theirs.fit(disp=False, maxiter=500, gtol=1e-7)
    assert model.log_likelihood_ == pytest.approx(found.llf)
    assert model.bic(X, y) == pytest.approx(found.bic)
    assert_allclose(table["estimate"], np.roll(found.params, 3), atol=1e-4)
    hessian = statsmodels.tools.numdiff.approx_hess(found.params, theirs.loglike)
    errors = np.sqrt(np.linalg.inv(-hessian).diagonal())
    assert_allclose(table["std_error"], np.roll(errors, 3), rtol=1e-3)
    assert_allclose(model.predict(X), found.predict(), rtol=1e-4)


@each_count
@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_every_method_follows_the_zeros(family, solver, rng):
    X, y, options = simulate(family, 600, seed=1)
    y = y * (rng.random(600) > 0.25)
    model = em(family=family, solver=solver, zero_inflated=True).fit(X, y, **options)
    assert model.n_experts_ == len(model.intercept_) == 2
    assert model.transform(X)[0, 2] == pytest.approx(0.25, abs=0.06)
    assert model.responsibilities(X, y, **options)[y > 0, 2].max() < 1e-50
    residuals = model.quantile_residuals(X, y, **options)
    assert stats.kstest(residuals, "norm").statistic < 0.08

    draws = model.sample(X[:1], 20_000, 0, exposure=20)[0]
    mean, std = model.predict(X[:1], return_std=True, exposure=20)
    assert_allclose([draws.mean(), draws.std()], np.r_[mean, std], rtol=0.03)
    assert mean == pytest.approx(20 * model.predict(X[:1]))
    of_zero = np.exp(model.log_density(X[:1], [0], exposure=20))
    assert np.mean(draws == 0) == pytest.approx(of_zero[0], abs=0.01)
    lower, upper = model.predict_quantiles(X[:1], [0.1, 0.9], exposure=20)[0]
    assert lower == 0
    assert np.mean(draws < upper) < 0.91
    assert np.mean(draws <= upper) > 0.89
    assert_alike(model, X[:20])
    shown = plot.ExpertDisplay.from_estimator(model, X, y, **options)
    assert_allclose(np.vecdot(shown.gates, shown.experts), shown.mean)


@pytest.mark.parametrize("expert", [None, PoissonRegressor(alpha=0)])
def test_a_group_of_zeros_is_one_subject(expert, rng):
    subject = np.arange(150).repeat(4)
    X = rng.normal(size=(600, 1))
    y = rng.poisson(1.5, 600) * (subject >= 45)
    model = em(1, family="poisson", zero_inflated=True, expert=expert)
    assert model.fit(X, y, groups=subject).shares_[1] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("params", "message"),
    [({"family": "gamma"}, "needs counts"), ({"n_experts": (2, 2)}, "needs one gate")],
)
def test_zeros_need_counts_and_one_gate(params, message):
    model = em(family="poisson", zero_inflated=True).set_params(**params)
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [1, 2])


def test_latent_classes_are_found_from_a_table_of_counts(rng):
    chances = np.array([[0.9, 0.8, 0.7, 0.2, 0.1], [0.1, 0.3, 0.2, 0.7, 0.9]])
    classes = (rng.random(5000) < 0.3) * 1
    answers = (rng.random((5000, 5)) < chances[classes]) * 1
    patterns, counts = np.unique(answers, axis=0, return_counts=True)
    model = em(None, family="binomial", expert_features=[], frequency_weights=True)
    model.fit(np.zeros((len(patterns), 1)), patterns, counts)
    assert_allclose(expit(model.intercept_), chances, atol=0.04)
    assert model.n_parameters_ == 11
    shares = model.responsibilities(np.zeros((5000, 1)), answers)
    assert adjusted_rand_score(classes, shares.argmax(axis=1)) > 0.75


@pytest.mark.parametrize("answer", [0, 1])
def test_an_item_that_all_answer_alike_spoils_no_other(answer, rng):
    chances = np.where(rng.random((500, 1)) < 0.6, 0.8, 0.2)
    answers = np.c_[rng.random((500, 4)) < chances, np.full(500, answer)]
    model = em(family="binomial", expert_features=[]).fit(np.zeros((500, 1)), answers)
    assert np.isnan(model.intercept_se_).tolist() == 2 * [4 * [False] + [True]]
    assert "singular" not in str(model.summary())


@each_count
def test_two_counts_under_one_expert_are_two_regressions(family):
    X, first, options = simulate(family, share=1)
    Y = np.c_[first, first[::-1] // 3]
    model = em(1, family=family, tol=1e-12).fit(X, Y, **options)
    assert np.isfinite(model.quantile_residuals(X, Y, **options)).all()
    for k, y in enumerate(Y.T):
        alone = em(1, family=family, tol=1e-12).fit(X, y, **options)
        assert_allclose(model.coef_se_[:, k], alone.coef_se_, rtol=1e-3)
        expected = alone.predict_quantiles(X[:5], exposure=9)
        assert_allclose(model.predict_quantiles(X[:5], exposure=9)[:, k], expected)


@pytest.mark.parametrize(
    ("family", "scale"),
    [("poisson", 1), ("poisson", 1e5), ("negative_binomial", 1e3), ("gamma", 1e3)],
)
def test_amounts_keep_their_mean_in_any_currency(family, scale, rng):
    X = rng.normal(size=(5000, 3))
    amounts = (rng.random(5000) < 0.1) * rng.lognormal(0, 1.2, 5000) + 1e-3
    model = MixtureOfExperts(family=family, random_state=0)
    predicted = model.fit(X[:4000], scale * amounts[:4000]).predict(X) / scale
    assert predicted[:4000].mean() == pytest.approx(amounts[:4000].mean(), rel=1e-3)
    assert np.quantile(predicted[4000:], 0.99) < 3 * amounts.mean()


def test_residuals_do_not_repeat_the_numbers_that_made_the_rows():
    rng = np.random.default_rng(5)
    X = rng.random((1500, 1))
    y = rng.random(1500) < 0.3
    model = em(1, family="binomial", random_state=5).fit(X, y)
    assert abs(np.corrcoef(X[:, 0], model.quantile_residuals(X, y))[0, 1]) < 0.1
