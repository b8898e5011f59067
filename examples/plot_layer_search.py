"""
A search over hidden layers
===========================

Any clusterer can be the hidden layer of a hybrid network, so a search can choose the
kind of layer along with its size. Here the book's RBF network reads the principal
components of handwritten digits.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skmodular import ARTClusterer, KohonenMap, MaxEntropyClusterer, RBFNetClassifier

rbf = RBFNetClassifier(refine=False, standardize=False, random_state=0)
pipeline = Pipeline([("pca", PCA(20, random_state=0)), ("rbf", rbf)])
sides = [4, 6, 8]
sizes = [side**2 for side in sides]
grid = [
    {
        "rbf__layer": [
            KMeans(),
            ARTClusterer(),
            MaxEntropyClusterer(n_bootstrap=0, n_init=1),
        ],
        "rbf__layer__n_clusters": sizes,
    },
    {"rbf__layer": [KohonenMap()], "rbf__layer__shape": [(s, s) for s in sides]},
]
search = GridSearchCV(pipeline, grid, cv=3).fit(*load_digits(return_X_y=True))
print("Best layer:", search.best_estimator_["rbf"].layer)

results = pd.DataFrame(search.cv_results_)
kinds = results["param_rbf__layer"].map(lambda layer: type(layer).__name__)
plt.style.use("tableau-colorblind10")
_, ax = plt.subplots(layout="constrained")
for (kind, rows), marker in zip(results.groupby(kinds), "os^D", strict=True):
    ax.plot(sizes, 100 * rows["mean_test_score"], marker=marker, label=kind)
ax.set(xlabel="hidden units", ylabel="cross-validated accuracy (%)", xticks=sizes)
ax.legend(frameon=False)
plt.show()
