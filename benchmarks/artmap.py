"""Fuzzy ARTMAP beside artlib, and beside Carpenter's published table."""

import numpy as np
from artlib.optimized.backends.cpp.FuzzyARTMAP import FuzzyARTMAP
from sklearn.preprocessing import LabelEncoder, minmax_scale

from skmodular import ARTMAPClassifier
from skmodular.datasets import make_circle_in_square

from .measure import show, timed
from .tables import Table

# Training points: the test accuracy in percent, and the categories.
PUBLISHED = {
    100: (88.6, 12),
    1000: (92.5, 21),
    10_000: (96.7, 50),
    100_000: (98.0, 121),
}


def compare(tables: list[Table]) -> None:
    circle_in_square()
    by_name = {table.name: table for table in tables}
    if table := by_name.get("letter") or by_name.get("digits"):
        against_artlib(table)


def circle_in_square() -> None:
    test, rows = make_circle_in_square(10_000, random_state=99), []
    for n_points, published in PUBLISHED.items():
        models = [
            ARTMAPClassifier(n_voters=1, choice=0.001, bounds=(0, 1)).fit(
                *make_circle_in_square(n_points, seed)
            )
            for seed in range(10)
        ]
        scores = [100 * model.score(*test) for model in models]
        sizes = [model.n_categories_[0] for model in models]
        rows.append(
            (
                n_points,
                f"{np.mean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})",
                f"{np.mean(sizes):.0f} ({min(sizes)} to {max(sizes)})",
                "{} with {}".format(*published),
            )
        )
    show(
        "Circle in the square, ten seeds",
        ["points", "accuracy (%)", "categories", "published"],
        rows,
    )


def against_artlib(table: Table) -> None:
    """Trained on the first four fifths of the rows, and tested on the rest."""
    X, y = minmax_scale(table.X).clip(0, 1), LabelEncoder().fit_transform(table.y)
    coded, n, rows = np.hstack([X, 1 - X]), len(X) * 4 // 5, []
    for vigilance in 0.0, 0.9:
        ours = ARTMAPClassifier(
            vigilance=vigilance, n_voters=1, choice=0.001, bounds=(0, 1)
        )
        peer = FuzzyARTMAP(vigilance, 0.001, 1.0)
        for name, model, data in ("artlib", peer, coded), ("ours", ours, X):
            fitting = timed(model.fit, data[:n], y[:n], repeat=3)[1]
            predicted, predicting = timed(model.predict, data[n:], repeat=3)
            rows.append(
                (
                    f"{name}, vigilance {vigilance}",
                    fitting,
                    predicting,
                    np.mean(predicted == y[n:]),
                )
            )
    model, fitting = timed(ARTMAPClassifier(random_state=0).fit, table.X[:n], y[:n])
    accuracy, predicting = timed(model.score, table.X[n:], y[n:])
    rows.append(("ours by default", fitting, predicting, accuracy))
    show(f"ARTMAP on {table.name}", ["", "fit (s)", "predict (s)", "accuracy"], rows)
