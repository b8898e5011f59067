"""A regressor estimates what its cost asks for."""

import pytest
from numpy.testing import assert_allclose

import skmodular
from skmodular import modules as m


@pytest.mark.parametrize(
    ("cost", "spoil", "expected"),
    [
        (m.HuberError(), lambda y, rng: y + 1e6 * (rng.random(len(y)) < 0.03), 20),
        (
            m.HuberError(delta=1),
            lambda y, rng: y + 1e6 * (rng.random(len(y)) < 0.03),
            20,
        ),
        (m.QuantileError(quantile=0.9), lambda y, rng: y + 10 * rng.random(len(y)), 29),
        (m.PoissonDeviance(), lambda y, rng: rng.poisson(y), 20),
    ],
)
def test_other_costs_estimate_what_they_should(cost, spoil, expected, rng):
    X = rng.uniform(-1, 1, (1000, 1))
    model = skmodular.ModularNetworkRegressor(cost=cost, random_state=0)
    model.fit(X, spoil(20 + 10 * X[:, 0], rng))
    assert_allclose(model.predict([[0], [0.5]]), [expected, expected + 5], atol=1)


class RelativeError(m.Cost):
    def __init__(self, floor=1.0):
        self.floor = floor

    def forward(self, weights, x, y):
        assert y.min() > 900
        return (x - y) ** 2 / (y + self.floor)

    def backward(self, weights, grad, output, x, y):
        return 2 * grad * (x - y) / (y + self.floor), None


def test_a_cost_of_your_own_sees_the_target_as_given(rng):
    X = rng.random((300, 1))
    model = skmodular.ModularNetworkRegressor(cost=RelativeError(), random_state=0)
    assert model.fit(X, y := 1000 + 5000 * X[:, 0]).score(X, y) > 0.99
