"""
Tiles, planes and RBFs on one surface
=====================================

The book's three hybrid networks share one layer of 25 centres, and differ in what a
unit gives: a constant, a plane or a bump. The last panel trains the bumps' centres and
widths together with their heights, as the default RBF network does.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import KMeans
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import root_mean_squared_error

from skmodular import CounterpropagationRegressor, RBFNetRegressor, SplineNetRegressor
from skmodular.plot import UnitDisplay

X = np.random.default_rng(0).uniform(-2, 2, (3000, 2))
y = np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + X[:, 1] / 2
X, X_test, y, y_test = X[:600], X[600:], y[:600], y[600:]

layer = FrozenEstimator(KMeans(25, random_state=0).fit(X))
models = {
    "tiles": CounterpropagationRegressor(layer=layer),
    "planes": SplineNetRegressor(layer=layer, blend=False, refine=False),
    "RBFs": RBFNetRegressor(layer=layer, refine=False, alpha=1e-4),
    "RBFs, trained together": RBFNetRegressor(25, random_state=0),
}

_, axes = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
    error = root_mean_squared_error(y_test, model.fit(X, y).predict(X_test))
    UnitDisplay.from_estimator(model, X, y, ax=ax)
    ax.set(title=f"{name}: test RMSE {error:.3f}", xlim=(-2, 2), ylim=(-2, 2))
plt.show()
