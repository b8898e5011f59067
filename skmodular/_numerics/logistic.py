"""Weighted softmax regression, by Newton's method with conjugate gradients."""

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import LinearOperator, cg

from .._utils import Array
from .ridge import solve_ridge
from .softmax import softmax, softmax_backward

_MAX_HALVINGS = 20
# Beyond this many columns, the Gram matrix costs more than the steps that it saves.
_MAX_GRAM = 800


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
    counts, coef = counts.astype(dtype, copy=False), coef.astype(dtype)
    penalty, center = penalty.astype(dtype)[:, None], np.asarray(center, dtype)
    weight = counts @ np.ones((counts.shape[1], 1), dtype)

    def evaluate(coef: Array) -> tuple[float, Array]:
        probabilities = softmax(design @ coef)
        prior = 0.5 * np.vdot(coef - center, penalty * (coef - center))
        return prior - np.vdot(counts, np.log(probabilities)), probabilities

    cost, probabilities = evaluate(coef)
    for _ in range(n_steps):
        gradient = design.T @ (weight * probabilities - counts) + penalty * (
            coef - center
        )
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
        coef, cost, probabilities = coef - step, new_cost, new_probabilities
    return coef, probabilities


def curvature(probabilities: Array) -> Array:
    """Each row's mean second derivative of the cross-entropy."""
    n_classes = probabilities.shape[1]
    return np.maximum(1 - np.vecdot(probabilities, probabilities), 1e-6) / max(
        n_classes - 1, 1
    )


def _newton_step(
    design: Array,
    weight: Array,
    probabilities: Array,
    penalty: Array,
    gradient: Array,
    n_inner: int,
) -> Array:
    shape, dtype = gradient.shape, gradient.dtype
    weighted = design * np.sqrt(weight * curvature(probabilities)[:, None])
    squares = np.einsum("nd,nd->d", weighted, weighted).astype(np.float64)
    damping = penalty[:, 0] + 100 * np.finfo(dtype).eps * squares
    if design.shape[1] > _MAX_GRAM:
        inverse, n_inner = (
            diags_array(1 / (squares + damping), dtype=dtype),
            4 * n_inner,
        )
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

    def operator(product: object) -> LinearOperator:
        return LinearOperator((gradient.size, gradient.size), product, dtype=dtype)

    step, _ = cg(
        operator(hessian_times),
        gradient.ravel(),
        M=operator(lambda vector: inverse @ vector.reshape(shape)),
        rtol=0.03,
        atol=1e-12,
        maxiter=n_inner,
    )
    return step.reshape(shape)
