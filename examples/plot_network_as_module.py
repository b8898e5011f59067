"""
A fitted network as a module of another
=======================================

A simulator gives plenty of rows, and the real process only a few, which differ by a
gain and a drift. A network that has learned the simulator becomes a frozen module of a
larger one, which needs to learn only the difference.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error

from skmodular import ModularNetworkRegressor, RBFNetRegressor
from skmodular.modules import Concatenate, Linear, Network
from skmodular.plot import NetworkDisplay

simulator = RBFNetRegressor(random_state=0).fit(
    *make_friedman1(3000, 5, random_state=0)
)
X, ideal = make_friedman1(2000, 5, random_state=1)
y = 0.8 * ideal + 4 * X[:, 0] + np.random.default_rng(0).normal(0, 0.3, len(X))

network = Network(
    [
        ("simulator", simulator.to_module(frozen=True)),
        ("both", Concatenate(), ["simulator", "X"]),
        ("correction", Linear()),
    ]
)
models = {
    "on the simulator": ModularNetworkRegressor(
        network, solver="lbfgs", alpha=0.01, early_stopping=False
    ),
    "from nothing": RBFNetRegressor(random_state=0),
}

_, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
NetworkDisplay.from_network(network, ax=axes[0])
sizes = [15, 30, 60, 125, 250, 500]
for (name, model), color in zip(models.items(), ["#0072B2", "#E69F00"], strict=True):
    predictions = (model.fit(X[:n], y[:n]).predict(X[500:]) for n in sizes)
    errors = [root_mean_squared_error(y[500:], predicted) for predicted in predictions]
    axes[1].semilogx(sizes, errors, marker="o", color=color, label=name)
axes[1].set(
    xlabel="real rows", ylabel="test RMSE", ylim=0, xticks=sizes, xticklabels=sizes
)
axes[1].minorticks_off()
axes[1].legend(frameon=False)
plt.show()
