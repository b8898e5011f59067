"""
Adding a class
==============

A pairwise network learns the digits 0 to 8, and then meets the 9. Only the nine modules
that hold the new class and the output layer are trained. The 36 old modules stay
exactly as they were.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import train_test_split

from skmodular import PairwiseModuleClassifier

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
_, axes = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")


def show(model, ax):
    ConfusionMatrixDisplay.from_predictions(
        y_test, model.predict(X_test), cmap="Blues", colorbar=False, ax=ax
    )
    ax.set_title(
        f"{len(model.pairs_)} modules: {model.score(X_test, y_test):.1%} right"
    )


model = PairwiseModuleClassifier(random_state=0).fit(X[y < 9], y[y < 9])
old_outputs = model.transform(X_test)
show(model, axes[0])

model.add_classes(X, y)
show(model, axes[1])
print(
    "Old modules unchanged:",
    np.array_equal(model.transform(X_test)[:, :36], old_outputs),
)
plt.show()
