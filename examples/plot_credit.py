"""
A credit model that can be defended
===================================

A lender's generated table, with a committee for the risk of default and one for the
loss. The risk never rises with income. Each decision has its reasons, each loss its
interval, and a rate that arrives as a fraction is caught.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

from skmodular import CommitteeClassifier, CommitteeRegressor
from skmodular.plot import WaterfallDisplay

rng = np.random.default_rng(0)
n_loans = 4000
X = pd.DataFrame(
    {
        "income": rng.lognormal(10.6, 0.5, n_loans).round(-2),
        "amount": rng.lognormal(9.2, 0.6, n_loans).round(-2),
        "rate": rng.uniform(5, 25, n_loans).round(1),
        "late payments": rng.poisson(0.5, n_loans),
        "purpose": rng.choice(["car", "home", "business"], n_loans),
    }
)
burden = np.log(X["amount"] / X["income"])
is_business = X["purpose"] == "business"
log_odds = burden + 0.12 * X["rate"] + 0.6 * X["late payments"] + is_business - 2.7
has_defaulted = rng.random(n_loans) < expit(log_odds)
loss = X["amount"] * rng.beta(np.where(is_business, 1.5, 8), 4)

# %%
# Two models, each with the directions that the lender can defend.

signs = {"income": -1, "rate": 1, "late payments": 1}
risk_model = CommitteeClassifier(monotonic_cst=signs, random_state=0)
risk_model.fit(X, has_defaulted)
loss_model = CommitteeRegressor(monotonic_cst={"amount": 1}, random_state=0)
loss_model.fit(X[has_defaulted], loss[has_defaulted])

# %%
# An applicant gets a risk, and an interval for the loss if the loan defaults.

applicant = X[:1].assign(income=28_000, amount=15_000, rate=19.0, purpose="business")
lower, upper = loss_model.predict_quantiles(applicant, [0.05, 0.95])[0]
print(f"Risk of default: {risk_model.predict_proba(applicant)[0, 1]:.0%}")
print(f"90% interval of the loss: {lower:,.0f} to {upper:,.0f}")

# %%
# A rate that is sent as a fraction would lower the risk. The domain names the column.

mistaken = applicant.assign(rate=0.19)
(is_inside,) = risk_model.in_domain(mistaken, by_column=True)
print("Outside the domain:", *X.columns[~is_inside])

# %%
# The reasons for the applicant's risk, and the effect of income on twenty others.

_, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
WaterfallDisplay.from_estimator(risk_model, applicant, background=X, ax=left)
incomes = np.geomspace(10_000, 150_000, 50)
risks = [risk_model.predict_proba(X[:20].assign(income=i))[:, 1] for i in incomes]
right.plot(incomes, risks, color="#0072B2", alpha=0.5)
right.set(xlabel="income", ylabel="risk of default", title="the risk only falls")
plt.show()
