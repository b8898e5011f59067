import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, load_iris, load_wine, make_circles
from sklearn.metrics import log_loss

from skmodular import LVQClassifier


@pytest.mark.parametrize("cost", ["lvq1", "glvq", "soft"])
@pytest.mark.parametrize("metric", ["euclidean", "relevance", "matrix"])
def test_each_row_takes_the_class_of_its_nearest_prototype(cost, metric):
    X, y = load_wine(return_X_y=True)
    model = LVQClassifier(2, cost=cost, metric=metric, random_state=0).fit(
        X[::2], y[::2]
    )
    distances = cdist(
        model.transform(X), model.transform(model.prototypes_), "sqeuclidean"
    )
    assert_allclose(distances, model.network_.evaluate(X, "distances"), atol=1e-9)
    expected = model.prototype_labels_[distances.argmin(axis=1)]
    if cost == "soft":  # it adds up the shares of a class's prototypes
        shares = model.network_.evaluate(X, "prototype shares")
        assert_array_equal(shares.argmax(axis=1), distances.argmin(axis=1))
        expected = (shares @ np.eye(3)[model.prototype_labels_]).argmax(axis=1)
    assert_array_equal(model.predict(X), expected)
    assert_allclose(model.relevances_.sum(), 1)
    if cost != "lvq1" or metric == "euclidean":
        assert model.score(X[1::2], y[1::2]) > 0.85


def test_relevances_single_out_the_column_that_matters(rng):
    X = rng.normal(size=(300, 5))
    model = LVQClassifier(1, cost="glvq", metric="relevance", random_state=0)
    assert model.fit(X, X[:, 3] > 0).relevances_[3] > 0.9


def test_a_matrix_finds_a_direction_that_no_column_shows(rng):
    common, y = 10 * rng.normal(size=(400, 1)), np.arange(400) % 2
    X = common + np.column_stack([y, -y]) + rng.normal(0, 0.2, (400, 2))
    gmlvq = LVQClassifier(1, cost="glvq", metric="matrix", random_state=0).fit(X, y)
    assert gmlvq.score(X, y) > 0.99
    along, across = (
        pdist(gmlvq.transform([[0, 0], step])) for step in ([1, 1], [1, -1])
    )
    assert across > 20 * along


@pytest.mark.parametrize("cost", ["glvq", "soft"])
def test_hidden_layers_let_one_prototype_hold_a_ring(cost):
    X, y = make_circles(400, noise=0.08, factor=0.4, random_state=0)
    model = LVQClassifier(1, cost=cost, random_state=0)
    assert model.fit(X, y).score(X, y) < 0.8
    assert (
        model.set_params(hidden_layer_sizes=(32,), alpha=0.1).fit(X, y).score(X, y)
        > 0.97
    )
    assert model.prototypes_.shape == (2, 32)


@pytest.mark.parametrize("cost", ["lvq1", "glvq", "soft"])
def test_probabilities_are_near_the_true_ones(cost, rng):
    y = np.arange(4000) % 2
    X = rng.normal(size=(4000, 2)) + y[:, None]
    model = LVQClassifier(1, cost=cost, random_state=0).fit(X[:2000], y[:2000])
    best = log_loss(y[2000:], 1 / (1 + np.exp(1 - X[2000:].sum(axis=1))))
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < best + 0.02


def test_bad_hidden_layers_are_refused():
    X, y = load_wine(return_X_y=True)
    with pytest.raises(ValueError, match="hidden_layer_sizes must hold positive"):
        LVQClassifier(hidden_layer_sizes=(4, 0)).fit(X, y)


def test_default_probabilities_follow_the_classes_frequencies(rng):
    y = np.arange(6000) % 20 == 0
    X = rng.normal(size=(6000, 10)) + 0.3 * y[:, None]
    model = LVQClassifier(random_state=0).fit(X[:3000], y[:3000])
    assert 0.035 < model.predict_proba(X[3000:])[:, 1].mean() < 0.065


def test_a_class_is_predicted_only_once_the_stream_has_shown_it():
    X, y = load_wine(return_X_y=True)
    model = LVQClassifier(batch_size=10, random_state=0).partial_fit(
        X[y > 0], y[y > 0], classes=[0, 1, 2]
    )
    assert 0 not in model.predict(X)
    for _ in range(30):
        model.partial_fit(X, y)
    assert model.score(X, y) > 0.9


def test_a_count_and_a_start_for_each_class():
    X, y = load_iris(return_X_y=True)
    start = X[[0, 50, 51, 100, 101, 102]]
    model = LVQClassifier([1, 2, 3], init=start, learning_rate=1e-9, max_iter=1).fit(
        X, y
    )
    assert model.prototype_labels_.tolist() == [0, 1, 1, 2, 2, 2]
    assert np.allclose(model.prototypes_, start, atol=1e-5)
    assert (
        LVQClassifier([1, 2, 3], cost="glvq", random_state=0).fit(X, y).score(X, y)
        > 0.93
    )


def test_local_metrics_part_classes_that_share_their_mean(rng):
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 2)) * np.where(y[:, None], [1, 0.1], [0.1, 1])
    assert LVQClassifier(1, metric="local", random_state=0).fit(X, y).score(X, y) > 0.88


def test_lvq1_learns_behind_a_hidden_layer():
    X, y = load_digits(return_X_y=True)
    model = LVQClassifier(cost="lvq1", hidden_layer_sizes=16, random_state=0)
    assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
