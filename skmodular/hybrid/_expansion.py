"""The Taylor polynomial of a spline network's prediction."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import factorial, prod

import numpy as np

from .._base import least_values, without_floor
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
    unfloored = without_floor(graph)
    coefficients = _expansion(unfloored, encoder, cells)
    if unfloored is graph:
        return coefficients
    predicted = graph.evaluate(graph.output, cells)
    coefficients[..., 0] += predicted - unfloored.evaluate(unfloored.output, cells)
    return coefficients * (predicted > least_values(graph))[..., None]


def _expansion(graph: Graph, encoder: Encoder, cells: Array) -> Array:
    (encoding_node,) = graph["terms"].inputs
    degree = graph["terms"].module.get_params()["degree"]
    points = graph.evaluate(encoding_node, cells)
    slopes, offsets = encoder.tangents(encoder.expand(cells))
    network = _without(graph, encoding_node)
    if isinstance(graph["tiles"].module, Winner):
        # A finite difference might cross the border of a hard tile.
        polynomials = _winning_polynomials(network, points)
        return _substituted(polynomials, slopes, offsets, degree)
    taylor = _taylor_coefficients(network, points, degree)
    return _substituted(taylor, slopes, offsets - points, degree)


def _without(graph: Graph, node: str) -> Graph:
    """The graph in which `node` only hands its input on."""
    steps = [
        step._replace(module=Identity()) if step.name == node else step
        for step in graph.steps
    ]
    return replace(graph, steps=steps)


def _winning_polynomials(network: Graph, points: Array) -> Array:
    """The polynomial of the tile that each point lies in, in the target's scale."""
    mean, scale = Scaling(**network.weights[network.output])
    coef = network.weights_of(READOUT)["coef"]
    coef = coef.reshape(len(coef), -1, len(mean)) * scale
    coef[0] += mean  # the constant term
    winners = network.evaluate("tiles", points)
    return np.tensordot(winners, coef.transpose(1, 2, 0), axes=1)


def _taylor_coefficients(network: Graph, points: Array, degree: int) -> Array:
    """The network's Taylor polynomial around each point."""
    width = points.shape[1]

    @lru_cache(maxsize=1)
    def derivatives(columns: tuple[int, ...]) -> Array:
        """The gradient, differentiated again along each of the columns."""
        total: float | Array = 0.0
        for signs in product([-1, 1], repeat=len(columns)):
            shift = _STEP * np.bincount(np.array(columns, np.intp), signs, width)
            gradient = network.jacobian(network.output, points + shift)
            total = total + prod(signs) * gradient
        return np.asarray(total) / (2 * _STEP) ** len(columns)

    coefficients = [network.evaluate(network.output, points)]
    for term in terms_of(width, degree)[1:]:
        derivative = derivatives(term[:-1])[..., term[-1]]
        powers = Counter(term).values()
        coefficients.append(derivative / prod(map(factorial, powers)))
    return np.stack(coefficients, axis=2)


def _substituted(coef: Array, slopes: Array, offsets: Array, degree: int) -> Array:
    """Each row's polynomial in ``slopes * x + offsets``, as one in ``x``."""
    result = np.zeros_like(coef)
    terms = terms_of(slopes.shape[1], degree)
    places = {term: place for place, term in enumerate(terms)}
    for term in terms:
        # Each factor gives either its column or its constant.
        for keeps in product([False, True], repeat=len(term)):
            pairs = list(zip(term, keeps, strict=True))
            value = prod((slopes if keep else offsets)[:, [j]] for j, keep in pairs)
            place = places[tuple(j for j, keep in pairs if keep)]
            result[..., place] += value * coef[..., places[term]]
    return result
