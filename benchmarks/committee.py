"""The committee's settings, as ratios to default CatBoost."""

from typing import Any

import numpy as np
from scipy.stats import gmean
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)

from skmodular import CommitteeClassifier, CommitteeRegressor

from .measure import show
from .supervised import catboost, measure
from .tables import CLASSIFICATION, REGRESSION, Table, suites

# The effort, and whether histogram boosting is an extra member.
SETTINGS = [(0.25, False), (1, False), (4, False), (4, True)]


def committee(task: str, effort: float, has_trees: bool, seed: int) -> Any:
    is_regression = task == REGRESSION
    kind = CommitteeRegressor if is_regression else CommitteeClassifier
    trees = (
        HistGradientBoostingRegressor
        if is_regression
        else HistGradientBoostingClassifier
    )
    extra = [("trees", trees())] if has_trees else None
    return kind(extra_members=extra, effort=effort, random_state=seed)


def ratios_on(table: Table, effort: float, has_trees: bool, seeds: list[int]) -> Any:
    """The loss ratio and the time ratio."""
    ratios = []
    for seed in seeds:
        ours = measure(committee(table.task, effort, has_trees, seed), table, seed)
        ratios.append(np.divide(ours[:2], catboost(table, seed)[:2]))
    return gmean(ratios)


def settings(tables: list[Table], seeds: list[int]) -> None:
    for task in REGRESSION, CLASSIFICATION:
        for name, suite in suites(task, tables).items():
            smallest = min(suite, key=lambda table: table.X.size)
            measure(committee(task, 1, False, 0), smallest, 0)  # compiles the kernels
            ratios = np.array(
                [[ratios_on(table, *s, seeds) for s in SETTINGS] for table in suite]
            )
            losses, times = np.moveaxis(ratios, -1, 0)
            rows = [(t.name, *row) for t, row in zip(suite, losses, strict=True)]
            rows += [("geometric mean", *gmean(losses)), ("time ratio", *gmean(times))]
            header = [f"effort={e}{' with trees' * trees}" for e, trees in SETTINGS]
            show(f"{name} {task}: loss over CatBoost's", ["", *header], rows)
