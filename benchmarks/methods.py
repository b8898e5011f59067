"""Every method of every estimator, on small and large tables."""

from itertools import product
from timeit import Timer
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor

import skmodular
from skmodular.modules import Linear, Network, ReLU

from .defaults import default, generated
from .measure import show, timed

ROWS, COLUMNS = (100, 10_000, 1_000_000), (5, 200)
METHODS = "fit", "partial_fit", "predict", "predict_proba", "transform", "search"
# A million rows of a wide `transform` would not fit in memory, so it is timed in parts.
_PART = 100_000


def seconds(model: Any, method: str, X: Any, y: Any) -> Any:
    """A fitted model's time for one call, or why there is none."""
    if method == "search":
        search = GridSearchCV(clone(model), {}, cv=3, refit=False, error_score="raise")
        return timed(search.fit, X, y)[1] if len(X) < ROWS[-1] else ""
    if not hasattr(model, method):
        return ""
    if method.endswith("fit"):
        return timed(getattr(model, method), X, y, repeat=1 + (len(X) == ROWS[0]))[1]
    parts = (X[start : start + _PART] for start in range(0, len(X), _PART))
    return sum(
        timed(getattr(model, method), part, repeat=1 + (len(X) < _PART))[1]
        for part in parts
    )


def every_method(sizes: Any = None) -> None:
    for n_rows, n_columns in sizes or product(ROWS, COLUMNS):
        rows = []
        for model in map(default, skmodular.__all__):
            X, y = generated(model, n_rows, n_columns)
            model.fit(X[:100], y[:100])  # loads the kernels
            try:
                cells = [seconds(model, method, X, y) for method in METHODS]
            except ValueError as error:
                if "max_categories" not in str(error):
                    raise
                cells = ["refuses"]
            milliseconds = (
                c if isinstance(c, str) else f"{1e3 * c:,.1f}" for c in cells
            )
            rows.append((type(model).__name__, *milliseconds))
        show(f"Milliseconds on {n_rows:,} x {n_columns}", ["", *METHODS], rows)


_LAYER = Network([("hidden", Linear(100)), ("relu", ReLU()), ("out", Linear())])
_GROWN = {"early_stopping": False, "n_candidates": 2, "candidate_steps": 3}
HUNDRED_UNITS: dict[str, dict[str, Any]] = {
    "ARTClusterer": {"n_clusters": 100},
    "ARTMAPClassifier": {"n_voters": 1},
    "CascadeCorrelationClassifier": _GROWN,
    "CascadeCorrelationRegressor": _GROWN,
    "CounterpropagationClassifier": {"n_units": 100},
    "CounterpropagationRegressor": {"n_units": 100},
    "KohonenMap": {"shape": (10, 10)},
    "LVQClassifier": {"prototypes_per_class": 20},
    "MaxEntropyClusterer": {"n_clusters": 100, "n_init": 1},
    "MixtureOfExperts": {"n_experts": 50},
    "MixtureOfExpertsClassifier": {"n_experts": 17},
    "ModularNetworkClassifier": {"network": _LAYER},
    "ModularNetworkClusterer": {"n_clusters": 100},
    "ModularNetworkRegressor": {"network": _LAYER},
    "PairwiseModuleClassifier": {},
    "RBFNetClassifier": {"n_units": 100},
    "RBFNetRegressor": {"n_units": 100},
    "SplineNetRegressor": {"n_units": 100},
}


def predict_against_mlp() -> None:
    """A mixture has as many experts as make about 100 weighted sums."""
    rows = []
    for name, params in HUNDRED_UNITS.items():
        model, cells = default(name, **params), []
        if "max_iter" in model.get_params():
            model.set_params(max_iter=10)
        mlp = (MLPClassifier if is_classifier(model) else MLPRegressor)(max_iter=5)
        for n_columns in 5, 20, 200:
            X, y = generated(model, 10_000, n_columns)
            n_rows = 2000
            if name == "ARTMAPClassifier":
                n_rows = _rows_for_hundred_boxes(model, X, y)
            elif name == "PairwiseModuleClassifier":
                y = 3 * y + (X[:, :2] > 0).sum(axis=1)  # 15 classes make 105 pairs
            model.fit(X[:n_rows], y[:n_rows]), mlp.fit(X[:2000], y[:2000])
            cells += [
                _best_time(model, batch) / _best_time(mlp, batch)
                for batch in (X[:1], X)
            ]
        rows.append((name, *(f"{ratio:.2f}" for ratio in cells[::2] + cells[1::2])))
    show(
        "predict with about 100 units, over the time of an MLP with 100",
        ["", *(f"{n} x {d}" for n in ("1", "10,000") for d in (5, 20, 200))],
        rows,
    )


def _rows_for_hundred_boxes(model: Any, X: Any, y: Any) -> int:
    sizes = range(100, len(X), 50)
    return next(n for n in sizes if model.fit(X[:n], y[:n]).n_categories_[0] >= 100)


def _best_time(model: Any, X: Any) -> float:
    number = 200 if len(X) == 1 else 3
    return min(Timer(lambda: model.predict(X)).repeat(7, number))
