"""EM's inference counts each row once, and takes weights as it is told to."""

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as statsmodels
from numpy.testing import assert_allclose

from skmodular import MixtureOfExperts


def em(n_experts=1, **options):
    return MixtureOfExperts(n_experts, solver="em", alpha=0, random_state=0, **options)


def errors_of(model):
    return np.r_[model.intercept_se_, model.coef_se_[0]]


def doses(rng):
    x = np.linspace(-3, 3, 8).repeat(50)
    return x[:, None], (rng.random(400) < 1 / (1 + np.exp(-2 * x))) * 1


def copies(rng):
    x = rng.normal(size=80)
    y = (rng.random(80) < 1 / (1 + np.exp(-x))) * 1
    return x.repeat(5)[:, None], y.repeat(5)


@pytest.mark.parametrize("table", [doses, copies])
def test_without_weights_each_row_counts_once(table, rng):
    X, y = table(rng)
    model = em(family="binomial", tol=1e-10).fit(X, y)
    reference = statsmodels.Logit(y, statsmodels.add_constant(X)).fit(disp=False)
    assert_allclose(errors_of(model), reference.bse, rtol=1e-3)
    assert_allclose(model.selection_["bic"], reference.bic, rtol=1e-6)
    assert "survey" not in str(model.summary())


@pytest.mark.parametrize("n_values", [3, 400], ids=["equal rows", "distinct rows"])
def test_whole_weights_are_survey_weights(n_values, rng):
    X = rng.integers(n_values, size=(400, 1)) / n_values
    y = X[:, 0] + rng.integers(n_values, size=400) / n_values
    weight = np.where(np.arange(400) < 8, 20, 1)
    model = em().fit(X, y, weight)
    reference = statsmodels.WLS(y, statsmodels.add_constant(X), weight)
    assert_allclose(errors_of(model), reference.fit(cov_type="HC0").bse, rtol=1e-3)


def test_frequency_weights_say_what_the_rows_would(rng):
    X, y = doses(rng)
    rows, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    model = em(family="binomial", frequency_weights=True)
    model.fit(rows[:, :1], rows[:, 1], counts)
    expected = em(family="binomial").fit(X, y)
    assert_allclose(errors_of(model), errors_of(expected), rtol=1e-6)
    assert_allclose(model.selection_["bic"], expected.selection_["bic"])


def test_equal_visits_of_a_subject_each_count(rng):
    subject = np.arange(80).repeat(12)
    X = rng.normal(size=(80, 1))[subject]
    y = (rng.random(960) < rng.choice([0.25, 0.75], 80)[subject]) * 1
    model = em(None, family="binomial", gate_features=[], n_init=4)
    model.fit(X, y, groups=subject)
    assert model.n_experts_ == 2
    assert model.selection_["bic"][1] == pytest.approx(model.bic(X, y, groups=subject))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("jitter", [0, 0.003])
def test_replicates_ask_for_no_more_experts(is_weighted, jitter, rng):
    X = rng.normal(size=(100, 5)).repeat(5, axis=0)
    y = X[:, 0] + rng.normal(size=100).repeat(5)
    weight = rng.uniform(1, 2, 100).repeat(5) if is_weighted else None
    model = MixtureOfExperts(solver="em", random_state=0)
    assert model.fit(X + rng.normal(0, jitter, X.shape), y, weight).n_experts_ == 1


def subjects_of_two_kinds(rng):
    subject = np.arange(60).repeat(3)
    X = rng.normal(size=(180, 1))
    return X, rng.poisson(np.exp(0.3 * X[:, 0] + 2.5 * (subject < 30))), subject


def test_a_frequency_weight_repeats_its_group(rng):
    X, y, subject = subjects_of_two_kinds(rng)
    counts = np.where(subject < 20, 2, 1)
    options = {"family": "poisson", "gate_features": [], "tol": 1e-12}
    model = em(2, frequency_weights=True, **options).fit(X, y, counts, groups=subject)
    again = np.r_[:180, :60]
    groups = np.r_[subject, 100 + subject[:60]]
    repeated = em(2, **options).fit(X[again], y[again], groups=groups)
    assert_allclose(model.covariance_, repeated.covariance_, rtol=1e-3, atol=1e-7)
    assert_allclose(model.selection_["icl"], repeated.selection_["icl"])
    assert_allclose(model.selection_["bic"], model.bic(X, y, counts, groups=subject))
    with pytest.raises(ValueError, match="equal weights"):
        model.fit(X, y, np.resize([1, 2], 180), groups=subject)


def test_the_gate_takes_a_groups_mean_survey_weight(rng):
    X, y, subject = subjects_of_two_kinds(rng)
    weight = np.where(subject < 30, np.resize([1, 2, 6], 180), 1)
    model = em(2, family="poisson", gate_features=[]).fit(X, y, weight, groups=subject)
    assert_allclose(model.transform(X[:1])[0], [0.75, 0.25], atol=0.03)


@pytest.mark.parametrize("is_dask", [False, True])
def test_the_criteria_describe_all_rows_and_not_a_sample(is_dask, rng, monkeypatch):
    monkeypatch.setattr("skmodular.experts._solver._EM_ROWS", 600)
    monkeypatch.setattr("skmodular._data.sampling._SAMPLE_ROWS", 1000)
    X = rng.normal(size=(4000, 1))
    y = rng.normal(np.where(np.arange(4000) < 1000, 5, X[:, 0]))
    given = (da.from_array(X, 500), da.from_array(y, 500)) if is_dask else (X, y)
    model = em(None, gate_features=[]).fit(*given)
    one, two, *_ = model.selection_["bic"]
    assert one == pytest.approx(em().fit(X, y).bic(X, y), rel=0.01)
    assert two == pytest.approx(model.bic(X, y))
    assert model.log_likelihood_ == pytest.approx(model.log_density(X, y).sum())
    assert_allclose(model.shares_, model.responsibilities(X, y).mean(axis=0))
