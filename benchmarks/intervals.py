"""How often the 90% intervals hold new rows, and how narrow they are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import mean_pinball_loss

import skmodular

from .measure import show, split
from .supervised import catboost_for
from .tables import REGRESSION, Table, suites, text_columns

LEVELS = [0.05, 0.95]
REGRESSORS = [
    skmodular.CommitteeRegressor,
    skmodular.RBFNetRegressor,
    skmodular.SplineNetRegressor,
    skmodular.ModularNetworkRegressor,
    skmodular.CascadeCorrelationRegressor,
    skmodular.MixtureOfExperts,
    skmodular.CounterpropagationRegressor,
]
FEW_ROWS = 30
MIN_GROUP_ROWS = 100
MIN_GROUP_COVERAGE = 0.82


def groups_of(X_train: Any, X_test: Any) -> Iterator[np.ndarray]:
    """The test rows with a gap, and those of each level, seen or not."""
    yield pd.DataFrame(X_test).isna().any(axis=1).to_numpy()
    for name in text_columns(X_test):
        yield ~X_test[name].isin(X_train[name]).to_numpy()
        counts = X_test[name].value_counts()
        for level in counts.index[counts >= MIN_GROUP_ROWS]:
            yield (X_test[name] == level).to_numpy()


def coverages(kind: type, table: Table, seed: int) -> tuple[float, float, list[float]]:
    """Of all test rows, of those after few training rows, and of each large group."""
    X_train, X_test, y_train, y_test = split(table, seed)

    def is_covered(n_rows: int | None) -> np.ndarray:
        model = kind(random_state=seed).fit(X_train[:n_rows], y_train[:n_rows])
        lower, upper = model.predict_quantiles(X_test, LEVELS).T
        return np.asarray((lower <= y_test) & (y_test <= upper))

    hits = is_covered(None)
    groups = [g for g in groups_of(X_train, X_test) if g.sum() >= MIN_GROUP_ROWS]
    return hits.mean(), is_covered(FEW_ROWS).mean(), [hits[g].mean() for g in groups]


def coverage(tables: list[Table], seeds: list[int]) -> None:
    tables = [table for suite in suites(REGRESSION, tables).values() for table in suite]
    rows = []
    for kind in REGRESSORS:
        results = [coverages(kind, table, seed) for table in tables for seed in seeds]
        overall, from_few, by_group = zip(*results, strict=True)
        groups = np.concatenate(by_group)
        n_short = int(np.sum(groups < MIN_GROUP_COVERAGE))
        short = f"{n_short} of {len(groups)}"
        lowest = groups.min(initial=1)
        rows.append((kind.__name__, np.mean(overall), np.mean(from_few), short, lowest))
    header = ["", "all rows", f"from {FEW_ROWS} rows", "groups under 82%", "lowest"]
    show("test rows inside the 90% intervals", header, rows)


def pinball_loss(quantiles: np.ndarray, y: Any) -> float:
    pairs = zip(quantiles.T, LEVELS, strict=True)
    return sum(mean_pinball_loss(y, column, alpha=level) for column, level in pairs)


def against_catboost(tables: list[Table], seeds: list[int]) -> None:
    def ratio(table: Table, seed: int) -> float:
        X_train, X_test, y_train, y_test = split(table, seed)
        model = skmodular.CommitteeRegressor(random_state=seed).fit(X_train, y_train)
        ours = pinball_loss(model.predict_quantiles(X_test, LEVELS), y_test)
        loss = f"MultiQuantile:alpha={LEVELS[0]},{LEVELS[1]}"
        peer, filled = catboost_for(table, seed, loss_function=loss)
        X_train, X_test, _, _ = split(filled, seed)
        return ours / pinball_loss(peer.fit(X_train, y_train).predict(X_test), y_test)

    rows = [
        (name, gmean([ratio(table, seed) for table in suite for seed in seeds]))
        for name, suite in suites(REGRESSION, tables).items()
    ]
    show("pinball loss at 0.05 and 0.95", ["", "over CatBoost's"], rows)
