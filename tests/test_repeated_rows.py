"""What rows mean: separate observations, copies of one, or counts."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score

import skmodular as sm
from skmodular._data.counts import n_pieces_for
from tests.catalog import job_of

REGRESSOR = sm.RBFNetRegressor(random_state=0)
CLASSIFIER = sm.RBFNetClassifier(random_state=0)


def groups_of(estimator, X, y, sample_weight=None):
    """For each given row, the group that no split divides."""
    source = job_of(estimator, X, y, sample_weight).source
    groups = np.empty(len(X), int)
    groups[source.positions] = source.groups
    return groups


def n_observations(estimator, X, y, sample_weight=None):
    return len(np.unique(groups_of(estimator, X, y, sample_weight)))


def are_whole(groups, specimen):
    return (pd.Series(groups).groupby(specimen).nunique() == 1).all()


@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("has_classes", [False, True])
def test_replicates_with_one_target_are_one_observation(jitter, has_classes, rng):
    specimen = np.arange(100).repeat(rng.integers(2, 7, 100))
    X = rng.normal(size=(100, 5))[specimen]
    X += rng.normal(0, jitter, X.shape)
    y = rng.normal(size=100)[specimen]
    estimator = CLASSIFIER if has_classes else REGRESSOR
    y = y > 0 if has_classes else y
    groups = groups_of(estimator, X, y)
    assert are_whole(groups, specimen)
    assert len(np.unique(groups)) == 100
    assert job_of(estimator, X, y).rows.n_observations < 130


@pytest.mark.parametrize("share_of_zeros", [0, 0.7])
def test_replicates_in_one_dense_column_show_by_their_target(share_of_zeros, rng):
    specimen = np.arange(150).repeat(4)
    X = rng.normal(size=(150, 1))[specimen] + rng.normal(0, 0.005, (600, 1))
    y = (rng.gamma(2, size=150) * (rng.random(150) >= share_of_zeros))[specimen]
    assert are_whole(groups_of(REGRESSOR, X, y)[y > 0], specimen[y > 0])


def test_the_flat_stretches_of_a_time_series_are_no_replicates(rng):
    X = pd.DataFrame({"day": pd.date_range("2020", periods=700)})
    y = rng.normal(size=100).cumsum().repeat(7)
    assert n_observations(REGRESSOR, X, y) == 700


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_rounded_target_makes_no_replicates(noise, rng):
    X = rng.random((400, 1))
    y = np.round(X[:, 0] + noise * rng.normal(size=400), 2)
    assert n_observations(REGRESSOR, X, y) == 400


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_replicates_whose_targets_differ_are_separate(jitter, rng):
    X = rng.normal(size=(100, 5)).repeat(4, axis=0) + rng.normal(0, jitter, (400, 5))
    assert n_observations(REGRESSOR, X, rng.normal(size=400)) == 400
    assert n_observations(CLASSIFIER, X, rng.random(400) < 0.5) == 400


@pytest.mark.parametrize(("n_conflicts", "are_copies"), [(1, 1), (8, 1), (40, 0)])
def test_a_few_conflicts_do_not_decide_for_the_table(n_conflicts, are_copies, rng):
    specimen = np.arange(200).repeat(5)
    y = (rng.random(200) < 0.5)[specimen]
    y[: 5 * n_conflicts : 5] ^= True
    groups = groups_of(CLASSIFIER, rng.normal(size=(200, 3))[specimen], y)
    assert are_whole(groups[500:], specimen[500:]) == are_copies


def test_a_rare_class_does_not_make_equal_rows_copies(rng):
    X = rng.integers(2, size=(3000, 6)) * 1.0
    assert n_observations(CLASSIFIER, X, rng.random(3000) < 0.02) == 3000


@pytest.mark.parametrize("n_copies", [3, 12])
def test_a_table_that_was_multiplied_counts_once(n_copies, rng):
    rows = np.arange(300).repeat(n_copies)
    X = rng.integers(3, size=(300, 3)) * 1.0
    y = rng.random(300) < 0.4
    assert n_observations(CLASSIFIER, X[rows], y[rows]) == 300


def test_round_numbers_in_a_short_table_are_no_copies():
    cell = np.arange(4).repeat([900, 100, 800, 200])
    assert n_observations(CLASSIFIER, cell[:, None] // 2, cell % 2) == 2000


@pytest.mark.parametrize("n_values", [4, 10**6], ids=["few values", "measurements"])
def test_an_oversampled_class_stays_together(n_values, rng):
    original = np.r_[np.arange(600), rng.integers(60, size=480)]
    X = rng.integers(n_values, size=(600, 5)) * 1.0
    assert are_whole(groups_of(CLASSIFIER, X[original], original < 60), original)


@pytest.mark.parametrize("slope", [2.5, 4])
def test_a_class_of_the_commonest_cases_is_not_oversampled(slope, rng):
    X = rng.poisson([0.4, 0.6, 0.3, 0.5, 0.4], (20_000, 5))
    chances = expit(slope * (1 - X.sum(axis=1)))
    model = sm.RBFNetClassifier(random_state=0).fit(X, rng.random(20_000) < chances)
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.02


@pytest.mark.parametrize("has_classes", [False, True])
def test_copies_are_found_where_other_cases_meet_by_accident(has_classes, rng):
    case = np.arange(400).repeat(rng.integers(1, 8, 400))
    X = rng.integers(4, size=(400, 5)) * 1.0
    y = rng.normal(size=400)
    estimator = CLASSIFIER if has_classes else REGRESSOR
    y = y > 0 if has_classes else y
    assert n_observations(estimator, X[case], y[case]) < 700


def test_a_price_list_is_learned_although_its_rows_never_conflict(rng):
    item = rng.integers(100, size=2000)
    X = pd.DataFrame({"item": item.astype(str), "shelf": item % 7}).astype("category")
    y = rng.normal(size=100)[item]
    model = sm.RBFNetRegressor(random_state=0).fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.9


def test_an_attribute_of_a_store_does_not_hide_the_store(rng):
    store = rng.integers(100, size=3000)
    X = pd.DataFrame({"store": store, "region": store % 5}).astype("category")
    effect = rng.normal(size=100)[store]
    model = sm.RBFNetRegressor(random_state=0)
    model.fit(X[:2000], effect[:2000] + rng.normal(size=2000))
    assert model.score(X[2000:], effect[2000:]) > 0.85


def test_a_balanced_panel_is_not_memorised(rng):
    X = pd.DataFrame(product(list("abcdefghijklmno"), range(20)))
    chances = expit(0.1 * (X[1] - 10))
    model = sm.RBFNetClassifier(random_state=0).fit(X, rng.random(300) < chances)
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.1


@pytest.mark.parametrize("kind", [sm.MixtureOfExperts, sm.RBFNetRegressor])
def test_claims_by_rating_cell_follow_their_rate(kind, rng):
    X = rng.integers(3, size=(20_000, 2)) * 1.0
    rate = 0.04 * np.exp(0.5 * X[:, 0])
    y = (rng.random(20_000) < rate) * rng.gamma(2, 500, 20_000)
    assert r2_score(1000 * rate, kind(random_state=0).fit(X, y).predict(X)) > 0.85


def counts_of(X, y):
    rows, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    return rows[:, :-1], rows[:, -1], counts


@pytest.mark.parametrize("n_columns", [2, 6], ids=["every outcome", "some missing"])
def test_a_table_of_counts_gives_the_model_of_its_rows(n_columns, rng):
    X = rng.integers(3, size=(1500, n_columns)) * 1.0
    y = (rng.random(1500) < 0.1 + 0.1 * X[:, 0]) * 1.0
    model = sm.RBFNetClassifier(random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(*counts_of(X, y)).predict_proba(X), expected, atol=1e-9)


def test_a_committee_finds_a_faint_lift_in_many_rows():
    X = np.array(list(product([0.0, 1.0], range(3), range(2))))
    n_hits = np.random.default_rng(0).binomial(20_000, 0.02 * (1 + 0.3 * X[:, 0]))
    model = sm.CommitteeClassifier(random_state=0)
    model.fit(np.r_[X, X], np.repeat([1, 0], 12), np.r_[n_hits, 20_000 - n_hits])
    chances = model.predict_proba(X)[:, 1]
    assert chances[6:].mean() / chances[:6].mean() == pytest.approx(1.3, abs=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_a_lucky_validation_set_does_not_inflate_a_committees_lift(seed):
    X, y = np.array([[0.0], [0], [1], [1]]), [0, 1, 0, 1]
    members = [("linear", LogisticRegression())]
    model = sm.CommitteeClassifier(members, random_state=seed)
    model.fit(X, y, sample_weight=[14_700, 300, 14_550, 450])
    control, treated = model.predict_proba([[0], [1]])[:, 1]
    assert 1.2 < treated / control < 1.52


def test_daily_counts_without_their_day_are_counts(rng):
    X = np.tile([0.0, 0, 1, 1], 7)[:, None]
    counts = rng.poisson(np.tile([950, 50, 900, 100], 7))
    assert len(job_of(CLASSIFIER, X, np.arange(28) % 2, counts).rows) == counts.sum()


def test_counts_of_a_whole_population_keep_a_small_lift():
    X = np.array(list(product([0.0, 1.0], range(3))))
    n_hits = 1e5 * (1 + 0.1 * X[:, 0])
    model = sm.RBFNetClassifier(random_state=0)
    model.fit(np.r_[X, X], np.repeat([1, 0], 6), np.r_[n_hits, 1e8 - n_hits])
    assert_allclose(model.predict_proba(X)[:, 1], n_hits / 1e8, rtol=0.02)


def test_the_shares_of_one_cases_outcomes_stay_together(rng):
    case = np.tile(np.arange(50), 2)
    chances = rng.random(50)
    X = rng.normal(size=(50, 2))[case]
    groups = groups_of(
        CLASSIFIER, X, np.repeat([1, 0], 50), np.r_[chances, 1 - chances]
    )
    assert are_whole(groups, case)
    assert len(np.unique(groups)) == 50


def test_whole_survey_weights_divide_no_row(rng):
    X = rng.integers(3, size=(300, 2)) * 1.0
    weight = rng.integers(500, 3000, 300)
    job = job_of(CLASSIFIER, X, rng.random(300) < 0.5, weight)
    assert_array_equal(np.sort(job.source.positions), np.arange(300))
    assert job.rows.n_observations < 330


@pytest.mark.parametrize(("n_mixed", "is_counts"), [(55, False), (90, True)])
def test_two_rows_for_each_cell_are_no_counts_by_accident(n_mixed, is_counts, rng):
    X = np.tile(np.arange(100.0), 2)[:, None]
    first = rng.random(100) < 0.5
    y = np.r_[first, first ^ (np.arange(100) < n_mixed)]
    job = job_of(CLASSIFIER, X, y, rng.integers(50, 100, 200))
    assert (len(job.rows) > 200) == is_counts


@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=30), st.integers(200, 999))
def test_large_counts_give_way_before_small_ones(counts, limit):
    counts = np.array(counts, float)
    n_pieces = n_pieces_for(counts, limit)
    assert (n_pieces <= counts).all()
    assert min(limit - len(counts), counts.sum()) <= n_pieces.sum() <= limit
    assert (n_pieces[n_pieces < counts] == n_pieces.max()).all()


@given(st.integers(0, 2**32), st.integers(1, 4), st.booleans())
def test_observations_hold_every_row_once_in_any_order(seed, n_columns, is_weighted):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(60, n_columns)) * 1.0
    y = rng.integers(3, size=60) * X[:, 0]
    weight = rng.random(60) if is_weighted else np.ones(60)
    committee = sm.CommitteeRegressor([("line", sm.RBFNetRegressor(refine=False))])
    job = job_of(committee, X, y, weight)
    assert_array_equal(np.sort(job.source.positions), np.arange(60))
    assert_allclose(
        np.average(job.rows.y[:, 0], weights=job.rows.weight),
        np.average(y, weights=weight),
    )
    order = rng.permutation(60)
    other = job_of(committee, X[order], y[order], weight[order])
    assert_array_equal(other.rows.X, job.rows.X)
    assert_array_equal(other.rows.weight, job.rows.weight)
