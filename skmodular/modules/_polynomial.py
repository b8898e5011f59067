"""The terms of a polynomial."""

from math import comb

import numpy as np

from .._engine import Module, Weights
from .._numerics import polynomial_factors, with_ones
from .._utils import Array, Constraints, between

_MAX_DEGREE = 20
_MAX_TERMS = 100_000


class Polynomial(Module):
    """Every product of up to `degree` columns, as ``PolynomialFeatures`` orders them.

    Parameters
    ----------
    degree : int, default=2
    constant : bool, default=False
        Whether a column of ones comes first.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Polynomial
    >>> Polynomial(2).forward({}, np.array([[2.0, 3.0]]))
    array([[2., 3., 4., 6., 9.]])
    """

    _parameter_constraints: Constraints = {
        "degree": [between(1, _MAX_DEGREE)],
        "constant": ["boolean"],
    }

    def __init__(self, degree: int = 2, *, constant: bool = False) -> None:
        self.degree = degree
        self.constant = constant

    def check(self, weights: Weights, x: Array) -> None:
        n_terms = comb(x.shape[1] + self.degree, self.degree)
        if n_terms > _MAX_TERMS:
            raise ValueError(
                f"it would make {n_terms:,} terms, and the limit is {_MAX_TERMS:,}"
            )

    def forward(self, weights: Weights, x: Array) -> Array:
        if self.degree == 1:
            return np.hstack([np.ones((len(x), int(self.constant)), x.dtype), x])
        return with_ones(x).take(self._factors(x), axis=1).prod(axis=1)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        factors = self._factors(x)
        padded = with_ones(x)
        back = np.zeros_like(padded)
        # The product rule: each factor in turn, times the product of the others.
        for i, columns in enumerate(factors):
            others = padded.take(np.delete(factors, i, axis=0), axis=1).prod(axis=1)
            np.add.at(back.T, columns, (grad * others).T)
        return back[:, :-1].copy()

    def _factors(self, x: Array) -> Array:
        """The columns of ``with_ones(x)`` to multiply, with shape (degree, n_terms)."""
        first_term = 0 if self.constant else 1
        return polynomial_factors(x.shape[1], self.degree)[:, first_term:]
