"""
The MLP-LVQ hybrid: what joint training gains
=============================================

A layer extracts features from handwritten digits, and one prototype per digit
classifies them. When the two are trained in turn, the layer cannot know what LVQ
needs. Trained together, it learns to gather each digit round its prototype, and the
error falls by more than half against principal components. A layer that was first
trained on the labels inside an MLP does nearly as well, at the price of two fits.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from skmodular import LVQClassifier, ModularNetworkClassifier
from skmodular.modules import Linear, Network, ReLU

X, y = load_digits(return_X_y=True)
splits = ShuffleSplit(5, test_size=0.3, random_state=0)
widths = [8, 16, 32, 64]


def pca_then_lvq(width):
    return make_pipeline(PCA(width), LVQClassifier(1, random_state=0))


def mlp_then_lvq(width):
    mlp = Network([("hidden", Linear(width)), ("relu", ReLU()), ("out", Linear())])
    return make_pipeline(
        ModularNetworkClassifier(mlp, alpha=3, random_state=0),
        LVQClassifier(1, random_state=0),
    )


def together(width):
    return LVQClassifier(1, hidden_layer_sizes=(width,), random_state=0)


plt.style.use("tableau-colorblind10")
_, ax = plt.subplots(layout="constrained")
for label, build in {
    "PCA, then LVQ": pca_then_lvq,
    "MLP, then LVQ": mlp_then_lvq,
    "together": together,
}.items():
    errors = [
        100 - 100 * cross_val_score(build(w), X, y, cv=splits).mean() for w in widths
    ]
    print(f"{label:>13}:", *(f"{error:5.1f}%" for error in errors))
    ax.plot(widths, errors, marker="o", label=label)
ax.set(xlabel="hidden units", ylabel="test error (%)", xticks=widths, ylim=0)
ax.legend()
plt.show()
