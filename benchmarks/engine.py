"""The speed of the module engine on the very network that scikit-learn's MLP trains."""

import numpy as np
from scipy.stats import gmean
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale

from skmodular import ModularNetworkClassifier, ModularNetworkRegressor
from skmodular.modules import Linear, Network, ReLU

from .measure import show, split, timed
from .tables import CLASSIFICATION, REGRESSION, Table, numeric_tables

EPOCHS = 30
SHAPES = [((100,), 200), ((64, 64), 32), ((256, 256), 200)]


def speedup(table: Table, layers: tuple[int, ...], batch_size: int, seed: int) -> float:
    X, _, y, _ = split(table, seed)
    X, y = scale(X), scale(y) if table.task == REGRESSION else y
    nodes = []
    for i, width in enumerate(layers):
        nodes += [(f"layer {i}", Linear(width)), (f"relu {i}", ReLU())]
    theirs, ours = {
        REGRESSION: (MLPRegressor, ModularNetworkRegressor),
        CLASSIFICATION: (MLPClassifier, ModularNetworkClassifier),
    }[table.task]
    same = {
        "batch_size": min(batch_size, len(X)),
        "max_iter": EPOCHS,
        "random_state": seed,
    }
    mlp = theirs(hidden_layer_sizes=layers, n_iter_no_change=EPOCHS, **same)
    network = ours(
        Network([*nodes, ("out", Linear())]),
        learning_rate=0.001,
        early_stopping=False,
        **same,
    )
    network.fit(X[::2], y[::2])  # compiles the kernels
    return timed(mlp.fit, X, y)[1] / timed(network.fit, X, y)[1]


def against_mlp(tables: list[Table], seeds: list[int]) -> None:
    chosen = numeric_tables(REGRESSION, tables) + numeric_tables(CLASSIFICATION, tables)
    ratios = [
        [speedup(table, *shape, seeds[0]) for shape in SHAPES] for table in chosen
    ]
    show(
        f"Times faster than the MLP, over {EPOCHS} epochs of Adam",
        ["", *(f"layers {layers}, batch {size}" for layers, size in SHAPES)],
        [
            *((t.name, *row) for t, row in zip(chosen, ratios, strict=True)),
            ("geometric mean", *gmean(ratios)),
        ],
    )


def share_of_peak() -> None:
    """A whole fit's matrix products, over those of two large matrices in that time."""
    square = np.ones((1500, 1500), np.float32)
    peak = 2 * len(square) ** 3 / timed(np.matmul, square, square, repeat=3)[1]
    rng, rows = np.random.default_rng(0), []
    X, y = rng.normal(size=(2560, 24)), rng.normal(size=2560)
    for first, second in (64, 32), (256, 256):
        nodes = [
            ("a", Linear(first)),
            ("b", ReLU()),
            ("c", Linear(second)),
            ("d", ReLU()),
        ]
        model = ModularNetworkRegressor(
            Network([*nodes, ("out", Linear())]), max_iter=200, early_stopping=False
        )
        seconds = timed(model.fit, X, y, repeat=2)[1]
        # Three products for each layer, but no gradient at the first one's input.
        operations = (
            2 * model.n_iter_ * len(X) * (2 * 24 * first + 3 * (first + 1) * second)
        )
        rows.append(
            (
                f"{first}, {second}",
                1e6 * seconds / (10 * model.n_iter_),
                operations / seconds / peak,
            )
        )
    show(
        f"Steps of 256 rows; the peak is {peak / 1e9:.0f} GFLOPS",
        ["layers", "microseconds", "share of the peak"],
        rows,
    )
