"""The tables to measure on: a folder of CSV files, or bundled and generated data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.utils.multiclass import type_of_target

REGRESSION, CLASSIFICATION = "regression", "classification"

NUMERIC_SUITES = {
    REGRESSION: {"concrete", "airfoil", "energy", "abalone"}
    | {"wine_red", "california", "kin8nm", "pol"},
    CLASSIFICATION: {"letter", "phoneme", "segment", "sonar"}
    | {"olive", "dna", "peterson_barney", "spambase"},
}
_TASK_OF_FOLDER = {"reg": REGRESSION, "clf": CLASSIFICATION}


class Table(NamedTuple):
    """`suite` is "messy", "numeric" or "other". A messy table's `X` is a frame."""

    name: str
    task: str
    X: Any
    y: np.ndarray
    suite: str = "other"


def read_folder(folder: Path) -> Iterator[Table]:
    """Every CSV file below `folder`, with a header and the target last."""
    for path in sorted([*folder.rglob("*.csv"), *folder.rglob("*.csv.gz")]):
        frame = pd.read_csv(path, low_memory=False)
        frame = frame.loc[:, ~frame.columns.str.startswith("meta_")]
        name, X, y = path.name.split(".csv")[0], frame.iloc[:, :-1], frame.iloc[:, -1]
        task = REGRESSION if type_of_target(y) == "continuous" else CLASSIFICATION
        task = _TASK_OF_FOLDER.get(path.parent.name, task)
        if name in NUMERIC_SUITES[task]:
            yield Table(name, task, X.to_numpy(float), y.to_numpy(), "numeric")
        else:
            suite = "messy" if path.parent.parent.name == "messy" else "other"
            X = X if suite == "messy" or text_columns(X) else X.to_numpy(float)
            yield Table(name, task, X, y.to_numpy(), suite)


def text_columns(X: Any) -> list[str]:
    return list(pd.DataFrame(X).select_dtypes(exclude=["number", "bool"]))


def suites(task: str, tables: list[Table]) -> dict[str, list[Table]]:
    """The tables of a task, by suite. The others count only if there is no suite."""
    found: dict[str, list[Table]] = {}
    for table in (table for table in tables if table.task == task):
        found.setdefault(table.suite, []).append(table)
    return {name: own for name, own in found.items() if name != "other"} or found


def numeric_tables(task: str, tables: list[Table]) -> list[Table]:
    """The numeric suite, or where there is none of it, the other tables."""
    found = suites(task, tables)
    return found.get("numeric") or found.get("other", [])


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
