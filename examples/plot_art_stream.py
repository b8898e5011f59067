"""
ART on a stream, with novelty
=============================

Two sensors report from a machine that has two ways of running, until a third turns up.
Each batch is scored before it is learned. Rows whose best match falls below the
vigilance are novel; they open a new category, and the old ones stay as they were.
"""

import matplotlib.pyplot as plt
import numpy as np

from skmodular import ARTClusterer
from skmodular.plot import ARTBoxDisplay

rng = np.random.default_rng(0)
states = np.array([[40, 2.0], [70, 3.0], [55, 7.5]])
running = np.r_[rng.integers(2, size=300), rng.integers(3, size=300)]
X = rng.normal(states[running], [1.8, 0.25])

art = ARTClusterer(vigilance=0.78, bounds=([20, 0], [90, 10])).partial_fit(X[:20])
matches = []
for batch in np.split(X[20:], 29):
    matches.extend(art.score_samples(batch))
    art.partial_fit(batch)

_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
axes[0].scatter(range(20, len(X)), matches, 8, "#0072B2")
axes[0].axhline(art.vigilance_, color="#D55E00", linestyle="--", label="vigilance")
axes[0].set(xlabel="row", ylabel="best match on arrival")
axes[0].legend(frameon=False)
names = ["temperature", "vibration"]
ARTBoxDisplay.from_estimator(art, X, feature_names=names, ax=axes[1])
plt.show()
