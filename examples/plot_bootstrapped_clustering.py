"""
Maximum entropy clustering, plain and bootstrapped
==================================================

Rojas's figure 16.4. Maximum entropy makes clusters of equal size, so it cuts up the
large blob to fill the small ones. Drawing as many rows from each cluster, and
clustering those again, moves the borders into the gaps.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from skmodular import MaxEntropyClusterer

X, _ = make_blobs([600, 200, 100], centers=[(0, 0), (7, 0), (3.5, 6)], random_state=0)

_, axes = plt.subplots(1, 2, figsize=(10, 4.5), sharey=True, layout="constrained")
for ax, title, n_bootstrap in zip(
    axes, ["plain", "bootstrapped"], [0, 10], strict=True
):
    model = MaxEntropyClusterer(3, n_bootstrap=n_bootstrap, random_state=0).fit(X)
    for label, color in enumerate(["#0072B2", "#E69F00", "#009E73"]):
        rows = X[model.labels_ == label]
        ax.scatter(*rows.T, s=10, color=color, label=f"{len(rows)} rows")
    ax.scatter(*model.cluster_centers_.T, s=120, color="black", marker="+")
    ax.set(title=f"{title}: entropy {model.entropy_:.2f}", aspect="equal")
    ax.legend(loc="upper left")
plt.show()
