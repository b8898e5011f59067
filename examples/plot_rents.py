"""
A committee on a messy table
============================

A committee predicts rents from a generated table with text, dates, missing values and
typing errors. The panels show its prediction intervals on new rows, the columns that it
relies on, and the members that it is made of.
"""

import matplotlib.pyplot as plt
import numpy as np

from skmodular import CommitteeRegressor
from skmodular.datasets import make_rents
from skmodular.plot import CommitteeDisplay, RelevanceDisplay

X, y = make_rents(1000, random_state=0)
model = CommitteeRegressor(random_state=0).fit(X[:800], y[:800])
X_test, y_test = X[800:], y[800:]
lower, upper = model.predict_quantiles(X_test, [0.05, 0.95]).T
print(f"R² on new rows: {model.score(X_test, y_test):.2f}")
print(f"The 90% intervals hold {np.mean((lower <= y_test) & (y_test <= upper)):.0%}.")

_, axes = plt.subplots(1, 3, figsize=(14, 3.8), layout="constrained")
order, ranks = np.argsort(model.predict(X_test)), np.arange(len(y_test))
axes[0].vlines(ranks, lower[order], upper[order], color="0.8", label="90% interval")
axes[0].scatter(ranks, y_test[order], s=6, color="#0072B2", label="observed", zorder=2)
axes[0].set(xlabel="flats, in order of predicted rent", ylabel="rent")
axes[0].legend(frameon=False)
RelevanceDisplay.from_estimator(model, ax=axes[1])
CommitteeDisplay.from_estimator(model, ax=axes[2])
plt.show()
