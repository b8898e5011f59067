"""An RBF network with rows as centres: kernel ridge regression in a learned metric."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dsyrk

from .._base import Job, log_shares, mean_error
from .._data import Rows, Scaling, first_rows
from .._engine import FEATURES, INPUT, READOUT, Graph, plain_step
from .._numerics import softmax_backward
from .._utils import Array
from ..modules import ExponentialBasis, Linear, Softmax
from ._local_means import local_means

# Least squares on classes gives scores between 0 and 1, which this turns into log odds.
_SHARPNESS = 7.0
_METRIC_ROWS = 500
# With as many means as rows, the rows could be solved for.
_ROWS_PER_MEAN = 2
_ROWS_PER_BLOCK = 512
# These keep the matrix positive definite, also for repeated rows and alpha=0.
_LEAST_RIDGE = 1e-8
_JITTER = 1e-11
# The pilot's estimates are rough, so no column is dropped and differences are damped.
_RELEVANCE_FLOOR = 0.01
_RELEVANCE_POWER = 0.4
# The bounds on the share of the variance that is noise, and the factor for its odds.
_LEAST_NOISE = 0.01
_MOST_NOISE = 0.95
_NOISE_FACTOR = 0.3


def fit_kernel_network(
    job: Job, n_units: int, alpha: float, pilot: Graph | None, keeps_rows: bool
) -> Graph:
    """The first shuffled rows are the centres. Memory grows with their square alone.

    A quickly trained `pilot` tells how much each column matters, and how noisy the
    target is. The penalty is the kernel's own norm, with a factor for that noise.
    """
    rows = job.rows
    if pilot:
        relevances, noise = relevances_and_noise(pilot, first_rows(rows, _METRIC_ROWS))
    else:
        relevances = np.ones(rows.X.shape[1])
        noise = 1.0
    centers = rows.X[:n_units]
    if not keeps_rows:
        centers = centers[: 1 + len(rows) // _ROWS_PER_MEAN]
        centers = local_means(centers, rows, relevances)
    module = ExponentialBasis(len(centers))
    basis = ExponentialBasis.wide_units(np.array(centers), relevances)
    units = partial(module.forward, basis)
    ridge = alpha * noise + _LEAST_RIDGE
    are_all_rows = keeps_rows and len(centers) == len(job.table)
    coef, intercept = _kernel_ridge(job, units, centers, ridge, are_all_rows)

    if rows.has_classes:
        coef = _SHARPNESS * coef
        # Far from all centres, the probabilities are the classes' shares.
        # One more row of each leaves a stream room for a late class.
        intercept = log_shares(job.table.class_mass + 1)
    readout = {"coef": coef, "intercept": intercept}
    roles = {FEATURES: "basis", READOUT: "readout"}
    graph = Graph(
        [plain_step("basis", module, INPUT)], "basis", {"basis": basis}, roles
    )
    graph = graph.with_output("readout", Linear(len(intercept)), readout)
    if rows.has_classes:
        return graph.with_output("probabilities", Softmax(), {})
    return graph


def _kernel_ridge(
    job: Job,
    units: Callable[[Array], Array],
    centers: Array,
    ridge: float,
    are_all_rows: bool,
) -> tuple[Array, Array]:
    """The read-out's coefficients, and its intercept, which is the mean target."""
    (sums,) = job.table.sum(lambda X, y, weight: (weight @ y,))
    mean = sums / job.table.class_mass.sum()
    kernel = units(centers)
    if are_all_rows:
        gram = kernel
        gram[np.diag_indices_from(gram)] += ridge / job.rows.weight
        moments = job.rows.y[:] - mean
    else:
        of_part = partial(_normal_equations, units, mean, len(centers))
        gram, moments = job.table.total(of_part)
        gram += ridge * kernel
        gram[np.diag_indices_from(gram)] *= 1 + _JITTER
    cholesky = cho_factor(gram, overwrite_a=True, check_finite=False)
    return cho_solve(cholesky, moments), mean


def _normal_equations(
    units: Callable[[Array], Array], mean: Array, size: int, rows: Rows
) -> tuple[Array, Array]:
    """Only the upper triangle of the Gram matrix is filled, in place."""
    gram = np.zeros((size, size), order="F")
    moments = np.zeros((size, len(mean)))
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        block = rows[start : start + _ROWS_PER_BLOCK]
        root = np.sqrt(block.weight)[:, None]
        design = units(block.X)
        design *= root
        gram = dsyrk(alpha=1.0, a=design.T, beta=1.0, c=gram, overwrite_c=True)
        moments += design.T @ (root * (block.y - mean))
    return gram, moments


def relevances_and_noise(pilot: Graph, rows: Rows) -> tuple[Array, float]:
    """How much each column matters, and a multiple of the noise-to-signal ratio."""
    squares = rows.weight @ _slopes(pilot, rows) ** 2
    relative = squares / (squares.mean() or 1)
    relevances = (relative + _RELEVANCE_FLOOR) ** _RELEVANCE_POWER

    variance = np.sum(Scaling.of(rows.y, rows.weight).scale ** 2)
    unexplained = mean_error(pilot, rows) / (variance or 1)
    noise = float(np.clip(unexplained, _LEAST_NOISE, _MOST_NOISE))
    return relevances, _NOISE_FACTOR * noise / (1 - noise)


def _slopes(pilot: Graph, rows: Rows) -> Array:
    """Each row's gradient of a random mix of the outputs, which stands for them all."""
    mix = np.random.default_rng(seed=0).choice([-1.0, 1.0], rows.y.shape)
    if rows.has_classes:
        mix = softmax_backward(mix, pilot.evaluate(pilot.output, rows.X))
    module = pilot[pilot.roles[FEATURES]].module
    basis = pilot.weights_of(FEATURES)
    grad = mix @ pilot.weights_of(READOUT)["coef"].T
    activations = module.forward(basis, rows.X)
    return np.asarray(module.backward(basis, grad, activations, rows.X))
