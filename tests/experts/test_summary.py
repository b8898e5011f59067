"""A mixture's terms, their errors and their tests."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as statsmodels
from numpy.testing import assert_allclose

from tests.experts.test_families import em

ARMS = ["none", "placebo", "high", "low"]


@pytest.mark.parametrize("has_copy", [False, True])
def test_one_gaussian_expert_is_least_squares(has_copy, rng):
    X = rng.normal(5, [1, 30, 0.1], (15, 3))
    y = 100 * X[:, 0] + rng.normal(0, 50, 15)
    found = statsmodels.OLS(y, statsmodels.add_constant(X)).fit()
    if has_copy:
        model = em(1).fit(np.c_[X, 2 * X[:, 2]], y)
        assert_allclose(model.coef_se_[0, :2], found.bse[1:3], rtol=1e-5)
        return
    model = em(1).fit(X, y)
    table = model.summary().to_frame()
    assert_allclose(model.covariance_, found.cov_params(), rtol=1e-5)
    assert_allclose(table["p"], found.pvalues, rtol=1e-4)
    assert_allclose(table[["lower", "upper"]], found.conf_int(), rtol=1e-4)


@pytest.mark.parametrize("has_groups", [False, True])
def test_robust_errors_are_statsmodels_sandwich(has_groups, rng):
    groups = np.arange(300) // (5 if has_groups else 1)
    X = rng.normal(size=(300, 2))[groups] + rng.normal(0, 0.5, (300, 2))
    y = rng.poisson(np.exp(0.3 * X[:, 0] + rng.normal(size=300)[groups]))
    model = em(1, family="poisson").fit(X, y, groups=groups if has_groups else None)
    glm = statsmodels.GLM(
        y, statsmodels.add_constant(X), statsmodels.families.Poisson()
    )
    found = glm.fit(
        cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False}
    )
    errors = model.summary(robust=True).to_frame()["std_error"]
    assert_allclose(errors, found.bse, rtol=1e-3)


def test_robust_errors_count_a_frequency_weight_as_its_rows(rng):
    X = rng.normal(size=(80, 1))
    y = rng.poisson(np.exp(rng.normal(size=80)))
    counts = rng.integers(1, 5, 80)
    model = em(1, family="poisson", frequency_weights=True).fit(X, y, counts)
    design = statsmodels.add_constant(X).repeat(counts, axis=0)
    found = statsmodels.Poisson(y.repeat(counts), design).fit(cov_type="HC0", disp=0)
    errors = model.summary(robust=True).to_frame()["std_error"]
    assert_allclose(errors, found.bse, rtol=1e-3)


@pytest.mark.parametrize("n_events", [0, 1])
@pytest.mark.parametrize("tol", [1e-5, 1e-14])
def test_only_a_level_without_events_has_no_finite_estimate(n_events, tol, rng):
    X = pd.DataFrame({"site": np.resize(["a", "b", "c"], 300), "x": rng.random(300)})
    y = rng.poisson(3, 300) * (X["site"] != "c").to_numpy()
    y[2] = n_events
    summary = em(1, family="poisson", tol=tol).fit(X, y).summary()
    table = summary.to_frame()
    marked = table["term"][table["std_error"].isna()].tolist()
    assert marked == ([] if n_events else ["site=c"])
    assert ("no finite estimate" in str(summary)) == (not n_events)
    assert "singular" not in str(summary)


def test_a_slope_that_separates_has_no_finite_estimate_but_a_vague_one_has(rng):
    x = rng.normal(size=200)
    assert np.isnan(em(1, family="binomial").fit(x[:, None], x > 0.3).coef_se_).all()
    X = np.c_[x, x + rng.normal(0, 0.005, 200)]
    assert em(1, family="binomial").fit(X, rng.random(200) < 0.5).coef_se_.min() > 10


@pytest.mark.parametrize("n_rows", [14, 100])
def test_complete_separation_is_always_marked(n_rows):
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(n_rows, 3))
        model = em(1, family="binomial").fit(X, X[:, 0] + X[:, 1] > 0)
        assert np.isnan(model.coef_se_[0, :2]).all()


@pytest.mark.parametrize("scale", [0, 1e6])
def test_a_level_without_events_has_no_error_at_any_scale(scale, rng):
    X = np.repeat([[0], [1]], 40, axis=0)
    model = em(1, family="poisson").fit(X, scale * rng.poisson(2, 80) * (1 - X[:, 0]))
    assert np.isnan(model.coef_se_).all()


def test_a_fit_that_began_on_a_sample_ends_at_the_maximum(rng, monkeypatch):
    monkeypatch.setattr("skmodular.experts._solver._EM_ROWS", 600)
    X = rng.normal(size=(5000, 3))
    y = rng.poisson(np.exp(0.5 * X[:, 0]))
    found = statsmodels.Poisson(y, statsmodels.add_constant(X)).fit(disp=0)
    model = em(1, family="poisson").fit(X, y)
    assert model.log_likelihood_ == pytest.approx(found.llf, abs=0.002)


def test_survey_errors_do_not_shrink_for_near_copies(rng):
    X = rng.normal(rng.normal(size=(60, 1)).repeat(4, axis=0), 1e-5)
    y = rng.normal(size=60).repeat(4)
    weight = rng.uniform(1, 5, 60).repeat(4)
    found = statsmodels.WLS(y, statsmodels.add_constant(X), weight).fit(cov_type="HC0")
    assert_allclose(em(1).fit(X, y, weight).coef_se_[0], found.bse[1:], rtol=1e-3)


def test_each_of_many_small_levels_has_its_coefficient(rng):
    farm = np.arange(360) % 120
    effects = rng.normal(0, 3, 120)[farm]
    X = pd.DataFrame({"feed": rng.normal(effects), "farm": pd.Categorical(farm)})
    y = rng.normal(effects - X["feed"], 0.3)
    model = em(1).fit(X, y)
    assert model.coef_.shape == (1, 120)
    assert model.coef_[0, 0] == pytest.approx(-1, abs=0.06)


def test_too_many_levels_are_refused_only_if_they_are_read(rng):
    X = pd.DataFrame(
        {"x": rng.random(4200), "farm": pd.Categorical(np.arange(4200) // 2)}
    )
    with pytest.raises(ValueError, match="'farm' has 2,100 levels"):
        em(1).fit(X, X["x"])
    assert em(1, expert_features=["x"]).fit(X, X["x"]).coef_.shape == (1, 1)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_reference_is_the_first_listed_level_that_occurs(library, rng):
    arms = ARMS[1:] * 30
    X = pd.DataFrame({"arm": pd.Categorical(arms, ARMS)})
    if library == "polars":
        X = pl.DataFrame({"arm": pl.Series(arms, dtype=pl.Enum(ARMS))})
    model = em(1).fit(X, rng.normal(np.resize([1, 4, 2], 90), 0.1))
    assert model.reference_levels_ == {"arm": "placebo"}
    assert model.expert_feature_names_.tolist() == ["arm=high", "arm=low"]
    assert_allclose(np.r_[model.intercept_, model.coef_[0]], [1, 3, 1], atol=0.1)


@pytest.mark.parametrize("n_levels", [1, 60])
def test_a_lone_column_with_nothing_to_say_leaves_the_intercept(n_levels, rng):
    X = pd.DataFrame({"name": [f"row {i % n_levels}" for i in range(60)]})
    y = rng.normal(size=60)
    model = em(None, gate_features=None).fit(X, y)
    assert_allclose(model.predict(X), y.mean())
    assert_allclose(model.intercept_se_, y.std(ddof=1) / np.sqrt(60), rtol=1e-6)
