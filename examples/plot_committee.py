"""
A gate over fitted models
=========================

The target is smooth on one side and steps on the other. Three models of different kinds
are fitted and frozen. A gate then learns which to trust where, on rows that none of
them has seen. Unlike those of ``CommitteeRegressor``, its weights vary from row to row.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import root_mean_squared_error

from skmodular import (
    CascadeCorrelationRegressor,
    ModularNetworkRegressor,
    RBFNetRegressor,
)
from skmodular.modules import Fitted, GatedSum, Linear, Network, Softmax
from skmodular.plot import NetworkDisplay

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (6000, 3))
smooth, steps = np.sin(5 * X[:, 1] + 4 * X[:, 2]), np.floor(5 * X[:, 1]) % 2
y = np.where(X[:, 0] < 0, smooth, steps) + rng.normal(0, 0.05, len(X))
first, second, test = slice(1500), slice(1500, 2000), slice(2000, None)

members = {
    "RBF": RBFNetRegressor(random_state=0).fit(X[first], y[first]),
    "cascade": CascadeCorrelationRegressor(random_state=0).fit(X[first], y[first]),
    "forest": ExtraTreesRegressor(50, random_state=0).fit(X[first], y[first]),
}
network = Network(
    [
        ("RBF", members["RBF"].to_module(frozen=True), "X"),
        ("cascade", members["cascade"].to_module(frozen=True), "X"),
        ("forest", Fitted(members["forest"]), "X"),
        ("scores", Linear(3), "X"),
        ("gate", Softmax()),
        ("vote", GatedSum(), ["gate", *members]),
    ]
)
gated = ModularNetworkRegressor(network, learning_rate=0.1, alpha=0.01, random_state=0)
models = members | {"gated": gated.fit(X[second], y[second])}

_, axes = plt.subplots(
    1, 2, figsize=(11, 3.6), width_ratios=[3, 2], layout="constrained"
)
NetworkDisplay.from_network(network, ax=axes[0])
errors = [
    root_mean_squared_error(y[test], model.predict(X[test]))
    for model in models.values()
]
axes[1].bar_label(axes[1].bar(list(models), errors, color="#0072B2"), fmt="%.3f")
axes[1].set(ylabel="test RMSE")
plt.show()
