"""Each system of Bottou and Gallinari's paper, held to an independent result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs, make_regression
from sklearn.linear_model import LinearRegression, Perceptron, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from skmodular import (
    ModularNetworkClassifier,
    ModularNetworkClusterer,
    ModularNetworkRegressor,
)
from skmodular.modules import (
    Columns,
    Distance,
    Linear,
    LVQ1Error,
    Network,
    PerceptronError,
    Shared,
    Sigmoid,
    Sum,
)

LINEAR = Network([("sum", Linear())])
ONLINE = {
    "solver": "sgd",
    "batch_size": 1,
    "shuffle": False,
    "standardize": False,
    "alpha": 0,
}


@pytest.fixture
def iris(rng):
    X, y = load_iris(return_X_y=True)
    order = rng.permutation(150)
    return scale(X)[order], y[order]


@pytest.mark.parametrize(
    ("solver", "rate", "atol"),
    [("gd", 0.2, 1e-6), ("lbfgs", 1, 1e-5), ("sgd", 0.05, 0.1), ("adam", 0.02, 0.1)],
)
def test_adaline_is_least_squares(solver, rate, atol, rng):
    X, y = make_regression(300, 4, noise=10, random_state=0)
    weight = rng.uniform(0.5, 2, 300)
    model = ModularNetworkRegressor(
        LINEAR,
        solver=solver,
        learning_rate=rate,
        alpha=0,
        early_stopping=False,
        random_state=0,
    )
    expected = LinearRegression().fit(X, y, weight).predict(X)
    assert_allclose(model.fit(X, y, weight).predict(X), expected, atol=atol)


def test_weight_decay_is_ridge_regression():
    X, y = make_regression(50, 4, noise=10, random_state=0)
    model = ModularNetworkRegressor(
        LINEAR, solver="lbfgs", alpha=20, early_stopping=False
    )
    expected = Ridge(10).fit(scale(X), y).predict(scale(X))
    assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-4)


def test_the_perceptron_is_scikit_learns(iris):
    start = {"coef": np.full((4, 3), 0.1), "intercept": np.full(3, 0.1)}
    network = Network([("sum", Linear())], weights={"sum": start})
    model = ModularNetworkClassifier(
        network, cost=PerceptronError(), learning_rate=1, **ONLINE
    )
    for _ in range(3):
        model.partial_fit(*iris)
    oracle = Perceptron(max_iter=3, tol=None, shuffle=False)
    oracle.fit(*iris, coef_init=start["coef"].T, intercept_init=start["intercept"])
    assert_allclose(model.network_.weights["sum"]["coef"], oracle.coef_.T, atol=1e-12)
    assert_array_equal(model.predict(iris[0]), oracle.predict(iris[0]))


def test_an_mlp_follows_scikit_learns_step_for_step(iris):
    oracle = MLPClassifier(
        (5,),
        "logistic",
        solver="sgd",
        momentum=0,
        batch_size=10,
        alpha=0,
        shuffle=False,
    ).set_params(learning_rate_init=0.3, random_state=0)
    oracle.partial_fit(*iris, classes=[0, 1, 2])
    layers = zip(["hidden", "out"], oracle.coefs_, oracle.intercepts_, strict=True)
    network = Network(
        [("hidden", Linear(5)), ("sigmoid", Sigmoid()), ("out", Linear())],
        weights={
            name: {"coef": w.copy(), "intercept": b.copy()} for name, w, b in layers
        },
    )
    model = ModularNetworkClassifier(
        network, learning_rate=0.3, **ONLINE | {"batch_size": 10}
    )
    for _ in range(5):
        model.partial_fit(*iris)
        oracle.partial_fit(*iris)
    assert_allclose(
        model.predict_proba(iris[0]), oracle.predict_proba(iris[0]), atol=1e-10
    )
    assert_allclose(model.loss_curve_, oracle.loss_curve_[1:])


def test_a_time_delay_layer_is_least_squares_on_the_summed_windows(rng):
    X, y = rng.normal(size=(100, 6)), rng.normal(size=100)
    windows = [(f"window {t}", Columns(slice(t, t + 3)), "X") for t in range(4)]
    taps = [("tap 0", Linear(1), "window 0")]
    taps += [(f"tap {t}", Shared("tap 0"), f"window {t}") for t in range(1, 4)]
    network = Network([*windows, *taps, ("total", Sum(), [tap[0] for tap in taps])])
    model = ModularNetworkRegressor(
        network, solver="lbfgs", alpha=0, early_stopping=False
    )
    summed = sum(X[:, t : t + 3] for t in range(4))
    assert_allclose(
        model.fit(X, y).predict(X),
        LinearRegression().fit(summed, y).predict(summed),
        atol=1e-6,
    )


@pytest.mark.parametrize(
    ("solver", "atol"), [("gd", 1e-8), ("lbfgs", 1e-6), ("adam", 1e-2)]
)
def test_distance_and_minimum_are_kmeans(solver, atol):
    X, _ = make_blobs(300, centers=[(0, 0), (4, 0), (2, 4)], random_state=0)
    start = np.array([[1.0, 1], [3, 1], [2, 2]])
    network = Network([("d", Distance(3))], weights={"d": {"prototypes": start}})
    model = ModularNetworkClusterer(
        network,
        solver=solver,
        learning_rate=0.5 if solver == "gd" else 0.02,
        standardize=False,
        random_state=0,
    ).fit(X)
    oracle = KMeans(3, init=start, tol=0).fit(X)
    assert_array_equal(model.labels_, oracle.labels_)
    assert_allclose(
        model.network_.weights["d"]["prototypes"], oracle.cluster_centers_, atol=atol
    )
    assert_allclose(model.cluster_centers_, oracle.cluster_centers_)


def test_lvq1_is_kohonens_rule(iris):
    X, y = iris
    prototypes, labels = X[:6].copy(), np.repeat([0, 1, 2], 2)
    network = Network([("d", Distance(6))], weights={"d": {"prototypes": prototypes}})
    model = ModularNetworkClassifier(
        network, cost=LVQ1Error(), learning_rate=0.025, **ONLINE
    )
    model.partial_fit(X, y)
    for row, label in zip(X, y, strict=True):
        winner = np.argmin(((prototypes - row) ** 2).sum(axis=1))
        sign = 1 if labels[winner] == label else -1
        prototypes[winner] += sign * 0.05 * (row - prototypes[winner])
    assert_allclose(model.network_.weights["d"]["prototypes"], prototypes)
