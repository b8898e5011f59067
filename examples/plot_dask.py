"""
Fitting a Dask array
====================

Two million rows are made chunk by chunk, and never held together. The client takes one
bounded sample to place the units, and the workers add up the least squares of all rows.
The prediction is lazy too. The workers here are threads; give ``Client`` the address of
a scheduler to use a cluster.
"""

import dask.array as da
import matplotlib.pyplot as plt
from distributed import Client

from skmodular import SplineNetRegressor
from skmodular.plot import UnitDisplay

rng = da.random.default_rng(0)
X = rng.uniform(-3, 3, (2_000_000, 2), chunks=(250_000, 2))
surface = da.sin(X[:, 0] * X[:, 1] / 2)
y = surface + rng.normal(0, 1, len(X), chunks=250_000)

with Client(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None):
    model = SplineNetRegressor(60, degree=2, blend=False, refine=False, random_state=0)
    predicted = model.fit(X, y).predict(X)
    print(predicted)
    error = da.sqrt(((predicted - surface) ** 2).mean()).compute()
    print(f"Under noise of 1, the surface is found to within {error:.3f}.")
    rows, heights = da.compute(X[:300], surface[:300])

UnitDisplay.from_estimator(model, rows, heights)
plt.show()
