"""
Claim frequency and premium
===========================

Each generated policy was in force for part of a year, its *exposure*. With the claims
per year as the target and the exposure as the weight, ``loss="poisson"`` gives a
positive rate that adds up to the claims. The premium is that rate times the mean size
of a claim, for which ``loss="gamma"`` suits.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skmodular import CommitteeRegressor

rng = np.random.default_rng(0)
n_policies = 12_000
X = pd.DataFrame(
    {
        "age": rng.integers(18, 85, n_policies),
        "power": rng.lognormal(4.5, 0.35, n_policies),
        "area": rng.choice(["city", "town", "country"], n_policies),
    }
)
exposure = rng.uniform(0.1, 1, n_policies)
age_factor = 1 + 2 * np.exp((18 - X["age"]) / 6)
true_frequency = 0.15 * age_factor * np.where(X["area"] == "city", 1.5, 1)
true_size = 20 * X["power"]
n_claims = rng.poisson(true_frequency * exposure)
amount = rng.gamma(2 * n_claims, true_size / 2)

frequency = CommitteeRegressor(loss="poisson", random_state=0)
frequency.fit(X, n_claims / exposure, sample_weight=exposure)

has_claims = n_claims > 0
mean_size = amount[has_claims] / n_claims[has_claims]
size = CommitteeRegressor(loss="gamma", random_state=0)
size.fit(X[has_claims], mean_size, sample_weight=n_claims[has_claims])

premium = frequency.predict(X) * size.predict(X)
print(f"Expected claims: {frequency.predict(X) @ exposure:.0f} of {n_claims.sum()}")
print(f"Premiums over amounts paid: {premium @ exposure / amount.sum():.2f}")

by_age = X.assign(fitted=frequency.predict(X), true=true_frequency).groupby("age")
_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
axes[0].plot(by_age["true"].mean(), color="0.6", label="true")
axes[0].plot(by_age["fitted"].mean(), color="#0072B2", label="fitted")
axes[0].set(xlabel="age", ylabel="claims per year")
axes[0].legend(frameon=False)
axes[1].scatter(true_frequency * true_size, premium, s=4, alpha=0.3, color="#0072B2")
axes[1].axline((500, 500), slope=1, color="0.6")
axes[1].set(xlabel="true cost per year", ylabel="premium")
plt.show()
