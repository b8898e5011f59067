"""Cascades on the classic problems, and the pairwise network."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier

from skmodular import CascadeCorrelationClassifier, PairwiseModuleClassifier
from skmodular.datasets import make_parity, make_two_spirals

from .measure import show, split, timed
from .supervised import seeded, standardized
from .tables import CLASSIFICATION, Table, numeric_tables

# Fahlman and Lebiere's hidden units for 2 to 8 bits.
PUBLISHED_PARITY = ["1", "1", "2", "2-3", "3", "4-5", "4-5"]


def spirals_and_parity() -> None:
    problems = {"two spirals": (make_two_spirals(), "mean 15.2")}
    for n_bits, published in enumerate(PUBLISHED_PARITY, start=2):
        problems[f"parity {n_bits}"] = make_parity(n_bits), published
    rows = []
    for name, (data, published) in problems.items():
        models = [
            CascadeCorrelationClassifier(early_stopping=False, random_state=seed).fit(
                *data
            )
            for seed in range(20)
        ]
        sizes = [model.n_hidden_units_ for model in models]
        n_solved = sum(model.score(*data) == 1 for model in models)
        rows.append((name, n_solved, np.mean(sizes), max(sizes), published))
    show(
        "Cascades over 20 seeds",
        ["", "solved", "mean units", "most", "published"],
        rows,
    )


def pairwise(tables: list[Table], seeds: list[int]) -> None:
    models = (
        standardized(OneVsOneClassifier(LogisticRegression())),
        PairwiseModuleClassifier(),
    )

    def error_and_time(model: Any, table: Table, seed: int) -> tuple[float, float]:
        X_train, X_test, y_train, y_test = split(table, seed)
        model, seconds = timed(seeded(model)(seed).fit, X_train, y_train)
        return 1 - model.score(X_test, y_test), seconds

    tables = numeric_tables(CLASSIFICATION, tables)
    for table in tables[:2]:
        error_and_time(models[1], table, 0)  # compiles the kernels
    results = np.mean(
        [[[error_and_time(m, t, s) for s in seeds] for m in models] for t in tables],
        axis=2,
    )
    rows = [
        (t.name, *result.T.ravel()) for t, result in zip(tables, results, strict=True)
    ]
    error_ratio, time_ratio = results[:, 1].sum(axis=0) / results[:, 0].sum(axis=0)
    show(
        "Pairwise modules against one-against-one logistic regression",
        ["", "their error", "our error", "their seconds", "our seconds"],
        [*rows, ("ours over theirs", "", error_ratio, "", time_ratio)],
    )
