"""How often the 90% intervals hold new rows."""

from typing import Any

import numpy as np

from skmodular import CommitteeRegressor, MixtureOfExperts

from .measure import show, split
from .tables import REGRESSION, Table, suites

FEW_ROWS, FEW_ROWS_DRAWS = 30, 4


def is_covered(model: Any, table: Table, seed: int, n_rows: int | None) -> np.ndarray:
    """For each test row, in the order of the predictions."""
    X_train, X_test, y_train, y_test = split(table, seed)
    model.fit(X_train[:n_rows], y_train[:n_rows])
    lower, upper = model.predict_quantiles(X_test, [0.05, 0.95]).T
    return ((lower <= y_test) & (y_test <= upper))[np.argsort(model.predict(X_test))]


def coverages(kind: type, table: Table, seed: int) -> list[float]:
    hits = is_covered(kind(random_state=seed), table, seed, None)
    draws = range(FEW_ROWS_DRAWS * seed, FEW_ROWS_DRAWS * (seed + 1))
    few = [is_covered(kind(random_state=i), table, i, FEW_ROWS) for i in draws]
    return [hits.mean(), *map(np.mean, np.array_split(hits, 5)), np.mean(few)]


def coverage(tables: list[Table], seeds: list[int]) -> None:
    tables = [table for own in suites(REGRESSION, tables).values() for table in own]
    header = [
        "",
        "all rows",
        *(f"fifth {i}" for i in range(1, 6)),
        f"from {FEW_ROWS} rows",
    ]
    for kind in CommitteeRegressor, MixtureOfExperts:
        shares = np.mean(
            [[coverages(kind, t, s) for s in seeds] for t in tables], axis=1
        )
        rows = [(t.name, *own) for t, own in zip(tables, shares, strict=True)]
        show(
            f"{kind.__name__}: test rows inside the 90% intervals",
            header,
            [*rows, ("mean", *shares.mean(axis=0))],
        )
