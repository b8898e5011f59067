import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from skmodular import ModularNetworkRegressor
from skmodular._data import Rows
from skmodular._engine.objective import Objective
from skmodular.modules import (
    Columns,
    Concatenate,
    CrossEntropy,
    GatedSum,
    Identity,
    Linear,
    Module,
    Network,
    Shared,
    Sigmoid,
    Softmax,
    SquaredError,
    Sum,
    Tanh,
)
from skmodular.modules._builder import Builder

X = np.random.default_rng(0).normal(size=(200, 3))
y = np.tanh(2 * X[:, 0]) + X[:, 1]


def fitted(nodes, X=X, y=y, network=None, **params):
    settings = {
        "solver": "lbfgs",
        "early_stopping": False,
        "alpha": 0,
        "random_state": 0,
    }
    network = Network(nodes, **network or {})
    return ModularNetworkRegressor(network, **settings | params).fit(X, y)


@st.composite
def random_networks(draw):
    """Graphs of width three with fan-out, skips, shared and frozen parts, two costs."""
    nodes, names = [("n0", Linear(3), "X")], ["X", "n0"]
    for i in range(1, draw(st.integers(2, 8))):
        inner = Network([("a", Linear(3)), ("b", Sigmoid()), ("c", Shared("a"))])
        module = draw(
            st.sampled_from([Linear(3), Tanh(), Shared("n0"), inner, Sum(), GatedSum()])
        )
        sources = [
            draw(st.sampled_from(names))
            for _ in range({Sum: 2, GatedSum: 4}.get(type(module), 1))
        ]
        nodes.append((f"n{i}", module, sources))
        names.append(f"n{i}")
    nodes.append(("first", SquaredError(0.3), names[-1]))
    nodes.append(("second", SquaredError(2.0), draw(st.sampled_from(names))))
    frozen = draw(st.lists(st.sampled_from(names[2:]), max_size=1))
    return Network(draw(st.permutations(nodes)), frozen=frozen)


@given(random_networks())
def test_backpropagation_gives_the_gradient_of_any_graph(network):
    rng, graph = np.random.default_rng(0), network.to_graph()
    rows = Rows(X[:10], X[10:20], rng.random(10))
    builder = Builder(rows, rng, graph, n_outputs=3)
    for step in graph.steps:
        builder.add(step)
    objective = Objective([builder.graph], np.float64)
    data, direction = (
        objective.prepare([rows]),
        1e-6 * rng.normal(size=len(objective.point)),
    )
    objective.backpropagate(data[0], 1 / len(rows))
    above, below = (
        sum(objective.mean_costs(data, objective.point + step).values())
        for step in (direction, -direction)
    )
    assert_allclose(
        objective.slope @ direction, (above - below) / 2, rtol=1e-5, atol=1e-13
    )


def test_columns_by_name_and_a_skip_connection():
    frame = pd.DataFrame(X * [1, 100, 1], columns=["a", "b", "c"])
    nodes = [
        ("a", Columns(["a"])),
        ("unit", Linear(1)),
        ("tanh", Tanh()),
        ("b", Columns(["b"]), "X"),
        ("both", Concatenate(), ["tanh", "b"]),
        ("out", Linear()),
    ]
    model = fitted(nodes, frame)
    assert_allclose(model.predict(frame.assign(c=5.0)), y, atol=1e-4)
    assert model.transform(frame).shape == (200, 2)
    assert_array_equal(model.network_.evaluate(frame)[:, 0], model.predict(frame))
    with pytest.raises(ValueError, match="was fitted on the columns"):
        model.network_.evaluate(frame[["b", "a", "c"]])


def test_frozen_nodes_keep_the_weights_they_carry():
    first = {"coef": np.array([[1.0], [2.0], [0.0]]), "intercept": np.array([0.1])}
    settings = {"weights": {"first": first}, "frozen": ["first"]}
    nodes = [("first", Linear(1)), ("out", Linear())]
    model = fitted(nodes, y=3 * X @ [1, 2, 0], network=settings, standardize=False)
    assert_array_equal(model.network_.weights["first"]["coef"], first["coef"])
    assert_allclose(model.network_.weights["out"]["coef"], 3)
    assert model.network.weights.keys() == {"first"}


@pytest.mark.parametrize(("weight", "expected"), [(1, 0.5), (3, 0.75)])
def test_two_heads_pull_on_one_module_by_their_weights(weight, expected):
    nodes = [
        ("trunk", Linear(1)),
        ("left", SquaredError(columns=[0]), "trunk"),
        ("right", SquaredError(weight, columns=[1]), "trunk"),
        ("both", Concatenate(), ["trunk", "trunk"]),
    ]
    model = fitted(nodes, y=X[:, :2], standardize=False)
    coef = model.network_.weights["trunk"]["coef"][:, 0]
    assert_allclose(coef, [1 - expected, expected, 0], atol=1e-6)


def test_one_trunk_serves_a_regression_and_a_classification():
    targets = np.column_stack([y, X[:, 0] > 0, X[:, 0] <= 0])
    nodes = [
        ("trunk", Linear(4)),
        ("tanh", Tanh()),
        ("amount", Linear(1)),
        ("amount cost", SquaredError(columns=[0])),
        ("scores", Linear(2), "tanh"),
        ("kind", Softmax()),
        ("kind cost", CrossEntropy(0.1, columns=[1, 2])),
        ("both", Concatenate(), ["amount", "kind"]),
    ]
    model = fitted(nodes, y=targets, standardize=False, alpha=0.01)
    assert model.score(X, targets) > 0.95
    with pytest.raises(ValueError, match=r"'kind cost'.*standardize=False"):
        fitted(nodes, y=targets)


def test_the_output_gets_a_cost_when_the_networks_own_do_not_train_it():
    nodes = [
        ("code", Linear(3)),
        ("decoder", Linear(3)),
        ("reconstruction", SquaredError(), ["decoder", "X"]),
        ("out", Linear(), "code"),
    ]
    assert fitted(nodes, y=X[:, 0]).score(X, X[:, 0]) > 0.999


def test_a_search_reaches_settings_and_whole_modules():
    inner = Network([("hidden", Linear(1)), ("activation", Identity())])
    model = ModularNetworkRegressor(
        Network([("body", inner), ("out", Linear())]), solver="lbfgs", random_state=0
    )
    grid = {
        "network__body__hidden__n_units": [1, 4],
        "network__body__activation": [Identity(), Tanh()],
    }
    search = GridSearchCV(model, grid, cv=2).fit(X, y)
    assert search.best_params_["network__body__hidden__n_units"] == 4
    assert isinstance(search.best_params_["network__body__activation"], Tanh)
    assert search.best_estimator_.network_.weights["body/hidden"]["coef"].shape == (
        3,
        4,
    )
    assert inner.get_params()["hidden__n_units"] == 1


def test_a_shared_network_has_one_set_of_weights():
    branch = Network([("hidden", Linear(2)), ("tanh", Tanh())])
    nodes = [
        ("a", Columns([0])),
        ("b", Columns([1]), "X"),
        ("left", branch, "a"),
        ("right", Shared("left"), "b"),
        ("both", Sum(), ["left", "right"]),
        ("out", Linear()),
    ]
    model = clone(fitted(nodes, standardize=False)).fit(X, y)
    assert_allclose(model.predict(X[:, [1, 0, 2]]), model.predict(X))
    assert "shared with left/hidden" in str(model.network_)


def test_shared_weights_see_their_columns_on_one_scale():
    nodes = [
        ("a", Columns([0])),
        ("b", Columns([1]), "X"),
        ("left", Linear(1), "a"),
        ("right", Shared("left"), "b"),
        ("both", Sum(), ["left", "right"]),
    ]
    unequal = X * [1, 5, 1] + [0, 20, 0]
    target = unequal[:, 0] + unequal[:, 1]
    assert_allclose(fitted(nodes, unequal, target).predict(unequal), target, atol=1e-6)


class Flat(Module):
    def forward(self, weights, x):
        return x.sum(axis=1)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("a", Tanh(), "b"), ("b", Tanh(), "a")], "'a' -> 'b' -> 'a' form a cycle"),
        ([("a", Tanh(), "a")], "'a' -> 'a' form a cycle"),
        ([("a", Tanh(), "typo")], "'a' reads 'typo', which does not exist"),
        ([("a", Tanh()), ("a", Linear())], "'a' is used twice"),
        ([("a", Tanh(), ["X", "X"])], r"'a' \(Tanh\) takes 1 input"),
        (
            [("a", Linear(2)), ("b", Sum(), ["a", "X"])],
            r"'b' \(Sum\) cannot read 'a' of width 2",
        ),
        (
            [("a", Linear(2)), ("b", Shared("a"))],
            r"'b' \(Linear\) cannot read 'a' of width 2",
        ),
        ([("a", Shared("b"))], "'a' shares the weights of 'b'"),
        ([("a", Linear(2))], r"'a' .* width 2|has 2 columns"),
        ([("a", Linear(0))], r"In node 'a' \(Linear\): The 'n_units' parameter"),
        ([("a", Columns([7]))], r"'a' \(Columns\) asks for the columns \[7\]"),
        ([("a", Flat())], r"'a' \(Flat\) must give an array of shape"),
        ([("a", Linear(), "y")], "reads the target"),
        ([("a", Ridge())], "Fitted makes one of a fitted estimator"),
        ([], "The network is empty"),
    ],
)
def test_a_faulty_graph_names_the_node(nodes, message):
    with pytest.raises(ValueError, match=message):
        fitted(nodes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"frozen": ["b"]}, r"frozen names \['b'\]"),
        ({"frozen": "a"}, "frozen must be True, False or a list"),
        ({"frozen": {"b"}}, r"frozen names \['b'\]"),
        ({"weights": {"a": {"b": {}}}}, "<outer>/<inner>"),
        ({"output": "b"}, "no node 'b'"),
        ({"weights": {"b": {}}}, r"weights names \['b'\]"),
        (
            {"weights": {"a": {"coef": np.ones((3, 2))}}},
            r"carries a 'coef' of shape \(3, 2\)",
        ),
    ],
)
def test_faulty_network_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        fitted([("a", Linear(1))], network=settings)


def test_a_network_without_weights_cannot_be_evaluated():
    with pytest.raises(ValueError, match=r"'a' \(Linear\) has no weights"):
        Network([("a", Linear(1))]).evaluate(X)
