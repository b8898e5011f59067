"""
Cascade correlation against backpropagation
===========================================

Rojas's exercise 2. Backpropagation must be told the size of its hidden layer: here as
many units as bits for parity, and three for the encoder. It then often sticks in a
local minimum. The cascade finds its own size. It needs no hidden unit for the encoder,
because its outputs also read the inputs, so no bottleneck is ever formed.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skmodular import CascadeCorrelationClassifier, ModularNetworkClassifier
from skmodular.datasets import make_encoder, make_parity
from skmodular.modules import Linear, Network, Tanh

warnings.simplefilter("ignore", ConvergenceWarning)
patterns, targets = make_encoder(8)
problems = {f"parity {n}": (*make_parity(n), n) for n in range(2, 8)}
problems["encoder"] = patterns, targets.argmax(axis=1), 3


def cascade(X, y, n_hidden, seed):
    model = CascadeCorrelationClassifier(early_stopping=False, random_state=seed)
    return model.fit(X, y).score(X, y) == 1, model.n_hidden_units_


def backpropagation(X, y, n_hidden, seed):
    layers = [("hidden", Linear(n_hidden)), ("tanh", Tanh()), ("out", Linear())]
    model = ModularNetworkClassifier(
        Network(layers),
        learning_rate=0.05,
        max_iter=1000,
        alpha=0,
        early_stopping=False,
        random_state=seed,
    )
    return model.fit(X, y).score(X, y) == 1, n_hidden


_, axes = plt.subplots(2, sharex=True, figsize=(8, 5.5), layout="constrained")
places = np.arange(len(problems))
for train, offset, color in (
    (cascade, -0.2, "#0072B2"),
    (backpropagation, 0.2, "#E69F00"),
):
    runs = [
        [train(*problem, seed) for seed in range(5)] for problem in problems.values()
    ]
    solved, units = np.mean(runs, axis=1).T
    axes[0].bar(places + offset, 5 * solved, 0.4, color=color)
    axes[1].bar(places + offset, units, 0.4, color=color, label=train.__name__)
axes[0].set(ylabel="starts that solve it, of five")
axes[1].set(ylabel="hidden units", xticks=places, xticklabels=problems)
axes[1].legend(frameon=False)
plt.show()
