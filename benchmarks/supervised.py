"""Accuracy and fitting time, as ratios to scikit-learn's default MLP."""

from typing import Any

import numpy as np
from erbf import ERBFRegressor
from rich.progress import track
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error, zero_one_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skmodular

from .measure import show, split, timed
from .tables import CLASSIFICATION, REGRESSION, SUITES, Table


def standardized(peer: Any, target: bool = False) -> Any:
    """Peers get standardised data. Ours get it raw."""
    peer = make_pipeline(StandardScaler(), peer)
    return (
        TransformedTargetRegressor(peer, transformer=StandardScaler())
        if target
        else peer
    )


MODELS = {
    REGRESSION: {
        "MLP": standardized(MLPRegressor(), target=True),
        "ridge": standardized(Ridge(), target=True),
        "boosting": standardized(HistGradientBoostingRegressor(), target=True),
        "erbf": standardized(ERBFRegressor(), target=True),
        "cascade": skmodular.CascadeCorrelationRegressor(),
        "RBF": skmodular.RBFNetRegressor(),
        "mixture": skmodular.MixtureOfExperts(),
        "network": skmodular.ModularNetworkRegressor(),
        "spline": skmodular.SplineNetRegressor(),
        "counterprop": skmodular.CounterpropagationRegressor(),
    },
    CLASSIFICATION: {
        "MLP": standardized(MLPClassifier()),
        "boosting": standardized(HistGradientBoostingClassifier()),
        "cascade": skmodular.CascadeCorrelationClassifier(),
        "mixture": skmodular.MixtureOfExpertsClassifier(),
        "network": skmodular.ModularNetworkClassifier(),
        "MLP-LVQ": skmodular.LVQClassifier(hidden_layer_sizes=(64,)),
        "RBF": skmodular.RBFNetClassifier(),
        "counterprop": skmodular.CounterpropagationClassifier(),
        "ARTMAP": skmodular.ARTMAPClassifier(),
        "LVQ": skmodular.LVQClassifier(),
    },
}


def seeded(model: Any, seed: int) -> Any:
    names = [name for name in model.get_params() if name.endswith("random_state")]
    return clone(model).set_params(**dict.fromkeys(names, seed))


def measure(model: Any, table: Table, seed: int) -> tuple[float, float]:
    """The test error, and the seconds that fitting took."""
    X_train, X_test, y_train, y_test = split(table, seed)
    model, seconds = timed(seeded(model, seed).fit, X_train, y_train)
    loss = root_mean_squared_error if table.task == REGRESSION else zero_one_loss
    return loss(y_test, model.predict(X_test)), seconds


def groups(task: str, tables: list[Table]) -> dict[str, list[Table]]:
    """The tables of the standard suite, and the others."""
    found: dict[str, list[Table]] = {}
    for table in (table for table in tables if table.task == task):
        name = "suite" if table.name in SUITES[task] else "other tables"
        found.setdefault(name, []).append(table)
    return dict(sorted(found.items(), reverse=True))


def main_group(task: str, tables: list[Table]) -> list[Table]:
    """The suite, or where there is none of it, the other tables."""
    return next(iter(groups(task, tables).values()), [])


def compare(task: str, tables: list[Table], seeds: list[int]) -> None:
    models = MODELS[task]
    for name, group in groups(task, tables).items():
        smallest = min(group, key=lambda table: table.X.size)
        for model in models.values():
            measure(model, smallest, 0)  # compiles the kernels
        results = np.array(
            [
                [
                    [measure(model, table, seed) for seed in seeds]
                    for model in models.values()
                ]
                for table in track(group, task, transient=True)
            ]
        )
        _report(task, f"{task}, {name}", group, results[..., 0], results[..., 1])


def _report(
    task: str, title: str, tables: list[Table], errors: np.ndarray, times: np.ndarray
) -> None:
    """`errors` and `times` are by table, model and seed. The MLP is the first model."""
    if task == REGRESSION:
        ratios = gmean(errors / errors[:, :1], axis=2)
        overall = ("RMSE ratio", *gmean(ratios))
    else:
        means = errors.mean(axis=2)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = means / means[:, :1]
        overall = ("error ratio", *means.mean(axis=0) / means[:, 0].mean())
    rows = [(table.name, *row) for table, row in zip(tables, ratios, strict=True)]
    rows += [("median", *np.nanmedian(ratios, axis=0)), overall]
    rows += [("time ratio", *gmean(times / times[:, :1], axis=(0, 2)))]
    show(f"{title}: test error over the MLP's", ["", *MODELS[task]], rows)
