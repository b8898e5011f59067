"""The domain, the contributions and the monotone constraints."""

from typing import Any

import numpy as np
from scipy.stats import gmean
from sklearn.datasets import make_friedman1

from skmodular import CommitteeClassifier, CommitteeRegressor

from .committee import committee
from .measure import show, split, timed
from .shapley import exact_shapley_values
from .supervised import catboost_for, measure
from .tables import CLASSIFICATION, REGRESSION, Table, suites

# For classes, the signs are those of the second: a good risk, or a high income.
CONSTRAINTS = {
    "heloc": {
        "ExternalRiskEstimate": 1,
        "PercentTradesNeverDelq": 1,
        "NetFractionRevolvingBurden": -1,
    },
    "lending_club": {"annual_inc": 1, "int_rate": -1, "inq_last_6mths": -1},
    "adult": {"education-num": 1, "hours-per-week": 1, "capital-gain": 1},
    "ames": {"area": 1, "Overall.Qual": 1, "Total.Bsmt.SF": 1},
}
N_BACKGROUND_ROWS = 100
N_EXACT_ROWS = 20
N_TIMED_ROWS = 200


def monotone(tables: list[Table], seeds: list[int]) -> None:
    def ratio(table: Table, seed: int) -> float:
        signs = CONSTRAINTS[table.name]
        ours = committee(table.task, 1, False, seed).set_params(monotonic_cst=signs)
        peer, filled = catboost_for(table, seed, monotone_constraints=signs)
        return measure(ours, table, seed).loss / measure(peer, filled, seed).loss

    rows = [
        (table.name, gmean([ratio(table, seed) for seed in seeds]))
        for table in tables
        if table.name in CONSTRAINTS
    ]
    show("three monotone constraints", ["", "loss over CatBoost's"], rows)


def domain(tables: list[Table], seeds: list[int]) -> None:
    def accepted(table: Table, seed: int) -> float:
        X_train, X_test, y_train, _ = split(table, seed)
        # The domain does not depend on the training.
        model = committee(table.task, 0.01, False, seed).fit(X_train, y_train)
        return model.in_domain(X_test).mean()

    rows = [
        (table.name, np.mean([accepted(table, seed) for seed in seeds]))
        for task in (REGRESSION, CLASSIFICATION)
        for suite in suites(task, tables).values()
        for table in suite
    ]
    rows.append(("mean", np.mean([share for _, share in rows])))
    show("test rows in the domain", ["", "share"], rows)


def contributions(seeds: list[int]) -> None:
    rows = [
        (kind.__name__, *np.mean([_error_and_time(kind, s) for s in seeds], axis=0))
        for kind in (CommitteeRegressor, CommitteeClassifier)
    ]
    header = ["", "error on 8 columns", "ms a row on 20 columns"]
    show("contributions on 2,000 rows of Friedman's first problem", header, rows)


def _error_and_time(kind: type, seed: int) -> tuple[float, float]:
    model, X = _fitted(kind, 8, seed)
    has_classes = kind is CommitteeClassifier

    def predict(X: np.ndarray) -> np.ndarray:
        return model.predict_proba(X)[:, 1] if has_classes else model.predict(X)

    background = X[-N_BACKGROUND_ROWS:]
    explained = X[:N_EXACT_ROWS]
    exact = [exact_shapley_values(predict, row, background) for row in explained]
    found = model.predict_contributions(explained, background)[:, :-1]
    errors = (found[..., 1] if has_classes else found) - exact
    error = np.sqrt(np.mean(errors**2)) / predict(X).std()

    model, X = _fitted(kind, 20, seed)
    _, seconds = timed(model.predict_contributions, X[:N_TIMED_ROWS])
    return error, 1000 * seconds / N_TIMED_ROWS


def _fitted(kind: type, n_columns: int, seed: int) -> tuple[Any, np.ndarray]:
    X, y = make_friedman1(2000, n_columns, noise=1, random_state=seed)
    if kind is CommitteeClassifier:
        y = y > np.median(y)
    return kind(random_state=seed).fit(X, y), X
