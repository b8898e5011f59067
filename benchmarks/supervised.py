"""Accuracy and time, as ratios to default CatBoost on one thread."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from joblib import Memory
from rich.progress import track
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, root_mean_squared_error, zero_one_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import skmodular

from .measure import show, split, timed
from .tables import CLASSIFICATION, REGRESSION, Table, suites, text_columns

# CatBoost takes minutes for each seed, so its results are kept between runs.
KEPT = Memory(".benchmarks", verbose=0)


class Outcome(NamedTuple):
    """The RMSE or log loss, the seconds to fit and predict, and the error rate."""

    loss: float
    seconds: float
    error: float


def _number_columns(X: Any) -> list[Any]:
    return list(pd.DataFrame(X).columns.drop(text_columns(X)))


def standardized(peer: Any) -> Any:
    """A peer that needs clean numbers gets them. Ours get the table as it is."""
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    levels = OneHotEncoder(
        handle_unknown="ignore", max_categories=30, sparse_output=False
    )
    columns = make_column_transformer(
        (numbers, _number_columns), (levels, text_columns)
    )
    return make_pipeline(columns, peer)


class _Boosting:
    """scikit-learn's boosting, with the commonest levels of text as categories."""

    def __init__(self, kind: type, seed: int) -> None:
        self._kind, self._seed = kind, seed

    def fit(self, X: Any, y: np.ndarray) -> Any:
        levels = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250
        )
        columns = make_column_transformer(
            (levels, text_columns), remainder="passthrough"
        )
        categorical = list(range(len(text_columns(X)))) or None
        peer = self._kind(categorical_features=categorical, random_state=self._seed)
        return make_pipeline(columns, peer).fit(X, y)


def seeded(model: Any) -> Callable[[int], Any]:
    """A function from a seed to a new model."""
    names = [name for name in model.get_params() if name.endswith("random_state")]
    return lambda seed: clone(model).set_params(**dict.fromkeys(names, seed))


MODELS = {
    REGRESSION: {
        "committee": seeded(skmodular.CommitteeRegressor()),
        "RBF": seeded(skmodular.RBFNetRegressor()),
        "spline": seeded(skmodular.SplineNetRegressor()),
        "network": seeded(skmodular.ModularNetworkRegressor()),
        "cascade": seeded(skmodular.CascadeCorrelationRegressor()),
        "mixture": seeded(skmodular.MixtureOfExperts()),
        "counterprop": seeded(skmodular.CounterpropagationRegressor()),
        "boosting": lambda seed: _Boosting(HistGradientBoostingRegressor, seed),
        "MLP": seeded(
            TransformedTargetRegressor(
                standardized(MLPRegressor()), transformer=StandardScaler()
            )
        ),
    },
    CLASSIFICATION: {
        "committee": seeded(skmodular.CommitteeClassifier()),
        "RBF": seeded(skmodular.RBFNetClassifier()),
        "network": seeded(skmodular.ModularNetworkClassifier()),
        "cascade": seeded(skmodular.CascadeCorrelationClassifier()),
        "mixture": seeded(skmodular.MixtureOfExpertsClassifier()),
        "LVQ": seeded(skmodular.LVQClassifier()),
        "pairwise": seeded(skmodular.PairwiseModuleClassifier()),
        "counterprop": seeded(skmodular.CounterpropagationClassifier()),
        "ARTMAP": seeded(skmodular.ARTMAPClassifier()),
        "boosting": lambda seed: _Boosting(HistGradientBoostingClassifier, seed),
        "MLP": seeded(standardized(MLPClassifier())),
    },
}


def measure(model: Any, table: Table, seed: int) -> Outcome:
    X_train, X_test, y_train, y_test = split(table, seed)
    model, fitting = timed(model.fit, X_train, y_train)
    if table.task == REGRESSION:
        predicted, seconds = timed(model.predict, X_test)
        return Outcome(root_mean_squared_error(y_test, predicted), fitting + seconds, 0)
    probabilities, seconds = timed(model.predict_proba, X_test)
    error = zero_one_loss(y_test, model.classes_[probabilities.argmax(axis=1)])
    loss = log_loss(y_test, probabilities, labels=model.classes_)
    return Outcome(loss, fitting + seconds, error)


@KEPT.cache
def catboost(table: Table, seed: int) -> Outcome:
    return measure(*catboost_for(table, seed), seed)


def catboost_for(table: Table, seed: int, **settings: Any) -> tuple[Any, Table]:
    """CatBoost on one thread, and the table as it can take it."""
    kind = CatBoostRegressor if table.task == REGRESSION else CatBoostClassifier
    if text := text_columns(table.X):  # it takes no gaps in text
        table = table._replace(X=table.X.fillna(dict.fromkeys(text, "(missing)")))
    settings |= {"verbose": 0, "allow_writing_files": False}
    return kind(thread_count=1, cat_features=text, random_seed=seed, **settings), table


def compare(task: str, tables: list[Table], seeds: list[int]) -> None:
    models = MODELS[task].values()
    for name, suite in suites(task, tables).items():
        for make in models:  # compiles the kernels
            measure(make(0), min(suite, key=lambda table: table.X.size), 0)
        results = [
            [
                [
                    *(measure(make(seed), table, seed) for make in models),
                    catboost(table, seed),
                ]
                for seed in seeds
            ]
            for table in track(suite, f"{name} {task}", transient=True)
        ]
        _report(task, name, suite, *np.moveaxis(results, -1, 0))


def _report(
    task: str,
    suite: str,
    tables: list[Table],
    losses: np.ndarray,
    times: np.ndarray,
    errors: np.ndarray,
) -> None:
    """The arrays are by table, seed and model. CatBoost is the last model."""
    ratios = gmean(losses / losses[..., -1:], axis=1)
    rows = [(table.name, *row) for table, row in zip(tables, ratios, strict=True)]
    rows += [
        ("geometric mean", *gmean(ratios)),
        ("median", *np.median(ratios, axis=0)),
        ("worst", *ratios.max(axis=0)),
        ("time ratio", *gmean(times / times[..., -1:], axis=(0, 1))),
    ]
    if task == CLASSIFICATION:
        rows.append(("error rate, %", *100 * errors.mean(axis=(0, 1))))
    show(f"{suite} {task}: loss over CatBoost's", ["", *MODELS[task], "CatBoost"], rows)
