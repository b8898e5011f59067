"""
A demand forecast from raw timestamps
=====================================

A committee learns two and a half years of generated hourly demand from a column of
times as text and one of temperatures. It is tested on the two weeks that follow.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit

from skmodular import CommitteeRegressor
from skmodular.datasets import make_demand

X, y = make_demand(n_days=920, random_state=0)
horizon = 14 * 24
model = CommitteeRegressor(cv=TimeSeriesSplit(3, test_size=horizon), random_state=0)
model.fit(X[:-horizon], y[:-horizon])

X_future = X[-horizon:]
y_future = y[-horizon:]
forecast = model.predict(X_future)
lower, upper = model.predict_quantiles(X_future, [0.05, 0.95]).T
is_inside = (lower <= y_future) & (y_future <= upper)
print(f"RMSE {root_mean_squared_error(y_future, forecast):.1f}; the noise is 5.")
print(f"The 90% intervals hold {np.mean(is_inside):.0%}.")

times = pd.to_datetime(X_future["time"])
_, ax = plt.subplots(figsize=(12, 3.8), layout="constrained")
ax.fill_between(times, lower, upper, color="0.85", label="90% interval")
ax.plot(times, forecast, color="#0072B2", label="forecast")
ax.scatter(times, y_future, s=5, color="black", label="observed", zorder=3)
ax.set(ylabel="demand")
ax.legend(frameon=False, ncols=3)
plt.show()
