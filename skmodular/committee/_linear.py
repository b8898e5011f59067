"""The linear member: ridge, softmax or log-linear regression.

Its penalty is chosen on the folds, and so is whether long tails stay straight.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base import EncodedJob, Job, Learner, Needs, RawJob, Result, ScaledJob, encoded
from .._data import ColumnNeeds, Monotone, Rows, first_rows, sample_size, without_curves
from .._engine import INPUT, Graph, Module, Weights, plain_step
from .._numerics import (
    fit_softmax,
    normal_equations,
    slopes_only,
    solve_ridge,
    with_ones,
)
from .._utils import Array
from ..modules import Exp, Linear, Rescale, Softmax
from ._losses import Deviance, LogLoss, Loss, SquaredLoss

# The penalties, from the strongest down. Spectra need the very weak ones.
_RIDGE_PENALTIES = np.logspace(5, -7, 25)
_PENALTIES = np.logspace(4, -2, 10)
# Without folds to choose one.
_DEFAULT_PENALTY = np.ones(1)
# The path ends once the loss has risen this many times.
_PATIENCE = 1
_N_STEPS = 4
_TOLERANCE = 1e-4
_N_HALVINGS = 10
# Keeps the intercept of a class without rows finite.
_LEAST_PENALTY = 1e-6
# Limits on the rows, which bound the time. A linear model gains little from more.
_MOST_ROWS = 30_000
_MOST_VALIDATED = 5000
_MOST_DIRECTIONS = 1000

# From some rows and penalties to the coefficients for each, with the intercept last.
Path = Callable[[Rows, Array], Iterator[Array]]
Steps = list[tuple[str, Module, Weights]]


class _Model(NamedTuple):
    """A kind of regression. `last_steps` take its scores to its predictions."""

    loss: Loss
    path: Path
    penalties: Array
    patience: float
    last_steps: Steps
    y_scale: Array | float = 1.0


class _Choice(NamedTuple):
    loss: float
    graphs: list[Graph]


def linear_learner(deviance: Deviance | None, monotone: Monotone | None) -> Learner:
    needs = Needs(ColumnNeeds(monotone=monotone), RawJob)
    solve = partial(_fit, deviance=deviance, monotone=monotone)
    return Learner(needs, solve, shares_folds=True, estimates_mean=False)


def _fit(raw: RawJob, deviance: Deviance | None, monotone: Monotone | None) -> Result:
    model = _model_for(raw, deviance)
    jobs = [raw]
    if raw.encoder.has_curves and raw.splits:
        encoder = without_curves(raw.encoder, raw.splits[0].training)
        splits = [split._replace(encoder=encoder) for split in raw.splits]
        jobs.append(replace(raw, encoder=encoder, splits=splits))
    needs = Needs(ColumnNeeds(), EncodedJob if deviance else ScaledJob)
    choices = [_choice(encoded(job, needs), model, monotone) for job in jobs]
    graphs = min(choices, key=lambda choice: choice.loss).graphs
    return Result(graphs[0], validated=graphs)


def _model_for(job: Job, deviance: Deviance | None) -> _Model:
    if job.rows.has_classes:
        steps: Steps = [("probabilities", Softmax(), {})]
        return _Model(LogLoss(), _softmax_path, _PENALTIES, _PATIENCE, steps)
    if not deviance:
        return _Model(SquaredLoss(), _ridge_path, _RIDGE_PENALTIES, np.inf, [])
    assert job.y_scaling
    mean = job.y_scaling.mean
    steps = [
        ("exponential", Exp(), {}),
        ("amounts", Rescale(), {"mean": 0 * mean, "scale": mean}),
    ]
    path = partial(_log_linear_path, deviance)
    return _Model(deviance, path, _PENALTIES, _PATIENCE, steps, mean)


def _choice(job: Job, model: _Model, monotone: Monotone | None) -> _Choice:
    """The graphs of all folds, at the penalty under which they validate best."""
    jobs = [job.on(split) for split in job.splits] or [job]
    width = len(jobs) * (job.encoder.width + job.rows.y.shape[1])

    def sample(rows: Rows, most: int) -> Rows:
        rows = first_rows(rows, sample_size(width, most))
        return replace(rows, y=rows.y / model.y_scale)

    validations = [sample(split.validation, _MOST_VALIDATED) for split in job.splits]
    penalties = model.penalties if validations else _DEFAULT_PENALTY
    path = model.path
    if monotone:
        path = partial(_signed_path, path, monotone.by_input(jobs[0].encoder))
    paths = [path(sample(fold.rows, _MOST_ROWS), penalties) for fold in jobs]
    totals: list[float] = []
    for coefs in zip(*paths, strict=True):
        total = sum(
            rows.weight @ model.loss.of_rows(rows.X @ coef[:-1] + coef[-1], rows.y)
            for coef, rows in zip(coefs, validations, strict=False)
        )
        if not totals or total < min(totals):
            best = coefs
        totals.append(float(total))
        if len(totals) - 1 - np.argmin(totals) > model.patience:
            break
    graphs = [
        fold.on_raw_columns(_graph(coef, model.last_steps))
        for fold, coef in zip(jobs, best, strict=True)
    ]
    return _Choice(min(totals), graphs)


def _graph(coef: Array, last_steps: Steps) -> Graph:
    step = plain_step("line", Linear(coef.shape[1]), INPUT)
    graph = Graph([step], "line", {"line": Linear.weights_from(coef)})
    for name, module, weights in last_steps:
        graph = graph.with_output(name, module, weights)
    return graph


def _signed_path(
    path: Path, signs: Array, rows: Rows, penalties: Array
) -> Iterator[Array]:
    """At each penalty, leave out the columns whose slopes take the wrong sign."""
    for penalty, coef in zip(penalties, path(rows, penalties), strict=True):
        is_used = np.ones(len(signs), bool)
        while (is_wrong := _are_against(signs, coef, rows.has_classes)).any():
            is_used &= ~is_wrong
            (coef,) = path(replace(rows, X=rows.X * is_used), penalty[None])
            coef[:-1] *= is_used[:, None]
        yield coef


def _are_against(signs: Array, coef: Array, has_classes: bool) -> Array:
    slopes = np.diff(coef[:-1]) if has_classes else coef[:-1]
    return np.asarray((signs[:, None] * slopes < 0).any(axis=1))


def _ridge_path(rows: Rows, penalties: Array) -> Iterator[Array]:
    """One decomposition, of the smaller Gram matrix, serves every penalty."""
    if rows.X.shape[1] > _MOST_DIRECTIONS:
        rows = rows[:_MOST_DIRECTIONS]
    x_mean = np.average(rows.X, axis=0, weights=rows.weight)
    y_mean = np.average(rows.y, axis=0, weights=rows.weight)
    roots = np.sqrt(rows.weight)[:, None]
    X = roots * (rows.X - x_mean)
    y = roots * (rows.y - y_mean)
    if X.shape[1] <= len(X):
        spectrum, directions = np.linalg.eigh(X.T @ X)
        moments = directions.T @ (X.T @ y)
    else:
        spectrum, mixtures = np.linalg.eigh(X @ X.T)
        directions = X.T @ mixtures
        moments = mixtures.T @ y
    # Directions without any spread hold only rounding errors.
    moments[spectrum < len(spectrum) * np.finfo(float).eps * spectrum.max()] = 0
    for penalty in penalties:
        slopes = directions @ (moments / (np.abs(spectrum) + penalty)[:, None])
        yield np.vstack([slopes, y_mean - x_mean @ slopes])


def _softmax_path(rows: Rows, penalties: Array) -> Iterator[Array]:
    design = with_ones(rows.X)
    counts = rows.y * rows.weight[:, None]
    coef = np.zeros((design.shape[1], counts.shape[1]))
    coef[-1] = np.log(counts.sum(axis=0) + _LEAST_PENALTY)
    for strength in penalties:
        penalty = slopes_only(strength, len(coef)) + _LEAST_PENALTY
        coef, _ = fit_softmax(design, counts, penalty, coef, _N_STEPS, tol=_TOLERANCE)
        yield coef


def _log_linear_path(loss: Loss, rows: Rows, penalties: Array) -> Iterator[Array]:
    design = with_ones(rows.X)
    coef = np.zeros((design.shape[1], rows.y.shape[1]))
    for strength in penalties:
        penalty = slopes_only(strength, len(coef)) + _LEAST_PENALTY
        for _ in range(_N_STEPS):
            coef = _after_scoring_step(loss, replace(rows, X=design), penalty, coef)
        yield coef


def _after_scoring_step(loss: Loss, rows: Rows, penalty: Array, coef: Array) -> Array:
    """A step of Fisher scoring, halved until it lowers the penalised loss."""

    def cost(coef: Array) -> float:
        prior = np.sum(penalty @ coef**2) / 2
        return rows.weight @ loss.of_rows(rows.X @ coef, rows.y) + prior

    pulls, curvatures = loss.pulls_and_curvatures(rows.X @ coef, rows.y)
    step = rows.X.T @ (rows.weight[:, None] * pulls) - penalty[:, None] * coef
    for k, curvature in enumerate(curvatures.T):
        gram, _ = normal_equations(rows.X, rows.y[:, :0], rows.weight * curvature)
        step[:, [k]] = solve_ridge(gram, step[:, [k]], penalty)
    current = cost(coef)
    trials = (coef + step / 2**k for k in range(_N_HALVINGS))
    return next((trial for trial in trials if cost(trial) <= current), coef)
