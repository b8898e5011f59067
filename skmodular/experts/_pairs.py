"""Training the two-class modules of a pairwise network."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator

from .._base import Job, fit_with_weights
from .._data import Rows, dense_rows, picked, sample_size, weighted_sample
from .._engine import Graph, Step, plain_step
from .._numerics import fit_softmax, slopes_only, with_ones
from .._utils import Array, in_processes, in_threads, seeded_clone
from ..modules import Columns, Concatenate, Fitted, Linear, Sigmoid
from ._gate import MIN_PENALTY

# The more columns there are, the less is to be expected of each.
_COLUMNS_PER_ALPHA = 8
_NEWTON_STEPS = 12
NEWTON_TOL = 1e-3


def logistic_modules(
    job: Job, pairs: list[list[int]], source: str, alpha: float
) -> Graph:
    """One logistic unit for each pair, as the columns of one matrix product."""
    size = sample_size(job.rows.X.shape[1])
    rngs = job.rng.spawn(len(pairs))

    def fit(i: int) -> Array:
        rows = weighted_sample(_rows_of(pairs[i], job.rows), size, rngs[i])
        return fit_logistic(rows, alpha * rows.X.shape[1] / _COLUMNS_PER_ALPHA)

    fits = in_threads(fit, list(range(len(pairs))))
    coef = np.column_stack(job.progress.collect("pairs", fits, len(pairs)))
    scores = f"scores of {source}"
    units = f"pairs of {source}"
    steps = [
        plain_step(scores, Linear(len(pairs)), source),
        plain_step(units, Sigmoid(), scores),
    ]
    return Graph(steps, units, {scores: Linear.weights_from(coef)})


def supplied_modules(
    job: Job, pairs: list[list[int]], source: str, estimator: BaseEstimator
) -> Graph:
    """A clone of `estimator` for each pair. The job's weights count observations."""

    def task(pair: list[int]) -> partial[BaseEstimator]:
        module = seeded_clone(estimator, job.rng)
        rows = dense_rows(_rows_of(pair, job.rows), "Your own estimator")
        return partial(_fit_supplied, module, rows)

    fits = in_processes(task(pair) for pair in pairs)
    steps: list[Step] = []
    outputs = []
    for i, fitted in enumerate(job.progress.collect("pairs", fits, len(pairs))):
        steps += _as_probability(fitted, f"pair {i} of {source}", source)
        outputs.append(steps[-1].name)
    joined = plain_step(f"pairs of {source}", Concatenate(), *outputs)
    return Graph([*steps, joined], joined.name, {})


def _rows_of(pair: list[int], rows: Rows) -> Rows:
    """The pair's rows, with its two classes alone."""
    first, second = pair
    index = np.flatnonzero((rows.labels == first) | (rows.labels == second))
    y = np.eye(2)[(rows.labels[index] == second).astype(np.intp)]
    return Rows(picked(rows.X, index), y, rows.weight[index], has_classes=True)


def fit_logistic(rows: Rows, alpha: float, tol: float = NEWTON_TOL) -> Array:
    """The coefficients of the second class's log odds, with the intercept last."""
    design = with_ones(rows.X)
    counts = rows.y * rows.weight[:, None]
    penalty = slopes_only(alpha, design.shape[1]) + MIN_PENALTY
    start = np.zeros((len(penalty), 2))
    coef, _ = fit_softmax(design, counts, penalty, start, _NEWTON_STEPS, tol=tol)
    return coef[:, 1] - coef[:, 0]


def _fit_supplied(estimator: BaseEstimator, rows: Rows) -> BaseEstimator:
    if not (len(rows) and rows.class_mass.all()):
        raise ValueError(
            "A class has no row of positive weight, so its modules cannot be fitted. "
            "Drop that class's rows."
        )
    return fit_with_weights(estimator, rows.X, rows.labels, rows.weight)


def _as_probability(estimator: BaseEstimator, name: str, source: str) -> list[Step]:
    """Steps that end in one column, from 0 for the first class to 1 for the second."""
    steps = [plain_step(name, Fitted(estimator, user_units=False), source)]
    if hasattr(estimator, "predict_proba"):
        steps.append(plain_step(f"second of {name}", Columns([1]), name))
    elif hasattr(estimator, "decision_function"):
        steps.append(plain_step(f"sigmoid of {name}", Sigmoid(), name))
    return steps
