"""Weighted softmax regression, by Newton's method with conjugate gradients."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import LinearOperator, cg

from .._utils import Array
from .ridge import solve_ridge
from .softmax import softmax, softmax_backward

_MAX_HALVINGS = 20
# Beyond this many columns, the Gram matrix costs more than the steps that it saves.
_MAX_GRAM = 800
# Its diagonal is a weaker preconditioner, which needs this many times the iterations.
_DIAGONAL_ITERATIONS = 4
# The Hessian's diagonal is raised by this many rounding errors, to stay definite.
_DAMPING_ULPS = 100
_MIN_CURVATURE = 1e-6
# A Newton step need only be roughly right.
_CG_RTOL = 0.03
_CG_ATOL = 1e-12


def fit_softmax(
    design: Array,
    counts: Array,
    penalty: Array,
    coef: Array,
    n_steps: int,
    n_inner: int = 10,
    tol: float = 1e-6,
    center: Array | float = 0.0,
) -> tuple[Array, Array]:
    """Improve `coef`, and return it with the probabilities that it gives.

    The cost is the cross-entropy with `counts`, each row's weight on each class, plus
    half of `penalty` times the squared distance of each column's coefficients from
    `center`. It never rises. A Newton step takes up to `n_inner` conjugate gradients,
    and the steps end when one gains less than `tol` per unit of weight.
    """
    dtype = design.dtype
    counts = counts.astype(dtype, copy=False)
    coef = coef.astype(dtype)
    penalty = penalty.astype(dtype)[:, None]
    center = np.asarray(center, dtype)
    weight = counts @ np.ones((counts.shape[1], 1), dtype)

    def evaluate(coef: Array) -> tuple[float, Array]:
        probabilities = softmax(design @ coef)
        prior = 0.5 * np.vdot(coef - center, penalty * (coef - center))
        return prior - np.vdot(counts, np.log(probabilities)), probabilities

    cost, probabilities = evaluate(coef)
    for _ in range(n_steps):
        errors = weight * probabilities - counts
        gradient = design.T @ errors + penalty * (coef - center)
        step = _newton_step(design, weight, probabilities, penalty, gradient, n_inner)
        if not np.vdot(step, gradient) > tol * weight.sum():
            break
        for _ in range(_MAX_HALVINGS):
            new_cost, new_probabilities = evaluate(coef - step)
            if new_cost <= cost:
                break
            step /= 2
        else:
            break
        coef = coef - step
        cost = new_cost
        probabilities = new_probabilities
    return coef, probabilities


def curvature(probabilities: Array) -> Array:
    """Each row's mean second derivative of the cross-entropy."""
    n_classes = probabilities.shape[1]
    trace = 1 - np.vecdot(probabilities, probabilities)
    return np.maximum(trace, _MIN_CURVATURE) / max(n_classes - 1, 1)


def _newton_step(
    design: Array,
    weight: Array,
    probabilities: Array,
    penalty: Array,
    gradient: Array,
    n_inner: int,
) -> Array:
    """Solve the Newton system by preconditioned conjugate gradients."""
    shape = gradient.shape
    dtype = gradient.dtype
    weighted = design * np.sqrt(weight * curvature(probabilities)[:, None])
    squares = np.einsum("nd,nd->d", weighted, weighted).astype(np.float64)
    damping = penalty[:, 0] + _DAMPING_ULPS * np.finfo(dtype).eps * squares
    if design.shape[1] > _MAX_GRAM:
        inverse = diags_array(1 / (squares + damping), dtype=dtype)
        n_inner *= _DIAGONAL_ITERATIONS
    else:
        # One Gram matrix for all classes preconditions; with two classes it is exact.
        gram = (weighted.T @ weighted).astype(np.float64)
        inverse = solve_ridge(gram, np.eye(len(gram)), damping).astype(dtype)
        if shape[1] == 2:
            return inverse @ gradient

    def hessian_times(vector: Array) -> Array:
        direction = vector.reshape(shape)
        change = softmax_backward(design @ direction, probabilities)
        change *= weight
        return design.T @ change + damping.astype(dtype)[:, None] * direction

    def operator(product: Callable[[Array], Array]) -> LinearOperator:
        return LinearOperator((gradient.size, gradient.size), product, dtype=dtype)

    step, _ = cg(
        operator(hessian_times),
        gradient.ravel(),
        M=operator(lambda vector: inverse @ vector.reshape(shape)),
        rtol=_CG_RTOL,
        atol=_CG_ATOL,
        maxiter=n_inner,
    )
    return step.reshape(shape)
