"""Time and memory up to a million rows, and what a second core brings."""

from time import perf_counter
from typing import Any

from sklearn.svm import SVC

import skmodular

from .defaults import default, generated
from .isolated import in_new_process
from .measure import peak_megabytes, show, timed

N_COLUMNS, N_TEST_ROWS = 20, 5000


def fit_at_two_sizes(name: str) -> list[Any]:
    model, cells = default(name), [name]
    model.fit(*generated(model, 2000, N_COLUMNS))  # loads the kernels
    for n_rows in 100_000, 1_000_000:
        X, y = generated(model, n_rows + N_TEST_ROWS, N_COLUMNS)
        start = perf_counter()
        try:
            model.fit(X[:n_rows], y[:n_rows])
            cells += [perf_counter() - start, model.score(X[n_rows:], y[n_rows:])]
        except ValueError as error:
            if "max_categories" not in str(error):
                raise
            cells += [perf_counter() - start, "refuses"]
    return [*cells, cells[3] / cells[1], peak_megabytes()]


def million_rows(names: list[str] = skmodular.__all__) -> None:
    show(
        f"Default fits on {N_COLUMNS} columns. The peak is the whole process's",
        ["", "100,000 (s)", "score", "1,000,000 (s)", "score", "growth", "peak (MB)"],
        [in_new_process(fit_at_two_sizes, name) for name in names],
    )


SPLIT_WORK: list[tuple[str, str, int, dict[str, Any]]] = [
    ("members", "CommitteeRegressor", 8000, {}),
    ("members", "CommitteeClassifier", 8000, {}),
    ("starts", "MaxEntropyClusterer", 30_000, {}),
    ("starts", "MixtureOfExperts", 10_000, {"n_init": 4}),
    ("starts", "MixtureOfExpertsClassifier", 10_000, {"n_init": 4}),
    (
        "starts",
        "MixtureOfExperts",
        10_000,
        {"n_init": 8, "solver": "em", "n_experts": 4},
    ),
    ("voters", "ARTMAPClassifier", 20_000, {}),
    ("pairs", "PairwiseModuleClassifier", 10_000, {"estimator": SVC()}),
    ("pairs", "PairwiseModuleClassifier", 200_000, {}),
    ("blocks", "KohonenMap", 200_000, {}),
    ("blocks", "CounterpropagationRegressor", 200_000, {}),
    ("blocks", "RBFNetRegressor", 10**6, {"refine": False, "n_units": 200}),
    ("blocks", "SplineNetRegressor", 10**6, {"refine": False}),
]


def second_core() -> None:
    rows = []
    for work, name, n_rows, params in SPLIT_WORK:
        X, y = generated(default(name), n_rows, N_COLUMNS)
        one, two = (
            timed(default(name, n_jobs=n_jobs, **params).fit, X, y, repeat=2)[1]
            for n_jobs in (1, 2)
        )
        rows.append((work, name, params or "", n_rows, one, two, one / two))
    show(
        "fit with n_jobs of 1 and 2, the processes being already started",
        ["work", "", "settings", "rows", "1 (s)", "2 (s)", "speed-up"],
        rows,
    )
