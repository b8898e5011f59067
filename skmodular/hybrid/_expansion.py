"""The Taylor polynomial of a spline network's prediction."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import factorial, prod

import numpy as np

from .._data import Encoder, Scaling
from .._engine import READOUT, Graph
from .._numerics import polynomial_factors
from .._utils import Array
from ..modules import Identity, Winner

# Higher derivatives are central differences of the gradient, in standard deviations.
_STEP = 1e-3


def terms_of(width: int, degree: int) -> list[tuple[int, ...]]:
    """The columns that each term multiplies, as ``PolynomialFeatures`` orders them."""
    return [tuple(term[term < width]) for term in polynomial_factors(width, degree).T]


def local_expansion(graph: Graph, encoder: Encoder, cells: Array) -> Array:
    """Shape (n_rows, n_outputs, n_terms), on the expanded columns."""
    node, degree = (
        graph["terms"].inputs[0],
        graph["terms"].module.get_params()["degree"],
    )
    inner = replace(
        graph,
        steps=[
            s._replace(module=Identity()) if s.name == node else s for s in graph.steps
        ],
    )
    points, (slopes, offsets) = (
        graph.evaluate(node, cells),
        encoder.tangents(encoder.expand(cells)),
    )
    if isinstance(graph["tiles"].module, Winner):  # a difference might cross a border
        coef, (mean, scale) = (
            graph.weights_of(READOUT)["coef"],
            Scaling(**graph.weights[graph.output]),
        )
        coef = coef.reshape(len(coef), -1, len(mean)) * scale
        coef[0] += mean
        own = np.tensordot(
            inner.evaluate("tiles", points), coef.transpose(1, 2, 0), axes=1
        )
        return _substituted(own, slopes, offsets, degree)

    @lru_cache(maxsize=1)
    def derivatives(columns: tuple[int, ...]) -> Array:
        """The gradient, differentiated again along each of the columns."""
        total = 0.0
        for signs in product([-1, 1], repeat=len(columns)):
            shift = _STEP * np.bincount(
                np.array(columns, np.intp), signs, points.shape[1]
            )
            total = total + prod(signs) * inner.jacobian(inner.output, points + shift)
        return np.asarray(total) / (2 * _STEP) ** len(columns)

    taylor = [inner.evaluate(inner.output, points)] + [
        derivatives(term[:-1])[..., term[-1]]
        / prod(map(factorial, Counter(term).values()))
        for term in terms_of(points.shape[1], degree)[1:]
    ]
    return _substituted(np.stack(taylor, axis=2), slopes, offsets - points, degree)


def _substituted(coef: Array, slopes: Array, offsets: Array, degree: int) -> Array:
    """Each row's polynomial in ``slopes * x + offsets``, as one in ``x``."""
    width, result = slopes.shape[1], np.zeros_like(coef)
    terms = terms_of(width, degree)
    places = {term: place for place, term in enumerate(terms)}
    for term in terms:
        # Each factor gives either its column or its constant.
        for keeps in product([False, True], repeat=len(term)):
            pairs = list(zip(term, keeps, strict=True))
            value = prod((slopes if keep else offsets)[:, [j]] for j, keep in pairs)
            place = places[tuple(j for j, keep in pairs if keep)]
            result[..., place] += value * coef[..., places[term]]
    return result
