"""
Regimes and intervals
=====================

A pump's flow follows one law at low speed, another in its working range, and turns
erratic beyond. EM finds the number of regimes, each one's line and its noise, so the
predictive band widens only where it should.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skmodular import MixtureOfExperts
from skmodular.plot import ExpertDisplay, GateDisplay

rng = np.random.default_rng(0)
speed = rng.uniform(0, 3000, 1600)
regime = np.digitize(speed, [900, 2200])
flow = np.choose(regime, [speed / 300, speed / 60 - 12, 38 - speed / 120])
flow = pd.Series(rng.normal(flow, np.choose(regime, [0.3, 0.8, 3])), name="flow")
X = pd.DataFrame({"speed": speed})

model = MixtureOfExperts(solver="em", alpha=0.001, n_init=4, random_state=0)
model.fit(X[:800], flow[:800])
lower, upper = model.predict_quantiles(X[800:], [0.05, 0.95]).T
print(f"{model.n_experts_} experts, with noise {model.noise_std_.round(2)}.")
print(f"The 90% band holds {flow[800:].between(lower, upper).mean():.1%} of new rows.")

_, axes = plt.subplots(
    2, sharex=True, height_ratios=[3, 1], figsize=(8, 6), layout="constrained"
)
ExpertDisplay.from_estimator(model, X[800:], flow[800:], ax=axes[0]).ax_.set_xlabel("")
GateDisplay.from_estimator(model, X, ax=axes[1])
plt.show()
