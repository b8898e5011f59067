"""Draw the picture for the README: ``python doc/overview.py``."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine

import skmodular as sk
from skmodular import plot
from skmodular.datasets import make_parity

rng = np.random.default_rng(0)
figure, axes = plt.subplots(
    1, 4, figsize=(17, 3.7), width_ratios=[5, 5, 4, 3], layout="constrained"
)

x = rng.uniform(0, 9, 600)
y = np.choose((x // 3).astype(int), [x, 9 - 2 * x, x / 2 - 3])
y += rng.normal(0, np.where(x > 6, 0.8, 0.25))
experts = sk.MixtureOfExperts(3, solver="em", alpha=0.001, n_init=4, random_state=0)
plot.ExpertDisplay.from_estimator(experts.fit(x[:, None], y), x[:, None], y, ax=axes[0])

X, y = load_wine(return_X_y=True)
layer = sk.KohonenMap((8, 10), topology="hexagonal", final_radius=0.6)
wines = sk.CounterpropagationClassifier(layer=layer, random_state=0)
wines.fit(X, np.array(["Barolo", "Grignolino", "Barbera"])[y])
plot.ClassMapDisplay.from_estimator(wines, ax=axes[1])

X = rng.uniform(-2, 2, (3000, 2))
y = np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + X[:, 1] / 2
spline = sk.SplineNetRegressor(20, blend=False, refine=False, random_state=0).fit(X, y)
plot.UnitDisplay.from_estimator(spline, X[:200], y[:200], ax=axes[2])

cascade = sk.CascadeCorrelationClassifier(early_stopping=False, random_state=0)
plot.CascadeWiringDisplay.from_estimator(cascade.fit(*make_parity(7)), ax=axes[3])

titles = [
    "three experts",
    "a map of wines",
    "a plane on each tile",
    "a cascade for parity",
]
for ax, title in zip(axes.flat, titles, strict=True):
    ax.set_title(title)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=80)
