"""An RBF network with rows as centres: kernel ridge regression in a learned metric."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dsyrk

from .._base import Job, mean_error
from .._data import Rows, Scaling, first_rows
from .._engine import FEATURES, INPUT, READOUT, Graph, plain_step
from .._numerics import softmax_backward
from .._utils import Array
from ..modules import ExponentialBasis, Linear, Softmax

# Least squares on classes gives scores between 0 and 1, which this turns into log odds.
_SHARPNESS = 7.0
_METRIC_ROWS, _ROWS_PER_BLOCK = 500, 512


def fit_kernel_network(
    job: Job, n_units: int, alpha: float, guide: Graph | None
) -> Graph:
    """The first shuffled rows are the centres. Memory grows with their square alone.

    A quickly trained `guide` tells how much each column matters, and how noisy the
    target is. The penalty is the kernel's own norm, which grows with that noise.
    """
    rows, relevances, odds = job.rows, np.ones(job.rows.X.shape[1]), 1.0
    if guide:
        relevances, odds = _lessons_of(guide, first_rows(rows, _METRIC_ROWS))
    centers = rows.X[:n_units]
    weights, module = (
        ExponentialBasis.wide_units(np.array(centers), relevances),
        ExponentialBasis(len(centers)),
    )
    units, ridge = partial(module.forward, weights), alpha * odds + 1e-8
    (sums,), mass = (
        job.table.sum(lambda X, y, weight: (weight @ y,)),
        job.table.class_mass.sum(),
    )
    mean, kernel = sums / mass, units(centers)
    if len(centers) == len(job.table):
        kernel[np.diag_indices_from(kernel)] += ridge / rows.weight
        gram, moments = kernel, rows.y[:] - mean
    else:
        gram, moments = job.table.total(
            partial(_normal_equations, units, mean, len(centers))
        )
        gram += ridge * kernel
        gram[np.diag_indices_from(gram)] *= 1 + 1e-11
    coef = cho_solve(cho_factor(gram, overwrite_a=True, check_finite=False), moments)
    factor = _SHARPNESS if rows.has_classes else 1.0
    graph = Graph(
        [plain_step("basis", module, INPUT)],
        "basis",
        {"basis": weights},
        {FEATURES: "basis", READOUT: "readout"},
    )
    graph = graph.with_output(
        "readout",
        Linear(len(mean)),
        {"coef": factor * coef, "intercept": factor * mean},
    )
    return (
        graph.with_output("probabilities", Softmax(), {}) if rows.has_classes else graph
    )


def _normal_equations(
    units: Callable[[Array], Array], mean: Array, size: int, rows: Rows
) -> tuple[Array, Array]:
    """Only the upper triangle of the Gram matrix is filled, in place."""
    gram, moments = np.zeros((size, size), order="F"), np.zeros((size, len(mean)))
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        block = rows[start : start + _ROWS_PER_BLOCK]
        root = np.sqrt(block.weight)[:, None]
        design = units(block.X)
        design *= root
        gram = dsyrk(1.0, design.T, 1.0, gram, overwrite_c=True)
        moments += design.T @ (root * (block.y - mean))
    return gram, moments


def _lessons_of(guide: Graph, rows: Rows) -> tuple[Array, float]:
    """Each column's typical slope, and the odds of noise to signal."""
    basis, readout = guide.weights_of(FEATURES), guide.weights_of(READOUT)["coef"]
    module = guide[guide.roles[FEATURES]].module
    # One random mix of the outputs for each row stands in for all of them.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], rows.y.shape)
    if rows.has_classes:
        signs = softmax_backward(signs, guide.evaluate(guide.output, rows.X))
    slopes: Any = module.backward(
        basis, signs @ readout.T, module.forward(basis, rows.X), rows.X
    )
    squares = rows.weight @ slopes**2
    relevances = (squares / (squares.mean() or 1) + 0.01) ** 0.4
    variance = np.sum(Scaling.of(rows.y, rows.weight).scale ** 2)
    noise = float(np.clip(mean_error(guide, rows) / (variance or 1), 0.01, 0.95))
    return relevances, 0.3 * noise / (1 - noise)
