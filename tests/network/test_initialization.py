"""Training succeeds from any random start."""

from sklearn.base import clone

import skmodular
from skmodular import modules as m


def test_a_rectified_output_trains_for_every_seed(rng):
    X = rng.normal(size=(200, 1))
    nodes = [("a", m.Linear(8)), ("b", m.Tanh()), ("c", m.Linear()), ("d", m.ReLU())]
    model, y = (
        skmodular.ModularNetworkRegressor(m.Network(nodes), max_iter=200),
        10 + 2 * X[:, 0],
    )
    for seed in range(6):
        assert clone(model).set_params(random_state=seed).fit(X, y).score(X, y) > 0.9
