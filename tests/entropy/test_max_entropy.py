import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from skmodular import MaxEntropyClusterer
from skmodular.entropy._bootstrap import bootstrap_round
from skmodular.entropy._transport import transport

CORNERS = [(0, 0), (7, 0), (3.5, 6)]


def plain(n_clusters=8, **params):
    return MaxEntropyClusterer(
        n_clusters, n_bootstrap=0, n_init=2, random_state=0, **params
    )


@given(
    st.integers(0, 999), st.sampled_from([6, 60, 900]), st.integers(1, 6), st.booleans()
)
def test_transport_is_as_cheap_as_the_hungarian_method(seed, n_rows, n_clusters, ties):
    rng = np.random.default_rng(seed)
    cost = rng.random((n_rows, n_clusters)) + 2 * rng.random(n_clusters)
    cost = np.round(3 * cost) if ties else cost
    sizes = 1 + rng.multinomial(n_rows - n_clusters, np.ones(n_clusters) / n_clusters)
    plan = transport(
        cost, np.ones(n_rows), np.tile(1.0 * sizes, (2, 1)), np.zeros(n_clusters)
    )
    seats = cost.repeat(sizes, axis=1)
    assert_array_equal(np.bincount(plan.clusters, plan.amounts), sizes)
    assert_array_equal(np.bincount(plan.rows, plan.amounts), 1)
    total = plan.amounts @ cost[plan.rows, plan.clusters]
    assert_allclose(total, seats[linear_sum_assignment(seats)].sum())


@given(st.integers(7, 200), st.integers(1, 7), st.sampled_from([1, 3, 1000]))
def test_sizes_are_equal_to_one_row_even_among_duplicates(n_rows, n_clusters, n_values):
    X = np.random.default_rng(n_rows).integers(n_values, size=(n_rows, 2))
    sizes = np.bincount(plain(n_clusters).fit_predict(X))
    assert len(sizes) == n_clusters
    assert np.ptp(sizes) <= 1


def test_hand_worked_line():
    model = plain(2).fit([[0], [1], [2], [100]])
    assert adjusted_rand_score(model.labels_, [0, 0, 1, 1]) == 1
    assert_allclose(np.sort(model.cluster_centers_[:, 0]), [0.5, 51])
    assert_allclose(np.sort(model.cluster_radii_), [0.5, 49])
    assert_allclose([model.entropy_, model.inertia_], [np.log(2), 0.5 + 2 * 49**2])
    assert model.predict([[2]]) == model.labels_[2]


@pytest.mark.parametrize("sizes", [[6, 4, 4], [3 / 7, 2 / 7, 2 / 7]])
def test_given_sizes_go_to_the_clusters_that_suit_them(sizes):
    X, y = make_blobs([4, 6, 4], centers=CORNERS, random_state=0)
    labels = MaxEntropyClusterer(sizes=sizes, random_state=0).fit_predict(X)
    assert_array_equal(np.bincount(labels), [6, 4, 4])
    assert adjusted_rand_score(labels, y) == 1


def test_weights_are_shared_out_equally(rng):
    X, weight = (
        rng.normal(size=(500, 2)),
        rng.exponential(size=500) * (rng.random(500) > 0.1),
    )
    totals = np.bincount(plain(4).fit(X, sample_weight=weight).labels_, weight)
    assert_allclose(totals, weight.sum() / 4, atol=weight.max())


@pytest.mark.parametrize("sizes", [[600, 200, 100], [5000, 100, 50]])
def test_resampling_recovers_clusters_of_unequal_size(sizes):
    X, y = make_blobs(sizes, centers=CORNERS, random_state=0)
    model = MaxEntropyClusterer(3, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.95
    assert adjusted_rand_score(y, plain(3).fit_predict(X)) < 0.5
    assert_array_equal(model.labels_, model.predict(X))


def test_rounds_of_resampling_move_a_balanced_border_into_the_gap(rng):
    X, _ = make_blobs([600, 100], centers=CORNERS[:2], random_state=0)
    centers = plain(2).fit(X).cluster_centers_
    assert centers[:, 0].max() < 3
    for _ in range(10):
        centers = bootstrap_round(X, np.ones(700), centers, rng)
    assert_allclose(np.sort(centers[:, 0]), [0, 7], atol=0.3)


def test_resampling_loses_nothing_to_kmeans_on_iris():
    X, y = load_iris(return_X_y=True)
    ours = adjusted_rand_score(y, MaxEntropyClusterer(3, random_state=0).fit_predict(X))
    theirs = adjusted_rand_score(y, KMeans(3, n_init=10, random_state=0).fit_predict(X))
    assert ours > theirs - 0.02


def test_distances_memberships_and_score_follow_from_the_attributes():
    X, _ = make_blobs(300, centers=CORNERS, random_state=0)
    model = MaxEntropyClusterer(3, random_state=0).fit(X)
    assert_allclose(model.transform(X), cdist(X, model.cluster_centers_))
    assert_allclose(model.memberships(X).sum(axis=1), 1)
    assert_array_equal(model.memberships(X).argmax(axis=1), model.predict(X))
    parts = zip(
        model.cluster_shares_, model.cluster_centers_, model.cluster_radii_, strict=True
    )
    density = sum(p * multivariate_normal(c, r**2 / 2).pdf(X) for p, c, r in parts)
    assert_allclose(model.score(X), np.log(density).mean())


def test_a_search_without_labels_finds_the_true_number_of_clusters():
    X, _ = make_blobs(300, centers=CORNERS, random_state=0)
    model = MaxEntropyClusterer(n_init=2, random_state=0)
    search = GridSearchCV(model, {"n_clusters": [2, 3, 8, 20]}, cv=3).fit(X)
    assert search.best_params_ == {"n_clusters": 3}


def test_stopping_short_warns_and_bad_sizes_are_refused(rng):
    X = rng.normal(size=(100, 2))
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        plain(max_iter=1).fit(X)
    with pytest.raises(ValueError, match="sizes must be a list of positive numbers"):
        plain(sizes=[100, 0]).fit(X)
    with pytest.raises(ValueError, match="too few for 101 clusters"):
        plain(101).fit(X)


@pytest.mark.parametrize(("n_clusters", "n_rows"), [(30, 200), (60, 200), (150, 500)])
@pytest.mark.parametrize("spread", [0, 5])
def test_slivers_of_split_rows_do_not_stall_the_balancing(
    n_clusters, n_rows, spread, rng
):
    X, weight = np.exp(rng.normal(size=(n_rows, 2))), rng.lognormal(0, spread, n_rows)
    shares = np.full(n_clusters, weight.sum() / n_clusters)
    cost = ((X[:, None] - X[:n_clusters]) ** 2).sum(axis=2)
    plan = transport(cost, weight, np.array([shares, shares]), np.zeros(n_clusters))
    assert_allclose(np.bincount(plan.clusters, plan.amounts), shares, rtol=1e-7)
    model = MaxEntropyClusterer(n_clusters, n_bootstrap=0, n_init=2, random_state=0)
    assert np.ptp(np.bincount(model.fit_predict(X))) <= 1


@given(st.integers(0, 999), st.sampled_from([12, 600]), st.integers(2, 4))
def test_transport_within_limits_is_the_linear_programs_optimum(
    seed, n_rows, n_clusters
):
    rng = np.random.default_rng(seed)
    cost, size = (
        rng.random((n_rows, n_clusters)) + rng.random(n_clusters),
        n_rows // n_clusters,
    )
    limits = np.array(
        [
            size - rng.integers(size, size=n_clusters),
            size + rng.integers(size, size=n_clusters),
        ]
    )
    plan = transport(cost, np.ones(n_rows), 1.0 * limits, rng.normal(size=n_clusters))
    sizes = np.bincount(plan.clusters, plan.amounts, n_clusters)
    assert_array_equal(sizes, np.clip(sizes, *limits))
    # The seats that must be filled have a bonus.
    seats = cost.repeat(limits[1], axis=1)
    bonus = np.concatenate([np.arange(most) < least for least, most in limits.T])
    best = seats[linear_sum_assignment(seats - 10 * bonus)].sum()
    assert_allclose(plan.amounts @ cost[plan.rows, plan.clusters], best)


@pytest.mark.parametrize(
    "limits",
    [{}, {"size_min": 90}, {"size_max": 115}, {"size_min": 80, "size_max": 120}],
)
def test_predict_follows_the_balanced_territories(limits):
    X, _ = make_blobs([200, 70, 30], centers=CORNERS, random_state=0)
    model = plain(3, **limits).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    sizes = np.bincount(model.labels_)
    assert (
        limits.get("size_min", 0)
        <= sizes.min()
        <= sizes.max()
        <= limits.get("size_max", 200)
    )


def test_limits_by_weight_and_given_centres(rng):
    X, weight = rng.normal(size=(300, 2)), rng.random(300)
    model = plain(3, size_max=weight.sum() / 2.9, init=CORNERS).fit(
        X, sample_weight=weight
    )
    assert np.bincount(model.labels_, weight).max() < weight.sum() / 2.9 + 1
    with pytest.raises(ValueError, match="cannot hold"):
        plain(3, size_max=99).fit(X)


def test_equal_clusters_predict_three_rows_one_by_one():
    X, _ = make_blobs([40, 10, 10], random_state=0)
    model = MaxEntropyClusterer(3, n_bootstrap=0, random_state=0).fit(X)
    assert_array_equal(np.bincount(model.labels_), 20)
    assert_array_equal(model.predict(X[:3]), model.predict(X)[:3])


def test_given_sizes_and_equal_populations(rng):
    X, people = rng.random((14, 2)), np.repeat([3.0, 1.0], [4, 12])
    labels = MaxEntropyClusterer(sizes=[6, 4, 4], random_state=0).fit_predict(X)
    assert_array_equal(np.bincount(labels), [6, 4, 4])
    model = MaxEntropyClusterer(2, n_bootstrap=0, random_state=0)
    labels = model.fit_predict(np.arange(16)[:, None], sample_weight=people)
    assert_array_equal(np.bincount(labels, people), 12)
