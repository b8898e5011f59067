"""
Two spirals
===========

The problem that made cascade correlation known. Its 194 points are the whole task, so
no row is held out, and the network grows until it gets them all right.
"""

import matplotlib.pyplot as plt
from matplotlib.colors import ListedColormap
from sklearn.inspection import DecisionBoundaryDisplay

from skmodular import CascadeCorrelationClassifier
from skmodular.datasets import make_two_spirals
from skmodular.plot import CascadeGrowthDisplay, CascadeWiringDisplay

X, y = make_two_spirals()
model = CascadeCorrelationClassifier(early_stopping=False, random_state=0).fit(X, y)
print(f"{model.n_hidden_units_} hidden units get {model.score(X, y):.0%} right.")

_, axes = plt.subplots(1, 3, figsize=(14, 4.4), layout="constrained")
colors = ListedColormap(["#0072B2", "#E69F00"])
DecisionBoundaryDisplay.from_estimator(
    model,
    X,
    response_method="predict",
    grid_resolution=400,
    cmap=colors,
    alpha=0.25,
    ax=axes[0],
)
axes[0].scatter(*X.T, c=y, cmap=colors, s=14)
axes[0].set(aspect="equal")
CascadeGrowthDisplay.from_estimator(model, ax=axes[1])
CascadeWiringDisplay.from_estimator(model, ax=axes[2])
plt.show()
