import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skmodular import ARTClusterer


def textbook_pass(X, vigilance, choice, rate):
    """Carpenter, Grossberg and Rosen's search, with a reset for each failed match."""
    weights, labels = [], []
    for coded in np.hstack([X, 1 - X]):
        overlaps = [np.minimum(coded, w).sum() for w in weights]
        choices = [
            o / (choice + w.sum()) for o, w in zip(overlaps, weights, strict=True)
        ]
        for j in np.argsort(np.negative(choices), kind="stable"):
            if overlaps[j] / coded.sum() >= vigilance:
                weights[j] = (
                    rate * np.minimum(coded, weights[j]) + (1 - rate) * weights[j]
                )
                break
        else:
            j = len(weights)
            weights.append(coded)
        labels.append(j)
    return labels, np.array(weights)


@given(
    seed=st.integers(0, 999),
    width=st.sampled_from([1, 2, 5, 33, 300]),
    vigilance=st.floats(0, 0.99),
    choice=st.sampled_from([1e-3, 0.1, 3]),
    rate=st.sampled_from([1, 0.4]),
)
def test_a_pass_is_the_textbook_search(seed, width, vigilance, choice, rate):
    X = np.random.default_rng(seed).uniform(-0.1, 1.1, (100, width))
    model = ARTClusterer(
        vigilance=vigilance, choice=choice, learning_rate=rate, bounds=(0, 1)
    )
    labels, weights = textbook_pass(X, vigilance, choice, rate)
    assert_array_equal(model.partial_fit(X).labels_, labels)
    assert_allclose(model.boxes_[:, 0], weights[:, :width], atol=1e-12)
    assert_allclose(model.boxes_[:, 1], 1 - weights[:, width:], atol=1e-12)
    overlaps = np.minimum(np.hstack([X, 1 - X])[:, None], weights).sum(axis=2)
    assert_allclose(model.transform(X), overlaps / width, atol=1e-12)


def test_hand_worked_boxes_in_the_users_units():
    X = [[0, 100], [2, 120], [10, 200], [1, 130], [5, 100]]
    model = ARTClusterer(vigilance=0.75).partial_fit(X)
    assert_array_equal(model.labels_, [0, 0, 1, 0, 2])
    assert_allclose(model.boxes_[0], [[0, 100], [2, 130]])
    assert_allclose(model.cluster_centers_[0], [1, 350 / 3])


@given(st.lists(st.integers(1, 599), max_size=6, unique=True))
def test_any_batches_give_one_model(cuts):
    X = np.random.default_rng(0).normal(size=(600, 4))
    whole = ARTClusterer(vigilance=0.9, bounds=(-2, 2)).partial_fit(X)
    stream = ARTClusterer(vigilance=0.9, bounds=(-2, 2))
    labels = [stream.partial_fit(batch).labels_ for batch in np.split(X, sorted(cuts))]
    assert whole.n_clusters_ > 256
    assert_array_equal(np.concatenate(labels), whole.labels_)
    assert_array_equal(stream.boxes_, whole.boxes_)
    assert stream.score(X) == whole.score(X)


@pytest.mark.parametrize("rate", [1, 0.3])
def test_fit_agrees_with_predict_and_leaves_no_empty_category(rng, rate):
    X = rng.normal(size=(500, 3))
    model = ARTClusterer(vigilance=0.7, learning_rate=rate).fit(X)
    assert_array_equal(model.labels_, model.predict(X))
    assert set(model.labels_) - {-1} == set(range(model.n_clusters_))
    assert model.predict([[0, 0, 50]]) == -1


def test_ties_on_a_grid_do_not_depend_on_units(rng):
    X = rng.integers(11, size=(400, 3))
    model = ARTClusterer(vigilance=0.8)
    assert_array_equal(model.fit_predict(X), model.fit_predict(X * 1e-5 + 0.3))


def test_full_vigilance_gives_each_distinct_row_a_category(rng):
    X = np.tile(rng.random((20, 7)), (2, 1))
    assert_array_equal(ARTClusterer(vigilance=1).fit_predict(X), np.tile(range(20), 2))


@pytest.mark.parametrize("width", [2, 20, 500])
def test_the_default_vigilance_finds_clear_clusters_at_any_width(width):
    X, y = make_blobs(400, width, centers=4, cluster_std=0.3, random_state=3)
    assert adjusted_rand_score(y, ARTClusterer().fit_predict(X)) > 0.9


@pytest.mark.parametrize("n_clusters", [1, 2, 10, 25])
def test_categories_are_joined_into_a_number_of_clusters(n_clusters):
    model = ARTClusterer(n_clusters=n_clusters).fit(load_digits().data[:500])
    assert model.n_clusters_ == n_clusters < len(model.boxes_)
    assert set(model.labels_) == set(model.category_labels_) == set(range(n_clusters))


def test_falling_short_warns(rng):
    with pytest.warns(ConvergenceWarning, match="Only 2 of the 5 clusters"):
        ARTClusterer(n_clusters=5).fit([[0], [1], [0]])
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        ARTClusterer(vigilance=0.7, max_iter=1).fit(rng.random((300, 3)))


def test_too_many_categories_names_the_vigilance_and_loses_nothing(rng):
    model = ARTClusterer(vigilance=0.95, max_categories=10, bounds=(0, 1))
    boxes = model.partial_fit(rng.random((5, 3))).boxes_
    with pytest.raises(ValueError, match=r"vigilance=0\.95.*max_categories=10"):
        model.partial_fit(rng.random((500, 3)))
    assert_array_equal(model.boxes_, boxes)


@pytest.mark.parametrize("bounds", [(1, 0), (0, np.inf), ([0, 0, 0], 1), (0, 1, 2)])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match="bounds must be"):
        ARTClusterer(bounds=bounds).fit(np.eye(2))


def test_one_row_cannot_start_a_stream_without_bounds():
    with pytest.raises(ValueError, match="Give bounds and vigilance"):
        ARTClusterer(vigilance=0.5).partial_fit([[1, 2]])


def test_a_constant_column_does_not_mislead_the_default_vigilance():
    X, y = make_blobs(1000, centers=4, random_state=1)
    plain, padded = (
        ARTClusterer().fit_predict(Z) for Z in (X, np.c_[X, np.ones(1000)])
    )
    assert adjusted_rand_score(y, padded) > adjusted_rand_score(y, plain) - 0.1
