"""The tables to measure on: a folder of CSV files, or bundled and generated data."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.utils.multiclass import type_of_target

REGRESSION, CLASSIFICATION = "regression", "classification"

SUITES = {
    REGRESSION: {"concrete", "airfoil", "energy", "abalone"}
    | {"wine_red", "california", "kin8nm", "pol"},
    CLASSIFICATION: {"letter", "phoneme", "segment", "sonar"}
    | {"olive", "dna", "peterson_barney", "spambase"},
}
_TASK_OF_FOLDER = {"reg": REGRESSION, "clf": CLASSIFICATION}


class Table(NamedTuple):
    name: str
    task: str
    X: np.ndarray
    y: np.ndarray


def read_folder(folder: Path) -> Iterator[Table]:
    """Every CSV file below `folder`, with a header and the target last."""
    for path in sorted([*folder.rglob("*.csv"), *folder.rglob("*.csv.gz")]):
        frame = pd.read_csv(path)
        frame = frame.loc[:, ~frame.columns.str.startswith("meta_")]
        X, y = frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy()
        is_continuous = type_of_target(y) == "continuous"
        task = REGRESSION if is_continuous else CLASSIFICATION
        task = _TASK_OF_FOLDER.get(path.parent.name, task)
        yield Table(path.name.split(".csv")[0], task, X, y)


def built_in() -> Iterator[Table]:
    """scikit-learn's bundled data, and generated tables that are hard in one way."""
    for name, (X, y) in {
        "diabetes": datasets.load_diabetes(return_X_y=True, scaled=False),
        "friedman": datasets.make_friedman1(2000, 10, noise=1, random_state=0),
        "impedance": datasets.make_friedman3(2000, noise=0.1, random_state=0),
        "irrelevant": datasets.make_friedman1(2000, 60, noise=1, random_state=1),
        "tiny": datasets.make_friedman1(60, 5, noise=1, random_state=2),
        "wide": datasets.make_regression(200, 300, noise=20, random_state=0),
        "heavy_tails": _heavy_tails(),
    }.items():
        yield Table(name, REGRESSION, X, y)
    for name, (X, y) in {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "breast_cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
        "moons": datasets.make_moons(1000, noise=0.25, random_state=0),
        "irrelevant_classes": datasets.make_classification(
            2000, 60, n_informative=5, n_classes=3, random_state=0
        ),
        "wide_classes": datasets.make_classification(
            200, 300, n_informative=20, n_redundant=60, random_state=0
        ),
    }.items():
        yield Table(name, CLASSIFICATION, X, y)


def _heavy_tails() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, (2000, 6))
    signal = np.tanh(X[:, 0]) * np.arcsinh(X[:, 1]) + np.arcsinh(X[:, 2])
    return X, signal + 0.2 * rng.standard_t(3, len(X))


def blobs(n_rows: int, n_columns: int) -> np.ndarray:
    """Thirty Gaussian blobs, scaled to the unit cube."""
    X, _ = datasets.make_blobs(n_rows, n_columns, centers=30, random_state=0)
    return (X - X.min(axis=0)) / np.ptp(X, axis=0)
