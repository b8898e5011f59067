import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, make_blobs, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skmodular import (
    ModularNetworkClassifier,
    ModularNetworkClusterer,
    ModularNetworkRegressor,
)
from skmodular.modules import (
    Distance,
    Linear,
    LVQ1Error,
    Network,
    ReLU,
    Sigmoid,
    SquaredError,
)

X, y = make_friedman1(300, 5, noise=0.5, random_state=0)


@pytest.mark.parametrize(("solver", "rate"), [("sgd", 10), ("gd", 10), ("adam", 1e12)])
@pytest.mark.parametrize("early_stopping", [True, False])
def test_divergence_is_an_error_and_loses_nothing(solver, rate, early_stopping):
    model = ModularNetworkRegressor(
        solver=solver, max_iter=5, early_stopping=early_stopping, random_state=0
    )
    before = model.fit(X, y).predict(X)
    model.set_params(learning_rate=rate, batch_size=10)
    with pytest.raises(ValueError, match=r"diverged.*Lower learning_rate"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(learning_rate=1e6 * rate).partial_fit(X, y)
    assert_array_equal(model.predict(X), before)


def test_an_unbounded_cost_that_runs_away_is_an_error(rng):
    network = Network([("map", Linear(2)), ("d", Distance())])
    model = ModularNetworkClassifier(
        network, cost=LVQ1Error(), solver="gd", learning_rate=0.5, random_state=0
    )
    with pytest.raises(ValueError, match="lower bound"):
        model.fit(X, rng.integers(8, size=300))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_early_stopping_keeps_a_network_from_learning_noise(solver, rng):
    noise = rng.normal(size=300)
    model = ModularNetworkRegressor(
        solver=solver, alpha=0, max_iter=300, random_state=0
    )
    assert model.fit(X, noise).score(X, noise) < 0.3
    assert model.n_iter_ < 150
    assert model.set_params(early_stopping=False).fit(X, noise).score(X, noise) > 0.6
    assert model.n_iter_ == 300


def test_a_limit_that_cuts_training_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        ModularNetworkRegressor(max_iter=5, random_state=0).fit(X, y)


def test_a_stream_learns_and_survives_pickling_midway():
    model = ModularNetworkRegressor(batch_size=20, random_state=0)
    for _ in range(15):
        for batch in np.split(np.arange(300), 3):
            model.partial_fit(X[batch], y[batch])
    assert model.score(X, y) > 0.9
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(
        copy.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X)
    )


def test_adams_memory_carries_from_batch_to_batch():
    whole = ModularNetworkRegressor(
        batch_size=50, shuffle=False, alpha=0, random_state=0
    )
    parts = (
        clone(whole)
        .partial_fit(X, y)
        .partial_fit(X[:100], y[:100])
        .partial_fit(X[100:], y[100:])
    )
    assert_allclose(
        parts.predict(X), whole.partial_fit(X, y).partial_fit(X, y).predict(X)
    )


def test_a_column_that_is_constant_in_the_first_batch_can_still_be_learned():
    model = ModularNetworkRegressor(
        Network([("sum", Linear())]), solver="sgd", learning_rate=0.2, alpha=0
    )
    model.partial_fit([[0.0]], [0.0])
    for _ in range(100):
        model.partial_fit([[-1.0], [1.0]], [-2.0, 2.0])
    assert_allclose(model.predict([[0.5]]), 1, atol=1e-6)


def test_a_stream_of_classes(rng):
    X, y = load_iris(return_X_y=True)
    names = np.array(["a", "b", "c"])[y]
    model = ModularNetworkClassifier(random_state=0).partial_fit(
        X[:100], names[:100], classes=["c", "a", "b"]
    )
    for _ in range(40):
        model.partial_fit(X, names)
    assert model.score(X, names) > 0.9
    with pytest.raises(ValueError, match=r"labels \['d'\]"):
        model.partial_fit(X[:1], ["d"])
    with pytest.raises(ValueError, match="classes must stay"):
        model.partial_fit(X[:1], ["a"], classes=["a", "b"])


def test_a_stream_of_clusters():
    X, y = make_blobs(600, centers=3, random_state=1)
    model = ModularNetworkClusterer(n_clusters=3, random_state=0)
    for batch in np.split(X, 6):
        model.partial_fit(batch)
    assert adjusted_rand_score(y, model.predict(X)) > 0.97
    assert_allclose(
        model.cluster_centers_,
        [X[model.predict(X) == k].mean(axis=0) for k in range(3)],
    )


def test_transform_gives_a_named_node_or_the_last_modules_input():
    X, y = load_digits(return_X_y=True)
    network = Network([("code", Linear(2)), ("wide", Linear(7)), ("out", Linear())])
    model = ModularNetworkClassifier(network, max_iter=2, random_state=0)
    assert model.fit(X, y).transform(X).shape[1] == 7
    assert model.set_params(transform_node="code").fit(X, y).transform(X).shape[1] == 2
    with pytest.raises(ValueError, match="no node 'typo'"):
        model.set_params(transform_node="typo").fit(X, y)


@pytest.mark.parametrize("activation", [Sigmoid(), ReLU()])
def test_a_bounded_output_bounds_the_users_target(activation):
    network, share = Network([("sum", Linear()), ("out", activation)]), y / y.max()
    model = ModularNetworkRegressor(network, random_state=0).fit(X, share)
    assert model.score(X, share) > 0.7
    assert model.predict(-10 * X).min() >= 0
    with pytest.raises(
        ValueError, match=r"stays between 0 and .*End the network with Linear"
    ):
        model.fit(X, -y)


@pytest.mark.parametrize(
    "nodes", [[("sum", Linear()), ("out", Sigmoid())], [("d", Distance())]]
)
def test_squashed_scores_and_distances_give_confident_classes(nodes):
    X, y = make_blobs(200, 10, centers=6, random_state=0)
    model = ModularNetworkClassifier(Network(nodes), random_state=0).fit(X, y)
    assert model.predict_proba(X)[np.arange(200), y].mean() > 0.9


def test_a_clusterer_that_could_collapse_is_refused():
    nodes = [("code", Linear(2)), ("d", Distance())]
    with pytest.raises(
        ValueError, match="'code' could bring the quantisation error to zero"
    ):
        ModularNetworkClusterer(Network(nodes)).fit(X)
    nodes += [("back", Linear(5), "code"), ("error", SquaredError(10), ["back", "X"])]
    nested = Network([("inner", Network(nodes, output="d"))])
    assert (
        ModularNetworkClusterer(nested, n_clusters=4, random_state=0).fit(X).n_clusters_
        == 4
    )
