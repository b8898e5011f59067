"""
Counts with repeated measures
=============================

Each of 150 patients reports a number of seizures at five visits, over follow-up periods
of different lengths. A drug helps some patients and not others, and we do not know who
is which. A mixture of Poisson regressions finds the two kinds of patient, and estimates
the drug's effect in each. The data is simulated, so the truth is known: the log rate
falls by 0.8 per unit of dose in those who respond, and not at all in the rest.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skmodular import MixtureOfExperts
from skmodular.plot import (
    QuantileResidualDisplay,
    ResponsibilityDisplay,
    SelectionDisplay,
)

rng = np.random.default_rng(0)
patient = np.arange(150).repeat(5)
age = rng.uniform(20, 70, 150)
responds = rng.random(150) < 1 / (1 + np.exp(0.06 * (age - 55)))
X = pd.DataFrame({"dose": rng.uniform(0, 2, len(patient)), "age": age[patient]})
weeks = rng.integers(2, 7, len(patient))
log_rate = np.where(responds[patient], 0.5 - 0.8 * X["dose"], 0.9)
seizures = rng.poisson(weeks * np.exp(log_rate))

# %%
# Choose the number of experts
# ----------------------------
# ``groups`` gives all visits of a patient one expert, and ``exposure`` makes the
# experts model a weekly rate. Age may say who responds, so the gate reads it.
# ``alpha=0`` turns the penalty off, as tests and confidence intervals require.
model = MixtureOfExperts(
    family="poisson",
    solver="em",
    expert_features=["dose"],
    gate_features=["age"],
    alpha=0,
    n_init=4,
    random_state=0,
)
design = {"groups": patient, "exposure": weeks}
model.fit(X, seizures, **design)
print(pd.DataFrame(model.selection_).round(2).to_string(index=False))

# %%
# Check the fit
# -------------
# BIC is lowest at two experts. Responsibilities near 0 and 1 mean that patients are
# assigned with confidence. Residuals along the line mean that the Poisson family fits;
# heavier tails would call for ``family="negative_binomial"``.
_, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
SelectionDisplay.from_estimator(model, ax=axes[0])
ResponsibilityDisplay.from_estimator(model, X, seizures, **design, ax=axes[1])
QuantileResidualDisplay.from_estimator(model, X, seizures, **design, ax=axes[2])
plt.show()

# %%
# Read the coefficients
# ---------------------
# The experts' coefficients are log rate ratios. The gate's are the log odds of
# belonging to expert 1 rather than to expert 0.
print(model.summary())

# %%
# Assign the patients
# -------------------
expert = model.responsibilities(X, seizures, **design).argmax(axis=1)[::5]
print(pd.crosstab(responds, expert, rownames=["responds"], colnames=["expert"]))
