"""
Segmenting customers
====================

A table of customers mixes amounts, counts, text and missing values. A Kohonen map lays
the customers out on a grid, so that neighbours are alike, and then joins its units into
a few segments that can be described and named. The data is simulated from four kinds of
customer, which the map never sees.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skmodular import KohonenMap
from skmodular.plot import ClassMapDisplay, ComponentPlanesDisplay, UMatrixDisplay

rng = np.random.default_rng(0)
kinds = pd.DataFrame(
    {
        "age": [23, 41, 68, 45],
        "basket": [15, 90, 30, 350],
        "orders": [20, 35, 8, 4],
        "channel": ["app", "web", "shop", "phone"],
    },
    index=["student", "family", "retired", "business"],
)
truth = kinds.sample(2000, replace=True, weights=[3, 4, 2, 1], random_state=0)
n = len(truth)
any_channel = rng.choice(kinds["channel"], n)
customers = pd.DataFrame(
    {
        "age": rng.normal(truth["age"], 4).round(),
        "basket": rng.lognormal(np.log(truth["basket"]), 0.3).round(2),
        "orders": rng.poisson(truth["orders"]),
        "channel": np.where(rng.random(n) < 0.9, truth["channel"], any_channel),
    }
)
customers.loc[rng.random(n) < 0.1, "age"] = np.nan
print(customers.head())

# %%
# Fit the map, and describe its segments
# --------------------------------------
# The table goes in as it is. ``feature_weights`` makes the channel count for less than
# the other columns. Leave out the number of segments to have it chosen for you.
som = KohonenMap(
    (10, 14), topology="hexagonal", feature_weights={"channel": 0.3}, random_state=0
).fit(customers)
segments = som.segments(4)
print(som.segment_profiles(4).round(2))

# %%
# Look at the map
# ---------------
# Dark ridges in the U-matrix are gaps in the data, and the borders of good segments
# follow them. The right panel shows where each true kind of customer lies.
_, axes = plt.subplots(1, 2, figsize=(12, 4), layout="constrained")
UMatrixDisplay.from_estimator(som, segments=segments, ax=axes[0])
ClassMapDisplay.from_estimator(
    som, customers, truth.index, segments=segments, ax=axes[1]
)

# %%
# The component planes show what sets each segment apart.
ComponentPlanesDisplay.from_estimator(som, segments=segments)
plt.show()

# %%
# Assign customers to segments
# ----------------------------
# ``predict`` gives a row's unit, and ``segments`` that unit's segment. New customers
# are assigned in the same way, and ``impute`` fills in their missing values.
segment = segments[som.predict(customers)]
print(pd.crosstab(truth.index, segment, rownames=["kind"], colnames=["segment"]))
print(som.impute(customers[customers["age"].isna()].head(3)).round(1))
