"""Mixtures of generalised linear models, and their standard errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import GammaRegressor, PoissonRegressor
from sklearn.metrics import adjusted_rand_score

from skmodular import MixtureOfExperts, plot

DRAWS = {
    "gaussian": lambda rng, eta, n: rng.normal(eta, 0.3),
    "student": lambda rng, eta, n: eta + 0.3 * rng.standard_t(4, len(eta)),
    "poisson": lambda rng, eta, n: rng.poisson(n * np.exp(eta)),
    "negative_binomial": lambda rng, eta, n: rng.poisson(
        n * np.exp(eta) * rng.gamma(10, 0.1, len(eta))
    ),
    "binomial": lambda rng, eta, n: rng.binomial(n, expit(eta)),
    "gamma": lambda rng, eta, n: np.exp(eta) * rng.gamma(10, 0.1, len(eta)),
}
each_family = pytest.mark.parametrize("family", DRAWS)


def em(n_experts=2, **params):
    defaults = {"solver": "em", "alpha": 0, "gate_features": [], "random_state": 0}
    return MixtureOfExperts(n_experts, **defaults | params)


def simulate(family, n_rows=300, seed=0, share=0.7):
    """Intercepts 1 and -1, with slopes 0.5 and -0.3."""
    rng = np.random.default_rng(seed)
    x, trials = rng.uniform(-1, 2, n_rows), rng.integers(10, 30, n_rows)
    eta = np.where(rng.random(n_rows) < share, 1 + 0.5 * x, -1 - 0.3 * x)
    options = {"exposure": trials} if "nomial" in family or family == "poisson" else {}
    return x[:, None], DRAWS[family](rng, eta, trials), options


@pytest.mark.parametrize(
    "family", ["gaussian", "poisson", "negative_binomial", "binomial", "gamma"]
)
def test_one_expert_is_statsmodels_glm(family):
    X, y, options = simulate(family, share=1)
    model = em(1, family=family, tol=1e-12).fit(X, y, **options)
    kinds, scale = st.families, 1.0
    if family == "binomial":
        glm = st.GLM(
            np.c_[y, options["exposure"] - y], st.add_constant(X), kinds.Binomial()
        )
    elif options:
        kind = (
            kinds.Poisson()
            if family == "poisson"
            else kinds.NegativeBinomial(alpha=model.dispersion_[0])
        )
        glm = st.GLM(y, st.add_constant(X), kind, **options)
    else:
        kind = (
            kinds.Gaussian() if family == "gaussian" else kinds.Gamma(kinds.links.Log())
        )
        glm, scale = (
            st.GLM(y, st.add_constant(X), kind),
            model.dispersion_[0] ** (1 + (family == "gaussian")),
        )
    theirs = glm.fit(scale=scale)
    assert_allclose([model.intercept_[0], model.coef_[0, 0]], theirs.params, rtol=1e-5)
    assert_allclose(
        [model.intercept_se_[0], model.coef_se_[0, 0]], theirs.bse, rtol=0.02
    )
    assert_allclose(
        model.log_density(X, y, **options).sum(),
        glm.loglike(theirs.params, scale=scale),
    )


@pytest.mark.parametrize("has_groups", [False, True])
def test_the_errors_are_those_of_the_whole_likelihoods_hessian(has_groups, rng):
    groups = np.arange(400) // (4 if has_groups else 1)
    x, z = rng.normal(size=400), rng.normal(size=400)[groups]
    y = rng.poisson(
        np.exp(np.where(rng.random(400)[groups] < expit(z), 2 + 0.3 * x, 1 - 0.3 * x))
    )
    model = em(
        family="poisson", gate_features=[1], expert_features=[0], tol=1e-13, n_init=2
    )
    model.fit(np.c_[x, z], y, groups=groups if has_groups else None)

    def log_likelihood(p):
        experts = [
            np.bincount(groups, stats.poisson.logpmf(y, np.exp(a + b * x)))
            for a, b in (p[:2], p[2:4])
        ]
        second = expit(p[4] + p[5] * z[:: 4 if has_groups else 1])
        return np.logaddexp(
            np.log(1 - second) + experts[0], np.log(second) + experts[1]
        ).sum()

    def table(*parts):
        return np.r_[np.c_[parts[0], parts[1]].ravel(), parts[2][1], parts[3][1]]

    point = table(
        model.intercept_, model.coef_, model.gate_intercept_, model.gate_coef_
    )
    hessian = st.tools.numdiff.approx_hess(point, log_likelihood)
    errors = table(
        model.intercept_se_,
        model.coef_se_,
        model.gate_intercept_se_,
        model.gate_coef_se_,
    )
    assert_allclose(errors, np.sqrt(np.diag(np.linalg.inv(-hessian))), rtol=1e-3)


@each_family
def test_intervals_cover_the_coefficients(family):
    hits = []
    for seed in range(100):
        X, y, options = simulate(family, 400, seed)
        model = em(family=family, tol=1e-4).fit(X, y, **options)
        errors = np.c_[model.intercept_ - [1, -1], model.coef_[:, 0] - [0.5, -0.3]]
        hits.append(np.abs(errors) < 1.96 * np.c_[model.intercept_se_, model.coef_se_])
    assert 0.92 <= np.mean(hits) <= 0.98


@each_family
@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_every_method_follows_the_family(family, solver):
    X, y, options = simulate(family, 400)
    model = em(family=family, solver=solver).fit(X, y, **options)
    assert (
        stats.kstest(model.quantile_residuals(X, y, **options), "norm").statistic < 0.08
    )
    own = {name: values[:3] for name, values in options.items()}
    draws = model.sample(X[:3], 20_000, 0, **own)
    mean, std = model.predict(X[:3], return_std=True, **own)
    assert_allclose(
        [draws.mean(axis=1), draws.std(axis=1)], [mean, std], rtol=0.05, atol=0.03
    )
    quantiles = model.predict_quantiles(X[:3], 0.8, **own)[:, None]
    assert ((draws <= quantiles).mean(axis=1) > 0.79).all()
    assert ((draws < quantiles).mean(axis=1) < 0.81).all()


def test_your_own_expert_needs_its_family():
    X, y, options = simulate("poisson")
    with pytest.raises(ValueError, match="family='poisson'"):
        em(expert=PoissonRegressor()).fit(X, y)
    with pytest.raises(ValueError, match="family='gamma'"):
        em(expert=GammaRegressor()).fit(X, y + 1)
    own, built_in = (
        em(family="poisson", expert=e).fit(X, y, **options)
        for e in (PoissonRegressor(alpha=0), None)
    )
    assert_allclose(own.predict(X), built_in.predict(X), rtol=0.01)
    with pytest.raises(AttributeError, match="built-in"):
        _ = own.coef_se_


@pytest.mark.parametrize(
    ("family", "y", "options", "message"),
    [
        ("poisson", [-1, 2], {}, "y >= 0"),
        ("gamma", [0, 2], {}, "y > 0"),
        ("binomial", [1, 3], {"exposure": [2, 2]}, "y <= exposure"),
        ("poisson", [[1, 2], [3, -4]], {}, "y >= 0"),
        ("poisson", [1, 2], {"exposure": [1, 0]}, "positive number"),
        ("gaussian", [1, 2], {"exposure": [1, 1]}, "takes no exposure"),
    ],
)
def test_a_target_outside_the_family_is_refused(family, y, options, message):
    with pytest.raises(ValueError, match=message):
        em(family=family).fit([[0], [1]], y, **options)


def test_a_fit_with_exposure_asks_for_it_again():
    X, y, options = simulate("poisson")
    model = em(family="poisson").fit(X, y, **options)
    assert_allclose(model.predict(X, **options), model.predict(X) * options["exposure"])
    for method in model.bic, model.icl, model.score, model.log_density:
        with pytest.raises(ValueError, match="needs its exposure"):
            method(X, y)


def test_a_group_shares_one_expert(rng):
    subject, X = np.arange(60).repeat(10), rng.normal(size=(600, 1))
    y = subject % 2 * 1.5 * X[:, 0] + rng.normal(0, 0.7, 600)
    shares = em().fit(X, y, groups=subject).responsibilities(X, y, groups=subject)
    assert_array_equal(shares, shares[::10].repeat(10, axis=0))
    assert adjusted_rand_score(subject % 2, shares.argmax(axis=1)) > 0.8


def test_the_selection_has_the_models_own_criteria():
    X, y, _ = simulate("gaussian")
    model = em(None, n_init=3).fit(X, y)
    chosen = pd.DataFrame(model.selection_).set_index("n_experts").loc[2]
    assert model.n_experts_ == 2
    assert_allclose(
        [chosen.bic, chosen.aic, chosen.icl],
        [model.bic(X, y), model.aic(X, y), model.icl(X, y)],
    )
    assert_allclose(
        chosen.icl - chosen.bic,
        -2 * np.log(model.responsibilities(X, y).max(axis=1)).sum(),
    )
    for display in plot.ResponsibilityDisplay, plot.QuantileResidualDisplay:
        display.from_estimator(model, X, y).figure_.canvas.draw()
    assert plot.SelectionDisplay.from_estimator(model).n_experts == 2


def test_clean_data_has_its_regimes_and_its_noise(rng):
    x = rng.uniform(0, 4, (100, 1))
    jump = MixtureOfExperts(solver="em", random_state=0).fit(
        x, np.where(x[:, 0] > 2, 7, x[:, 0])
    )
    assert jump.n_experts_ == 2
    assert_allclose(jump.predict([[1.5], [2.5]]), [1.5, 7], atol=0.05)
    assert em(1).fit(
        x, 1e4 * x[:, 0] + rng.normal(0, 0.05, 100)
    ).noise_std_ == pytest.approx(0.05, rel=0.2)


def test_survey_weights_add_no_evidence_and_counts_do(rng):
    X, y, _ = simulate("gaussian", share=1)
    weight = rng.integers(100, 900, 300)
    survey = em(None).fit(X, y, weight)
    assert survey.n_experts_ == 1
    wls = st.WLS(y, st.add_constant(X), weight)
    assert_allclose(survey.coef_se_[0, 0], wls.fit(cov_type="HC0").bse[1], rtol=1e-3)
    counted = em(1, frequency_weights=True).fit(X, y, weight)
    assert_allclose(
        counted.coef_se_[0, 0],
        wls.fit().bse[1] * np.sqrt(298 / weight.sum()),
        rtol=1e-3,
    )


def test_the_summary_names_its_terms_and_what_is_singular():
    X, y, _ = simulate("gaussian")
    table = pd.DataFrame({"dose": X[:, 0], "arm": np.resize(["old", "new"], 300)})
    frame = em().fit(table, y).summary().to_frame()
    assert frame.term[:3].tolist() == ["(intercept)", "dose", "arm=old"]
    assert_allclose(frame.upper - frame.estimate, 1.96 * frame.std_error, rtol=1e-4)
    summary = em(alpha=1).fit(table.assign(twice=2 * table.dose), y).summary()
    assert "singular" in str(summary)
    assert "<table>" in summary._repr_html_()
    assert summary.to_frame().std_error[1:4].isna().tolist() == [True, False, True]
