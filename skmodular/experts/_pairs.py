"""Training the two-class modules of a pairwise network."""

from functools import partial
from typing import Any

import numpy as np

from .._base import Job, fit_with_weights
from .._data import Rows, dense_rows, picked, sample_size, weighted_sample
from .._engine import Graph, Step, plain_step
from .._numerics import fit_softmax, slopes_only, with_ones
from .._utils import Array, in_processes, in_threads, seeded_clone
from ..modules import Columns, Concatenate, Fitted, Linear, Sigmoid


def logistic_modules(
    job: Job, pairs: list[list[int]], source: str, alpha: float
) -> Graph:
    """One logistic unit for each pair, as the columns of one matrix product."""
    size, rngs = sample_size(job.rows.X.shape[1]), job.rng.spawn(len(pairs))

    def fit(i: int) -> Array:
        rows = weighted_sample(_rows_of(pairs[i], job.rows), size, rngs[i])
        # The more columns there are, the less is to be expected of each.
        return fit_logistic(rows, alpha * rows.X.shape[1] / 8)

    fits = in_threads(fit, list(range(len(pairs))))
    coef = np.column_stack(job.progress.collect("pairs", fits, len(pairs)))
    scores, units = f"scores of {source}", f"pairs of {source}"
    steps = [
        plain_step(scores, Linear(len(pairs)), source),
        plain_step(units, Sigmoid(), scores),
    ]
    return Graph(steps, units, {scores: Linear.weights_from(coef)})


def supplied_modules(
    job: Job, pairs: list[list[int]], source: str, estimator: Any
) -> Graph:
    """A clone of `estimator` for each pair. The job's weights count observations."""
    tasks = (
        partial(
            _fit_supplied,
            seeded_clone(estimator, job.rng),
            dense_rows(rows, "Your own estimator"),
        )
        for rows in (_rows_of(pair, job.rows) for pair in pairs)
    )
    modules = job.progress.collect("pairs", in_processes(tasks), len(pairs))
    chains = [
        _as_probability(fitted, f"pair {i} of {source}", source)
        for i, fitted in enumerate(modules)
    ]
    joined = plain_step(
        f"pairs of {source}", Concatenate(), *(chain[-1].name for chain in chains)
    )
    return Graph(
        [*(step for chain in chains for step in chain), joined], joined.name, {}
    )


def _rows_of(pair: list[int], rows: Rows) -> Rows:
    """The pair's rows, with its two classes alone."""
    index = np.flatnonzero((rows.labels == pair[0]) | (rows.labels == pair[1]))
    y = np.eye(2)[(rows.labels[index] == pair[1]).astype(np.intp)]
    return Rows(picked(rows.X, index), y, rows.weight[index], has_classes=True)


def fit_logistic(rows: Rows, alpha: float) -> Array:
    X, counts = rows.X, rows.y * rows.weight[:, None]
    penalty = slopes_only(alpha, X.shape[1] + 1) + 1e-6
    coef, _ = fit_softmax(
        with_ones(X), counts, penalty, np.zeros((len(penalty), 2)), 12, tol=1e-3
    )
    return coef[:, 1] - coef[:, 0]


def _fit_supplied(estimator: Any, rows: Rows) -> Any:
    if not (len(rows) and rows.class_mass.all()):
        raise ValueError(
            "A class has no row of positive weight, so its modules cannot be fitted. "
            "Drop that class's rows."
        )
    return fit_with_weights(estimator, rows.X, rows.labels, rows.weight)


def _as_probability(estimator: Any, name: str, source: str) -> list[Step]:
    """Steps that end in one column, from 0 for the first class to 1 for the second."""
    steps = [plain_step(name, Fitted(estimator, user_units=False), source)]
    if hasattr(estimator, "predict_proba"):
        steps.append(plain_step(f"second of {name}", Columns([1]), name))
    elif hasattr(estimator, "decision_function"):
        steps.append(plain_step(f"sigmoid of {name}", Sigmoid(), name))
    return steps
